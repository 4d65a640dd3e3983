// CUB's entries, compiled apart because they take long. Each keeps CUB's convention: with no
// scratch, it only says how much it needs.
#ifndef CULVERT_BENCH_SORT_PEERS_H
#define CULVERT_BENCH_SORT_PEERS_H

#include <cuda_runtime_api.h>

// Clang refuses the deduction guides that CCCL 3.2 marks __host__, which is the default anyway.
#ifdef __clang__
#include <cuda/__cccl_config>
#undef _CCCL_HOST
#define _CCCL_HOST // NOLINT(bugprone-reserved-identifier)
#endif

#include <cstddef>
#include <cstdint>

struct peer_call {
    cudaStream_t stream;
    void *scratch;
    size_t scratch_bytes;
    const void *keys;
    void *keys_out;
    const uint32_t *values;
    uint32_t *values_out;
    int count;
    const int *offsets;
    // The segments, the k of top-k, or the length of a merge's first input.
    int parts;
};

using peer = cudaError_t (*)(peer_call &);

template <class Key>
cudaError_t cub_sort(peer_call &call);
template <class Key>
cudaError_t cub_sort_pairs(peer_call &call);
template <class Key>
cudaError_t cub_segmented_sort(peer_call &call);
template <class Key>
cudaError_t cub_segmented_radix_sort(peer_call &call);

// A key of several words, which the first orders.
template <int Words>
struct record {
    uint64_t words[Words];
};

// With `Pairs`, each of these also moves the values. Top-k leaves its output unsorted.
template <class Key, bool Pairs>
cudaError_t cub_merge_sort(peer_call &call);
template <class Key, bool Pairs>
cudaError_t cub_merge(peer_call &call);
template <class Key, bool Pairs>
cudaError_t cub_top_k(peer_call &call);

#endif
