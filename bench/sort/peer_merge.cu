#include "peers.h"

#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>

template <int Words>
static __device__ bool operator<(const record<Words> &one, const record<Words> &other) {
    return one.words[0] < other.words[0];
}

template <class Key, bool Pairs>
cudaError_t cub_merge_sort(peer_call &call) {
    const auto *keys = static_cast<const Key *>(call.keys);
    auto *keys_out = static_cast<Key *>(call.keys_out);
    if constexpr (Pairs) {
        return cub::DeviceMergeSort::SortPairsCopy(call.scratch, call.scratch_bytes, keys,
                                                   call.values, keys_out, call.values_out,
                                                   call.count, cuda::std::less<>{}, call.stream);
    } else {
        return cub::DeviceMergeSort::SortKeysCopy(call.scratch, call.scratch_bytes, keys, keys_out,
                                                  call.count, cuda::std::less<>{}, call.stream);
    }
}

template <class Key, bool Pairs>
cudaError_t cub_merge(peer_call &call) {
    const auto *keys = static_cast<const Key *>(call.keys);
    auto *keys_out = static_cast<Key *>(call.keys_out);
    const int first = call.parts;
    const int second = call.count - first;
    if constexpr (Pairs) {
        return cub::DeviceMerge::MergePairs(call.scratch, call.scratch_bytes, keys, call.values,
                                            first, keys + first, call.values + first, second,
                                            keys_out, call.values_out, cuda::std::less<>{},
                                            call.stream);
    } else {
        return cub::DeviceMerge::MergeKeys(call.scratch, call.scratch_bytes, keys, first,
                                           keys + first, second, keys_out, cuda::std::less<>{},
                                           call.stream);
    }
}

template cudaError_t cub_merge_sort<uint8_t, false>(peer_call &);
template cudaError_t cub_merge_sort<uint32_t, false>(peer_call &);
template cudaError_t cub_merge_sort<uint64_t, false>(peer_call &);
template cudaError_t cub_merge_sort<record<2>, false>(peer_call &);
template cudaError_t cub_merge_sort<record<6>, false>(peer_call &);
template cudaError_t cub_merge_sort<record<16>, false>(peer_call &);
template cudaError_t cub_merge_sort<uint16_t, true>(peer_call &);
template cudaError_t cub_merge_sort<uint32_t, true>(peer_call &);
template cudaError_t cub_merge_sort<uint64_t, true>(peer_call &);
template cudaError_t cub_merge_sort<record<3>, true>(peer_call &);

template cudaError_t cub_merge<uint8_t, false>(peer_call &);
template cudaError_t cub_merge<uint16_t, false>(peer_call &);
template cudaError_t cub_merge<uint32_t, false>(peer_call &);
template cudaError_t cub_merge<uint64_t, false>(peer_call &);
template cudaError_t cub_merge<float, false>(peer_call &);
template cudaError_t cub_merge<double, false>(peer_call &);
template cudaError_t cub_merge<uint8_t, true>(peer_call &);
template cudaError_t cub_merge<uint32_t, true>(peer_call &);
template cudaError_t cub_merge<uint64_t, true>(peer_call &);
template cudaError_t cub_merge<float, true>(peer_call &);
