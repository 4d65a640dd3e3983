/* Runs of equal neighbours. <culvert/operator.h> has the shared rules.
 *
 * As in sorting, both zeros are equal and so are all NaNs; structs are equal if their bytes are. A
 * run is represented by its first element. `count` is one integer, which gets the number of runs.
 * An output may be of any length: it gets the first runs that fit, and the rest of it is left as it
 * was. */
#ifndef CULVERT_RUNS_H
#define CULVERT_RUNS_H

#include <culvert/reduce.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_run_options {
    size_t size;
    /** `bool f(T earlier, T later)`, to say whether two neighbours are equal. May be NULL. */
    const cul_operator *equal;
} cul_run_options;

/** Copies the first element of each run. Works in place. */
CUL_API cul_status cul_unique(cul_stream stream, cul_span output, cul_span count, cul_span input,
                              const cul_run_options *options);

/** Like cul_unique(), and writes each run's length. */
CUL_API cul_status cul_run_length_encode(cul_stream stream, cul_span output, cul_span lengths,
                                         cul_span count, cul_span input,
                                         const cul_run_options *options);

/** Like cul_unique() on `keys`, and reduces each run's values as cul_reduce() would. */
CUL_API cul_status cul_reduce_by_key(cul_stream stream, cul_span unique_keys, cul_span results,
                                     cul_span count, cul_span keys, cul_span values, cul_op op,
                                     const cul_run_options *key_options,
                                     const cul_fold_options *value_options);

#ifdef __cplusplus
}
#endif

#endif
