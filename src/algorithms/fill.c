#include "algorithms/fold.h"

#include <culvert/elementwise.h>

#include <inttypes.h>
#include <string.h>

static cul_status generate(culi_op *op, const culi_instance *instance, const culi_array *output,
                           const void *arguments) {
    const uint64_t blocks =
        culi_div_up(output->count * output->size, 16 * CULI_THREADS * CULI_ITEMS_IN_FLIGHT);
    return culi_instance_launch(op, instance, blocks, CULI_THREADS, 0, arguments);
}

cul_status culi_fill(culi_op *op, const culi_array *output, const void *value) {
    if (output->count == 0) {
        return CUL_OK;
    }
    culi_fill_arguments arguments = {
        output->address, output->count * output->size, output->size, {0}};
    unsigned char *pattern = (unsigned char *)arguments.pattern;
    memcpy(pattern, value, output->size);
    for (size_t i = 0; i < sizeof arguments.pattern - CULI_MAX_ELEMENT; i++) {
        pattern[output->size + i] = pattern[i];
    }
    culi_instance instance;
    CUL_TRY(culi_instance_find(op, &instance, NULL, "fill.cuh", "fill"));
    return generate(op, &instance, output, &arguments);
}

static cul_status fill(culi_op *op, cul_span output, const void *value) {
    CULI_REQUIRE(value);
    culi_array array;
    CUL_TRY(culi_array_get(op, output, "output", &array));
    CUL_TRY(culi_check_element_size(&array));
    return culi_fill(op, &array, value);
}

static cul_status sequence(culi_op *op, cul_span output, const void *start, const void *step) {
    culi_array array;
    CUL_TRY(culi_array_get(op, output, "output", &array));
    CUL_TRY(culi_check_number(&array, "use cul_tabulate"));
    if (array.count == 0) {
        return CUL_OK;
    }
    culi_sequence_arguments arguments = {array.address, array.count, 0, culi_type_one(array.type)};
    if (start != NULL) {
        memcpy(&arguments.start, start, array.size);
    }
    if (step != NULL) {
        memcpy(&arguments.step, step, array.size);
    }
    culi_instance instance;
    CUL_TRY(culi_instance_find(op, &instance, NULL, "fill.cuh", "sequence<%s>",
                               culi_storage_name(array.type)));
    return generate(op, &instance, &array, &arguments);
}

static cul_status hold_up(culi_op *op, int64_t nanoseconds) {
    if (nanoseconds < 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "nanoseconds is %" PRId64 ", which is negative", nanoseconds);
    }
    const culi_sleep_arguments arguments = {(uint64_t)nanoseconds};
    culi_instance instance;
    CUL_TRY(culi_instance_find(op, &instance, NULL, "fill.cuh", "sleep"));
    return culi_instance_launch(op, &instance, 1, 1, 0, &arguments);
}

cul_status cul_fill(cul_stream stream, cul_span output, const void *value) {
    return CULI_QUEUE(stream, fill(&scope, output, value));
}

cul_status cul_sequence(cul_stream stream, cul_span output, const void *start, const void *step) {
    return CULI_QUEUE(stream, sequence(&scope, output, start, step));
}

cul_status cul_sleep(cul_stream stream, int64_t nanoseconds) {
    return CULI_QUEUE(stream, hold_up(&scope, nanoseconds));
}
