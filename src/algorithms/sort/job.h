/* A sort whose arguments have been checked, and the planners that can queue it. */
#ifndef CULVERT_ALGORITHMS_SORT_JOB_H
#define CULVERT_ALGORITHMS_SORT_JOB_H

#include "algorithms/check.h"
#include "algorithms/instance.h"
#include "sort/layout.h"

/* Keys or values. */
typedef struct culi_sort_data {
    /* Values with no input are their own indices, and keys with no output are not wanted. */
    culi_array in, out;
    /* The other input of a merge. */
    culi_array second;
} culi_sort_data;

typedef struct culi_sort_job {
    cul_stream stream;
    /* There are no values if their output's size is zero. */
    culi_sort_data keys, values;
    /* No address when there are no segments. */
    culi_array offsets;
    bool descending;
    const cul_operator *comparator;
    /* From culi_sort_take_control(), which an op may call only once; zero if it has not. */
    culi_u64 control;
    /* How many fewer levels than usual trust a sample. Tests reach the last resort with it. */
    unsigned distrust;
    /* Blocks have little room, and top-k's sample no margin. Tests reach the rare paths so. */
    bool tight;
    /* The engine's blocks, for tests; zero for as many as suit the GPU. */
    unsigned blocks;
} culi_sort_job;

/* A level's tiles are numbered in 32 bits, with room to spare for this many elements. */
#define CULI_SORT_MAX_COUNT (UINT64_C(1) << 35)

static inline bool culi_sort_has_values(const culi_sort_job *job) {
    return job->values.out.size != 0;
}

static inline bool culi_sort_is_in_place(const culi_sort_data *data) {
    return data->in.address != 0 && data->in.address == data->out.address;
}

/* The widest word, up to 8 bytes, in which all these elements can be moved. */
static inline uint32_t culi_sort_word(const culi_sort_data *data) {
    return culi_alignment_of(8 | data->out.size | data->in.address | data->out.address |
                             data->second.address);
}

culi_sort_order culi_sort_order_of(cul_type type, bool descending);

/* Differs from call to call, so that no input can be made to defeat the samples. Results do not
 * depend on it. */
uint64_t culi_sort_seed(void);

/* A scratch array of `count` elements like those of `like`. */
cul_status culi_sort_scratch(culi_op *op, const culi_array *like, uint64_t count,
                             culi_array *array);

/* A scratch array of `count` unsigned integers that can hold `largest`. */
cul_status culi_sort_scratch_indices(culi_op *op, uint64_t largest, uint64_t count,
                                     culi_array *array);

/* Copies as many elements as `out` has. Does nothing if it has no address. */
cul_status culi_sort_copy(culi_op *op, const culi_array *out, const culi_array *in);

/* Zeroed memory that serves any sorts of numbers, and top-k, one after the other. */
cul_status culi_sort_take_control(culi_op *op, culi_u64 *control);

/* Each of these needs at least one element. */
cul_status culi_sort_numbers(culi_op *op, const culi_sort_job *job);
cul_status culi_sort_by_merging(culi_op *op, const culi_sort_job *job);
cul_status culi_sort_merge(culi_op *op, const culi_sort_job *job);

/* The first `k` of a sort whose values are the indices. */
cul_status culi_sort_top(culi_op *op, const culi_sort_job *job, uint64_t k);

#endif
