/* Making a device current, and noticing that it has been reset. */
#include "device/device.h"

#include "base/fork.h"

cul_status culi_device_verify(culi_device *device) {
    if (CULI_UNLIKELY(culi_in_host_function)) {
        return culi_fail(CUL_ERROR_INVALID_STATE,
                         "a graph's host function may only release handles, since CUDA cannot be "
                         "called there; use cul_stream_callback");
    }
    if (CULI_LIKELY(!atomic_load_explicit(&device->reset, memory_order_relaxed))) {
        /* A reset context keeps its address, but loses its number and later gets another. */
        unsigned long long id = 0;
        const cul_status status = cul_cuCtxGetId(device->context, &id);
        if (CULI_LIKELY(status == CUL_OK && id == device->context_id)) {
            return CUL_OK;
        }
        if (status != CUL_OK && status != CUL_STATUS_CUDA(CUDA_ERROR_CONTEXT_IS_DESTROYED) &&
            status != CUL_STATUS_CUDA(CUDA_ERROR_INVALID_CONTEXT)) {
            return status;
        }
        atomic_store(&device->reset, true);
    }
    return culi_fail(CUL_ERROR_DEVICE_RESET,
                     "other code has reset device %d; close this device handle and open a new one",
                     device->properties.ordinal);
}

cul_status culi_context_relax(culi_context *context) {
    *context = (culi_context){.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    CUL_TRY(cul_cuThreadExchangeStreamCaptureMode(&context->mode));
    context->relaxed = context->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return CUL_OK;
}

static cul_status make_current(culi_device *device, bool relax, culi_context *context) {
    *context = (culi_context){0};
    const cul_status relaxed = relax ? culi_context_relax(context) : CUL_OK;
    CUcontext current = NULL;
    CUL_TRY(cul_cuCtxGetCurrent(&current));
    if (current != device->context) {
        CUL_TRY(cul_cuCtxPushCurrent(device->context));
        context->pushed = true;
    }
    return relaxed;
}

cul_status culi_context_enter_as(culi_device *device, bool relax, culi_context *context) {
    CUL_TRY(culi_device_verify(device));
    const cul_status status = make_current(device, relax, context);
    if (CULI_UNLIKELY(status != CUL_OK)) {
        culi_context_leave(context);
    }
    return status;
}

cul_status culi_context_enter(culi_device *device, culi_context *context) {
    return culi_context_enter_as(device, true, context);
}

bool culi_context_enter_to_clean(culi_device *device, culi_context *context) {
    culi_quiet_begin();
    const cul_status status = culi_device_verify(device);
    const bool alive = status != CUL_ERROR_DEVICE_RESET && !culi_forked() &&
                       status != CUL_STATUS_CUDA(CUDA_ERROR_DEINITIALIZED);
    if (alive) {
        (void)make_current(device, true, context);
    }
    culi_quiet_end();
    return alive;
}

void culi_context_leave(const culi_context *context) {
    culi_quiet_begin();
    if (context->relaxed) {
        CUstreamCaptureMode mode = context->mode;
        (void)cul_cuThreadExchangeStreamCaptureMode(&mode);
    }
    if (context->pushed) {
        CUcontext popped;
        (void)cul_cuCtxPopCurrent(&popped);
    }
    culi_quiet_end();
}

/* cuCtxSynchronize would break any capture in the process. Freeing waits as well, and does not. */
cul_status culi_wait_for_gpu(culi_device *device) {
    culi_context context;
    if (!culi_context_enter_to_clean(device, &context)) {
        return CUL_OK;
    }
    CUdeviceptr address;
    void *host;
    const cul_status status = cul_cuMemAlloc(&address, 1) == CUL_OK       ? cul_cuMemFree(address)
                              : cul_cuMemHostAlloc(&host, 1, 0) == CUL_OK ? cul_cuMemFreeHost(host)
                                                                          : cul_cuCtxSynchronize();
    culi_context_leave(&context);
    return status;
}

cul_status culi_device_begin(cul_device handle, culi_device **device, culi_context *context) {
    CUL_TRY(culi_device_get(handle, device));
    const cul_status status = culi_context_enter(*device, context);
    if (status != CUL_OK) {
        culi_object_unref(&(*device)->object);
    }
    return status;
}

cul_status culi_device_end(culi_device *device, const culi_context *context, cul_status status) {
    culi_context_leave(context);
    culi_object_unref(&device->object);
    return status;
}

typedef struct scope_entry {
    struct scope_entry *outer;
    culi_device *device;
    uint64_t id;
} scope_entry;

static _Thread_local scope_entry *innermost;

static cul_status enter(cul_device handle, cul_device_scope *scope) {
    static _Atomic uint64_t last_id;
    CULI_REQUIRE(scope);
    culi_device *device;
    CUL_TRY(culi_device_get(handle, &device));
    scope_entry *entry = malloc(sizeof *entry);
    cul_status status = entry == NULL ? culi_fail_host_memory() : culi_device_verify(device);
    if (status == CUL_OK) {
        status = cul_cuCtxPushCurrent(device->context);
    }
    if (status != CUL_OK) {
        free(entry);
        culi_object_unref(&device->object);
        return status;
    }
    *entry = (scope_entry){innermost, device, atomic_fetch_add(&last_id, 1) + 1};
    innermost = entry;
    scope->id = entry->id;
    return CUL_OK;
}

cul_status cul_device_enter(cul_device device, cul_device_scope *scope) {
    return CULI_CALL(enter(device, scope));
}

static cul_status leave(cul_device_scope scope) {
    scope_entry *entry = innermost;
    if (entry == NULL || entry->id != scope.id) {
        return culi_fail(CUL_ERROR_INVALID_HANDLE, "the scope is not this thread's innermost one");
    }
    CUcontext popped;
    const cul_status status = cul_cuCtxPopCurrent(&popped);
    innermost = entry->outer;
    if (!culi_forked()) {
        culi_object_unref(&entry->device->object);
    }
    free(entry);
    return status;
}

cul_status cul_device_leave(cul_device_scope scope) {
    return CULI_CALL(leave(scope));
}

static cul_status native_context(cul_device handle, CUcontext *context) {
    CULI_REQUIRE(context);
    culi_device *device;
    CUL_TRY(culi_device_get(handle, &device));
    const cul_status status = culi_device_verify(device);
    if (status == CUL_OK) {
        *context = device->context;
    }
    culi_object_unref(&device->object);
    return status;
}

cul_status cul_device_native(cul_device device, struct CUctx_st **context) {
    return CULI_CALL(native_context(device, context));
}
