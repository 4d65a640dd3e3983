/* The checks of a user's launch, for streams and graphs alike.
 *
 * A good launch runs inline and straight through (see CULI_HOT), and all else is in check.c. */
#ifndef CULVERT_MODULE_CHECK_H
#define CULVERT_MODULE_CHECK_H

#include "memory/span.h"
#include "module/shape.h"

/* A kernel's parameters take at most 32764 bytes. */
enum { CULI_PARAMETER_BYTES = 32764 };

/* Takes over a reference, even when it fails. */
typedef cul_status (*culi_keep_fn)(void *keeper, culi_resource *resource);

typedef struct culi_checked {
    /* The caller gives one of each for every argument. A parameter comes to point to its
     * argument's value, or else to its address. */
    void **parameters;
    CUdeviceptr *addresses;

    /* Lives as long as what was kept. */
    const culi_function *function;
    culi_shape shape;
} culi_checked;

/* Refuses a list that is not there, or that no kernel could take. */
static inline cul_status culi_check_argument_list(const cul_argument *arguments, size_t count) {
    if (CULI_UNLIKELY(count > CULI_PARAMETER_BYTES)) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "no kernel takes %zu arguments", count);
    }
    if (count != 0) {
        CULI_REQUIRE(arguments);
    }
    return CUL_OK;
}

/* Each of these does one whole check, and is called only where the inline test does not pass. */
CULI_COLD cul_status culi_check_argument(const culi_function *function,
                                         const cul_argument *argument, size_t index);
CULI_COLD cul_status culi_check_argument_count(const culi_function *function, size_t count);
cul_status culi_check_kernel_device(const culi_kernel *kernel, const culi_device *device);

static inline bool culi_argument_fits(const cul_argument *argument, uint32_t size) {
    const cul_argument_kind kind = argument->kind;
    const size_t given = kind == CUL_ARGUMENT_SPAN ? sizeof(cul_span) : size;
    return (argument->value != NULL) & (argument->bytes == given) &
           ((unsigned)kind <= CUL_ARGUMENT_SPAN) &
           ((kind == CUL_ARGUMENT_VALUE) | (size == sizeof(CUdeviceptr)));
}

static inline cul_status culi_argument_memory(culi_device *device, const cul_argument *argument,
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
    if (CULI_LIKELY(range->buffer->resource.device == device)) {
        return CUL_OK;
    }
    const cul_status status = culi_buffer_check_reach(range->buffer, device, "the buffer");
    if (status != CUL_OK) {
        culi_buffer_unref(range->buffer);
    }
    return status;
}

__attribute__((always_inline)) static inline cul_status
culi_bind_arguments(culi_device *device, const cul_argument *arguments, size_t count,
                    culi_keep_fn keep, void *keeper, culi_checked *checked) {
    const culi_function *function = checked->function;
    const bool counted = (size_t)function->info.parameter_count == count;
    if (CULI_UNLIKELY(!counted)) {
        CUL_TRY(culi_check_argument_count(function, count));
    }
    for (size_t index = 0; index < count; index++) {
        const cul_argument *argument = &arguments[index];
        if (CULI_UNLIKELY(!counted ||
                          !culi_argument_fits(argument, function->parameter_sizes[index]))) {
            CUL_TRY(culi_check_argument(function, argument, index));
        }
        checked->parameters[index] = (void *)argument->value;
        if (argument->kind != CUL_ARGUMENT_VALUE) {
            culi_range range;
            const cul_status status = culi_argument_memory(device, argument, &range);
            if (CULI_UNLIKELY(status != CUL_OK)) {
                return culi_fail(status, "argument %zu: %s", index + 1, culi_draft());
            }
            checked->addresses[index] = range.address;
            checked->parameters[index] = &checked->addresses[index];
            if (CULI_LIKELY(range.buffer != NULL)) {
                CUL_TRY(keep(keeper, &range.buffer->resource));
            }
        }
    }
    return CUL_OK;
}

/* The list has been checked, and the device is entered. Takes over a reference to the kernel.
 * `keep` is given the kernel, and then each buffer. */
__attribute__((always_inline)) static inline cul_status
culi_check_launch(culi_device *device, culi_kernel *kernel, const cul_launch_config *config,
                  const cul_argument *arguments, size_t count, culi_keep_fn keep, void *keeper,
                  culi_checked *checked) {
    culi_function *function = kernel->function;
    if (CULI_UNLIKELY(kernel->resource.device != device)) {
        const cul_status status =
            culi_function_blame(function, culi_check_kernel_device(kernel, device));
        if (status != CUL_OK) {
            culi_kernel_unref(kernel);
            return status;
        }
    }
    CUL_TRY(keep(keeper, &kernel->resource));
    checked->function = function;
    if (CULI_UNLIKELY(
            !culi_shape_resolve_plain(function, &device->properties, config, &checked->shape))) {
        CUL_TRY(
            culi_function_blame(function, culi_shape_resolve(function, config, &checked->shape)));
    }
    return culi_function_blame(
        function, culi_bind_arguments(device, arguments, count, keep, keeper, checked));
}

#endif
