/* Binary search of a sorted span, for many values at once. <culvert/operator.h> has the shared
 * rules. Numbers are in ascending order with NaNs last, as sorting leaves them. */
#ifndef CULVERT_SEARCH_H
#define CULVERT_SEARCH_H

#include <culvert/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_search_options {
    size_t size;
    /** `bool f(T a, T b)`: whether a comes before b. Structs need one. May be NULL. */
    const cul_operator *comparator;
} cul_search_options;

/** Sets `positions[i]` to the number of elements of `sorted` that come before `values[i]`. */
CUL_API cul_status cul_lower_bound(cul_stream stream, cul_span positions, cul_span sorted,
                                   cul_span values, const cul_search_options *options);

/** Sets `positions[i]` to the number of elements of `sorted` that do not come after `values[i]`. */
CUL_API cul_status cul_upper_bound(cul_stream stream, cul_span positions, cul_span sorted,
                                   cul_span values, const cul_search_options *options);

#ifdef __cplusplus
}
#endif

#endif
