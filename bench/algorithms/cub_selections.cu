#include "peer_call.cuh"

#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

using cub::DeviceSelect;

template <class T>
struct below {
    T limit;

    __device__ bool operator()(T x) const {
        return x < limit;
    }
};

PEER(peer_select, (WIDTHS), DeviceSelect::If, IN(T), OUT(T), RESULT, c.count, below<T>{T(c.value)})
PEER(peer_select_flagged, (u8, bits32, structs), DeviceSelect::Flagged, IN(T), SECOND_IN(uint8_t),
     OUT(T), RESULT, c.count)
PEER(peer_select_indices, (u8, bits32), DeviceSelect::FlaggedIf,
     thrust::counting_iterator<uint32_t>(0), IN(T), OUT(uint32_t), RESULT, c.count,
     below<T>{T(c.value)})
PEER(peer_partition, (u8, bits32, bits64), cub::DevicePartition::If, IN(T), OUT(T), RESULT, c.count,
     below<T>{T(c.value)})
PEER(peer_unique, (WIDTHS), DeviceSelect::Unique, IN(T), OUT(T), RESULT, c.count)
PEER(peer_encode, (u8, bits32, bits64), cub::DeviceRunLengthEncode::Encode, IN(T), OUT(T),
     SECOND_OUT(uint32_t), RESULT, c.count)
// The values have the keys' type.
PEER(peer_sum_by_key, (u8, u32, f32, u64), cub::DeviceReduce::ReduceByKey, IN(T), OUT(T),
     SECOND_IN(T), SECOND_OUT(T), RESULT, cuda::std::plus<>{}, c.count)
