/* Culvert's algorithms, each with its peer. The comments say what `workload.parameter` is. */
#ifndef CULVERT_BENCH_ALGORITHMS_ALGORITHMS_H
#define CULVERT_BENCH_ALGORITHMS_ALGORITHMS_H

#include "rig.h"

/* The wide ones give i64. The custom ones take f32 or structs. */
extern const algorithm reduce_sum, reduce_wide, reduce_max, reduce_custom, argmax;
extern const algorithm scan_sum, scan_wide, scan_max, scan_custom;

/* The mean M of lengths that are uniform from 1 to 2M - 1, or zero for lengths 4 / u with a
 * uniform u. */
extern const algorithm segmented_reduce, segmented_scan;

/* Elements below this are kept. Flags keep this many in 100. */
extern const algorithm select_below, select_custom, select_flagged, select_indices, partition;

extern const algorithm unique, run_length_encode, reduce_by_key;

/* The number of bins, which are 1 wide, or for uniform floats share [0, 1). */
extern const algorithm histogram_even, histogram_edges;

/* The custom one gives f32. */
extern const algorithm transform_sum, transform_custom, fill, sequence;

/* The indices' pattern_kind. */
extern const algorithm gather, scatter;

/* How many elements are searched. They ascend over the input's range. */
extern const algorithm lower_bound;

/* Chosen sizes, timed with care. */
void bench_cells(void);

/* Odd sizes, every type and awkward data, timed quickly. */
void bench_sweep(void);

#endif
