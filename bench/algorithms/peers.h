/* CUB's algorithms behind a C interface. Each queues one call, with scratch allocated beforehand.
 */
#ifndef CULVERT_BENCH_ALGORITHMS_PEERS_H
#define CULVERT_BENCH_ALGORITHMS_PEERS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct peer_call {
    struct CUstream_st *stream;
    void *scratch;
    size_t scratch_bytes;
    const void *input;
    /* Offsets, or the values that go with keys. */
    const void *second_input;
    void *output;
    void *second_output;
    /* A 64-bit count or index. */
    void *result;
    int count;
    /* Segments or bins. */
    int parts;
} peer_call;

typedef void peer_fn(const peer_call *call);

peer_fn peer_sum_f32, peer_max_u8, peer_sum_i32_to_i64, peer_custom_f32, peer_argmax_f32;
peer_fn peer_scan_u8, peer_scan_u32, peer_scan_f32, peer_scan_u64, peer_segmented_sum_f32;

/* Selection keeps the lower half of the type's range. */
peer_fn peer_select_u8, peer_select_u32, peer_partition_u32, peer_unique_u32, peer_encode_u32;
peer_fn peer_sum_by_key;

/* Floats lie in [0, 1), and integers in [0, parts). */
peer_fn peer_histogram_f32, peer_histogram_i32, peer_histogram_u8;

#ifdef __cplusplus
}
#endif

#endif
