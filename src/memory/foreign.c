/* Buffers outside the pools: single driver allocations, and memory that other code owns. */
#include "memory/memory.h"
#include "memory/pointer.h"

/* Another process maps a shared allocation in whole pages, and must see no neighbour there. */
static uint64_t allocated_size(const culi_buffer *buffer) {
    enum { SHARED_PAGE = 2 << 20 };
    return buffer->shareable ? culi_round_up(buffer->bytes, SHARED_PAGE) : buffer->bytes;
}

static void end_buffer(culi_resource *resource) {
    culi_buffer *buffer = (culi_buffer *)resource;
    culi_context context;
    if (buffer->give_back != NULL && buffer->bytes != 0 &&
        culi_context_enter_to_clean(resource->device, &context)) {
        buffer->give_back(buffer);
        culi_context_leave(&context);
    }
    if (buffer->budget != NULL) {
        atomic_fetch_sub(&buffer->budget->reserved, allocated_size(buffer));
        atomic_fetch_sub(&buffer->budget->direct_bytes,
                         culi_round_up(buffer->bytes, CULI_HEAP_UNIT));
        atomic_fetch_sub(&buffer->budget->direct_buffers, 1);
    }
    if (buffer->ended != NULL) {
        *buffer->ended = true;
    }
    culi_release_post(buffer->release);
    culi_resource_free(resource);
}

#define BUFFER_OBJECT                                                                              \
    {.kind = CULI_BUFFER, .destroy = culi_resource_retire, .bytes = culi_buffer_bytes}

static const culi_resource_type owning_type = {BUFFER_OBJECT, .end = end_buffer,
                                               .end_blocks = true};
static const culi_resource_type viewing_type = {BUFFER_OBJECT, .end = end_buffer};

cul_status culi_buffer_wrap(culi_device *device, void (*give_back)(culi_buffer *buffer),
                            culi_buffer **buffer) {
    if (give_back != NULL) {
        /* The place for earlier ones to be given back, so that they do not pile up. */
        culi_collect(device, CULI_FREE);
    }
    CUL_TRY(culi_resource_create(give_back != NULL ? &owning_type : &viewing_type, sizeof **buffer,
                                 device, (void *)buffer));
    (*buffer)->give_back = give_back;
    return CUL_OK;
}

static void free_allocation(culi_buffer *buffer) {
    culi_driver_free(buffer->memory, buffer->address);
}

cul_status culi_buffer_allocate_direct(culi_memory *memory, const culi_request *request,
                                       culi_buffer **buffer) {
    culi_budget *budget =
        request->memory == CUL_MEMORY_MANAGED ? NULL : &memory->budgets[request->memory];
    culi_buffer *made;
    CUL_TRY(culi_buffer_wrap(memory->device, free_allocation, &made));
    made->bytes = request->bytes;
    made->memory = request->memory;
    made->shareable = request->direct && made->memory == CUL_MEMORY_DEVICE;
    const cul_status status =
        culi_driver_allocate(budget, made->memory, allocated_size(made), &made->address);
    if (status != CUL_OK) {
        culi_resource_free(&made->resource);
        return status;
    }
    made->host = made->memory == CUL_MEMORY_DEVICE ? NULL : (void *)(uintptr_t)made->address;
    made->budget = budget;
    if (budget != NULL) {
        atomic_fetch_add(&budget->direct_bytes, culi_round_up(made->bytes, CULI_HEAP_UNIT));
        atomic_fetch_add(&budget->direct_buffers, 1);
        atomic_fetch_add(&budget->direct_allocations, 1);
    }
    *buffer = made;
    return CUL_OK;
}

static cul_status fill_adopted(culi_buffer *buffer, void *address, size_t bytes) {
    if (bytes == 0) {
        return CUL_OK;
    }
    culi_pointer pointer;
    CUL_TRY(culi_pointer_describe(address, &pointer));
    if (pointer.type == 0) {
        return culi_fail(
            CUL_ERROR_INVALID_ARGUMENT,
            "%p is not memory that CUDA knows; for the host's, use cul_buffer_register", address);
    }
    if (!culi_pointer_holds(&pointer, address, bytes)) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "%zu bytes from %p run past the end of their allocation", bytes, address);
    }
    buffer->memory = pointer.managed                      ? CUL_MEMORY_MANAGED
                     : pointer.type == CU_MEMORYTYPE_HOST ? CUL_MEMORY_PINNED
                                                          : CUL_MEMORY_DEVICE;
    const int32_t ordinal = buffer->resource.device->properties.ordinal;
    if (buffer->memory == CUL_MEMORY_DEVICE && pointer.ordinal != ordinal) {
        return culi_fail(CUL_ERROR_WRONG_DEVICE, "%p is on device %d, and not on %d", address,
                         pointer.ordinal, ordinal);
    }
    buffer->address = pointer.on_device != 0 ? pointer.on_device : (uintptr_t)address;
    buffer->host = buffer->memory == CUL_MEMORY_DEVICE ? NULL : address;
    buffer->bytes = bytes;
    return CUL_OK;
}

static void unregister(culi_buffer *buffer) {
    (void)cul_cuMemHostUnregister(buffer->host);
}

static cul_status fill_registered(culi_buffer *buffer, void *host, size_t bytes) {
    buffer->memory = CUL_MEMORY_PINNED;
    if (bytes == 0) {
        return CUL_OK;
    }
    const unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    cul_status status = cul_cuMemHostRegister(host, bytes, flags);
    if (status == CUL_STATUS_CUDA(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED)) {
        /* Perhaps by a buffer that has been released, and still waits for its work. */
        culi_collect(buffer->resource.device, CULI_WAIT);
        status = cul_cuMemHostRegister(host, bytes, flags);
    }
    if (status == CUL_STATUS_CUDA(CUDA_ERROR_INVALID_VALUE) ||
        status == CUL_STATUS_CUDA(CUDA_ERROR_OPERATING_SYSTEM)) {
        return culi_fail(
            status,
            "%s; all of the memory must be mapped and writable, and none of it allocated by CUDA",
            culi_draft());
    }
    CUL_TRY(status);
    buffer->host = host;
    buffer->bytes = bytes;
    return cul_cuMemHostGetDevicePointer(&buffer->address, host, 0);
}

static cul_status take_over(culi_device *device, bool registering, void *address, size_t bytes,
                            culi_release *release, cul_buffer *handle) {
    culi_buffer *buffer;
    CUL_TRY(culi_buffer_wrap(device, registering ? unregister : NULL, &buffer));
    buffer->release_waits = registering && release == NULL;
    cul_status status = (registering ? fill_registered : fill_adopted)(buffer, address, bytes);
    if (status == CUL_OK) {
        /* Only a call that succeeds takes over the release function. */
        culi_object_ref(&buffer->resource.object);
        status = culi_device_publish(device, &buffer->resource.object, &handle->id);
        buffer->release = status == CUL_OK ? release : NULL;
    }
    const bool undo = status != CUL_OK && buffer->bytes != 0;
    culi_buffer_unref(buffer);
    if (undo) {
        culi_collect(device, CULI_FREE);
    }
    return status;
}

static cul_status wrap_foreign(cul_device handle, bool registering, void *address, size_t bytes,
                               void *data, cul_release_fn release, cul_buffer *buffer) {
    CULI_REQUIRE(buffer);
    if (bytes != 0) {
        CULI_REQUIRE(address);
    }
    if (bytes > UINTPTR_MAX - (uintptr_t)address) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "%zu bytes from %p overflow", bytes, address);
    }
    culi_device *device;
    culi_context context;
    culi_release *prepared;
    CUL_TRY(culi_device_begin(handle, &device, &context));
    cul_status status = culi_release_prepare(release, data, &prepared);
    if (status == CUL_OK &&
        (status = take_over(device, registering, address, bytes, prepared, buffer)) != CUL_OK) {
        free(prepared);
    }
    return culi_device_end(device, &context, status);
}

cul_status cul_buffer_adopt(cul_device device, void *address, size_t bytes, void *data,
                            cul_release_fn release, cul_buffer *buffer) {
    return CULI_CALL(wrap_foreign(device, false, address, bytes, data, release, buffer));
}

cul_status cul_buffer_register(cul_device device, void *host, size_t bytes, void *data,
                               cul_release_fn release, cul_buffer *buffer) {
    return CULI_CALL(wrap_foreign(device, true, host, bytes, data, release, buffer));
}
