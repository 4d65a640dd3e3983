#include "algorithms/plan.h"

#include <culvert/elementwise.h>

static cul_status permute(culi_op *op, cul_span output, cul_span input, cul_span indices,
                          bool scatter, const cul_permute_options *options) {
    cul_permute_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    culi_array to;
    culi_array from;
    culi_array places;
    CUL_TRY(culi_array_get(op, output, "output", &to));
    CUL_TRY(culi_array_get(op, input, "input", &from));
    CUL_TRY(culi_array_get_indices(op, indices, "indices", 0, &places));
    CUL_TRY(culi_check_same_type(&to, &from));
    CUL_TRY(culi_check_same_count(scatter ? &from : &to, &places));
    CUL_TRY(culi_check_apart(&to, &from));
    CUL_TRY(culi_check_apart(&to, &places));
    culi_array skipped = {0};
    if (!culi_span_is_absent(ours.skipped)) {
        CUL_TRY(
            culi_array_get_indices(op, ours.skipped, "options.skipped", places.count, &skipped));
        CUL_TRY(culi_check_count(&skipped, 1));
        CUL_TRY(culi_check_apart(&skipped, &to));
        CUL_TRY(culi_check_apart(&skipped, &from));
        CUL_TRY(culi_check_apart(&skipped, &places));
        CUL_TRY(culi_fill(op, &skipped, &(uint64_t){0}));
    }
    if (places.count == 0) {
        return CUL_OK;
    }
    const uint32_t word = culi_alignment_of(to.size | to.address | from.address);
    const uint64_t words = to.size / word;
    /* The kernel reads indices as unsigned, and a negative i32 must stay out of range. */
    const uint64_t reach = places.type == CUL_I32 ? UINT64_C(1) << 31 : UINT64_MAX;
    const culi_permute_arguments arguments = {.output = to.address,
                                              .input = from.address,
                                              .indices = culi_indices_of(&places),
                                              .count = places.count,
                                              .limit =
                                                  culi_min(scatter ? to.count : from.count, reach),
                                              .words = words,
                                              .inverse = UINT64_MAX / words + 1,
                                              .skipped = culi_indices_of(&skipped),
                                              .scatter = scatter};
    culi_instance instance;
    CUL_TRY(culi_instance_find(op, &instance, NULL, "permute.cuh", "permute<%u>", word));
    const uint64_t blocks =
        culi_div_up(places.count * arguments.words, CULI_PERMUTE_THREADS * CULI_PERMUTE_ROWS(word));
    return culi_instance_launch(op, &instance, blocks, CULI_PERMUTE_THREADS, 0, &arguments);
}

cul_status cul_gather(cul_stream stream, cul_span output, cul_span input, cul_span indices,
                      const cul_permute_options *options) {
    return CULI_QUEUE(stream, permute(&scope, output, input, indices, false, options));
}

cul_status cul_scatter(cul_stream stream, cul_span output, cul_span input, cul_span indices,
                       const cul_permute_options *options) {
    return CULI_QUEUE(stream, permute(&scope, output, input, indices, true, options));
}
