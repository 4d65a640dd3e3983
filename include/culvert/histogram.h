/* Histograms. <culvert/operator.h> has the shared rules.
 *
 * `counts` has one integer for each bin, and fewer than 2^31 of them. A bin holds its lower edge
 * but not its upper one. NaNs, and samples outside all bins, are not counted. */
#ifndef CULVERT_HISTOGRAM_H
#define CULVERT_HISTOGRAM_H

#include <culvert/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_histogram_options {
    size_t size;
    /** Whether the last bin also holds its upper edge, as in NumPy. */
    bool include_upper;
    /** Whether to add to `counts` and not replace it. */
    bool accumulate;
} cul_histogram_options;

/** Counts samples into bins of equal width from `lower` to `upper`, which are finite. An integer
 *  is in the bin that exact arithmetic gives, and so is a float, once `sample - lower` and
 *  `upper - lower` are rounded to f64. For integers the bounds lie within 2^65 of zero. */
CUL_API cul_status cul_histogram_even(cul_stream stream, cul_span counts, cul_span samples,
                                      double lower, double upper,
                                      const cul_histogram_options *options);

/** Counts samples into the bins between neighbouring edges.
 *  @param edges  Of the samples' type, one more than `counts`, and ascending. Otherwise the counts
 *                mean nothing, but nothing outside the spans is touched. */
CUL_API cul_status cul_histogram_edges(cul_stream stream, cul_span counts, cul_span samples,
                                       cul_span edges, const cul_histogram_options *options);

#ifdef __cplusplus
}
#endif

#endif
