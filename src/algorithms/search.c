#include "algorithms/plan.h"

#include <culvert/search.h>

/* Samples are worth their reading once each thread of a full GPU has two searches. */
static cul_status launch(culi_op *op, const culi_instance *instance, uint32_t size,
                         culi_bounds_arguments *arguments) {
    enum { SMALL_BLOCK = 128, MOST_SAMPLE_BYTES = 128 << 10 };
    const culi_target target = culi_target_of(op->device);
    const uint64_t wave_threads = (uint64_t)target.multiprocessors * CULI_BOUNDS_THREADS(size);
    unsigned threads = SMALL_BLOCK;
    if (arguments->count >= 2 * wave_threads) {
        threads = CULI_BOUNDS_THREADS(size);
        const uint64_t most = culi_min(culi_min(MOST_SAMPLE_BYTES, target.shared_per_block) / size,
                                       arguments->count / target.multiprocessors);
        while (UINT64_C(2) << arguments->levels <= most &&
               UINT64_C(1) << arguments->levels <= arguments->sorted_count) {
            arguments->levels++;
        }
    }
    arguments->stride = (arguments->sorted_count >> arguments->levels) + 1;
    const size_t shared = (size_t)size << arguments->levels;
    uint64_t blocks;
    CUL_TRY(culi_instance_wave(op, instance, culi_div_up(arguments->count, threads), threads,
                               shared, &blocks));
    return culi_instance_launch(op, instance, blocks, threads, shared, arguments);
}

static cul_status search(culi_op *op, cul_span positions, cul_span sorted, cul_span values,
                         bool upper, const cul_search_options *options) {
    cul_search_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    culi_array places;
    culi_array haystack;
    culi_array needles;
    CUL_TRY(culi_array_get_indices(op, positions, "positions", sorted.count, &places));
    CUL_TRY(culi_array_get(op, sorted, "sorted", &haystack));
    CUL_TRY(culi_array_get(op, values, "values", &needles));
    CUL_TRY(culi_check_same_type(&haystack, &needles));
    CUL_TRY(culi_check_element_size(&haystack));
    CUL_TRY(culi_check_same_count(&places, &needles));
    CUL_TRY(culi_check_apart(&places, &haystack));
    CUL_TRY(culi_check_apart(&places, &needles));
    culi_users users = {0};
    culi_instance instance;
    if (ours.comparator != NULL) {
        const char *user;
        CUL_TRY(culi_users_add(op, &users, ours.comparator, 2, "options.comparator", &user));
        CUL_TRY(culi_instance_find(op, &instance, &users, "bounds.cuh", "bounds<%s,user_order<%s>>",
                                   culi_element_name(&haystack, needles.address).text, user));
    } else {
        CUL_TRY(culi_check_number(&haystack, "set options.comparator"));
        CUL_TRY(culi_instance_find(op, &instance, NULL, "bounds.cuh", "bounds<%s>",
                                   culi_storage_name(haystack.type)));
    }
    culi_bounds_arguments arguments = {
        .positions = culi_indices_of(&places),
        .sorted = haystack.address,
        .sorted_count = haystack.count,
        .values = needles.address,
        .count = needles.count,
        .sign_bit = culi_type_is_signed(haystack.type) ? culi_sign_bit(haystack.size) : 0,
        .upper = upper};
    return needles.count == 0 ? CUL_OK : launch(op, &instance, haystack.size, &arguments);
}

cul_status cul_lower_bound(cul_stream stream, cul_span positions, cul_span sorted, cul_span values,
                           const cul_search_options *options) {
    return CULI_QUEUE(stream, search(&scope, positions, sorted, values, false, options));
}

cul_status cul_upper_bound(cul_stream stream, cul_span positions, cul_span sorted, cul_span values,
                           const cul_search_options *options) {
    return CULI_QUEUE(stream, search(&scope, positions, sorted, values, true, options));
}
