/* Finds a module's kernels, and asks the driver once for all that a launch has to check. */
#include "module/symbols.h"

typedef struct request {
    const char *name;
    culi_function *found;
} request;

static cul_status read_attribute(const culi_function *function, CUfunction_attribute attribute,
                                 int32_t *value) {
    return cul_cuFuncGetAttribute(value, attribute, function->native);
}

/* These attributes only permit. Raising them once, as far as they go, costs a small launch nothing
 * and leaves no race between launches of different sizes. */
static cul_status lift_limits(culi_function *function, const cul_device_properties *gpu) {
    cul_kernel_info *info = &function->info;
    info->max_dynamic_shared_bytes = gpu->max_shared_per_block - info->static_shared_bytes;
    CUL_TRY(cul_cuFuncSetAttribute(function->native,
                                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                   info->max_dynamic_shared_bytes));
    return gpu->cluster_launch
               ? cul_cuFuncSetAttribute(function->native,
                                        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)
               : CUL_OK;
}

static cul_status read_limits(culi_function *function) {
    static const CUfunction_attribute cluster[3] = {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                                    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                                    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH};
    const cul_device_properties *gpu = &function->module->resource.device->properties;
    cul_kernel_info *info = &function->info;
    CUL_TRY(read_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                           &info->max_threads_per_block));
    CUL_TRY(read_attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS, &info->registers_per_thread));
    CUL_TRY(read_attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                           &info->local_bytes_per_thread));
    CUL_TRY(
        read_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &info->static_shared_bytes));
    int32_t compiled_for;
    CUL_TRY(read_attribute(function, CU_FUNC_ATTRIBUTE_PTX_VERSION, &compiled_for));
    function->can_overlap = compiled_for >= 90;
    for (int axis = 0; axis < 3 && gpu->cluster_launch; axis++) {
        CUL_TRY(read_attribute(function, cluster[axis], &info->required_cluster[axis]));
    }
    return lift_limits(function, gpu);
}

static cul_status read_parameters(culi_function *function) {
#if CUDA_VERSION >= 12040
    CUkernel kernel = function->kernel;
    CULI_VECTOR(uint32_t) sizes = {.items = function->parameter_sizes};
    size_t offset;
    size_t size;
    cul_status status;
    while ((status = cul_cuKernelGetParamInfo(kernel, sizes.count, &offset, &size)) == CUL_OK) {
        CUL_TRY(CULI_RESERVE(sizes, 1));
        CULI_PUSH(sizes, (uint32_t)size);
        function->parameter_sizes = sizes.items;
    }
    if (status == CUL_STATUS_CUDA(CUDA_ERROR_INVALID_VALUE)) {
        function->info.parameter_count = (int32_t)sizes.count;
    } else if (status != CUL_ERROR_FUNCTION_NOT_FOUND &&
               status != CUL_STATUS_CUDA(CUDA_ERROR_NOT_SUPPORTED)) {
        return status;
    }
#else
    (void)function;
#endif
    return CUL_OK;
}

static cul_status set_up(culi_function *function, CUkernel kernel, const char *symbol,
                         const char *name) {
    function->info.symbol = strdup(symbol);
    function->name = strdup(name);
    if (function->info.symbol == NULL || function->name == NULL) {
        return culi_fail_host_memory();
    }
    function->info.device.id = culi_object_id(&function->module->resource.device->object);
    CUL_TRY(cul_cuKernelGetFunction(&function->native, kernel));
    function->kernel = kernel;
    function->info.parameter_count = -1;
    return read_limits(function);
}

static cul_status look_up(culi_module *module, const char *symbol, void *result) {
    request *wanted = result;
    for (wanted->found = module->functions; wanted->found != NULL;
         wanted->found = wanted->found->next) {
        if (strcmp(wanted->found->info.symbol, symbol) == 0 ||
            strcmp(wanted->found->name, wanted->name) == 0) {
            return CUL_OK;
        }
    }
    CUkernel kernel;
    CUL_TRY(cul_cuLibraryGetKernel(&kernel, module->library, symbol));
    culi_function *function = calloc(1, sizeof *function);
    if (function == NULL) {
        return culi_fail_host_memory();
    }
    function->module = module;
    const cul_status status = set_up(function, kernel, symbol, wanted->name);
    if (status != CUL_OK) {
        culi_functions_free(function);
        return culi_module_explain(module, status);
    }
    function->next = module->functions;
    wanted->found = module->functions = function;
    return CUL_OK;
}

cul_status culi_module_function(culi_module *module, const char *name, culi_function **function) {
    request wanted = {name, NULL};
    pthread_mutex_lock(&module->lock);
    const cul_status status = culi_find_symbol(module, name, true, look_up, &wanted);
    pthread_mutex_unlock(&module->lock);
    *function = wanted.found;
    return status;
}

cul_status culi_function_read_parameters(culi_function *function) {
    pthread_mutex_lock(&function->module->lock);
    const cul_status status = function->parameters_read ? CUL_OK : read_parameters(function);
    function->parameters_read = status == CUL_OK;
    pthread_mutex_unlock(&function->module->lock);
    return status;
}

void culi_functions_free(culi_function *first) {
    while (first != NULL) {
        culi_function *next = first->next;
        free((void *)first->info.symbol);
        free(first->name);
        free(first->parameter_sizes);
        free(first);
        first = next;
    }
}
