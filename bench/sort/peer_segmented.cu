#include "peers.h"

#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

template <class Key>
cudaError_t cub_segmented_sort(peer_call &call) {
    return cub::DeviceSegmentedSort::SortKeys(
        call.scratch, call.scratch_bytes, static_cast<const Key *>(call.keys),
        static_cast<Key *>(call.keys_out), call.count, call.parts, call.offsets, call.offsets + 1,
        call.stream);
}

template <class Key>
cudaError_t cub_segmented_radix_sort(peer_call &call) {
    return cub::DeviceSegmentedRadixSort::SortKeys(
        call.scratch, call.scratch_bytes, static_cast<const Key *>(call.keys),
        static_cast<Key *>(call.keys_out), call.count, call.parts, call.offsets, call.offsets + 1,
        0, 8 * sizeof(Key), call.stream);
}

template cudaError_t cub_segmented_sort<uint32_t>(peer_call &);
template cudaError_t cub_segmented_sort<float>(peer_call &);
template cudaError_t cub_segmented_radix_sort<uint32_t>(peer_call &);
template cudaError_t cub_segmented_radix_sort<float>(peer_call &);
