#include "algorithms/sort/job.h"

#include "memory/scratch.h"

#include <time.h>

culi_sort_order culi_sort_order_of(cul_type type, bool descending) {
    const uint64_t sign = culi_sign_bit(cul_type_size(type));
    culi_sort_order order = {0};
    if (culi_type_is_float(type)) {
        order.magnitude = sign - 1;
        order.infinity = culi_type_infinity(type);
        /* Minus infinity becomes zero, which wraps the negative NaNs around to the top. */
        order.shift = sign - (order.magnitude - order.infinity);
    } else if (culi_type_is_signed(type)) {
        order.shift = sign;
    }
    if (descending) {
        order.flip = UINT64_MAX;
        order.shift = -order.shift;
    }
    return order;
}

uint64_t culi_sort_seed(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (((uint64_t)now.tv_sec << 30) + (uint64_t)now.tv_nsec) * UINT64_C(0x9e3779b97f4a7c15);
}

cul_status culi_sort_scratch(culi_op *op, const culi_array *like, uint64_t count,
                             culi_array *array) {
    *array = (culi_array){"scratch", 0, count, like->type, like->size};
    return culi_op_scratch(op, count * like->size, &array->address);
}

cul_status culi_sort_scratch_indices(culi_op *op, uint64_t largest, uint64_t count,
                                     culi_array *array) {
    const cul_type type = largest > UINT32_MAX ? CUL_U64 : CUL_U32;
    const culi_array like = {.type = type, .size = cul_type_size(type)};
    return culi_sort_scratch(op, &like, count, array);
}

cul_status culi_sort_copy(culi_op *op, const culi_array *out, const culi_array *in) {
    if (out->address == 0 || out->address == in->address) {
        return CUL_OK;
    }
    return cul_cuMemcpyAsync(out->address, in->address, out->count * out->size, op->native);
}
