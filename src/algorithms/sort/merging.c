/* Plans merges, and the sort with a comparator. */
#include "algorithms/sort/job.h"

#include <stdio.h>

enum {
    /* Bytes of keys that a thread holds. An odd count of them has no bank conflicts. */
    THREAD_BYTES = 136,
    MOST_ITEMS = 17,
    /* With fewer tiles, a launch for the searches costs more than it saves. */
    SEPARATE_SEARCH_TILES = 1024
};

typedef struct merge_plan {
    culi_merge_arguments arguments;
    culi_users users;
    char order[96];
    size_t item_size;
    unsigned items;
    const char *indexed;
    bool has_origins;
} merge_plan;

static size_t shared_bytes(const merge_plan *plan, unsigned threads) {
    const size_t tile = (size_t)threads * plan->items;
    return (tile + 1) * plan->item_size + 16 + (plan->has_origins ? 2 * tile : 0);
}

static cul_status make_plan(culi_op *op, const culi_sort_job *job, unsigned threads,
                            merge_plan *plan) {
    const culi_sort_data *keys = &job->keys;
    const bool staged = keys->in.size <= CULI_MERGE_STAGED_SIZE;
    *plan = (merge_plan){
        .arguments = {.key_word = culi_alignment_of(culi_sort_word(keys) | keys->in.size),
                      .value_size = job->values.out.size,
                      .value_word = culi_sort_word(&job->values)},
        .item_size = staged ? keys->in.size : sizeof(CUdeviceptr),
        .has_origins = culi_sort_has_values(job) || !staged ||
                       (job->comparator == NULL && culi_type_is_float(keys->in.type))};
    plan->indexed = plan->has_origins ? "true" : "false";
    if (job->comparator == NULL) {
        plan->arguments.order = culi_sort_order_of(keys->in.type, job->descending);
        snprintf(plan->order, sizeof plan->order, "sorting::by_code<%s,%s>",
                 culi_unsigned_name(keys->in.size), plan->indexed);
    } else {
        const char *user = NULL;
        CUL_TRY(culi_users_add(op, &plan->users, job->comparator, 2, "options.comparator", &user));
        snprintf(plan->order, sizeof plan->order, "sorting::by_user<%s,%s,%s>",
                 culi_element_name(&keys->in, keys->out.address | keys->second.address).text, user,
                 job->descending ? "true" : "false");
    }
    const size_t held = plan->item_size + (plan->has_origins ? 4 : 0);
    plan->items = (culi_min(THREAD_BYTES / held, MOST_ITEMS) - 1) | 1;
    while (shared_bytes(plan, threads) > culi_target_of(op->device).shared_per_block) {
        plan->items -= 2;
    }
    plan->arguments.tile = CULI_MERGE_THREADS * plan->items;
    return CUL_OK;
}

/* The kernels of a merge of `count` elements. */
typedef struct merge_kernels {
    culi_instance search, merge;
    uint64_t tiles;
} merge_kernels;

static cul_status find_merger(culi_op *op, merge_plan *plan, uint64_t count,
                              merge_kernels *merger) {
    const culi_users *users = plan->users.count != 0 ? &plan->users : NULL;
    merger->tiles = culi_div_up(count, plan->arguments.tile);
    if (merger->tiles >= SEPARATE_SEARCH_TILES) {
        culi_array starts;
        CUL_TRY(culi_sort_scratch_indices(op, UINT64_MAX, merger->tiles, &starts));
        plan->arguments.starts = starts.address;
        CUL_TRY(culi_instance_find(op, &merger->search, users, "sort/merge.cuh",
                                   "sorting::find_tiles<%s>", plan->order));
    }
    return culi_instance_find(op, &merger->merge, users, "sort/merge.cuh",
                              "sorting::merge_tiles<%s,%u,%s>", plan->order, plan->items,
                              plan->indexed);
}

static cul_status queue_merge(culi_op *op, const merge_plan *plan, const merge_kernels *merger) {
    if (plan->arguments.starts != 0) {
        const uint64_t blocks =
            culi_div_up(merger->tiles * CULI_MERGE_SEARCHERS, CULI_MERGE_THREADS);
        CUL_TRY(culi_instance_launch(op, &merger->search, blocks, CULI_MERGE_THREADS, 0,
                                     &plan->arguments));
    }
    return culi_instance_launch(op, &merger->merge, merger->tiles, CULI_MERGE_THREADS,
                                shared_bytes(plan, CULI_MERGE_THREADS), &plan->arguments);
}

cul_status culi_sort_merge(culi_op *op, const culi_sort_job *job) {
    merge_plan plan;
    CUL_TRY(make_plan(op, job, CULI_MERGE_THREADS, &plan));
    culi_merge_arguments *a = &plan.arguments;
    a->keys[0] = job->keys.in.address;
    a->keys[1] = job->keys.second.address;
    a->values[0] = job->values.in.address;
    a->values[1] = job->values.second.address;
    a->counts[0] = job->keys.in.count;
    a->counts[1] = job->keys.second.count;
    a->keys_out = job->keys.out.address;
    a->values_out = job->values.out.address;
    merge_kernels merger;
    CUL_TRY(find_merger(op, &plan, job->keys.out.count, &merger));
    return queue_merge(op, &plan, &merger);
}

/* The two arrays between which a column goes back and forth. The last pass writes to the first. */
typedef struct column_sides {
    culi_array arrays[2];
} column_sides;

/* No pass can work in place, but for that on tiles of keys that shared memory holds. */
static cul_status choose_sides(culi_op *op, const culi_sort_data *data, const culi_array *like,
                               unsigned merges, bool tiles_in_place, column_sides *sides) {
    *sides = (column_sides){{data->out, {0}}};
    if (like->size == 0) {
        return CUL_OK;
    }
    if (data->out.address == 0 && merges > 1) {
        CUL_TRY(culi_sort_scratch(op, like, like->count, &sides->arrays[0]));
    }
    const bool clash = culi_sort_is_in_place(data) && merges % 2 == 0 && !tiles_in_place;
    if (merges > 0 || clash) {
        CUL_TRY(culi_sort_scratch(op, like, like->count, &sides->arrays[1]));
    }
    if (clash) {
        *sides = (column_sides){{sides->arrays[1], data->out}};
    }
    return CUL_OK;
}

cul_status culi_sort_by_merging(culi_op *op, const culi_sort_job *job) {
    const uint64_t count = job->keys.in.count;
    merge_plan plan;
    CUL_TRY(make_plan(op, job, CULI_SORT_THREADS, &plan));
    culi_merge_arguments *a = &plan.arguments;
    /* Half a block sorts few keys sooner. */
    const unsigned threads = count <= a->tile ? CULI_MERGE_THREADS : CULI_SORT_THREADS;
    const uint64_t first_run = (uint64_t)threads * plan.items;
    unsigned merges = 0;
    while (first_run << merges < count) {
        merges++;
    }
    column_sides keys;
    column_sides values;
    const bool staged = job->keys.in.size <= CULI_MERGE_STAGED_SIZE;
    CUL_TRY(choose_sides(op, &job->keys, &job->keys.in, merges, staged, &keys));
    CUL_TRY(choose_sides(op, &job->values, &job->values.out, merges, false, &values));
    merge_kernels merger;
    if (merges > 0) {
        CUL_TRY(find_merger(op, &plan, count, &merger));
    }
    culi_instance sorter;
    CUL_TRY(culi_instance_find(op, &sorter, &plan.users, "sort/merge.cuh",
                               "sorting::sort_tiles<%s,%u,%u,%s>", plan.order, threads, plan.items,
                               plan.indexed));

    a->counts[0] = count;
    a->keys_out = job->keys.in.address;
    a->values_out = job->values.in.address;
    for (unsigned pass = 0; pass <= merges; pass++) {
        const unsigned side = (merges - pass) % 2;
        const bool drops_keys = pass == merges && job->keys.out.address == 0;
        a->keys[0] = a->keys[1] = a->keys_out;
        a->values[0] = a->values[1] = a->values_out;
        a->keys_out = drops_keys ? 0 : keys.arrays[side].address;
        a->values_out = values.arrays[side].address;
        if (pass == 0) {
            CUL_TRY(culi_instance_launch(op, &sorter, culi_div_up(count, first_run), threads,
                                         shared_bytes(&plan, threads), a));
        } else {
            a->run = first_run << (pass - 1);
            a->backwards = pass % 2;
            CUL_TRY(queue_merge(op, &plan, &merger));
        }
    }
    CUL_TRY(culi_sort_copy(op, &job->keys.out, &keys.arrays[0]));
    return culi_sort_copy(op, &job->values.out, &values.arrays[0]);
}
