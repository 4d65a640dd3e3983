/* Picking elements out, in their order. <culvert/operator.h> has the shared rules.
 *
 * `count` is one integer, which gets the number of elements that pass. An output may be of any
 * length: it gets the first of its elements that fit, and the rest of it is left as it was. */
#ifndef CULVERT_SELECT_H
#define CULVERT_SELECT_H

#include <culvert/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cul_test {
    /** The element's flag is not zero. */
    CUL_TEST_FLAGGED = 1,
    /** The element against the value, as C compares them: a NaN is only ever not equal. */
    CUL_TEST_LESS,
    CUL_TEST_LESS_EQUAL,
    CUL_TEST_GREATER,
    CUL_TEST_GREATER_EQUAL,
    CUL_TEST_EQUAL,
    CUL_TEST_NOT_EQUAL,
    /** The predicate is true of the element. */
    CUL_TEST_CUSTOM
} cul_test;

/** Which elements pass. Set the one field that the test uses. */
typedef struct cul_condition {
    size_t size;
    cul_test test;
    /** One i8 or u8 for each element. */
    cul_span flags;
    /** One element in host memory. Copied. */
    const void *value;
    /** `bool f(T)`. */
    const cul_operator *predicate;
} cul_condition;

typedef struct cul_select_options {
    size_t size;
    /** An expression `T f(int64_t index)` that stands in for the input, whose span then gives only
     *  a type and a count: `cul_span_at(NULL, type, count)`. May be NULL. */
    const cul_operator *input;
} cul_select_options;

/** Copies the elements that pass. Works in place. */
CUL_API cul_status cul_select(cul_stream stream, cul_span output, cul_span count, cul_span input,
                              const cul_condition *condition, const cul_select_options *options);

/** Writes the indices of the elements that pass. */
CUL_API cul_status cul_select_indices(cul_stream stream, cul_span indices, cul_span count,
                                      cul_span input, const cul_condition *condition,
                                      const cul_select_options *options);

/** Copies the elements that pass to `passed` and the others to `failed`. Either may be the input.
 */
CUL_API cul_status cul_partition(cul_stream stream, cul_span passed, cul_span failed,
                                 cul_span count, cul_span input, const cul_condition *condition,
                                 const cul_select_options *options);

#ifdef __cplusplus
}
#endif

#endif
