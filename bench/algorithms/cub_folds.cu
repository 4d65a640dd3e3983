#include "peer_call.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

struct larger_magnitude {
    __device__ float operator()(float a, float b) const {
        return fmaxf(fabsf(a), fabsf(b));
    }
};

PEER(peer_sum_f32, cub::DeviceReduce::Sum, IN(float), OUT(float), c.count)
PEER(peer_max_u8, cub::DeviceReduce::Max, IN(uint8_t), OUT(uint8_t), c.count)
PEER(peer_sum_i32_to_i64, cub::DeviceReduce::Sum, IN(int32_t), OUT(int64_t), c.count)
PEER(peer_custom_f32, cub::DeviceReduce::Reduce, IN(float), OUT(float), c.count, larger_magnitude{},
     0.0f)
PEER(peer_argmax_f32, cub::DeviceReduce::ArgMax, IN(float), OUT(float), RESULT, c.count)
PEER(peer_scan_u8, cub::DeviceScan::InclusiveSum, IN(uint8_t), OUT(uint8_t), c.count)
PEER(peer_scan_u32, cub::DeviceScan::InclusiveSum, IN(uint32_t), OUT(uint32_t), c.count)
PEER(peer_scan_f32, cub::DeviceScan::InclusiveSum, IN(float), OUT(float), c.count)
PEER(peer_scan_u64, cub::DeviceScan::InclusiveSum, IN(uint64_t), OUT(uint64_t), c.count)
PEER(peer_segmented_sum_f32, cub::DeviceSegmentedReduce::Sum, IN(float), OUT(float), c.parts,
     static_cast<const int *>(c.second_input), static_cast<const int *>(c.second_input) + 1)
