#include "module/check.h"

/* Messages count arguments from one, as compilers do. */
static cul_status check_form(const cul_argument *argument, size_t number) {
    static const size_t sizes[] = {[CUL_ARGUMENT_BUFFER] = sizeof(cul_buffer),
                                   [CUL_ARGUMENT_SPAN] = sizeof(cul_span)};
    if ((unsigned)argument->kind > CUL_ARGUMENT_SPAN) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "argument %zu is of the unknown kind %d",
                         number, (int)argument->kind);
    }
    if (argument->value == NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the `value` of argument %zu is NULL; it must point to what is passed",
                         number);
    }
    if (argument->kind != CUL_ARGUMENT_VALUE && argument->bytes != sizes[argument->kind]) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "argument %zu is %zu bytes, but its kind has %zu", number, argument->bytes,
                         sizes[argument->kind]);
    }
    if (argument->bytes - 1 >= CULI_PARAMETER_BYTES) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "argument %zu is %zu bytes, which no kernel takes", number,
                         argument->bytes);
    }
    return CUL_OK;
}

static cul_status check_size(const cul_argument *argument, size_t number, uint32_t size) {
    if (argument->kind == CUL_ARGUMENT_VALUE && argument->bytes != size) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "argument %zu is %zu bytes, but the kernel takes %u", number,
                         argument->bytes, (unsigned)size);
    }
    if (argument->kind != CUL_ARGUMENT_VALUE && size != sizeof(CUdeviceptr)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "argument %zu is a %s, but the kernel takes %u bytes and no pointer",
                         number, argument->kind == CUL_ARGUMENT_SPAN ? "span" : "buffer",
                         (unsigned)size);
    }
    return CUL_OK;
}

cul_status culi_check_argument(const culi_function *function, const cul_argument *argument,
                               size_t index) {
    CUL_TRY(check_form(argument, index + 1));
    return function->info.parameter_count < 0
               ? CUL_OK
               : check_size(argument, index + 1, function->parameter_sizes[index]);
}

cul_status culi_check_argument_count(const culi_function *function, size_t count) {
    const int32_t expected = function->info.parameter_count;
    if (expected >= 0 && count != (size_t)expected) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%zu %s given, but the kernel takes %d", count,
                         count == 1 ? "argument was" : "arguments were", (int)expected);
    }
    return CUL_OK;
}

cul_status culi_check_kernel_device(const culi_kernel *kernel, const culi_device *device) {
    culi_device *home = kernel->resource.device;
    if (CULI_LIKELY(culi_same_gpu(home, device))) {
        return CUL_OK;
    }
    CUL_TRY(culi_device_verify(home));
    return culi_fail(CUL_ERROR_WRONG_DEVICE,
                     "the kernel was loaded on GPU %d, but the work is for GPU %d",
                     (int)home->properties.ordinal, (int)device->properties.ordinal);
}
