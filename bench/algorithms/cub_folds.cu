#include "peer_call.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

using cub::DeviceReduce, cub::DeviceScan;

// The operators that folds.c gives to Culvert as source.
struct custom {
    __device__ float operator()(float a, float b) const {
        return fmaxf(fabsf(a), fabsf(b));
    }
    __device__ triple operator()(triple a, triple b) const {
        return {a.x + b.x, a.y ^ b.y, max(a.z, b.z)};
    }
};

template <class T>
static cudaError_t scan(const peer_call &c, size_t bytes) {
    if constexpr (std::is_same_v<T, total_of<T>>) {
        return DeviceScan::InclusiveSum(c.scratch, bytes, IN(T), OUT(T), c.count, c.stream);
    } else {
        return DeviceScan::InclusiveScanInit(c.scratch, bytes, IN(T), OUT(T), add<T>{}, 0.0f,
                                             c.count, c.stream);
    }
}

PEER(peer_sum, (NUMBERS), DeviceReduce::Reduce, IN(T), OUT(T), c.count, add<T>{}, total_of<T>{})
PEER(peer_wide_sum, (u8, i32), DeviceReduce::Sum, IN(T), OUT(int64_t), c.count)
PEER(peer_max, (u8, u16, f16, f32, f64), DeviceReduce::Max, IN(T), OUT(T), c.count)
PEER(peer_argmax, (u8, u64, f16, f32), DeviceReduce::ArgMax, IN(T), OUT(T), RESULT, c.count)
PEER(peer_custom_reduce, (f32, structs), DeviceReduce::Reduce, IN(T), OUT(T), c.count, custom{},
     T{})
PEER(peer_segmented_sum, (u8, f16, f32, f64), cub::DeviceSegmentedReduce::Reduce, IN(T), OUT(T),
     c.parts, SECOND_IN(int), SECOND_IN(int) + 1, add<T>{}, total_of<T>{})

PEER_FROM(peer_scan, (NUMBERS), scan<T>(c, bytes))
PEER(peer_wide_scan, (u8, i32), DeviceScan::InclusiveScanInit, IN(T), OUT(int64_t),
     cuda::std::plus<>{}, int64_t{}, c.count)
PEER(peer_max_scan, (u8, f32), DeviceScan::InclusiveScan, IN(T), OUT(T), cuda::maximum<>{}, c.count)
PEER(peer_custom_scan, (f32, structs), DeviceScan::InclusiveScan, IN(T), OUT(T), custom{}, c.count)
// CUB has no scan by offsets. Its keys are bytes, the least that it could read.
PEER(peer_scan_by_key, (u8, f32, f64), DeviceScan::InclusiveSumByKey, SECOND_IN(uint8_t), IN(T),
     OUT(T), c.count, cuda::std::equal_to<>{})
