#include "peers.h"

#include <cub/device/device_topk.cuh>
#include <cuda/iterator>

// Its values are the indices, which it need not read.
template <class Key, bool Pairs>
cudaError_t cub_top_k(peer_call &call) {
    namespace execution = cuda::execution;
    const auto loosely = execution::require(execution::determinism::not_guaranteed,
                                            execution::output_ordering::unsorted);
    const cuda::std::execution::env environment{cuda::stream_ref{call.stream}, loosely};
    const auto *keys = static_cast<const Key *>(call.keys);
    auto *keys_out = static_cast<Key *>(call.keys_out);
    if constexpr (Pairs) {
        return cub::DeviceTopK::MaxPairs(call.scratch, call.scratch_bytes, keys, keys_out,
                                         cuda::counting_iterator<uint32_t>(0), call.values_out,
                                         call.count, call.parts, environment);
    } else {
        return cub::DeviceTopK::MaxKeys(call.scratch, call.scratch_bytes, keys, keys_out,
                                        call.count, call.parts, environment);
    }
}

template cudaError_t cub_top_k<uint8_t, false>(peer_call &);
template cudaError_t cub_top_k<uint16_t, false>(peer_call &);
template cudaError_t cub_top_k<uint32_t, false>(peer_call &);
template cudaError_t cub_top_k<uint64_t, false>(peer_call &);
template cudaError_t cub_top_k<float, false>(peer_call &);
template cudaError_t cub_top_k<double, false>(peer_call &);
template cudaError_t cub_top_k<uint8_t, true>(peer_call &);
template cudaError_t cub_top_k<uint16_t, true>(peer_call &);
template cudaError_t cub_top_k<uint32_t, true>(peer_call &);
template cudaError_t cub_top_k<uint64_t, true>(peer_call &);
template cudaError_t cub_top_k<float, true>(peer_call &);
