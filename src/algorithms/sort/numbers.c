/* Chooses the kernel for a sort of numbers. */
#include "algorithms/sort/numbers.h"

#include "memory/scratch.h"

#include <culvert/elementwise.h>

enum {
    /* What the driver keeps of a multiprocessor's shared memory for each block. */
    RESERVED_SHARED = 1024,
    /* With less than this each, two blocks do worse than one. */
    LEAST_SHARED = 72 << 10,
    /* Two blocks with more would leave L1 too small for the loads that are under way. */
    MOST_SHARED = 97 << 10,
    /* A smaller tile or bucket would not repay its task's overhead. */
    LEAST_PART = 4 * CULI_SORT_THREADS,
    /* With no more for each multiprocessor, a second block there adds more overhead than speed. */
    FEW_KEYS = 10000,
    /* Comparing all with all is quickest up to this many pairs for each multiprocessor. Segments
     * allow more, since they rarely need them and would otherwise take three launches. */
    SMALL_PAIRS = 1 << 19,
    SMALL_SEGMENTED_PAIRS = 5 << 18,
    SMALL_BYTES = 48 << 10,
    /* From here on the engine is quicker for keys alone, which it writes from their counts. */
    MANY_BYTES = 1 << 21,
    MANY_SHORTS = 1 << 28,
    SCRATCH_ALIGNMENT = 256
};

unsigned culi_sort_even_part(uint64_t count, unsigned percent, unsigned blocks, unsigned most) {
    const uint64_t share = culi_div_up(count * percent / 100, blocks);
    const uint64_t part = culi_div_up(share, culi_div_up(share, most));
    return culi_round_up(culi_max(part, LEAST_PART), CULI_SORT_GRAIN);
}

static void choose_blocks(culi_number_plan *plan, culi_target target) {
    const uint64_t count = plan->arguments.count;
    const size_t half = target.shared_per_multiprocessor / 2 - RESERVED_SHARED;
    plan->limit = culi_min(half >= LEAST_SHARED ? half : target.shared_per_block, MOST_SHARED);
    const bool doubles =
        half >= LEAST_SHARED && count > target.multiprocessors * (uint64_t)FEW_KEYS;
    const unsigned resident = target.multiprocessors * (doubles ? 2 : 1);
    plan->blocks =
        culi_min(culi_div_up(count * CULI_SORT_BUCKET_PERCENT / 100, LEAST_PART), resident);
    /* A task's sums have 32 bits. */
    plan->blocks = culi_max(plan->blocks, 1 + (count >> 30));
}

cul_status culi_sort_take_control(culi_op *op, culi_u64 *control) {
    return culi_op_zeroed(op, sizeof(culi_sort_control) + CULI_SORT_MOST_BINS * sizeof(uint64_t),
                          control);
}

cul_status culi_sort_take_parts(culi_op *op, const culi_sort_scratch_part *parts, size_t count) {
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        *parts[i].address = used;
        used += culi_round_up(parts[i].bytes, SCRATCH_ALIGNMENT);
    }
    CUdeviceptr start = 0;
    CUL_TRY(culi_op_scratch(op, used, &start));
    for (size_t i = 0; i < count; i++) {
        *parts[i].address += start;
    }
    return CUL_OK;
}

cul_status culi_sort_control_for(culi_op *op, const culi_sort_job *job, culi_sort_arguments *a) {
    a->control = job->control;
    return a->control != 0 ? CUL_OK : culi_sort_take_control(op, &a->control);
}

cul_status culi_sort_find(culi_op *op, const culi_number_plan *plan, const char *file,
                          const char *kernel, culi_instance *instance) {
    return culi_instance_find(op, instance, NULL, file, "sorting::%s<%s,%s>", kernel,
                              culi_unsigned_name(plan->arguments.columns[0].size),
                              culi_sort_is_paired(&plan->arguments) ? "true" : "false");
}

static size_t small_bytes(const culi_sort_arguments *a) {
    return (culi_round_up(a->count, 32) + 32) * culi_max(a->columns[0].size, 4);
}

/* Its blocks read all keys, so it cannot work in place. */
static bool is_small(const culi_sort_job *job, const culi_sort_arguments *a, culi_target target) {
    const uint64_t pairs = a->offsets.address != 0 ? SMALL_SEGMENTED_PAIRS : SMALL_PAIRS;
    return small_bytes(a) <= SMALL_BYTES && a->count * a->count <= pairs * target.multiprocessors &&
           a->segments <= 2 * a->count && !culi_sort_is_in_place(&job->keys) &&
           !culi_sort_is_in_place(&job->values);
}

static cul_status queue_small(culi_op *op, const culi_sort_arguments *a) {
    culi_instance kernel;
    CUL_TRY(culi_instance_find(op, &kernel, NULL, "sort/small.cuh", "sorting::small<%s>",
                               culi_unsigned_name(a->columns[0].size)));
    return culi_instance_launch(op, &kernel, culi_div_up(a->count, 32), CULI_SORT_THREADS,
                                CULI_SORT_COMMON_BYTES + small_bytes(a), a);
}

static bool is_narrow(const culi_sort_arguments *a) {
    const unsigned size = a->columns[0].size;
    const uint64_t limit = culi_sort_is_paired(a) ? UINT64_MAX
                           : size == 1            ? MANY_BYTES
                                                  : MANY_SHORTS;
    return size <= 2 && a->offsets.address == 0 && a->count < limit &&
           a->count > (uint64_t)CULI_SORT_ROWS(size, culi_sort_is_paired(a)) * CULI_SORT_THREADS;
}

static culi_sort_column column_of(const culi_sort_data *data, uint32_t size) {
    return (culi_sort_column){{data->in.address, 0, data->out.address}, size, !data->out.address};
}

/* Each value is one word. */
static cul_status sort_words(culi_op *op, const culi_sort_job *job) {
    const culi_array *keys = &job->keys.in;
    const uint32_t value_size = job->values.out.size;
    const bool segmented = job->offsets.address != 0;
    culi_number_plan plan = {
        .arguments = {
            .order = culi_sort_order_of(keys->type, job->descending),
            .columns = {column_of(&job->keys, keys->size), column_of(&job->values, value_size)},
            .count = keys->count,
            .offsets = culi_indices_of(&job->offsets),
            .segments = segmented ? job->offsets.count - 1 : 0,
            .seed = culi_sort_seed(),
            .sampled_levels = CULI_SORT_SAMPLED_LEVELS - job->distrust}};
    const culi_target target = culi_target_of(op->device);
    if (is_small(job, &plan.arguments, target)) {
        return queue_small(op, &plan.arguments);
    }
    choose_blocks(&plan, target);
    return is_narrow(&plan.arguments) ? culi_sort_narrow(op, job, &plan)
                                      : culi_sort_by_engine(op, job, &plan);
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
