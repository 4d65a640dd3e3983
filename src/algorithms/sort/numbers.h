/* What the planners of the sorts of numbers share. */
#ifndef CULVERT_ALGORITHMS_SORT_NUMBERS_H
#define CULVERT_ALGORITHMS_SORT_NUMBERS_H

#include "algorithms/sort/job.h"
#include "memory/backing.h"

enum {
    /* A warp's rows come in groups of up to this many elements. */
    CULI_SORT_GRAIN = 128,
    /* Room for buckets that whole bins cannot fill. */
    CULI_SORT_BUCKET_PERCENT = 110
};

typedef struct culi_number_plan {
    culi_sort_arguments arguments;
    /* The shared memory that a block may have, and that the engine's and the windows' have. */
    size_t limit, engine_bytes, window_bytes;
    unsigned blocks;
} culi_number_plan;

typedef struct culi_sort_scratch_part {
    culi_u64 *address;
    size_t bytes;
} culi_sort_scratch_part;

static inline bool culi_sort_is_paired(const culi_sort_arguments *a) {
    return a->columns[1].size != 0;
}

/* The size, up to `most`, of parts of which each block gets equally many, for `percent` of `count`
 * elements. */
unsigned culi_sort_even_part(uint64_t count, unsigned percent, unsigned blocks, unsigned most);

/* Sets each part's address, within one piece of scratch. */
cul_status culi_sort_take_parts(culi_op *op, const culi_sort_scratch_part *parts, size_t count);

/* Gives the arguments the job's control, or a new one. */
cul_status culi_sort_control_for(culi_op *op, const culi_sort_job *job, culi_sort_arguments *a);

/* The instance of a kernel for the plan's keys, with or without values. */
cul_status culi_sort_find(culi_op *op, const culi_number_plan *plan, const char *file,
                          const char *kernel, culi_instance *instance);

cul_status culi_sort_by_engine(culi_op *op, const culi_sort_job *job, culi_number_plan *plan);
cul_status culi_sort_narrow(culi_op *op, const culi_sort_job *job, culi_number_plan *plan);

#endif
