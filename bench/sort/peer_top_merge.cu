#include "peers.h"

#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_topk.cuh>

cudaError_t cub_merge_sort_u64(peer_call &call) {
    return cub::DeviceMergeSort::SortKeysCopy(
        call.scratch, call.scratch_bytes, static_cast<const uint64_t *>(call.keys),
        static_cast<uint64_t *>(call.keys_out), call.count, cuda::std::less<>{}, call.stream);
}

cudaError_t cub_merge_u32(peer_call &call) {
    const auto *keys = static_cast<const uint32_t *>(call.keys);
    return cub::DeviceMerge::MergeKeys(call.scratch, call.scratch_bytes, keys, call.parts,
                                       keys + call.parts, call.count - call.parts,
                                       static_cast<uint32_t *>(call.keys_out), cuda::std::less<>{},
                                       call.stream);
}

cudaError_t cub_top_k_f32(peer_call &call) {
    namespace execution = cuda::execution;
    const auto loosely = execution::require(execution::determinism::not_guaranteed,
                                            execution::output_ordering::unsorted);
    return cub::DeviceTopK::MaxKeys(
        call.scratch, call.scratch_bytes, static_cast<const float *>(call.keys),
        static_cast<float *>(call.keys_out), call.count, call.parts,
        cuda::std::execution::env{cuda::stream_ref{call.stream}, loosely});
}
