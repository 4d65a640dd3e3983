/* Sorting, merging and top-k. operator.h has the rules that all algorithms share.
 *
 * Floats order as in NumPy, with NaNs after every number; descending order is the reverse. Where
 * values or indices go with the keys, both zeros are equal and so are all NaNs. Bit patterns are
 * always preserved. A call takes up to 2^35 elements. */
#ifndef CULVERT_SORT_H
#define CULVERT_SORT_H

#include <culvert/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_sort_options {
    size_t size;
    /** Puts the greatest key first. Equal keys still keep their order. */
    bool descending;
    /** Says whether its first operand comes before its second. Keys may then have any type. NULL
     *  orders numbers by value, which is several times faster. */
    const cul_operator *comparator;
} cul_sort_options;

typedef struct cul_top_k_options {
    size_t size;
    /** Takes the k smallest keys, and not the k largest. */
    bool smallest;
} cul_top_k_options;

/** Sorts keys, stably if there is a comparator. Works in place. */
CUL_API cul_status cul_sort(cul_stream stream, cul_span keys_out, cul_span keys_in,
                            const cul_sort_options *options);

/** Sorts keys, stably, and moves a value of any type with each. The keys, the values or both may be
 *  sorted in place. */
CUL_API cul_status cul_sort_pairs(cul_stream stream, cul_span keys_out, cul_span values_out,
                                  cul_span keys_in, cul_span values_in,
                                  const cul_sort_options *options);

/** Gives the keys' indices in the order of a stable sort. */
CUL_API cul_status cul_argsort(cul_stream stream, cul_span indices_out, cul_span keys,
                               const cul_sort_options *options);

/** Sorts the keys from `offsets[i]` up to `offsets[i + 1]`, for each i. Keys in no segment are
 *  copied. If the offsets fall anywhere or pass the keys' end, all keys are just copied. Works in
 *  place. Takes no comparator. */
CUL_API cul_status cul_segmented_sort(cul_stream stream, cul_span keys_out, cul_span keys_in,
                                      cul_span offsets, const cul_sort_options *options);

/** Like cul_segmented_sort(), with values as in cul_sort_pairs(). */
CUL_API cul_status cul_segmented_sort_pairs(cul_stream stream, cul_span keys_out,
                                            cul_span values_out, cul_span keys_in,
                                            cul_span values_in, cul_span offsets,
                                            const cul_sort_options *options);

/** Merges two spans that are sorted as `options` says. Of equal keys, those of `first` come first.
 */
CUL_API cul_status cul_merge(cul_stream stream, cul_span keys_out, cul_span first, cul_span second,
                             const cul_sort_options *options);

/** Like cul_merge(), and moves a value of any type with each key. */
CUL_API cul_status cul_merge_pairs(cul_stream stream, cul_span keys_out, cul_span values_out,
                                   cul_span first_keys, cul_span first_values, cul_span second_keys,
                                   cul_span second_values, const cul_sort_options *options);

/** Gives the k largest keys from the largest down, and their indices, where k is the outputs'
 *  count. Of equal keys, the lower index comes first. A NaN is larger than any number.
 *
 *  Either output may be left out, as `(cul_span){0}`. The indices' type must be able to hold the
 *  number of keys. */
CUL_API cul_status cul_top_k(cul_stream stream, cul_span keys_out, cul_span indices_out,
                             cul_span keys_in, const cul_top_k_options *options);

#ifdef __cplusplus
}
#endif

#endif
