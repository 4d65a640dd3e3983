#include "algorithms/fold.h"

/* One wave of blocks reads fastest and leaves little to collect. `value_size` is at least the size
 * of what the blocks pass on. */
static cul_status launch(culi_op *op, const culi_instance *instance,
                         culi_reduce_arguments *arguments, uint32_t value_size) {
    const uint64_t steps = culi_div_up(
        arguments->input.count, CULI_THREADS * CULI_REDUCE_ITEMS(arguments->input.stored_size));
    uint64_t most;
    CUL_TRY(culi_instance_wave(op, instance, steps, CULI_THREADS, 0, &most));

    arguments->steps = (unsigned)culi_div_up(steps, most);
    const uint64_t blocks = culi_div_up(steps, arguments->steps);
    if (blocks > 1) {
        CUL_TRY(culi_mail_take(op, blocks * CULI_MAILBOX_WORDS(value_size), &arguments->mail));
    }
    return culi_instance_launch(op, instance, blocks, CULI_THREADS, 0, arguments);
}

static cul_status reduce(culi_op *op, cul_span result, cul_span input, cul_op code,
                         const cul_fold_options *options) {
    culi_folding folding;
    CUL_TRY(culi_folding_get(op, result, "result", input, "input", code, options, &folding));
    CUL_TRY(culi_check_count(&folding.output, 1));
    CUL_TRY(culi_check_apart(&folding.output, &folding.source.array));
    if (input.count == 0) {
        const bool has_identity = code != CUL_OP_MIN && code != CUL_OP_MAX && code != CUL_OP_CUSTOM;
        if (!has_identity && !folding.arguments.has_initial) {
            return culi_fail(
                CUL_ERROR_INVALID_ARGUMENT,
                "input is empty, and the operator has no identity; set options.initial");
        }
        return culi_fill(op, &folding.output, folding.arguments.initial);
    }
    culi_instance instance;
    culi_reduce_arguments arguments;
    CUL_TRY(culi_folding_find_reducer(op, &folding, "reduce", "reduce.cuh", &instance, &arguments));
    return launch(op, &instance, &arguments, (uint32_t)culi_max(folding.output.size, 8));
}

static cul_status find_extreme(culi_op *op, cul_span index, cul_span input, cul_op code,
                               const cul_extreme_options *options) {
    cul_extreme_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    culi_users users = {0};
    culi_source source;
    CUL_TRY(culi_source_get(op, &users, input, "input", ours.input, &source));
    CUL_TRY(culi_check_number(&source.array, "use cul_reduce with a custom operator"));
    if (input.count == 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "input is empty");
    }
    culi_array where;
    CUL_TRY(culi_array_get_indices(op, index, "index", input.count - 1, &where));
    CUL_TRY(culi_check_count(&where, 1));
    CUL_TRY(culi_check_apart(&where, &source.array));
    culi_array value = {0};
    if (!culi_span_is_absent(ours.value)) {
        CUL_TRY(culi_array_get(op, ours.value, "options.value", &value));
        CUL_TRY(culi_check_same_type(&value, &source.array));
        CUL_TRY(culi_check_count(&value, 1));
        CUL_TRY(culi_check_apart(&value, &source.array));
        CUL_TRY(culi_check_apart(&value, &where));
    }
    const char *item = culi_storage_name(input.type);
    culi_instance instance;
    CUL_TRY(culi_instance_find(op, &instance, &users, "reduce.cuh", "reduce<arg_extreme<%s>%s>",
                               item, culi_source_argument(&source, item).text));
    culi_reduce_arguments arguments = {
        .input = culi_input_of(&source), .output = value.address, .index = culi_indices_of(&where)};
    culi_builtin_fold(code, input.type, arguments.fold.masks);
    return launch(op, &instance, &arguments, 2 * sizeof(uint64_t));
}

cul_status cul_reduce(cul_stream stream, cul_span result, cul_span input, cul_op op,
                      const cul_fold_options *options) {
    return CULI_QUEUE(stream, reduce(&scope, result, input, op, options));
}

cul_status cul_argmin(cul_stream stream, cul_span index, cul_span input,
                      const cul_extreme_options *options) {
    return CULI_QUEUE(stream, find_extreme(&scope, index, input, CUL_OP_MIN, options));
}

cul_status cul_argmax(cul_stream stream, cul_span index, cul_span input,
                      const cul_extreme_options *options) {
    return CULI_QUEUE(stream, find_extreme(&scope, index, input, CUL_OP_MAX, options));
}
