/* Reductions. <culvert/operator.h> has the shared rules.
 *
 * The result has the input's type. A sum's may also be wider: f32 or f64 for floats, and for
 * integers any wider integer, which must be signed if the input is. f16 and bf16 are combined in
 * f32 and rounded at the end. */
#ifndef CULVERT_REDUCE_H
#define CULVERT_REDUCE_H

#include <culvert/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

/** For reductions and scans. */
typedef struct cul_fold_options {
    size_t size;
    /** For CUL_OP_CUSTOM: `T f(T, T)`, which must be associative and need not commute. */
    const cul_operator *custom;
    /** One element of the output's type, in host memory, that comes before the input, or before
     *  each segment. Copied. May be NULL. */
    const void *initial;
    /** An expression `T f(int64_t index)` that stands in for the input, whose span then gives only
     *  a type and a count: `cul_span_at(NULL, type, count)`. May be NULL. */
    const cul_operator *input;
} cul_fold_options;

typedef struct cul_extreme_options {
    size_t size;
    /** One element, which gets the extreme itself. May be left zero. */
    cul_span value;
    /** As in cul_fold_options. */
    const cul_operator *input;
} cul_extreme_options;

/** Combines all elements. An empty input gives the initial value, or else the operator's identity;
 *  min, max and custom operators refuse it unless there is an initial value.
 *  @param result  One element. */
CUL_API cul_status cul_reduce(cul_stream stream, cul_span result, cul_span input, cul_op op,
                              const cul_fold_options *options);

/** Finds the first least element, or the first NaN if there is one. Refuses an empty input.
 *  @param index  One integer. */
CUL_API cul_status cul_argmin(cul_stream stream, cul_span index, cul_span input,
                              const cul_extreme_options *options);

/** Like cul_argmin(), for the first greatest element or the first NaN. */
CUL_API cul_status cul_argmax(cul_stream stream, cul_span index, cul_span input,
                              const cul_extreme_options *options);

/** Sets `results[s]` to the reduction of elements `offsets[s]` to `offsets[s + 1] - 1`.
 *
 *  An empty segment gives the initial value, or else the operator's identity, which for min and max
 *  is the type's greatest and least value. A custom operator needs an initial value.
 *  @param offsets  One more than `results`, ascending, and at most the input's count. Otherwise the
 *                  results mean nothing, but nothing outside the spans is touched. */
CUL_API cul_status cul_segmented_reduce(cul_stream stream, cul_span results, cul_span input,
                                        cul_span offsets, cul_op op,
                                        const cul_fold_options *options);

#ifdef __cplusplus
}
#endif

#endif
