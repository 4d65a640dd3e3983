#include "module/check.h"

#include "memory/span.h"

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

static cul_status find_memory(culi_device *device, const cul_argument *argument,
                              culi_range *range) {
    if (argument->kind == CUL_ARGUMENT_SPAN) {
        cul_span span;
        memcpy(&span, argument->value, sizeof span);
        return culi_span_resolve_on(device, span, "the span", range);
    }
    cul_buffer handle;
    memcpy(&handle, argument->value, sizeof handle);
    CUL_TRY(culi_buffer_get(handle, &range->buffer));
    range->address = range->buffer->address;
    const cul_status status = culi_buffer_check_reach(range->buffer, device, "the buffer");
    if (status != CUL_OK) {
        culi_buffer_unref(range->buffer);
    }
    return status;
}

static cul_status bind(culi_device *device, const cul_argument *argument, size_t index,
                       culi_checked *checked) {
    const culi_function *function = checked->function;
    CUL_TRY(check_form(argument, index + 1));
    if (function->info.parameter_count >= 0) {
        CUL_TRY(check_size(argument, index + 1, function->parameter_sizes[index]));
    }
    if (argument->kind == CUL_ARGUMENT_VALUE) {
        checked->parameters[index] = (void *)argument->value;
        return CUL_OK;
    }
    culi_range range;
    const cul_status status = find_memory(device, argument, &range);
    if (status != CUL_OK) {
        return culi_fail(status, "argument %zu: %s", index + 1, culi_draft());
    }
    checked->addresses[index] = range.address;
    checked->parameters[index] = &checked->addresses[index];
    return range.buffer == NULL ? CUL_OK : checked->keep(checked->keeper, &range.buffer->resource);
}

static cul_status check_call(culi_device *device, culi_function *function,
                             const cul_launch_config *config, const cul_argument *arguments,
                             size_t count, culi_checked *checked) {
    CUL_TRY(culi_shape_resolve(function, config, &checked->shape));
    const int32_t expected = function->info.parameter_count;
    if (expected >= 0 && count != (size_t)expected) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%zu %s given, but the kernel takes %d", count,
                         count == 1 ? "argument was" : "arguments were", (int)expected);
    }
    for (size_t index = 0; index < count; index++) {
        CUL_TRY(bind(device, &arguments[index], index, checked));
    }
    return CUL_OK;
}

static cul_status check_device(const culi_kernel *kernel, const culi_device *device) {
    culi_device *home = kernel->resource.device;
    if (CULI_LIKELY(culi_same_gpu(home, device))) {
        return CUL_OK;
    }
    CUL_TRY(culi_device_verify(home));
    return culi_fail(CUL_ERROR_WRONG_DEVICE,
                     "the kernel was loaded on GPU %d, but the work is for GPU %d",
                     (int)home->properties.ordinal, (int)device->properties.ordinal);
}

cul_status culi_check_launch(culi_device *device, culi_kernel *kernel,
                             const cul_launch_config *config, const cul_argument *arguments,
                             size_t count, culi_checked *checked) {
    culi_function *function = kernel->function;
    const cul_status status = culi_function_blame(function, check_device(kernel, device));
    if (status != CUL_OK) {
        culi_kernel_unref(kernel);
        return status;
    }
    CUL_TRY(checked->keep(checked->keeper, &kernel->resource));
    checked->function = function;
    return culi_function_blame(function,
                               check_call(device, function, config, arguments, count, checked));
}
