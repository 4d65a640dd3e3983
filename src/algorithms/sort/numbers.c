/* Plans the sort of numbers, with or without values and segments. */
#include "algorithms/sort/job.h"

#include "memory/scratch.h"

#include <culvert/elementwise.h>

enum {
    /* What the driver keeps of a multiprocessor's shared memory for each block. */
    RESERVED_SHARED = 1024,
    /* With less than this each, two blocks do worse than one. */
    LEAST_SHARED = 72 << 10,
    /* Two blocks with more would leave L1 too small for the loads that are under way. */
    MOST_SHARED = 97 << 10,
    /* What a bucket and a window need beside one column. */
    BUCKET_BYTES = CULI_SORT_COMMON_BYTES + CULI_SORT_TAG_BYTES,
    WINDOW_BYTES = BUCKET_BYTES + CULI_SORT_BOUNDARY_BYTES,
    /* Tiles and buckets come in pairs of rows. */
    GRAIN = 2 * CULI_SORT_THREADS,
    /* A smaller slice would not repay its task's sample and counts. */
    LEAST_SLICE = 4 * CULI_SORT_THREADS,
    /* With no more for each multiprocessor, a second block there adds more overhead than speed. */
    FEW_KEYS = 10000,
    AIM_PERCENT = 78,
    SCRATCH_ALIGNMENT = 256
};

typedef struct number_plan {
    culi_sort_arguments arguments;
    size_t shared_bytes;
    unsigned blocks;
} number_plan;

static size_t round_up(size_t value, size_t step) {
    return culi_div_up(value, step) * step;
}

static size_t widest_column(const culi_sort_arguments *a) {
    return culi_max(culi_max(a->columns[0].size, a->columns[1].size), 1);
}

/* The elements, up to `most`, that fit in `bytes`. */
static unsigned that_fit(const culi_sort_arguments *a, size_t bytes, unsigned most) {
    return culi_min(bytes / widest_column(a) / GRAIN * GRAIN, most);
}

/* As many bins as leave room for a quarter of a tile. */
static unsigned most_bins(const culi_sort_arguments *a) {
    const size_t columns = a->columns[1].size != 0 ? 2 : 1;
    const size_t tile = CULI_SORT_TILE / 4 * widest_column(a) / CULI_SORT_SECTOR;
    const size_t room = a->split_room - CULI_SORT_CURVE_BYTES;
    size_t bins = CULI_SORT_BINS - 1;
    while (bins * columns * CULI_SORT_SECTOR > room ||
           CULI_SORT_STAGED_SECTORS(room, bins, columns) <
               culi_max(2 * bins + tile, CULI_SORT_RANKING_BYTES / CULI_SORT_SECTOR)) {
        bins -= 16;
    }
    return bins;
}

/* A group's sum has 32 bits. */
static unsigned least_blocks(uint64_t count) {
    return 1 + (count * CULI_SORT_GROUP >> 31);
}

cul_status culi_sort_take_control(culi_op *op, uint64_t count, culi_u64 *control) {
    const unsigned resident = 2 * culi_target_of(op->device).multiprocessors;
    const size_t groups = culi_max(resident, least_blocks(count)) / CULI_SORT_GROUP;
    const size_t sums = groups * 2 * CULI_SORT_BINS * sizeof(uint32_t);
    return culi_op_zeroed(op, sizeof(culi_sort_control) + sums, control);
}

static void choose_shapes(number_plan *plan, culi_target target) {
    culi_sort_arguments *a = &plan->arguments;
    const size_t half = target.shared_per_multiprocessor / 2 - RESERVED_SHARED;
    plan->shared_bytes =
        culi_min(half >= LEAST_SHARED ? half : target.shared_per_block, MOST_SHARED);
    a->split_room = plan->shared_bytes - CULI_SORT_COMMON_BYTES - CULI_SORT_SPLIT_BYTES;
    a->most_bins = most_bins(a);
    a->capacity = that_fit(a, plan->shared_bytes - BUCKET_BYTES, CULI_SORT_TILE);
    a->window_capacity = that_fit(a, plan->shared_bytes - WINDOW_BYTES, CULI_SORT_WINDOW);
    a->window_step = a->window_capacity - CULI_SORT_THREADS;

    const bool doubles =
        half >= LEAST_SHARED && a->count > target.multiprocessors * (uint64_t)FEW_KEYS;
    const unsigned resident = target.multiprocessors * (doubles ? 2 : 1);
    plan->blocks = culi_min(culi_div_up(a->count, LEAST_SLICE), resident);
    plan->blocks = culi_max(plan->blocks, least_blocks(a->count));
    /* Part of a bucket is left for unevenness, and each block gets equally many. */
    const uint64_t share = a->count / plan->blocks * 101 / 100 + 1;
    a->aim = culi_max(share / culi_div_up(share, a->capacity * AIM_PERCENT / 100), GRAIN);
}

/* Takes `bytes` from a block of scratch whose start is added later. */
static void carve(culi_u64 *address, size_t bytes, size_t *used) {
    *address = *used;
    *used += round_up(bytes, SCRATCH_ALIGNMENT);
}

static cul_status take_scratch(culi_op *op, culi_u64 control, number_plan *plan) {
    culi_sort_arguments *a = &plan->arguments;
    culi_sort_column *keys = &a->columns[0];
    a->window_count = a->offsets.address == 0 ? 0 : culi_div_up(a->count, a->window_step);
    /* Bad offsets can make each window add a range. */
    const size_t ranges = culi_max(a->count / a->capacity, a->window_count) + 1;
    /* A bucket is above half the aim, or follows a bin that is, or is the first in a stretch of a
     * quarter of the capacity, or is one of the few that any range may add. */
    const size_t buckets = 4 * (a->count / a->aim + 1) + (5 + 4 * CULI_SORT_MAX_LEVELS) * ranges;
    const struct {
        culi_u64 *address;
        size_t bytes;
    } parts[] = {
        {&keys->places[CULI_SORT_SCRATCH], a->count * keys->size},
        {&a->columns[1].places[CULI_SORT_SCRATCH], a->count * a->columns[1].size},
        {&a->ranges[0], ranges * sizeof(culi_sort_range)},
        {&a->ranges[1], ranges * sizeof(culi_sort_range)},
        {&a->buckets, buckets * sizeof(culi_sort_bucket)},
        {&a->counts, (ranges + plan->blocks) * CULI_SORT_BINS * sizeof(uint32_t)},
        {&a->windows, a->window_count * sizeof(culi_sort_window)},
        {&keys->places[CULI_SORT_OUTPUT], a->count * keys->size},
    };
    const size_t part_count = sizeof parts / sizeof *parts - (keys->unwanted ? 0 : 1);
    size_t used = 0;
    for (size_t i = 0; i < part_count; i++) {
        carve(parts[i].address, parts[i].bytes, &used);
    }
    CUdeviceptr start = 0;
    CUL_TRY(culi_op_scratch(op, used, &start));
    for (size_t i = 0; i < part_count; i++) {
        *parts[i].address += start;
    }
    a->control = control;
    return control != 0 ? CUL_OK : culi_sort_take_control(op, a->count, &a->control);
}

static cul_status find(culi_op *op, const number_plan *plan, const char *file, const char *kernel,
                       culi_instance *instance) {
    return culi_instance_find(op, instance, NULL, file, "sorting::%s<%s,%s>", kernel,
                              culi_unsigned_name(plan->arguments.columns[0].size),
                              plan->arguments.columns[1].size != 0 ? "true" : "false");
}

/* Sorts the segments that fit a window, and lists the others for the engine. */
static cul_status queue_windows(culi_op *op, const number_plan *plan) {
    const culi_sort_arguments a = plan->arguments;
    culi_instance kernel;
    if (a.control != 0) {
        const uint64_t for_offsets = culi_min(culi_div_up(a.segments, 4 * (uint64_t)CULI_THREADS),
                                              4 * (uint64_t)plan->blocks);
        const uint64_t blocks = culi_max(for_offsets, culi_div_up(a.window_count, 32));
        CUL_TRY(culi_instance_find(op, &kernel, NULL, "sort/windows.cuh", "sorting::plan_windows"));
        CUL_TRY(culi_instance_launch(op, &kernel, blocks, CULI_THREADS, 0, &a));
    }
    CUL_TRY(find(op, plan, "sort/windows.cuh", "windows", &kernel));
    return culi_instance_launch(op, &kernel, plan->blocks, CULI_SORT_THREADS,
                                WINDOW_BYTES + a.window_capacity * widest_column(&a), &a);
}

static culi_sort_column column_of(const culi_sort_data *data, uint32_t size) {
    return (culi_sort_column){{data->in.address, 0, data->out.address}, size, !data->out.address};
}

/* Each value is one word. */
static cul_status sort_words(culi_op *op, const culi_sort_job *job) {
    const culi_array *keys = &job->keys.in;
    const uint32_t value_size = job->values.out.size;
    const bool segmented = job->offsets.address != 0;
    number_plan plan = {
        .arguments = {
            .order = culi_sort_order_of(keys->type, job->descending),
            .columns = {column_of(&job->keys, keys->size), column_of(&job->values, value_size)},
            .count = keys->count,
            .offsets = culi_indices_of(&job->offsets),
            .segments = segmented ? job->offsets.count - 1 : 0,
            .seed = culi_sort_seed(),
            .sampled_levels = CULI_SORT_SAMPLED_LEVELS - job->distrust,
            .in_place = culi_sort_is_in_place(&job->keys) || culi_sort_is_in_place(&job->values)}};
    choose_shapes(&plan, culi_target_of(op->device));
    const bool alone =
        keys->count <= (segmented ? plan.arguments.window_capacity : plan.arguments.capacity);
    if (alone) {
        plan.blocks = 1;
    } else {
        CUL_TRY(take_scratch(op, job->control, &plan));
    }
    if (segmented) {
        CUL_TRY(queue_windows(op, &plan));
        if (alone) {
            return CUL_OK;
        }
    }
    culi_instance engine;
    CUL_TRY(find(op, &plan, "sort/engine.cuh", "engine", &engine));
    return culi_instance_launch(op, &engine, plan.blocks, CULI_SORT_THREADS, plan.shared_bytes,
                                &plan.arguments);
}

static cul_span span_of(const culi_array *array) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a device address. */
    return (cul_span){.address = (void *)array->address,
                      .count = array->count,
                      .type = array->type,
                      .element_size = array->size};
}

/* Wider values are moved just once, after their indices have been sorted. */
cul_status culi_sort_numbers(culi_op *op, const culi_sort_job *job) {
    const culi_sort_data *values = &job->values;
    if (values->out.size <= culi_sort_word(values)) {
        return sort_words(op, job);
    }
    const uint64_t count = values->in.count;
    culi_sort_job by_index = *job;
    by_index.values = (culi_sort_data){0};
    CUL_TRY(culi_sort_scratch_indices(op, count - 1, count, &by_index.values.out));
    culi_array source = values->in;
    if (culi_sort_is_in_place(values)) {
        CUL_TRY(culi_sort_scratch(op, &values->in, count, &source));
        CUL_TRY(culi_sort_copy(op, &source, &values->in));
    }
    CUL_TRY(sort_words(op, &by_index));
    return cul_gather(job->stream, span_of(&values->out), span_of(&source),
                      span_of(&by_index.values.out), NULL);
}
