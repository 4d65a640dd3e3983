/* CUB's and Thrust's algorithms behind a C interface. Each queues one call, with scratch allocated
 * beforehand, and aborts on a type that it was not compiled for. */
#ifndef CULVERT_BENCH_ALGORITHMS_PEERS_H
#define CULVERT_BENCH_ALGORITHMS_PEERS_H

#include <culvert/span.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What CUL_STRUCT stands for in these benchmarks. */
typedef struct triple {
    uint32_t x, y, z;
} triple;

typedef struct peer_call {
    struct CUstream_st *stream;
    void *scratch;
    size_t scratch_bytes;
    cul_type type;
    const void *input;
    /* Offsets, flags, indices, edges, a second operand, or the values that go with keys. */
    const void *second_input;
    void *output;
    void *second_output;
    /* A 64-bit count or index. */
    void *result;
    int count;
    /* Segments, bins, or the elements that are searched. */
    int parts;
    /* Where even bins end. They begin at zero. */
    int upper;
    /* The bits of one element: what a selection keeps those below, or what a fill writes. */
    uint64_t value;
} peer_call;

typedef void peer_fn(const peer_call *call);

peer_fn peer_sum, peer_wide_sum, peer_max, peer_argmax, peer_custom_reduce, peer_segmented_sum;
peer_fn peer_scan, peer_wide_scan, peer_max_scan, peer_custom_scan, peer_scan_by_key;
peer_fn peer_select, peer_select_flagged, peer_select_indices, peer_partition;
peer_fn peer_unique, peer_encode, peer_sum_by_key;
peer_fn peer_histogram, peer_histogram_edges;
peer_fn peer_add, peer_affine, peer_fill, peer_sequence, peer_gather, peer_scatter, peer_bounds;

#ifdef __cplusplus
}
#endif

#endif
