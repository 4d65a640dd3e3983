#include "peers.h"

#include <cub/device/device_radix_sort.cuh>

template <class Key>
cudaError_t cub_sort(peer_call &call) {
    return cub::DeviceRadixSort::SortKeys(
        call.scratch, call.scratch_bytes, static_cast<const Key *>(call.keys),
        static_cast<Key *>(call.keys_out), call.count, 0, 8 * sizeof(Key), call.stream);
}

template <class Key>
cudaError_t cub_sort_pairs(peer_call &call) {
    return cub::DeviceRadixSort::SortPairs(
        call.scratch, call.scratch_bytes, static_cast<const Key *>(call.keys),
        static_cast<Key *>(call.keys_out), call.values, call.values_out, call.count, 0,
        8 * sizeof(Key), call.stream);
}

template cudaError_t cub_sort<uint8_t>(peer_call &);
template cudaError_t cub_sort<uint16_t>(peer_call &);
template cudaError_t cub_sort<uint32_t>(peer_call &);
template cudaError_t cub_sort<uint64_t>(peer_call &);
template cudaError_t cub_sort<float>(peer_call &);
template cudaError_t cub_sort<double>(peer_call &);
template cudaError_t cub_sort_pairs<uint8_t>(peer_call &);
template cudaError_t cub_sort_pairs<uint16_t>(peer_call &);
template cudaError_t cub_sort_pairs<uint32_t>(peer_call &);
template cudaError_t cub_sort_pairs<uint64_t>(peer_call &);
template cudaError_t cub_sort_pairs<float>(peer_call &);
