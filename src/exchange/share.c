#include "exchange/token.h"
#include "memory/buffer.h"
#include "stream/event.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

_Static_assert(sizeof(CUipcMemHandle) == sizeof(((culi_shared *)NULL)->driver_handle) &&
                   sizeof(CUipcEventHandle) == sizeof(CUipcMemHandle),
               "the token has room for either handle");

static cul_status fail_unshareable(const char *kind) {
    return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                     "only a%s that this process made with the option `shareable` can be shared",
                     kind);
}

static cul_status name_buffer(culi_resource *resource, culi_shared *shared) {
    const culi_buffer *buffer = (const culi_buffer *)resource;
    if (!buffer->shareable && buffer->bytes != 0) {
        return fail_unshareable(" buffer of device memory");
    }
    shared->kind = CULI_TOKEN_BUFFER;
    shared->bytes = buffer->bytes;
    return buffer->bytes == 0
               ? CUL_OK
               : cul_cuIpcGetMemHandle((CUipcMemHandle *)shared->driver_handle, buffer->address);
}

static cul_status name_event(culi_resource *resource, culi_shared *shared) {
    const culi_event *event = (const culi_event *)resource;
    if (!event->shareable) {
        return fail_unshareable("n event");
    }
    shared->kind = CULI_TOKEN_EVENT;
    return cul_cuIpcGetEventHandle((CUipcEventHandle *)shared->driver_handle, event->native);
}

static cul_status share(uint64_t id, culi_kind kind, cul_token *token) {
    CULI_REQUIRE(token);
    *token = (cul_token){0};
    culi_resource *resource;
    CUL_TRY(culi_object_get(id, kind, (void *)&resource));
    culi_shared shared = {.process = (uint32_t)getpid()};
    const char *uuid = resource->device->properties.uuid;
    memcpy(shared.gpu_uuid, uuid, strnlen(uuid, sizeof shared.gpu_uuid - 1));
    culi_context context;
    cul_status status = culi_context_enter(resource->device, &context);
    if (status == CUL_OK) {
        status = (kind == CULI_BUFFER ? name_buffer : name_event)(resource, &shared);
        culi_context_leave(&context);
    }
    culi_object_unref(&resource->object);
    if (status == CUL_OK) {
        culi_token_write(&shared, token);
    }
    return status;
}

cul_status cul_buffer_share(cul_buffer buffer, cul_token *token) {
    return CULI_CALL(share(buffer.id, CULI_BUFFER, token));
}

cul_status cul_event_share(cul_event event, cul_token *token) {
    return CULI_CALL(share(event.id, CULI_EVENT, token));
}

static cul_status explain_refusal(const culi_shared *shared, cul_status status) {
    if (status == CUL_OK || cul_status_kind(status) == CUL_KIND_OUT_OF_MEMORY ||
        cul_status_needs_restart(status)) {
        return status;
    }
    if (shared->process == (uint32_t)getpid()) {
        return culi_fail(status,
                         "the token is this process's own, so use the handle that it was made "
                         "from (%s)",
                         cul_status_name(status));
    }
    return culi_fail(status,
                     "the driver refuses the token; process %" PRIu32
                     " must be alive on this machine, and still hold what it shared (%s)",
                     shared->process, cul_status_name(status));
}

static void unmap(culi_buffer *buffer) {
    (void)cul_cuIpcCloseMemHandle(buffer->address);
}

static cul_status map(const culi_shared *shared, culi_buffer *buffer) {
    if (shared->bytes == 0) {
        return CUL_OK;
    }
    CUipcMemHandle handle;
    memcpy(&handle, shared->driver_handle, sizeof handle);
    CUL_TRY(explain_refusal(shared, cul_cuIpcOpenMemHandle(&buffer->address, handle,
                                                           CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)));
    buffer->bytes = shared->bytes;
    CUdeviceptr base;
    size_t size;
    CUL_TRY(cul_cuMemGetAddressRange(&base, &size, buffer->address));
    if (shared->bytes > size - (buffer->address - base)) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "the token says %" PRIu64 " bytes, but its allocation has %zu",
                         shared->bytes, size);
    }
    return CUL_OK;
}

static cul_status open_buffer(culi_device *device, const culi_shared *shared, uint64_t *id) {
    culi_buffer *buffer;
    CUL_TRY(culi_buffer_wrap(device, unmap, &buffer));
    const cul_status status = map(shared, buffer);
    if (status != CUL_OK) {
        culi_buffer_unref(buffer);
        return status;
    }
    return culi_device_publish(device, &buffer->resource.object, id);
}

static cul_status open_event(culi_device *device, const culi_shared *shared, uint64_t *id) {
    CUipcEventHandle handle;
    memcpy(&handle, shared->driver_handle, sizeof handle);
    CUevent native;
    CUL_TRY(explain_refusal(shared, cul_cuIpcOpenEventHandle(&native, handle)));
    cul_event event;
    CUL_TRY(culi_event_adopt(device, native, &event));
    *id = event.id;
    return CUL_OK;
}

static cul_status open_on(culi_device *device, const culi_shared *shared, uint64_t *id) {
    if (strcmp(shared->gpu_uuid, device->properties.uuid) != 0) {
        return culi_fail(CUL_ERROR_WRONG_DEVICE,
                         "the token is for %s, and this device is %s; open the GPU with that uuid",
                         shared->gpu_uuid, device->properties.uuid);
    }
    return (shared->kind == CULI_TOKEN_BUFFER ? open_buffer : open_event)(device, shared, id);
}

static cul_status open_token(cul_device handle, const cul_token *token, culi_token_kind kind,
                             uint64_t *result) {
    CULI_REQUIRE(result);
    *result = 0;
    CULI_REQUIRE(token);
    culi_shared shared;
    CUL_TRY(culi_token_read(token, kind, &shared));
    culi_device *device;
    culi_context context;
    CUL_TRY(culi_device_begin(handle, &device, &context));
    return culi_device_end(device, &context, open_on(device, &shared, result));
}

cul_status cul_buffer_open(cul_device device, const cul_token *token, cul_buffer *buffer) {
    return CULI_CALL(open_token(device, token, CULI_TOKEN_BUFFER, (uint64_t *)buffer));
}

cul_status cul_event_open(cul_device device, const cul_token *token, cul_event *event) {
    return CULI_CALL(open_token(device, token, CULI_TOKEN_EVENT, (uint64_t *)event));
}
