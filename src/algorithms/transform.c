#include "algorithms/fold.h"
#include "base/text.h"

#include <culvert/elementwise.h>

typedef struct mapping {
    culi_users users;
    culi_array output;
    culi_array inputs[CULI_MAX_INPUTS];
    size_t input_count;
    culi_transform_arguments arguments;
} mapping;

static cul_status begin(culi_op *op, mapping *m, cul_span output, const cul_span *inputs,
                        size_t input_count) {
    static const char *const names[CULI_MAX_INPUTS] = {"inputs[0]", "inputs[1]", "inputs[2]",
                                                       "inputs[3]", "inputs[4]", "inputs[5]",
                                                       "inputs[6]", "inputs[7]"};
    *m = (mapping){.input_count = input_count};
    CUL_TRY(culi_array_get(op, output, "output", &m->output));
    CUL_TRY(culi_check_element_size(&m->output));
    for (size_t i = 0; i < input_count; i++) {
        CUL_TRY(culi_array_get(op, inputs[i], names[i], &m->inputs[i]));
        CUL_TRY(culi_check_element_size(&m->inputs[i]));
        CUL_TRY(culi_check_same_count(&m->output, &m->inputs[i]));
        CUL_TRY(culi_check_in_place_or_apart(&m->output, &m->inputs[i]));
        m->arguments.inputs[i] = m->inputs[i].address;
    }
    m->arguments.output = m->output.address;
    m->arguments.count = m->output.count;
    return CUL_OK;
}

enum { LINE_BYTES = 128 };

static cul_status launch(culi_op *op, mapping *m, const culi_instance *instance) {
    const culi_array *output = &m->output;
    if (output->count == 0) {
        return CUL_OK;
    }
    /* No vector of the output is aligned unless its elements are. */
    uint64_t width = output->address % output->size == 0 ? CULI_VECTOR_SIZE(output->size) : 1;
    for (size_t i = 0; i < m->input_count; i++) {
        width = culi_min(width, CULI_VECTOR_SIZE(m->inputs[i].size));
    }
    culi_transform_arguments *arguments = &m->arguments;
    arguments->vectors = output->count;
    arguments->aligned = true;
    if (width > 1) {
        /* The vectors start on a cache line. */
        arguments->head = culi_min(-output->address % LINE_BYTES / output->size, output->count);
        for (size_t i = 0; i < m->input_count; i++) {
            const culi_array *input = &m->inputs[i];
            arguments->aligned &=
                (input->address + arguments->head * input->size) % (width * input->size) == 0;
        }
        /* Reading narrow elements at an odd address touches up to three more bytes. */
        const uint64_t apart = arguments->head + (arguments->aligned ? 0 : 3);
        arguments->vectors = (culi_max(output->count, apart) - apart) / width;
    }
    const uint64_t blocks = culi_div_up(arguments->vectors, CULI_THREADS * CULI_TRANSFORM_VECTORS);
    return culi_instance_launch(op, instance, culi_max(blocks, 1), CULI_THREADS, 0, arguments);
}

static cul_status apply_custom(culi_op *op, mapping *m, const cul_operator *function,
                               const char *name) {
    const char *user;
    CUL_TRY(culi_users_add(op, &m->users, function, (int)culi_max(m->input_count, 1), name, &user));
    culi_text types;
    culi_text_clear(&types);
    culi_text_add(&types, "%s", culi_element_name(&m->output, 0).text);
    for (size_t i = 0; i < m->input_count; i++) {
        culi_text_add(&types, ",%s", culi_element_name(&m->inputs[i], 0).text);
    }
    culi_instance instance;
    CUL_TRY(culi_instance_find(op, &instance, &m->users, "transform.cuh",
                               "transform<user_map<%s>,%s>", user, types.data));
    return launch(op, m, &instance);
}

static cul_status transform(culi_op *op, cul_span output, const cul_span *inputs,
                            size_t input_count, cul_op code, const cul_transform_options *options) {
    CULI_REQUIRE(inputs);
    cul_transform_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    if (code == CUL_OP_CUSTOM ? input_count == 0 || input_count > CULI_MAX_INPUTS
                              : input_count != 2) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "input_count is %zu, but a built-in operator takes 2 inputs and a custom "
                         "one from 1 to %d",
                         input_count, CULI_MAX_INPUTS);
    }
    mapping m;
    CUL_TRY(begin(op, &m, output, inputs, input_count));
    CUL_TRY(culi_check_op(code, ours.custom, &m.inputs[0]));
    if (code == CUL_OP_CUSTOM) {
        return apply_custom(op, &m, ours.custom, "options.custom");
    }
    CUL_TRY(culi_check_same_type(&m.output, &m.inputs[0]));
    CUL_TRY(culi_check_same_type(&m.output, &m.inputs[1]));
    const char *fold = culi_builtin_fold(code, output.type, m.arguments.masks);
    culi_instance instance;
    CUL_TRY(culi_instance_find(op, &instance, NULL, "transform.cuh", "combine<%s<%s>>", fold,
                               culi_storage_name(output.type)));
    return launch(op, &m, &instance);
}

static cul_status tabulate(culi_op *op, cul_span output, const cul_operator *expression) {
    mapping m;
    CUL_TRY(begin(op, &m, output, NULL, 0));
    return apply_custom(op, &m, expression, "expression");
}

cul_status cul_transform(cul_stream stream, cul_span output, const cul_span *inputs,
                         size_t input_count, cul_op op, const cul_transform_options *options) {
    return CULI_QUEUE(stream, transform(&scope, output, inputs, input_count, op, options));
}

cul_status cul_tabulate(cul_stream stream, cul_span output, const cul_operator *expression) {
    return CULI_QUEUE(stream, tabulate(&scope, output, expression));
}
