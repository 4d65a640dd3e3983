#include "algorithms/users.h"

#include "memory/span.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 255, STATE_ALIGNMENT = 16 };

/* The name is written into source, so it may be nothing but a name. */
static bool is_identifier(const char *name) {
    const size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    return length > 0 && length <= MAX_NAME && name[length] == '\0' &&
           (name[0] < '0' || name[0] > '9');
}

static cul_status check_operator(const cul_operator *op, const char *name) {
    if ((op->source == NULL) == (op->ltoir == NULL) || (op->ltoir && op->ltoir_size == 0)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s needs either source, or ltoir and ltoir_size", name);
    }
    if (op->name == NULL || !is_identifier(op->name)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the name of %s must be a C identifier of up to %d characters", name,
                         MAX_NAME);
    }
    if (op->state_size > CUL_MAX_STATE_SIZE) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "%s has %zu bytes of state, but the limit is %d; put the data in a "
                         "buffer and its address in the state",
                         name, op->state_size, CUL_MAX_STATE_SIZE);
    }
    if ((op->state == NULL) != (op->state_size == 0)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s needs both state and state_size, or neither", name);
    }
    if (op->buffers == NULL && op->buffer_count != 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s has a buffer_count but no buffers", name);
    }
    return CUL_OK;
}

cul_status culi_users_add(culi_op *op, culi_users *users, const cul_operator *given, int operands,
                          const char *name, const char **type) {
    if (given == NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s is NULL", name);
    }
    cul_operator *ours = &users->list[users->count].op;
    CUL_TRY(culi_read_options(ours, sizeof *ours, given));
    CUL_TRY(check_operator(ours, name));
    for (size_t i = 0; i < ours->buffer_count; i++) {
        culi_range range;
        CUL_TRY(culi_op_span(op, cul_span_of(ours->buffers[i], CUL_U8, 0, 0),
                             "an operator's buffer", &range));
    }
    users->list[users->count].operands = operands;
    users->list[users->count].state_offset = users->state_size;
    users->state_size += (ours->state_size + STATE_ALIGNMENT - 1) & -(size_t)STATE_ALIGNMENT;
    *type = users->count++ == 0 ? "user0" : "user1";
    return CUL_OK;
}

const char *culi_user_file(int index) {
    return index == 0 ? "operator.cu" : "second_operator.cu";
}

static void declare_user(FILE *out, const culi_users *users, int index) {
    const cul_operator *op = &users->list[index].op;
    const char *first_source = users->list[0].op.source;
    if (op->source == NULL) {
        fprintf(out, "extern \"C\" __device__ void %s(const void *, void *", op->name);
        for (int i = 0; i < users->list[index].operands; i++) {
            fputs(", const void *", out);
        }
        fputs(");\n", out);
    } else if (index == 0 || first_source == NULL || strcmp(first_source, op->source) != 0) {
        fprintf(out, "#include \"%s\"\n", culi_user_file(index));
    }
    fprintf(out, "namespace culi { using user%d = %s<&::%s, %zu, %zu>; }\n", index,
            op->source ? "from_source" : "from_ltoir", op->name, users->list[index].state_offset,
            op->state_size);
}

cul_status culi_users_source(const culi_users *users, const char *file, const char *instance,
                             char **source) {
    size_t length;
    FILE *out = open_memstream(source, &length);
    if (out == NULL) {
        return culi_fail(CUL_ERROR_OUT_OF_HOST_MEMORY, "no memory for a kernel's source");
    }
    fprintf(out, "#include \"user.cuh\"\n#include \"%s\"\n", file);
    for (int i = 0; i < users->count; i++) {
        declare_user(out, users, i);
    }
    if (users->state_size == 0) {
        fprintf(out, "namespace culi { CULI_KERNEL(culi_entry, %s) }\n", instance);
    } else {
        fprintf(out, "namespace culi { CULI_KERNEL_WITH_STATE(culi_entry, %zu, %s) }\n",
                users->state_size, instance);
    }
    const bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        free(*source);
        *source = NULL;
        return culi_fail(CUL_ERROR_OUT_OF_HOST_MEMORY, "no memory for a kernel's source");
    }
    return CUL_OK;
}
