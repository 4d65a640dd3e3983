/* Kernel handles. */
#include "module/shape.h"

static void end_kernel(culi_resource *resource) {
    culi_module_unref(((culi_kernel *)resource)->function->module);
    culi_resource_free(resource);
}

static const culi_resource_type kernel_type = {.object = {CULI_KERNEL, culi_resource_retire, NULL},
                                               .end = end_kernel};

static cul_status open_kernel(culi_module *module, const char *name, cul_kernel *handle) {
    culi_function *function;
    CUL_TRY(culi_module_function(module, name, &function));
    CUL_TRY(culi_function_read_parameters(function));
    culi_device *device = module->resource.device;
    culi_kernel *kernel;
    CUL_TRY(culi_resource_create(&kernel_type, sizeof *kernel, device, (void *)&kernel));
    culi_object_ref(&module->resource.object);
    kernel->function = function;
    const cul_status status = culi_object_set_label(&kernel->resource.object, name);
    if (status != CUL_OK) {
        culi_kernel_unref(kernel);
        return status;
    }
    return culi_device_publish(device, &kernel->resource.object, &handle->id);
}

static cul_status get_kernel(cul_module handle, const char *name, cul_kernel *kernel) {
    CULI_REQUIRE(kernel);
    *kernel = (cul_kernel){0};
    CULI_REQUIRE(name);
    culi_module *module;
    culi_context context;
    CUL_TRY(culi_module_begin(handle, &module, &context));
    return culi_module_end(module, &context, open_kernel(module, name, kernel));
}

cul_status cul_module_get_kernel(cul_module module, const char *name, cul_kernel *kernel) {
    return CULI_CALL(get_kernel(module, name, kernel));
}

cul_status cul_kernel_release(cul_kernel kernel) {
    return CULI_CALL(culi_object_release(kernel.id, CULI_KERNEL));
}

/* Runs `ask` on the kernel's function, with its device entered. */
static cul_status inquire(cul_kernel handle,
                          cul_status (*ask)(culi_function *, const void *, void *),
                          const void *question, void *answer) {
    if (answer == NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "the pointer for the result is NULL");
    }
    culi_kernel *kernel;
    CUL_TRY(culi_kernel_get(handle, &kernel));
    culi_context context;
    cul_status status = culi_context_enter(kernel->resource.device, &context);
    if (status == CUL_OK) {
        status = culi_function_blame(kernel->function, ask(kernel->function, question, answer));
        culi_context_leave(&context);
    }
    culi_kernel_unref(kernel);
    return status;
}

static cul_status ask_info(culi_function *function, const void *question, void *answer) {
    (void)question;
    return culi_write_struct(answer, &function->info, sizeof function->info);
}

cul_status cul_kernel_get_info(cul_kernel kernel, cul_kernel_info *info) {
    return CULI_CALL(inquire(kernel, ask_info, NULL, info));
}

static cul_status ask_parameter(culi_function *function, const void *question, void *answer) {
    const size_t index = *(const size_t *)question;
    const int32_t count = function->info.parameter_count;
    if (count < 0) {
        return culi_fail(CUL_ERROR_UNSUPPORTED,
                         "parameter tables need a driver and headers of CUDA 12.4 or newer");
    }
    if (index >= (size_t)count) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "the index is %zu, but there are %d parameters",
                         index, (int)count);
    }
    *(size_t *)answer = function->parameter_sizes[index];
    return CUL_OK;
}

cul_status cul_kernel_parameter_size(cul_kernel kernel, size_t index, size_t *bytes) {
    return CULI_CALL(inquire(kernel, ask_parameter, &index, bytes));
}

typedef struct block_size {
    int32_t threads;
    size_t shared_bytes;
} block_size;

static cul_status ask_occupancy(culi_function *function, const void *question, void *answer) {
    const block_size *block = question;
    if (block->threads <= 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "threads_per_block is %d",
                         (int)block->threads);
    }
    return culi_function_occupancy(function, block->threads, block->shared_bytes, answer);
}

cul_status cul_kernel_occupancy(cul_kernel kernel, int32_t threads_per_block,
                                size_t dynamic_shared_bytes, int32_t *blocks) {
    const block_size block = {threads_per_block, dynamic_shared_bytes};
    return CULI_CALL(inquire(kernel, ask_occupancy, &block, blocks));
}

static cul_status ask_native(culi_function *function, const void *question, void *answer) {
    (void)question;
    *(CUfunction *)answer = function->native;
    return CUL_OK;
}

cul_status cul_kernel_native(cul_kernel kernel, struct CUfunc_st **native) {
    return CULI_CALL(inquire(kernel, ask_native, NULL, (void *)native));
}

static cul_dim3 dim3_of(const uint32_t sizes[3]) {
    return (cul_dim3){sizes[0], sizes[1], sizes[2]};
}

static cul_status ask_shape(culi_function *function, const void *question, void *answer) {
    culi_shape shape;
    CUL_TRY(culi_shape_resolve(function, question, &shape));
    const cul_launch_config resolved = {.grid = dim3_of(shape.grid),
                                        .block = dim3_of(shape.block),
                                        .cluster = dim3_of(shape.cluster),
                                        .shared_bytes = shape.shared_bytes,
                                        .cooperative = shape.cooperative};
    return culi_write_struct(answer, &resolved, sizeof resolved);
}

cul_status cul_launch_resolve(cul_kernel kernel, const cul_launch_config *config,
                              cul_launch_config *resolved) {
    return CULI_CALL(inquire(kernel, ask_shape, config, resolved));
}
