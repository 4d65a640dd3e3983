/* Algorithms that treat each element on its own. <culvert/operator.h> has the shared rules. */
#ifndef CULVERT_ELEMENTWISE_H
#define CULVERT_ELEMENTWISE_H

#include <culvert/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_transform_options {
    size_t size;
    /** For CUL_OP_CUSTOM: takes one element of each input, and gives the output's. */
    const cul_operator *custom;
} cul_transform_options;

typedef struct cul_permute_options {
    size_t size;
    /** One integer, which gets the number of indices that were out of range. May be left zero. */
    cul_span skipped;
} cul_permute_options;

/** Sets every element.
 *  @param value  One element, of up to 256 bytes, in host memory. Copied. */
CUL_API cul_status cul_fill(cul_stream stream, cul_span output, const void *value);

/** Sets element i to `start + i * step`. Integers wrap around; floats are computed in f64.
 *  @param start  One element in host memory, or NULL for 0. Copied.
 *  @param step   One element in host memory, or NULL for 1. Copied. */
CUL_API cul_status cul_sequence(cul_stream stream, cul_span output, const void *start,
                                const void *step);

/** Holds up the stream's later work for at least this long. Occupies one thread of the GPU. */
CUL_API cul_status cul_sleep(cul_stream stream, int64_t nanoseconds);

/** Sets element i to `op` of element i of each input. Works in place.
 *
 *  A built-in operator takes two inputs of the output's type. A custom one takes up to eight, of
 *  any types.
 *  @param inputs  `input_count` spans, each as long as `output`. */
CUL_API cul_status cul_transform(cul_stream stream, cul_span output, const cul_span *inputs,
                                 size_t input_count, cul_op op,
                                 const cul_transform_options *options);

/** Sets element i to `expression(i)`, whose index is a 64-bit integer. */
CUL_API cul_status cul_tabulate(cul_stream stream, cul_span output, const cul_operator *expression);

/** Sets `output[i]` to `input[indices[i]]`, for elements of any size. Where an index is negative
 *  or too large, the output's element is left as it was. */
CUL_API cul_status cul_gather(cul_stream stream, cul_span output, cul_span input, cul_span indices,
                              const cul_permute_options *options);

/** Sets `output[indices[i]]` to `input[i]`, for elements of any size. An index that is negative or
 *  too large is skipped. An index that repeats gets any one of its values; a struct may get parts
 *  of several. */
CUL_API cul_status cul_scatter(cul_stream stream, cul_span output, cul_span input, cul_span indices,
                               const cul_permute_options *options);

#ifdef __cplusplus
}
#endif

#endif
