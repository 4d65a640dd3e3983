#include "peer_call.cuh"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>

struct lower_half {
    template <class T>
    __device__ bool operator()(T x) const {
        return x >> (8 * sizeof x - 1) == 0;
    }
};

PEER(peer_select_u8, cub::DeviceSelect::If, IN(uint8_t), OUT(uint8_t), RESULT, c.count,
     lower_half{})
PEER(peer_select_u32, cub::DeviceSelect::If, IN(uint32_t), OUT(uint32_t), RESULT, c.count,
     lower_half{})
PEER(peer_partition_u32, cub::DevicePartition::If, IN(uint32_t), OUT(uint32_t), RESULT, c.count,
     lower_half{})
PEER(peer_unique_u32, cub::DeviceSelect::Unique, IN(uint32_t), OUT(uint32_t), RESULT, c.count)
PEER(peer_encode_u32, cub::DeviceRunLengthEncode::Encode, IN(uint32_t), OUT(uint32_t),
     static_cast<uint32_t *>(c.second_output), RESULT, c.count)
PEER(peer_sum_by_key, cub::DeviceReduce::ReduceByKey, IN(uint32_t), OUT(uint32_t),
     static_cast<const uint32_t *>(c.second_input), static_cast<uint32_t *>(c.second_output),
     RESULT, cuda::std::plus<>{}, c.count)
PEER(peer_histogram_f32, cub::DeviceHistogram::HistogramEven, IN(float), OUT(uint32_t), c.parts + 1,
     0.0f, 1.0f, c.count)
PEER(peer_histogram_i32, cub::DeviceHistogram::HistogramEven, IN(int32_t), OUT(uint32_t),
     c.parts + 1, 0, c.parts, c.count)
PEER(peer_histogram_u8, cub::DeviceHistogram::HistogramEven, IN(uint8_t), OUT(uint32_t),
     c.parts + 1, 0, c.parts, c.count)
