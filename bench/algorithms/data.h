/* Makes the benchmarks' inputs and compares their outputs, on the GPU and without Culvert. */
#ifndef CULVERT_BENCH_ALGORITHMS_DATA_H
#define CULVERT_BENCH_ALGORITHMS_DATA_H

#include "peers.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum pattern_kind {
    /* Any bits for an integer, and [0, 1) for a float. */
    UNIFORM,
    /* Whole numbers from -n to n, whose sums are exact in any order. */
    AROUND_ZERO,
    /* Uniform on [0, n), and uniform whole numbers there. */
    BELOW,
    WHOLE_BELOW,
    /* n u^8 for a uniform u. */
    SKEWED,
    /* From 0 to n in even steps, rounded down. */
    ASCENDING,
    /* Runs of n. */
    RUNS,
    /* Each index once, with neighbours far apart. */
    SHUFFLED,
    CONSTANT
} pattern_kind;

typedef struct pattern {
    pattern_kind kind;
    uint32_t n;
} pattern;

/* Spans here are given by address. */
void data_generate(struct CUstream_st *stream, cul_span span, pattern what);

/* Sets each byte to the parity of its segment, given 32-bit offsets. */
void data_mark_segments(struct CUstream_st *stream, cul_span bytes, cul_span offsets);

/* Sets `*differs`, on the GPU, unless `ours` is what lies at `theirs`; f32 may differ by
 * rounding. */
void data_compare(struct CUstream_st *stream, cul_span ours, const void *theirs, uint32_t *differs);

#ifdef __cplusplus
}
#endif

#endif
