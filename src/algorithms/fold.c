#include "algorithms/fold.h"

#include <stdio.h>
#include <string.h>

cul_status culi_check_op(cul_op op, const cul_operator *custom, const culi_array *input) {
    if ((unsigned)op > CUL_OP_CUSTOM) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "op is %d, which is no cul_op", (int)op);
    }
    if ((op == CUL_OP_CUSTOM) != (custom != NULL)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "CUL_OP_CUSTOM and options.custom go together, but only one was given");
    }
    if (op == CUL_OP_CUSTOM) {
        return CUL_OK;
    }
    if (op >= CUL_OP_AND && culi_type_is_float(input->type)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s has type %s, but the bitwise operators take integers", input->name,
                         cul_type_name(input->type));
    }
    return culi_check_number(input, "use CUL_OP_CUSTOM");
}

const char *culi_builtin_fold(cul_op op, cul_type type, culi_u64 masks[2]) {
    const uint64_t sign = culi_sign_bit(cul_type_size(type));
    masks[0] = culi_type_is_signed(type) ? sign : 0;
    masks[1] = 0;
    switch (op) {
    case CUL_OP_SUM:
        return "sum";
    case CUL_OP_PRODUCT:
        return "product";
    case CUL_OP_MIN:
        return "extreme";
    case CUL_OP_MAX:
        masks[0] ^= culi_type_is_float(type) ? sign : UINT64_MAX;
        return "extreme";
    default:
        masks[0] = op == CUL_OP_XOR ? 0 : UINT64_MAX;
        masks[1] = op == CUL_OP_AND ? 0 : UINT64_MAX;
        return "bitwise";
    }
}

uint64_t culi_type_one(cul_type type) {
    /* A float's 1 has all of its exponent's bits but the top one. */
    const uint64_t infinity = culi_type_infinity(type);
    return infinity != 0 ? infinity & infinity >> 1 : 1;
}

static uint64_t identity_of(cul_op op, cul_type type, uint64_t flip) {
    switch (op) {
    case CUL_OP_PRODUCT:
        return culi_type_one(type);
    case CUL_OP_MIN:
    case CUL_OP_MAX:
        return (culi_type_is_float(type) ? culi_type_infinity(type) : UINT64_MAX) ^ flip;
    case CUL_OP_AND:
        return UINT64_MAX;
    default:
        return 0;
    }
}

static cul_status check_types(cul_op op, const culi_array *output, const culi_array *input) {
    const bool widens = op == CUL_OP_SUM && output->size > input->size &&
                        output->type != CUL_STRUCT &&
                        culi_type_is_float(output->type) == culi_type_is_float(input->type) &&
                        (culi_type_is_signed(output->type) || !culi_type_is_signed(input->type));
    return widens ? CUL_OK : culi_check_same_type(output, input);
}

cul_status culi_folding_get(culi_op *op, cul_span output, const char *output_name, cul_span input,
                            const char *input_name, cul_op code, const cul_fold_options *options,
                            culi_folding *folding) {
    cul_fold_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    *folding = (culi_folding){.op = code};
    const culi_array *from = &folding->source.array;
    const culi_array *to = &folding->output;
    culi_fold *arguments = &folding->arguments;
    CUL_TRY(culi_array_get(op, output, output_name, &folding->output));
    CUL_TRY(culi_source_get(op, &folding->users, input, input_name, ours.input, &folding->source));
    CUL_TRY(culi_check_op(code, ours.custom, from));
    CUL_TRY(check_types(code, to, from));
    if (code == CUL_OP_CUSTOM) {
        const char *user;
        CUL_TRY(culi_users_add(op, &folding->users, ours.custom, 2, "options.custom", &user));
        folding->item = culi_element_name(to, from->address);
        snprintf(folding->fold.text, sizeof folding->fold.text, "custom<%s,%s>", folding->item.text,
                 user);
    } else {
        const char *fold = culi_builtin_fold(code, from->type, arguments->masks);
        snprintf(folding->item.text, sizeof folding->item.text, "%s", culi_storage_name(to->type));
        snprintf(folding->fold.text, sizeof folding->fold.text, "%s<%s>", fold, folding->item.text);
        arguments->initial[0] = identity_of(code, to->type, arguments->masks[0]);
    }
    if (ours.initial != NULL) {
        memcpy(arguments->initial, ours.initial, to->size);
        arguments->has_initial = true;
    }
    return CUL_OK;
}

cul_status culi_folding_require_start(const culi_folding *folding, const char *why) {
    if (folding->op == CUL_OP_CUSTOM && !folding->arguments.has_initial) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "a custom operator needs options.initial, %s",
                         why);
    }
    return CUL_OK;
}

cul_status culi_folding_find(culi_op *op, const culi_folding *folding, const char *kernel,
                             const char *file, culi_instance *instance) {
    const culi_array *output = &folding->output;
    const bool can_widen = folding->op == CUL_OP_SUM && folding->source.expression == NULL &&
                           output->size > (culi_type_is_float(output->type) ? 2U : 1U);
    if (can_widen) {
        return culi_instance_find(op, instance, NULL, file, "%s<%s,widened<%s>>", kernel,
                                  folding->fold.text, folding->item.text);
    }
    return culi_instance_find(op, instance, &folding->users, file, "%s<%s%s>", kernel,
                              folding->fold.text,
                              culi_source_argument(&folding->source, folding->item.text).text);
}

cul_status culi_folding_find_reducer(culi_op *op, const culi_folding *folding, const char *kernel,
                                     const char *file, culi_instance *instance,
                                     culi_reduce_arguments *arguments) {
    const culi_source *source = &folding->source;
    const culi_users *users = &folding->users;
    *arguments = (culi_reduce_arguments){.input = culi_input_of(source),
                                         .output = folding->output.address,
                                         .output_size = folding->output.size,
                                         .fold = folding->arguments};
    if (folding->op != CUL_OP_SUM) {
        return culi_instance_find(op, instance, users, file, "%s<total_of<%s>%s>", kernel,
                                  folding->fold.text,
                                  culi_source_argument(source, folding->item.text).text);
    }
    const char *item = culi_storage_name(source->array.type);
    if (culi_type_is_float(source->array.type)) {
        return culi_instance_find(op, instance, users, file, "%s<float_sum<%s,%s>%s>", kernel, item,
                                  folding->output.type == CUL_F64 ? "f64" : "f32",
                                  culi_source_argument(source, item).text);
    }
    return culi_instance_find(op, instance, users, file, "%s<integer_sum<%s>%s>", kernel, item,
                              culi_source_argument(source, item).text);
}

uint64_t culi_folding_neutral(const culi_folding *folding) {
    const culi_array *input = &folding->source.array;
    if (folding->op != CUL_OP_SUM) {
        return identity_of(folding->op, input->type, folding->arguments.masks[0]);
    }
    /* Adding -0 keeps either zero, and the reducer of integers flips their sign bit. */
    return culi_type_is_float(input->type) ? culi_sign_bit(input->size)
                                           : folding->arguments.masks[0];
}
