#include "module/check.h"
#include "module/invocation.h"

/* A launch with more arguments than this goes through the heap. */
enum { STACK_ARGUMENTS = 256 };

static inline cul_status queue(const culi_op *op, const culi_function *function,
                               const culi_shape *shape, void **parameters) {
    CUlaunchConfig config;
    CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES];
    culi_shape_to_native(shape, &config, attributes);
    config.hStream = op->native;
    return cul_cuLaunchKernelEx(&config, function->native, parameters, NULL);
}

static cul_status hold_again(culi_op *op, culi_resource *resource) {
    for (size_t at = 0; at < op->hold_count; at++) {
        if (op->holds[at] == resource) {
            return CUL_OK;
        }
    }
    culi_object_ref(&resource->object);
    return culi_op_hold(op, resource);
}

cul_status culi_op_launch(culi_op *op, const culi_function *function, const culi_shape *shape,
                          void **parameters) {
    CUL_TRY(hold_again(op, &function->module->resource));
    culi_shape possible = *shape;
    possible.overlap &= function->can_overlap;
    return queue(op, function, &possible, parameters);
}

static cul_status queue_invocation(culi_op *op, culi_invocation *invocation) {
    if (culi_invocation_is_empty(invocation)) {
        return CUL_OK;
    }
    for (size_t at = 0; at < invocation->resource_count; at++) {
        culi_resource *resource = invocation->resources[at];
        CUL_TRY(op->capture != NULL ? culi_capture_keep(op->capture, resource)
                                    : hold_again(op, resource));
    }
    const culi_function *function = invocation->function;
    CUL_TRY(culi_function_blame(function,
                                queue(op, function, &invocation->shape, invocation->parameters)));
    return op->capture == NULL
               ? CUL_OK
               : culi_capture_describe(op->capture, op->native, &invocation->object);
}

CULI_HOT __attribute__((noinline)) static cul_status launch_kept(culi_op *op, cul_kernel kernel,
                                                                 const cul_launch_config *config,
                                                                 const cul_argument *arguments,
                                                                 size_t count) {
    culi_invocation *invocation;
    CUL_TRY(culi_invocation_create(op->device, kernel, config, arguments, count, &invocation));
    const cul_status status = queue_invocation(op, invocation);
    culi_object_unref(&invocation->object);
    return status;
}

static cul_status hold(void *op, culi_resource *resource) {
    return culi_op_hold(op, resource);
}

static cul_status launch_at_once(culi_op *op, cul_kernel kernel, const cul_launch_config *config,
                                 const cul_argument *arguments, size_t count) {
    CUL_TRY(culi_check_argument_list(arguments, count));
    void *parameters[STACK_ARGUMENTS];
    CUdeviceptr addresses[STACK_ARGUMENTS];
    culi_checked checked = {.parameters = parameters, .addresses = addresses};
    culi_kernel *found;
    CUL_TRY(culi_kernel_get(kernel, &found));
    CUL_TRY(culi_check_launch(op->device, found, config, arguments, count, hold, op, &checked));
    if (CULI_UNLIKELY(checked.shape.grid[0] == 0)) {
        return CUL_OK;
    }
    return culi_function_blame(checked.function,
                               queue(op, checked.function, &checked.shape, parameters));
}

CULI_HOT cul_status cul_launch(cul_stream stream, cul_kernel kernel,
                               const cul_launch_config *config, const cul_argument *arguments,
                               size_t count) {
    return CULI_QUEUE_HARMLESS(stream,
                               CULI_LIKELY(scope.capture == NULL && count <= STACK_ARGUMENTS)
                                   ? launch_at_once(&scope, kernel, config, arguments, count)
                                   : launch_kept(&scope, kernel, config, arguments, count));
}
