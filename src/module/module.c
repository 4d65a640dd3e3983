/* Modules are CUDA libraries: loading one creates no context, and the driver puts into ours only
 * what is used there. */
#include "module/module.h"

static void end_module(culi_resource *resource) {
    culi_module *module = (culi_module *)resource;
    if (module->library != NULL) {
        /* A library outlives a reset, so it is unloaded even where the context is gone. */
        culi_context context;
        if (!culi_context_enter_to_clean(resource->device, &context)) {
            (void)culi_context_relax(&context);
        }
        (void)cul_cuLibraryUnload(module->library);
        culi_context_leave(&context);
    }
    culi_functions_free(module->functions);
    culi_image_unref(module->image);
    pthread_mutex_destroy(&module->lock);
    culi_resource_free(resource);
}

static uint64_t module_bytes(const culi_object *object) {
    return ((const culi_module *)object)->code.size;
}

static const culi_resource_type module_type = {
    .object = {CULI_MODULE, culi_resource_retire, module_bytes},
    .end = end_module,
    .end_blocks = true};

cul_status culi_module_explain(const culi_module *module, cul_status status) {
    const cul_error_kind kind = cul_status_kind(status);
    if (kind != CUL_KIND_INVALID_IMAGE && kind != CUL_KIND_COMPILE) {
        return status;
    }
    const cul_device_properties *gpu = &module->resource.device->properties;
    culi_bytes code = module->code;
    culi_format format;
    CUL_TRY(culi_format_read(&code, NULL, &format));
    const char *cure = "";
    if (status == CUL_STATUS_CUDA(CUDA_ERROR_UNSUPPORTED_PTX_VERSION)) {
        cure = "; its PTX is newer than the driver, so update that or give a cubin";
    } else if (status == CUL_STATUS_CUDA(CUDA_ERROR_NO_BINARY_FOR_GPU) ||
               (format.kind == CUL_CODE_PTX && format.capability > gpu->capability)) {
        cure = "; compile it for this GPU, or give PTX for the same or an older one";
    }
    return culi_fail(CUL_ERROR_INVALID_IMAGE,
                     "code for %s does not load on the %s, which is sm_%d: %s%s%s%s",
                     format.targets[0] != '\0' ? format.targets : "no architecture", gpu->name,
                     (int)gpu->capability, cul_status_name(status), cure,
                     module->jit_log[0] != '\0' ? "\n" : "", module->jit_log);
}

static cul_status load_library(culi_module *module) {
    module->jit_options[0] = CU_JIT_ERROR_LOG_BUFFER;
    module->jit_values[0] = module->jit_log;
    module->jit_options[1] = CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES;
    module->jit_values[1] = (void *)(sizeof module->jit_log - 1);
    CUlibraryOption keeps_code = CU_LIBRARY_BINARY_IS_PRESERVED;
    void *yes = (void *)1;
    CUlibrary library;
    CUL_TRY(cul_cuLibraryLoadData(&library, module->code.data, module->jit_options,
                                  module->jit_values, 2, &keeps_code, &yes, 1));
    module->library = library;
    /* Only now does the driver look at the code, and say whether it suits the GPU. */
    CUmodule loaded;
    return cul_cuLibraryGetModule(&loaded, library);
}

static cul_status load(culi_device *device, culi_bytes code, culi_image *image,
                       culi_module **module) {
    culi_module *made;
    CUL_TRY(culi_resource_create(&module_type, sizeof *made, device, (void *)&made));
    pthread_mutex_init(&made->lock, NULL);
    made->code = code;
    made->image = image != NULL ? culi_image_ref(image) : NULL;
    const cul_status status = culi_module_explain(made, load_library(made));
    if (status != CUL_OK) {
        culi_module_unref(made);
        return status;
    }
    *module = made;
    return CUL_OK;
}

cul_status culi_module_load_embedded(culi_device *device, const void *code, size_t bytes,
                                     culi_module **module) {
    return load(device, (culi_bytes){code, bytes}, NULL, module);
}

cul_status culi_module_load(culi_device *device, culi_image *image, culi_module **module) {
    if (image->format.kind == CUL_CODE_LTO_IR) {
        return culi_fail(CUL_ERROR_INVALID_IMAGE,
                         "LTO-IR cannot be loaded as it is; pass it through cul_image_link()");
    }
    return load(device, image->code, image, module);
}

static cul_status open_on(culi_device *device, culi_image *image, const char *label,
                          cul_module *handle) {
    /* Loading may wait anyway, and a program that loads in a loop must not pile up old modules. */
    culi_collect(device, CULI_FREE);
    culi_module *module;
    CUL_TRY(culi_module_load(device, image, &module));
    const cul_status status = culi_object_set_label(&module->resource.object, label);
    if (status != CUL_OK) {
        culi_module_unref(module);
        return status;
    }
    return culi_device_publish(device, &module->resource.object, &handle->id);
}

cul_status culi_module_open(cul_device device, culi_image *image, const char *label,
                            cul_module *module) {
    culi_device *entered;
    culi_context context;
    CUL_TRY(culi_device_begin(device, &entered, &context));
    return culi_device_end(entered, &context, open_on(entered, image, label, module));
}

static cul_status start_load(const cul_module_options *theirs, cul_module_options *options,
                             cul_module *module) {
    CULI_REQUIRE(module);
    *module = (cul_module){0};
    return culi_read_options(options, sizeof *options, theirs);
}

/* Takes over the reference to the image. */
static cul_status finish_load(cul_device device, culi_image *image, const char *label,
                              cul_module *module) {
    const cul_status status = culi_module_open(device, image, label, module);
    culi_image_unref(image);
    return status;
}

static cul_status load_memory(cul_device device, const void *code, size_t bytes,
                              const cul_module_options *theirs, cul_module *module) {
    cul_module_options options;
    CUL_TRY(start_load(theirs, &options, module));
    CULI_REQUIRE(code);
    culi_image *image;
    CUL_TRY(culi_image_create((culi_bytes){code, bytes}, (culi_bytes){0}, (culi_bytes){0}, &image));
    return finish_load(device, image, options.label, module);
}

cul_status cul_module_load(cul_device device, const void *code, size_t bytes,
                           const cul_module_options *options, cul_module *module) {
    return CULI_CALL(load_memory(device, code, bytes, options, module));
}

static cul_status load_file(cul_device device, const char *path, const cul_module_options *theirs,
                            cul_module *module) {
    cul_module_options options;
    CUL_TRY(start_load(theirs, &options, module));
    culi_image *image;
    CUL_TRY(culi_image_read(path, &image));
    const cul_status status =
        finish_load(device, image, options.label != NULL ? options.label : path, module);
    return status == CUL_ERROR_INVALID_IMAGE ? culi_fail(status, "\"%s\": %s", path, culi_draft())
                                             : status;
}

cul_status cul_module_load_file(cul_device device, const char *path,
                                const cul_module_options *options, cul_module *module) {
    return CULI_CALL(load_file(device, path, options, module));
}

static cul_status load_image(cul_device device, cul_image handle, const cul_module_options *theirs,
                             cul_module *module) {
    cul_module_options options;
    CUL_TRY(start_load(theirs, &options, module));
    culi_image *image;
    CUL_TRY(culi_image_get(handle, &image));
    return finish_load(device, image, options.label, module);
}

cul_status cul_module_load_image(cul_device device, cul_image image,
                                 const cul_module_options *options, cul_module *module) {
    return CULI_CALL(load_image(device, image, options, module));
}

cul_status cul_module_release(cul_module module) {
    return CULI_CALL(culi_object_release(module.id, CULI_MODULE));
}

cul_status culi_module_begin(cul_module handle, culi_module **module, culi_context *context) {
    CUL_TRY(culi_object_get(handle.id, CULI_MODULE, (void *)module));
    const cul_status status = culi_context_enter((*module)->resource.device, context);
    if (status != CUL_OK) {
        culi_module_unref(*module);
    }
    return status;
}

cul_status culi_module_end(culi_module *module, const culi_context *context, cul_status status) {
    culi_context_leave(context);
    culi_module_unref(module);
    return status;
}
