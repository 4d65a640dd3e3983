/* Plans merges, and the sort with a comparator. */
#include "algorithms/sort/job.h"

#include "memory/scratch.h"
#include "sort/merge/layout.h"

#include <stdio.h>

enum {
    /* Bytes of keys that a thread holds. An odd count of them has no bank conflicts. */
    THREAD_BYTES = 136,
    MOST_ITEMS = 17,
    /* A merge of narrow keys alone has registers for this many, less a word's worth. */
    PLAIN_ITEMS = 32,
    /* A key that is not staged counts as this many bytes, since each comparison waits for memory.
     */
    UNSTAGED_WEIGHT = 20,
    /* With fewer tiles, a launch for the searches costs more than it saves. */
    SEPARATE_SEARCH_TILES = 1024,
    /* More lanes for each search take fewer steps but read more, so they are kept near this. */
    SEARCH_LANES = 1 << 15,
    /* An argsort with this many bytes of keys saves scratch by sorting each half by itself. */
    HALVED_BYTES = 128 << 20
};

typedef struct merge_plan {
    culi_merge_arguments arguments;
    culi_users users;
    char order[96];
    size_t item_size;
    unsigned items;
    bool indexed;
} merge_plan;

static size_t shared_bytes(const merge_plan *plan, size_t threads) {
    return CULI_MERGE_ITEM_BYTES(threads, plan->items, plan->item_size) +
           (plan->indexed ? threads * plan->items * sizeof(uint16_t) : 0);
}

static cul_status make_plan(culi_op *op, const culi_sort_job *job, bool sorts, merge_plan *plan) {
    const culi_sort_data *keys = &job->keys;
    const bool staged = keys->in.size <= CULI_MERGE_STAGED_SIZE;
    *plan = (merge_plan){
        .arguments = {.key_word = culi_alignment_of(culi_sort_word(keys) | keys->in.size),
                      .value_size = job->values.out.size,
                      .value_word = culi_sort_word(&job->values)},
        .item_size = staged ? keys->in.size : sizeof(CUdeviceptr),
        .indexed = culi_sort_has_values(job) || !staged};
    if (job->comparator == NULL) {
        plan->arguments.order = culi_sort_order_of(keys->in.type, job->descending);
        snprintf(plan->order, sizeof plan->order, "sorting::merging::by_%s<%s>",
                 culi_type_is_float(keys->in.type) ? "float" : "integer",
                 culi_unsigned_name(keys->in.size));
    } else {
        const char *user = NULL;
        CUL_TRY(culi_users_add(op, &plan->users, job->comparator, 2, "options.comparator", &user));
        snprintf(plan->order, sizeof plan->order, "sorting::merging::by_user<%s,%s,%s>",
                 culi_element_name(&keys->in, keys->out.address | keys->second.address).text, user,
                 job->descending ? "true" : "false");
    }
    const culi_target target = culi_target_of(op->device);
    const size_t held = (staged ? plan->item_size : UNSTAGED_WEIGHT) + (plan->indexed ? 4 : 0);
    plan->items = (culi_min(THREAD_BYTES / held, MOST_ITEMS) - 1) | 1;
    if (!sorts && !plan->indexed && plan->item_size <= 4) {
        plan->items = PLAIN_ITEMS - 4 / plan->item_size;
    }
    /* While multiprocessors would stand idle, smaller tiles finish sooner. */
    if (sorts &&
        keys->in.count <= (uint64_t)target.multiprocessors * CULI_MERGE_THREADS * plan->items) {
        plan->items = plan->items / 3 | 1;
    }
    while (shared_bytes(plan, sorts ? CULI_MERGE_SORT_THREADS : CULI_MERGE_THREADS) >
           target.shared_per_block) {
        plan->items -= 2;
    }
    plan->arguments.tile = CULI_MERGE_THREADS * plan->items;
    return CUL_OK;
}

/* The kernels of merges of up to some number of elements. */
typedef struct merge_kernels {
    culi_instance search, merge;
} merge_kernels;

static cul_status find_merger(culi_op *op, merge_plan *plan, uint64_t count,
                              merge_kernels *merger) {
    const culi_users *users = plan->users.count != 0 ? &plan->users : NULL;
    const uint64_t tiles = culi_div_up(count, plan->arguments.tile);
    if (tiles >= SEPARATE_SEARCH_TILES) {
        plan->arguments.searchers = 16;
        while (plan->arguments.searchers > 1 && tiles * plan->arguments.searchers > SEARCH_LANES) {
            plan->arguments.searchers /= 2;
        }
        CUL_TRY(culi_op_scratch(op, tiles * sizeof(uint64_t), &plan->arguments.starts));
        CUL_TRY(culi_instance_find(op, &merger->search, users, "sort/merge/kernels.cuh",
                                   "sorting::merging::find_tiles<%s>", plan->order));
    }
    return culi_instance_find(op, &merger->merge, users, "sort/merge/kernels.cuh",
                              "sorting::merging::merge_tiles<%s,%u,%s>", plan->order, plan->items,
                              plan->indexed ? "true" : "false");
}

static cul_status queue_merge(culi_op *op, const merge_plan *plan, const merge_kernels *merger) {
    const culi_merge_arguments *a = &plan->arguments;
    const uint64_t tiles = culi_div_up(a->counts[0] + a->counts[1], a->tile);
    if (a->starts != 0) {
        const uint64_t blocks = culi_div_up(tiles * a->searchers, CULI_MERGE_SEARCH_THREADS);
        CUL_TRY(culi_instance_launch(op, &merger->search, blocks, CULI_MERGE_SEARCH_THREADS, 0, a));
    }
    return culi_instance_launch(op, &merger->merge, tiles, CULI_MERGE_THREADS,
                                shared_bytes(plan, CULI_MERGE_THREADS), a);
}

cul_status culi_sort_merge(culi_op *op, const culi_sort_job *job) {
    merge_plan plan;
    CUL_TRY(make_plan(op, job, false, &plan));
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

/* A sort's kernels, and the passes that follow the one on tiles. */
typedef struct sort_plan {
    merge_plan merging;
    merge_kernels merger;
    culi_instance sorter;
    unsigned merges;
} sort_plan;

/* A column's input, and the two arrays between which it then goes back and forth. The last pass
 * writes to the first of those. */
typedef struct column_route {
    CUdeviceptr in, sides[2];
} column_route;

static uint64_t first_run(const merge_plan *plan) {
    return (uint64_t)CULI_MERGE_SORT_THREADS * plan->items;
}

static void count_merges(sort_plan *plan, uint64_t count) {
    for (plan->merges = 0; first_run(&plan->merging) << plan->merges < count;) {
        plan->merges++;
    }
}

static cul_status queue_passes(culi_op *op, sort_plan *plan, uint64_t count, column_route keys,
                               column_route values, bool drops_keys) {
    culi_merge_arguments *a = &plan->merging.arguments;
    a->counts[0] = count;
    a->keys_out = keys.in;
    a->values_out = values.in;
    for (unsigned pass = 0; pass <= plan->merges; pass++) {
        const unsigned side = (plan->merges - pass) % 2;
        a->keys[0] = a->keys[1] = a->keys_out;
        a->values[0] = a->values[1] = a->values_out;
        a->keys_out = drops_keys && pass == plan->merges ? 0 : keys.sides[side];
        a->values_out = values.sides[side];
        if (pass == 0) {
            const uint64_t tiles = culi_div_up(count, first_run(&plan->merging));
            CUL_TRY(culi_instance_launch(op, &plan->sorter, tiles, CULI_MERGE_SORT_THREADS,
                                         shared_bytes(&plan->merging, CULI_MERGE_SORT_THREADS), a));
        } else {
            a->run_tiles = CULI_MERGE_SORT_THREADS / CULI_MERGE_THREADS << (pass - 1);
            a->backwards = pass % 2;
            CUL_TRY(queue_merge(op, &plan->merging, &plan->merger));
        }
    }
    return CUL_OK;
}

/* No pass can work in place, but for that on tiles of keys that shared memory holds. */
static cul_status choose_route(culi_op *op, const culi_sort_data *data, uint64_t bytes,
                               unsigned merges, bool tiles_in_place, column_route *route) {
    *route = (column_route){data->in.address, {data->out.address, 0}};
    if (data->out.address == 0 && merges > 1) {
        CUL_TRY(culi_op_scratch(op, bytes, &route->sides[0]));
    }
    const bool clash = culi_sort_is_in_place(data) && merges % 2 == 0 && !tiles_in_place;
    if (merges > 0 || clash) {
        CUL_TRY(culi_op_scratch(op, bytes, &route->sides[1]));
    }
    if (clash) {
        *route = (column_route){route->in, {route->sides[1], route->sides[0]}};
    }
    return CUL_OK;
}

static cul_status sort_whole(culi_op *op, const culi_sort_job *job, sort_plan *plan) {
    const uint64_t count = job->keys.in.count;
    const uint32_t key_size = job->keys.in.size;
    count_merges(plan, count);
    column_route keys;
    column_route values;
    CUL_TRY(choose_route(op, &job->keys, count * key_size, plan->merges,
                         key_size <= CULI_MERGE_STAGED_SIZE, &keys));
    CUL_TRY(
        choose_route(op, &job->values, count * job->values.out.size, plan->merges, false, &values));
    CUL_TRY(queue_passes(op, plan, count, keys, values, job->keys.out.address == 0));
    CUL_TRY(culi_sort_copy(op, &job->keys.out, &(culi_array){.address = keys.sides[0]}));
    return culi_sort_copy(op, &job->values.out, &(culi_array){.address = values.sides[0]});
}

/* The halves share their spare array of keys, and the output is their spare array of indices. */
static cul_status argsort_halves(culi_op *op, const culi_sort_job *job, sort_plan *plan) {
    const culi_array *keys = &job->keys.in;
    const culi_array *indices = &job->values.out;
    const uint64_t half = culi_div_up(keys->count, 2);
    const uint64_t counts[] = {half, keys->count - half};
    CUdeviceptr sorted_keys = 0;
    CUdeviceptr sorted_indices = 0;
    CUL_TRY(culi_op_scratch(op, 3 * half * keys->size, &sorted_keys));
    CUL_TRY(culi_op_scratch(op, keys->count * indices->size, &sorted_indices));
    culi_merge_arguments *a = &plan->merging.arguments;
    culi_merge_arguments last = *a;
    count_merges(plan, half);
    for (int i = 0; i < 2; i++) {
        a->first_index = i * half;
        last.counts[i] = counts[i];
        last.keys[i] = sorted_keys + a->first_index * keys->size;
        last.values[i] = sorted_indices + a->first_index * indices->size;
        const column_route key_route = {keys->address + a->first_index * keys->size,
                                        {last.keys[i], sorted_keys + 2 * half * keys->size}};
        const column_route index_route = {0, {last.values[i], indices->address}};
        CUL_TRY(queue_passes(op, plan, counts[i], key_route, index_route, false));
    }
    *a = last;
    a->values_out = indices->address;
    return queue_merge(op, &plan->merging, &plan->merger);
}

cul_status culi_sort_by_merging(culi_op *op, const culi_sort_job *job) {
    const culi_array *keys = &job->keys.in;
    sort_plan plan;
    merge_plan *merging = &plan.merging;
    CUL_TRY(make_plan(op, job, true, merging));
    CUL_TRY(culi_instance_find(op, &plan.sorter, &merging->users, "sort/merge/kernels.cuh",
                               "sorting::merging::sort_tiles<%s,%u,%s>", merging->order,
                               merging->items, merging->indexed ? "true" : "false"));
    if (keys->count <= first_run(merging)) {
        return sort_whole(op, job, &plan);
    }
    CUL_TRY(find_merger(op, merging, keys->count, &plan.merger));
    const bool halved = job->keys.out.address == 0 && keys->count * keys->size >= HALVED_BYTES;
    return halved ? argsort_halves(op, job, &plan) : sort_whole(op, job, &plan);
}
