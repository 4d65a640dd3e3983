/* A device's life: opening, closing, and clearing up after a reset. */
#include "device/device.h"

enum { CALLBACK_PATIENCE_NS = 1000000000 };

/* The owner of every device in the handle table. */
static const char all_devices;

void culi_devices_each(culi_visit_fn visit, void *data) {
    culi_objects_each(&all_devices, visit, data);
}

cul_status culi_fail_closed(void) {
    return culi_fail(CUL_ERROR_DEVICE_CLOSED, "the device has been closed");
}

cul_status culi_device_part(culi_device *device, const culi_part_type *type, void *part) {
    void *found = atomic_load_explicit(&device->parts[type->index], memory_order_acquire);
    cul_status status = CUL_OK;
    if (CULI_UNLIKELY(found == NULL)) {
        pthread_mutex_lock(&device->lock);
        found = atomic_load(&device->parts[type->index]);
        if (found == NULL && atomic_load(&device->closed)) {
            status = culi_fail_closed();
        } else if (found == NULL && (found = calloc(1, type->size)) == NULL) {
            status = culi_fail_host_memory();
        } else if (device->part_types[type->index] == NULL) {
            if (type->init != NULL) {
                type->init(device, found);
            }
            device->part_types[type->index] = type;
            atomic_store(&device->parts[type->index], found);
        }
        pthread_mutex_unlock(&device->lock);
    }
    *(void **)part = found;
    return status;
}

static void stop_parts(culi_device *device) {
    for (int index = CULI_PART_COUNT; index-- > 0;) {
        void *part = atomic_load(&device->parts[index]);
        if (part != NULL && device->part_types[index]->stop != NULL) {
            device->part_types[index]->stop(device, part);
        }
    }
}

/* A reset leaves the count of retains as it was, so ours is owed either way. */
static void let_go_of_context(culi_device *device) {
    if (atomic_exchange(&device->retained, false)) {
        (void)cul_cuDevicePrimaryCtxRelease(device->native);
    }
}

static void destroy_device(culi_object *object) {
    culi_device *device = (culi_device *)object;
    for (int index = CULI_PART_COUNT; index-- > 0;) {
        void *part = atomic_load(&device->parts[index]);
        if (part != NULL && device->part_types[index]->destroy != NULL) {
            device->part_types[index]->destroy(device, part);
        }
        free(part);
    }
    let_go_of_context(device);
    pthread_mutex_destroy(&device->lock);
    pthread_mutex_destroy(&device->resuming);
    pthread_mutex_destroy(&device->blocking);
    culi_object_free(object);
}

static const culi_type device_type = {.kind = CULI_DEVICE, .destroy = destroy_device};

/* Gives back what survives a reset, without waiting for the old handles to be released. */
static void clear_up_if_reset(culi_object *object, void *unused) {
    (void)unused;
    culi_device *device = (culi_device *)object;
    culi_quiet_begin();
    if (atomic_load(&device->retained) && culi_device_verify(device) == CUL_ERROR_DEVICE_RESET) {
        stop_parts(device);
        let_go_of_context(device);
    }
    culi_quiet_end();
}

/* The driver gives no more than CUDA_ERROR_UNKNOWN for a prohibited GPU. */
static cul_status retain(culi_device *device) {
    const cul_status status = cul_cuDevicePrimaryCtxRetain(&device->context, device->native);
    bool prohibited = false;
    if (status != CUL_OK && culi_device_is_prohibited(device->native, &prohibited) == CUL_OK &&
        prohibited) {
        return culi_fail(CUL_STATUS_CUDA(CUDA_ERROR_DEVICE_UNAVAILABLE),
                         "the compute mode of device %d prohibits all use; `nvidia-smi -c` sets it",
                         device->properties.ordinal);
    }
    return status;
}

static cul_status take_hold(culi_device *device) {
    culi_devices_each(clear_up_if_reset, NULL);
    CUL_TRY(retain(device));
    atomic_store(&device->retained, true);
    CUL_TRY(cul_cuCtxGetId(device->context, &device->context_id));
    return culi_device_health(device);
}

static cul_status open_device(int32_t ordinal, cul_device *device) {
    CULI_REQUIRE(device);
    CUdevice native;
    cul_device_properties properties;
    CUL_TRY(culi_device_describe(ordinal, &native, &properties));
    culi_device *opened = culi_object_create(&device_type, sizeof *opened, &all_devices);
    if (opened == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    pthread_mutex_init(&opened->lock, NULL);
    pthread_mutex_init(&opened->resuming, NULL);
    pthread_mutex_init(&opened->blocking, NULL);
    culi_list_init(&opened->orphan_link);
    opened->native = native;
    opened->properties = properties;
    const cul_status status = take_hold(opened);
    if (status != CUL_OK) {
        culi_object_unref(&opened->object);
        return status;
    }
    device->id = culi_object_publish(&opened->object);
    return CUL_OK;
}

cul_status cul_device_open(int32_t ordinal, cul_device *device) {
    return CULI_CALL(open_device(ordinal, device));
}

cul_status culi_device_publish(culi_device *device, culi_object *object, uint64_t *id) {
    /* Closing sets the flag and then looks for handles; this opens the handle and then looks at the
     * flag. At least one of the two sees the other. */
    const culi_kind kind = object->type->kind;
    const uint64_t opened = culi_object_publish(object);
    if (CULI_UNLIKELY(atomic_load(&device->closed))) {
        (void)culi_object_release(opened, kind);
        return culi_fail_closed();
    }
    *id = opened;
    return CUL_OK;
}

static void release_handle(culi_object *object, void *unused) {
    (void)unused;
    (void)culi_object_release(culi_object_id(object), object->type->kind);
}

static cul_status close_device(cul_device handle) {
    if (culi_in_host_function) {
        return culi_fail(CUL_ERROR_INVALID_STATE, "a graph's host function cannot close a device");
    }
    culi_device *device;
    CUL_TRY(culi_object_take(handle.id, CULI_DEVICE, (void *)&device));
    pthread_mutex_lock(&device->lock);
    atomic_store(&device->closed, true);
    pthread_mutex_unlock(&device->lock);

    culi_quiet_begin();
    culi_objects_each(device, release_handle, NULL);
    atomic_store(&device->abandoned, true);
    stop_parts(device);
    clear_up_if_reset(&device->object, NULL);
    culi_object_unref(&device->object);
    /* Bounded, since the caller may hold a lock that a callback needs. */
    (void)culi_dispatch_wait(CALLBACK_PATIENCE_NS);
    culi_quiet_end();
    return CUL_OK;
}

cul_status cul_device_close(cul_device device) {
    return CULI_CALL(close_device(device));
}

static cul_status memory_of(cul_device handle, uint64_t *free_bytes, uint64_t *total_bytes) {
    culi_device *device;
    culi_context context;
    size_t unused = 0;
    size_t total = 0;
    CUL_TRY(culi_device_begin(handle, &device, &context));
    CUL_TRY(culi_device_end(device, &context, cul_cuMemGetInfo(&unused, &total)));
    if (free_bytes != NULL) {
        *free_bytes = unused;
    }
    if (total_bytes != NULL) {
        *total_bytes = total;
    }
    return CUL_OK;
}

cul_status cul_device_memory(cul_device device, uint64_t *free_bytes, uint64_t *total_bytes) {
    return CULI_CALL(memory_of(device, free_bytes, total_bytes));
}

/* The driver looks for a fault only in a wait or a query. That of a new event touches no stream. */
cul_status culi_device_health(culi_device *device) {
    culi_context context;
    CUevent event;
    CUL_TRY(culi_context_enter(device, &context));
    cul_status status = cul_cuEventCreate(&event, CU_EVENT_DISABLE_TIMING);
    if (status == CUL_OK) {
        status = cul_cuEventQuery(event);
        culi_quiet_begin();
        (void)cul_cuEventDestroy(event);
        culi_quiet_end();
    }
    culi_context_leave(&context);
    return status;
}

static cul_status check(cul_device handle) {
    culi_device *device;
    CUL_TRY(culi_device_get(handle, &device));
    const cul_status status = culi_device_health(device);
    if (status == CUL_ERROR_DEVICE_RESET) {
        clear_up_if_reset(&device->object, NULL);
    }
    culi_object_unref(&device->object);
    return status;
}

cul_status cul_device_check(cul_device device) {
    return CULI_CALL(check(device));
}
