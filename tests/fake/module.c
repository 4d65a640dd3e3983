/* Modules, which belong to a context, and libraries, which do not and so outlive a reset. */
#include "fake/driver.h"

CUfunction fake_function_create(CUmodule module, const char *name) {
    CUfunction function = fake_create(FAKE_FUNCTION, sizeof *function, module->object.context);
    function->module = module;
    snprintf(function->name, sizeof function->name, "%s", name);
    function->parameter_count = module->opaque ? -1 : 0;
    function->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024;
    function->attributes[CU_FUNC_ATTRIBUTE_PTX_VERSION] = module->capability;
    function->attributes[CU_FUNC_ATTRIBUTE_NUM_REGS] = 32;
    function->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = 48 << 10;
    return function;
}

/* NULL before the global's first use on that device, and after a reset. */
static fake_range *memory_of(const fake_global *global, int ordinal) {
    fake_range *range = fake_memory_at(global->addresses[ordinal]);
    return range && range->serial == global->serials[ordinal] ? range : NULL;
}

void fake_module_destroy(CUmodule module) {
    FAKE_EACH(CUfunction, function, FAKE_FUNCTION) {
        if (function->module == module) {
            fake_destroy(function);
        }
    }
    for (size_t i = 0; i < module->global_count; ++i) {
        for (int ordinal = 0; ordinal < fake_device_count; ++ordinal) {
            fake_range *range = memory_of(&module->globals[i], ordinal);
            if (range) {
                fake_range_remove(&fake_allocations, range);
            }
        }
    }
    free(module->globals);
    fake_destroy(module);
}

CUresult fake_module_check_runs(CUmodule module, CUcontext context) {
    if (module->object.context && module->object.context != context) {
        return fake_violation(CUDA_ERROR_INVALID_HANDLE, "the module is in another context");
    }
    const bool runs = module->capability <= context->hardware.capability;
    return runs ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

static CUresult load(CUmodule *loaded, const void *image, CUcontext context) {
    FAKE_REQUIRE(loaded && image);
    CUmodule module = fake_create(FAKE_MODULE, sizeof *module, context);
    CUresult result = fake_image_read(module, image);
    if (result == CUDA_SUCCESS && context) {
        result = fake_module_check_runs(module, context);
    }
    if (result == CUDA_SUCCESS) {
        *loaded = module;
    } else {
        fake_module_destroy(module);
    }
    return result;
}

static CUresult unload(CUmodule module) {
    FAKE_TRY(fake_check(module, FAKE_MODULE));
    for (const fake_queue *queue = fake_queues; queue; queue = queue->next) {
        for (const fake_work *work = queue->first; work; work = work->next) {
            if (work->kernel && work->kernel->module == module && !queue->context->fault) {
                return fake_violation(CUDA_ERROR_INVALID_VALUE, "%s has yet to run",
                                      work->kernel->name);
            }
        }
    }
    fake_module_destroy(module);
    return CUDA_SUCCESS;
}

static CUresult find_function(CUfunction *found, CUmodule module, const char *name) {
    FAKE_TRY(fake_check(module, FAKE_MODULE));
    FAKE_REQUIRE(found && name);
    FAKE_EACH(CUfunction, function, FAKE_FUNCTION) {
        if (function->module == module && strcmp(function->name, name) == 0) {
            *found = function;
            return CUDA_SUCCESS;
        }
    }
    if (!module->opaque) {
        return CUDA_ERROR_NOT_FOUND;
    }
    *found = fake_function_create(module, name);
    return CUDA_SUCCESS;
}

static CUresult find_global(CUdeviceptr *address, size_t *bytes, CUmodule module,
                            const char *name) {
    FAKE_TRY(fake_check(module, FAKE_MODULE));
    FAKE_REQUIRE(name);
    CUcontext context = fake_current();
    FAKE_TRY(fake_module_check_runs(module, context));
    size_t index = 0;
    while (index < module->global_count && strcmp(module->globals[index].name, name) != 0) {
        ++index;
    }
    if (index == module->global_count) {
        CUfunction kernel;
        return !module->opaque && find_function(&kernel, module, name) == CUDA_SUCCESS
                   ? CUDA_ERROR_INVALID_VALUE
                   : CUDA_ERROR_NOT_FOUND;
    }
    fake_global *global = &module->globals[index];
    CUdeviceptr *place = &global->addresses[context->ordinal];
    if (!memory_of(global, context->ordinal)) {
        FAKE_TRY(fake_allocate_device(context, global->bytes, place));
        const fake_range *range = fake_memory_at(*place);
        global->serials[context->ordinal] = range->serial;
        memset(range->physical->data, 0, global->bytes);
    }
    if (address) {
        *address = *place;
    }
    if (bytes) {
        *bytes = global->bytes;
    }
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    FAKE_ENTER(FAKE_UNSAFE);
    fake_wait_context(fake_current());
    return load(module, image, fake_current());
}

CUresult cuModuleUnload(CUmodule module) {
    FAKE_ENTER(FAKE_UNSAFE);
    fake_wait_context(fake_current());
    return unload(module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    FAKE_ENTER(FAKE_CONTEXT);
    return find_function(function, module, name);
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    FAKE_ENTER(FAKE_CONTEXT);
    return find_global(address, bytes, module, name);
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(library && (!jit_count || (jit_options && jit_values)));
    FAKE_REQUIRE(!count || (options && values));
    CUmodule module;
    FAKE_TRY(load(&module, image, NULL));
    *library = (CUlibrary)module;
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(library, FAKE_MODULE));
    FAKE_TRY(fake_capture_check_unsafe());
    for (int i = 0; i < fake_device_count; ++i) {
        if (((CUmodule)library)->loaded & 1U << i) {
            fake_wait_context(&fake_contexts[i]);
        }
    }
    return unload((CUmodule)library);
}

/* A library's first use in a context loads it there, which waits for the GPU. */
static CUresult load_lazily(CUmodule library) {
    const unsigned bit = 1U << fake_current()->ordinal;
    FAKE_TRY(fake_module_check_runs(library, fake_current()));
    if (!(library->loaded & bit)) {
        library->loaded |= bit;
        fake_wait_context(fake_current());
    }
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(library, FAKE_MODULE));
    FAKE_REQUIRE(module);
    FAKE_TRY(load_lazily((CUmodule)library));
    *module = (CUmodule)library;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(kernel);
    CUfunction function;
    FAKE_TRY(find_function(&function, (CUmodule)library, name));
    *kernel = (CUkernel)function;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *bytes, CUlibrary library,
                            const char *name) {
    FAKE_ENTER(FAKE_CONTEXT);
    return find_global(address, bytes, (CUmodule)library, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *bytes, CUlibrary library,
                             const char *name) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(library, FAKE_MODULE));
    FAKE_REQUIRE((address || bytes) && name);
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(kernel, FAKE_FUNCTION));
    FAKE_REQUIRE(function);
    FAKE_TRY(load_lazily(((CUfunction)kernel)->module));
    *function = (CUfunction)kernel;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(function, FAKE_FUNCTION));
    FAKE_REQUIRE(value && attribute < CU_FUNC_ATTRIBUTE_MAX);
    *value = function->attributes[attribute];
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(function, FAKE_FUNCTION));
    FAKE_REQUIRE(attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                 attribute < CU_FUNC_ATTRIBUTE_MAX);
    FAKE_REQUIRE(attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
                 value <= fake_current()->hardware.shared_kibibytes << 10);
    function->attributes[attribute] = value;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12040
static unsigned list_kernels(CUlibrary library, CUkernel *kernels, unsigned room) {
    unsigned count = 0;
    FAKE_EACH(CUfunction, function, FAKE_FUNCTION) {
        if (function->module == (CUmodule)library && count++ < room) {
            kernels[count - 1] = (CUkernel)function;
        }
    }
    return count;
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary library) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(library, FAKE_MODULE));
    FAKE_REQUIRE(count);
    *count = list_kernels(library, NULL, 0);
    return CUDA_SUCCESS;
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned count, CUlibrary library) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(library, FAKE_MODULE));
    FAKE_REQUIRE(kernels);
    list_kernels(library, kernels, count);
    return CUDA_SUCCESS;
}

static CUresult name_of(const char **name, CUfunction function) {
    FAKE_TRY(fake_check(function, FAKE_FUNCTION));
    FAKE_REQUIRE(name);
    *name = function->name;
    return CUDA_SUCCESS;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel) {
    FAKE_ENTER(FAKE_INIT);
    return name_of(name, (CUfunction)kernel);
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
    FAKE_ENTER(FAKE_INIT);
    return name_of(name, function);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(kernel, FAKE_FUNCTION));
    CUfunction function = (CUfunction)kernel;
    if (function->parameter_count < 0) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    FAKE_REQUIRE(offset && index < (size_t)function->parameter_count);
    *offset = function->offsets[index];
    if (size) {
        *size = function->sizes[index];
    }
    return CUDA_SUCCESS;
}
#endif
