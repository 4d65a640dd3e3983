/* A module's variables, as buffers. */
#include "memory/buffer.h"
#include "module/symbols.h"

typedef struct global {
    culi_buffer buffer;
    culi_module *module;
} global;

static void end_global(culi_resource *resource) {
    culi_module_unref(((global *)resource)->module);
    culi_resource_free(resource);
}

static const culi_resource_type global_type = {
    .object = {CULI_BUFFER, culi_resource_retire, culi_buffer_bytes}, .end = end_global};

static cul_status look_up(culi_module *module, const char *symbol, void *result) {
    culi_buffer *buffer = result;
    size_t bytes;
    culi_quiet_begin();
    const bool managed =
        cul_cuLibraryGetManaged(&buffer->address, &bytes, module->library, symbol) == CUL_OK;
    culi_quiet_end();
    if (managed) {
        buffer->memory = CUL_MEMORY_MANAGED;
        buffer->host = (void *)buffer->address;
    } else {
        const cul_status status =
            cul_cuLibraryGetGlobal(&buffer->address, &bytes, module->library, symbol);
        /* That is how the driver answers for the name of a kernel. */
        CUL_TRY(status == CUL_STATUS_CUDA(CUDA_ERROR_INVALID_VALUE)
                    ? CUL_STATUS_CUDA(CUDA_ERROR_NOT_FOUND)
                    : status);
    }
    buffer->bytes = bytes;
    return CUL_OK;
}

static cul_status open_global(culi_module *module, const char *name, cul_buffer *handle) {
    culi_device *device = module->resource.device;
    global *made;
    CUL_TRY(culi_resource_create(&global_type, sizeof *made, device, (void *)&made));
    culi_object_ref(&module->resource.object);
    made->module = module;
    culi_object *object = &made->buffer.resource.object;
    cul_status status = culi_find_symbol(module, name, false, look_up, &made->buffer);
    if (status == CUL_OK) {
        status = culi_object_set_label(object, name);
    }
    if (status != CUL_OK) {
        culi_object_unref(object);
        return status;
    }
    return culi_device_publish(device, object, &handle->id);
}

static cul_status get_global(cul_module handle, const char *name, cul_buffer *buffer) {
    CULI_REQUIRE(buffer);
    *buffer = (cul_buffer){0};
    CULI_REQUIRE(name);
    culi_module *module;
    culi_context context;
    CUL_TRY(culi_module_begin(handle, &module, &context));
    return culi_module_end(module, &context, open_global(module, name, buffer));
}

cul_status cul_module_get_global(cul_module module, const char *name, cul_buffer *buffer) {
    return CULI_CALL(get_global(module, name, buffer));
}
