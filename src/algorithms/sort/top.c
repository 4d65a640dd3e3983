/* Plans top-k. */
#include "algorithms/sort/job.h"

#include "memory/scratch.h"

enum {
    /* Rounds stop at this many times k, which is well above the 2k or so that one lets through. */
    SURPLUS = 3,
    /* Above this share of the keys, sorting all of them needs no more memory, and little more time.
     */
    SORT_ALL_SHARE = 16,
    /* The candidates that one block ranks at a time. */
    BATCH = 16,
    /* Below this, a second block on each multiprocessor adds more overhead than it takes work. */
    FEW_KEYS = 1 << 23,
    SHARED_BYTES = CULI_SORT_COMMON_BYTES + CULI_TOP_STAGED * sizeof(culi_top_candidate)
};

static cul_status take_lists(culi_op *op, culi_top_arguments *a) {
    /* The sample has a limit, so on many keys even the best threshold lets some through. */
    const uint64_t per_sample = a->count / ((uint64_t)CULI_TOP_GROUPS * CULI_TOP_GROUP_SAMPLES);
    a->room = culi_min(a->enough + 64 * per_sample + CULI_TOP_RANKED, a->count);
    const size_t list = a->room * sizeof(culi_top_candidate);
    CUL_TRY(culi_op_scratch(op, 2 * list + sizeof(culi_top_state), &a->lists[0]));
    a->lists[1] = a->lists[0] + list;
    a->state = a->lists[1] + list;
    return culi_sort_take_control(op, a->enough, &a->tickets);
}

static cul_status launch(culi_op *op, const culi_array *keys, culi_top_arguments *a) {
    const culi_target target = culi_target_of(op->device);
    uint64_t blocks = culi_div_up(a->count, BATCH);
    blocks = culi_min(blocks, (uint64_t)target.multiprocessors *
                                  (target.capability < 80 || a->count < FEW_KEYS ? 1 : 2));
    if (a->count > a->enough) {
        CUL_TRY(take_lists(op, a));
    }
    culi_instance kernel;
    CUL_TRY(culi_instance_find(op, &kernel, NULL, "sort/top.cuh", "sorting::top<%s>",
                               culi_unsigned_name(keys->size)));
    return culi_instance_launch(op, &kernel, blocks, CULI_SORT_THREADS, SHARED_BYTES, a);
}

/* Gives `sort` scratch for its indices, as wide as those that the caller wants. */
static cul_status take_indices(culi_op *op, const culi_sort_job *job, uint64_t count,
                               culi_array *indices) {
    const uint64_t largest = job->values.out.size == 8 ? UINT64_MAX : job->keys.in.count;
    return culi_sort_scratch_indices(op, largest, count, indices);
}

static cul_status sort_and_cut(culi_op *op, const culi_sort_job *job, const culi_sort_job *sort) {
    CUL_TRY(culi_sort_numbers(op, sort));
    CUL_TRY(culi_sort_copy(op, &job->keys.out, &sort->keys.out));
    return culi_sort_copy(op, &job->values.out, &sort->values.out);
}

static cul_status sort_all(culi_op *op, const culi_sort_job *job) {
    const culi_array *keys = &job->keys.in;
    culi_sort_job sort = {.keys = {.in = *keys}, .descending = job->descending};
    if (job->keys.out.address != 0) {
        CUL_TRY(culi_sort_scratch(op, keys, keys->count, &sort.keys.out));
    }
    /* Among floats, the indices decide which zeros and NaNs are taken. */
    if (job->values.out.address != 0 || culi_type_is_float(keys->type)) {
        CUL_TRY(take_indices(op, job, keys->count, &sort.values.out));
    }
    return sort_and_cut(op, job, &sort);
}

/* The candidates come in no order. Sorted by index and then stably by key, they start with the
 * answer. */
static cul_status sort_candidates(culi_op *op, const culi_sort_job *job, culi_top_arguments *a) {
    culi_array indices;
    culi_array keys;
    CUL_TRY(take_indices(op, job, a->enough, &indices));
    CUL_TRY(culi_sort_scratch(op, &job->keys.in, a->enough, &keys));
    a->indices = culi_indices_of(&indices);
    a->keys = keys.address;
    CUL_TRY(launch(op, &keys, a));
    const culi_sort_job by_index = {.keys = {indices, indices, {0}}, .control = a->tickets};
    CUL_TRY(culi_sort_numbers(op, &by_index));
    culi_instance fetch;
    CUL_TRY(culi_instance_find(op, &fetch, NULL, "sort/top.cuh", "sorting::fetch_listed<%s>",
                               culi_unsigned_name(keys.size)));
    CUL_TRY(
        culi_instance_launch(op, &fetch, culi_div_up(a->enough, CULI_THREADS), CULI_THREADS, 0, a));
    const culi_sort_job sort = {.keys = {keys, keys, {0}},
                                .values = {indices, indices, {0}},
                                .descending = job->descending,
                                .control = a->tickets};
    return sort_and_cut(op, job, &sort);
}

cul_status culi_sort_top(culi_op *op, const culi_sort_job *job, uint64_t k) {
    const culi_array *keys = &job->keys.in;
    culi_top_arguments a = {.order = culi_sort_order_of(keys->type, job->descending),
                            .input = keys->address,
                            .count = keys->count,
                            .k = k,
                            .enough = culi_max(SURPLUS * k, CULI_TOP_RANKED),
                            .seed = culi_sort_seed()};
    if (culi_min(a.count, a.enough) <= CULI_TOP_RANKED) {
        a.ranked = 1;
        a.keys = job->keys.out.address;
        a.indices = culi_indices_of(&job->values.out);
        return launch(op, keys, &a);
    }
    return k > a.count / SORT_ALL_SHARE ? sort_all(op, job) : sort_candidates(op, job, &a);
}
