/* Plans top-k. */
#include "algorithms/sort/job.h"

#include "memory/scratch.h"
#include "sort/top/layout.h"

#include <math.h>

enum {
    /* One block sorts this many keys sooner than it could sample them. */
    UNSAMPLED_KEYS = 2 * CULI_TOP_THREADS,
    /* Up to here, every block reading all keys costs less than a second phase. */
    UNLISTED_KEYS = 16 << 10,
    /* Up to here, a coarser sample costs less than a phase for drawing it. */
    SELF_SAMPLED_KEYS = 400000,
    /* The keys that repay a block, and a second block on each multiprocessor. */
    BLOCK_KEYS = 4096,
    DOUBLING_KEYS = 60000,
    /* The fullest bin has several times the mean, and should fit all the same. */
    BIN_HEADROOM = 8,
    /* The keys between neighbours in the sample, at least and at most. */
    LEAST_GAP = 64,
    MOST_GAP = 512,
    /* For each of these in the input, bins that do not fit cost less than reading it again. */
    REREAD_BYTES = 128 << 20,
    MOST_CROWDING = 4,
    WIDE_BYTES = 16,
    VECTOR_BYTES = 16,
    TIGHT_CAPACITY = 200
};

/* An attempt fails about once in ten thousand with this margin, in standard deviations. */
#define MARGIN 3.5

/* What a sample says about the k-th key. */
typedef struct sample_ranks {
    /* Of the sample's keys that very likely come before it, and after it. */
    unsigned low, high;
} sample_ranks;

/* Takes one draw for each `gap` keys, but no more than make half the groups hit the top k. */
static sample_ranks plan_sample(const culi_sort_job *job, unsigned groups, double gap,
                                culi_top_task *task) {
    const double count = (double)task->count;
    const double draws = fmin(count / (gap * groups), 0.7 * count / (double)task->k);
    task->groups = groups;
    task->draws = (unsigned)fmax(round(draws), 1);
    const double chance = 1 - pow(1 - (double)task->k / count, task->draws);
    const double hits = groups * chance;
    const double margin = job->tight ? 0 : MARGIN * sqrt(hits * (1 - chance)) + 2;
    return (sample_ranks){(unsigned)fmax(hits - margin, 0), (unsigned)(hits + margin) + 1};
}

/* Drawing costs in proportion to count / gap, and sorting a bin to the gap. */
static double usual_gap(uint64_t count) {
    const double gap = fmin(fmax(sqrt((double)count) / 16, LEAST_GAP), MOST_GAP);
    const double self_sampled = (double)count / (CULI_TOP_PARTS * CULI_TOP_THREADS);
    return count <= SELF_SAMPLED_KEYS ? fmax(gap, self_sampled) : gap;
}

/* The most candidates that are likely to pass the sample's key of rank `reach`. */
static uint64_t room_for(const culi_sort_job *job, const culi_top_task *task, unsigned reach) {
    const double margin = job->tight ? sqrt(reach) + 1 : (MARGIN + 1) * (sqrt(reach) + 1);
    const double chance = fmin((reach + margin) / task->groups, 1);
    const double room = (double)task->count * (1 - pow(1 - chance, 1.0 / task->draws));
    return culi_min((uint64_t)room + 1, task->count);
}

static unsigned most_blocks(culi_target target, bool doubled) {
    const bool two_fit = target.shared_per_multiprocessor > 2 * (size_t)CULI_TOP_SHARED_BYTES;
    /* A thread looks after each block, and one after the end of all. */
    return culi_min(target.multiprocessors * (doubled && two_fit ? 2 : 1), CULI_TOP_THREADS - 1);
}

static unsigned blocks_for(culi_target target, uint64_t count) {
    const unsigned most =
        most_blocks(target, count > (uint64_t)target.multiprocessors * DOUBLING_KEYS);
    /* A block counts in 32 bits. */
    return culi_max(culi_min(culi_div_up(count, BLOCK_KEYS), most), 1 + (count >> 31));
}

static size_t parts_bytes(const culi_top_task *task) {
    return task->draws > CULI_TOP_PARTS ? (size_t)task->groups * CULI_TOP_PARTS * WIDE_BYTES : 0;
}

static bool is_wide(const culi_array *keys) {
    return keys->size == 8 || (keys->size == 4 && keys->count > UINT32_MAX);
}

static unsigned capacity_of(const culi_sort_job *job, bool wide) {
    return job->tight ? TIGHT_CAPACITY
                      : CULI_TOP_STAGE_BYTES / (wide ? WIDE_BYTES : sizeof(uint64_t));
}

static cul_status take_list(culi_op *op, const culi_sort_job *job, unsigned blocks,
                            culi_top_arguments *a) {
    a->room = room_for(job, &a->task, a->reach);
    const size_t size = is_wide(&job->keys.in) ? WIDE_BYTES : sizeof(uint64_t);
    const size_t before_starts = parts_bytes(&a->task) + (a->room + a->bins) * size;
    const size_t starts = (size_t)(a->bins + 1) * blocks * sizeof(uint32_t);
    CUL_TRY(culi_op_scratch(op, before_starts + starts, &a->task.parts));
    a->list = a->task.parts + parts_bytes(&a->task);
    a->splitters = a->list + a->room * size;
    a->starts = a->task.parts + before_starts;
    return culi_op_zeroed(op, sizeof(culi_top_control), &a->task.control);
}

static cul_status top_few(culi_op *op, const culi_sort_job *job, const culi_top_task *task) {
    const culi_target target = culi_target_of(op->device);
    const bool wide = is_wide(&job->keys.in);
    culi_top_arguments a = {.task = *task, .reach = 1, .bins = 1};
    a.task.capacity = capacity_of(job, wide);
    unsigned blocks = 1;
    if (task->count > UNSAMPLED_KEYS) {
        /* As k nears its limit, the sample gets finer, and then the bins get more. */
        const uint64_t roomy = (uint64_t)target.multiprocessors * a.task.capacity / BIN_HEADROOM;
        const unsigned groups = task->k > roomy / 2 ? CULI_TOP_MOST_GROUPS : CULI_TOP_THREADS;
        a.reach = plan_sample(job, groups, usual_gap(task->count), &a.task).high;
        a.reach = culi_min(a.reach, groups + 1);
        const unsigned most = most_blocks(target, task->k > roomy);
        if (task->count <= UNLISTED_KEYS) {
            /* One more block takes the keys past the threshold, in case too few pass. */
            a.bins = culi_min(culi_min(a.reach, culi_max(most, 2) - 1), task->count / LEAST_GAP);
            blocks = a.bins + 1;
        } else {
            a.bins = culi_min(a.reach, most);
            blocks = culi_max(a.bins, blocks_for(target, task->count));
            CUL_TRY(take_list(op, job, blocks, &a));
        }
    }
    culi_instance kernel;
    CUL_TRY(culi_instance_find(op, &kernel, NULL, "sort/top/few.cuh", "sorting::top::few<%s,%s>",
                               culi_unsigned_name(job->keys.in.size), wide ? "true" : "false"));
    return culi_instance_launch(op, &kernel, blocks, CULI_TOP_THREADS, CULI_TOP_SHARED_BYTES, &a);
}

static cul_status queue_cut(culi_op *op, const culi_sort_job *job, const culi_top_task *task) {
    culi_cut_arguments a = {.task = *task, .high_rank = 1};
    a.task.capacity = capacity_of(job, true);
    /* Bytes have a bin for each code anyway. */
    if (job->keys.in.size > 1) {
        const sample_ranks ranks =
            plan_sample(job, CULI_TOP_THREADS, usual_gap(task->count), &a.task);
        a.low_rank = ranks.low;
        a.high_rank = ranks.high;
    }
    /* Slices start at aligned addresses, so the first may lack a few keys. */
    const uint64_t places = task->count + task->input % VECTOR_BYTES / job->keys.in.size;
    const uint64_t share = culi_div_up(places, blocks_for(culi_target_of(op->device), places));
    a.slice = culi_div_up(share, CULI_CUT_GRAIN) * CULI_CUT_GRAIN;
    const unsigned blocks = culi_div_up(places, a.slice);
    const size_t list = (size_t)a.task.capacity * WIDE_BYTES;
    const size_t counts = 2 * sizeof(culi_cut_counts) * blocks;
    CUL_TRY(culi_op_scratch(op, parts_bytes(&a.task) + list + counts + 2 * sizeof(culi_cut_step),
                            &a.task.parts));
    a.list = a.task.parts + parts_bytes(&a.task);
    a.counts = a.list + list;
    a.steps = a.counts + counts;
    culi_instance kernel;
    CUL_TRY(culi_instance_find(op, &kernel, NULL, "sort/top/cut.cuh", "sorting::top::cut<%s>",
                               culi_unsigned_name(job->keys.in.size)));
    return culi_instance_launch(op, &kernel, blocks, CULI_TOP_THREADS, CULI_TOP_SHARED_BYTES, &a);
}

/* Cuts the top k out into the outputs, and sorts them there. */
static cul_status top_many(culi_op *op, const culi_sort_job *job, culi_top_task *task) {
    culi_sort_job sort = *job;
    if (job->keys.out.address == 0) {
        CUL_TRY(culi_sort_scratch(op, &job->keys.in, task->k, &sort.keys.out));
    }
    sort.keys.in = sort.keys.out;
    sort.values.in = sort.values.out;
    CUL_TRY(culi_sort_take_control(op, &sort.control));
    task->keys = sort.keys.out.address;
    task->control = sort.control;
    CUL_TRY(queue_cut(op, job, task));
    return culi_sort_numbers(op, &sort);
}

cul_status culi_sort_top(culi_op *op, const culi_sort_job *job, uint64_t k) {
    const culi_array *keys = &job->keys.in;
    culi_top_task task = {.order = culi_sort_order_of(keys->type, job->descending),
                          .input = keys->address,
                          .count = keys->count,
                          .k = k,
                          .keys = job->keys.out.address,
                          .indices = culi_indices_of(&job->values.out),
                          .seed = culi_sort_seed(),
                          .ties = culi_sort_has_values(job) && culi_type_is_float(keys->type)};
    const uint64_t bins = most_blocks(culi_target_of(op->device), true);
    const uint64_t crowding = culi_min(1 + keys->count * keys->size / REREAD_BYTES, MOST_CROWDING);
    if (k <= crowding * bins * capacity_of(job, is_wide(keys)) / BIN_HEADROOM) {
        return top_few(op, job, &task);
    }
    return k == keys->count ? culi_sort_numbers(op, job) : top_many(op, job, &task);
}
