/* Scans: running totals. They work in place, and follow the rules of <culvert/reduce.h>. */
#ifndef CULVERT_SCAN_H
#define CULVERT_SCAN_H

#include <culvert/reduce.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Sets `output[i]` to the combination of elements 0 to i. */
CUL_API cul_status cul_inclusive_scan(cul_stream stream, cul_span output, cul_span input, cul_op op,
                                      const cul_fold_options *options);

/** Sets `output[i]` to the combination of elements 0 to i - 1. The first gets the initial value,
 *  which a custom operator needs, or else the operator's identity. */
CUL_API cul_status cul_exclusive_scan(cul_stream stream, cul_span output, cul_span input, cul_op op,
                                      const cul_fold_options *options);

/** Like cul_inclusive_scan(), and starts afresh at each offset. Any elements before the first
 *  offset, and any from the last one on, are segments too.
 *  @param offsets  Ascending. Otherwise the output means nothing, but nothing outside the spans is
 *                  touched. */
CUL_API cul_status cul_segmented_inclusive_scan(cul_stream stream, cul_span output, cul_span input,
                                                cul_span offsets, cul_op op,
                                                const cul_fold_options *options);

/** Like cul_exclusive_scan(), with the segments of cul_segmented_inclusive_scan(). */
CUL_API cul_status cul_segmented_exclusive_scan(cul_stream stream, cul_span output, cul_span input,
                                                cul_span offsets, cul_op op,
                                                const cul_fold_options *options);

#ifdef __cplusplus
}
#endif

#endif
