#include "peer_call.cuh"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_transform.cuh>
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>

using cub::DeviceHistogram, cub::DeviceTransform;

#define THRUST(name, types, entry, ...)                                                            \
    PEER_FROM(name, types,                                                                         \
              (entry(thrust::cuda::par_nosync.on(c.stream), __VA_ARGS__), cudaGetLastError()))

// The function that others.c gives to Culvert as source.
struct affine {
    __device__ float operator()(float x) const {
        return 2 * x + 1;
    }
};

// 256 is no u8.
template <class T>
using level = std::conditional_t<sizeof(T) <= 2 && std::is_integral_v<T>, int, T>;

PEER(peer_histogram, (u8, u16, i32, u64, f16, f32, f64), DeviceHistogram::HistogramEven, IN(T),
     OUT(uint32_t), c.parts + 1, level<T>(0), level<T>(c.upper), c.count)
PEER(peer_histogram_edges, (u8, i32, f32, f64), DeviceHistogram::HistogramRange, IN(T),
     OUT(uint32_t), c.parts + 1, SECOND_IN(T), c.count)

PEER(peer_add, (u8, f16, bf16, f32, f64), DeviceTransform::Transform,
     cuda::std::make_tuple(IN(T), SECOND_IN(T)), OUT(T), c.count, cuda::std::plus<>{})
PEER(peer_affine, (u8, f32), DeviceTransform::Transform, IN(T), OUT(float), c.count, affine{})
PEER(peer_fill, (WIDTHS), DeviceTransform::Fill, OUT(T), c.count, T(c.value))

THRUST(peer_sequence, (u8, u32, f64), thrust::sequence, OUT(T), OUT(T) + c.count)
THRUST(peer_gather, (u8, bits32, bits64, structs), thrust::gather, SECOND_IN(uint32_t),
       SECOND_IN(uint32_t) + c.count, IN(T), OUT(T))
THRUST(peer_scatter, (u8, bits32, bits64, structs), thrust::scatter, IN(T), IN(T) + c.count,
       SECOND_IN(uint32_t), OUT(T))
THRUST(peer_bounds, (u16, u32, f32, f64), thrust::lower_bound, SECOND_IN(T), SECOND_IN(T) + c.parts,
       IN(T), IN(T) + c.count, OUT(uint32_t))
