#include "stream/resource.h"

#include "stream/cache.h"

static const culi_resource_type *type_of(const culi_resource *resource) {
    return (const culi_resource_type *)resource->object.type;
}

cul_status culi_resource_create(const culi_resource_type *type, size_t size, culi_device *device,
                                void *resource) {
    /* It is the cache that collects when the device is closed. */
    CUL_TRY(culi_cache_prepare(device));
    culi_resource *made = culi_object_create(&type->object, size, device);
    if (made == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    culi_object_ref(&device->object);
    *(void **)resource = made;
    return CUL_OK;
}

void culi_resource_free(culi_resource *resource) {
    culi_device *device = resource->device;
    free(resource->uses.items);
    culi_object_free(&resource->object);
    culi_object_unref(&device->object);
}

static void end(culi_waiter *waiter) {
    culi_resource *resource = CULI_CONTAINER(waiter, culi_resource, waiter);
    type_of(resource)->end(resource);
}

/* Waits for the streams one at a time, from the last. */
static void await_next_use(culi_waiter *waiter) {
    culi_resource *resource = CULI_CONTAINER(waiter, culi_resource, waiter);
    while (resource->uses.count > 0) {
        const culi_use use = resource->uses.items[resource->uses.count - 1];
        if (!culi_timeline_passed(use.timeline, use.ticket)) {
            *waiter = (culi_waiter){.ticket = use.ticket, .resume = await_next_use};
            culi_await(resource->device, use.timeline, waiter);
            return;
        }
        culi_timeline_unref(use.timeline);
        resource->uses.count--;
    }
    if (type_of(resource)->end_blocks) {
        waiter->resume = end;
        culi_defer_blocking(resource->device, waiter);
    } else {
        end(waiter);
    }
}

void culi_resource_retire(culi_object *object) {
    culi_resource *resource = (culi_resource *)object;
    for (size_t at = 0; at < resource->uses.count; at++) {
        resource->uses.items[at].ticket = culi_timeline_ticket(resource->uses.items[at].timeline);
    }
    await_next_use(&resource->waiter);
}

/* Runs under the resource's lock. A stream that has retired makes room for the new one. */
static cul_status add_use(culi_resource *resource, culi_timeline *timeline) {
    for (size_t at = resource->uses.count; at-- > 0;) {
        culi_timeline *user = resource->uses.items[at].timeline;
        if (culi_timeline_passed(user, CULI_RETIRED)) {
            resource->uses.items[at] = resource->uses.items[--resource->uses.count];
            culi_timeline_unref(user);
        }
    }
    CUL_TRY(CULI_RESERVE(resource->uses, 1));
    culi_timeline_ref(timeline);
    CULI_PUSH(resource->uses, (culi_use){.timeline = timeline});
    return CUL_OK;
}

__attribute__((noinline)) cul_status culi_resource_note(culi_resource *resource,
                                                        culi_timeline *timeline) {
    culi_spin_lock(&resource->lock);
    size_t at = 0;
    while (at < resource->uses.count && resource->uses.items[at].timeline != timeline) {
        at++;
    }
    const cul_status status = at < resource->uses.count ? CUL_OK : add_use(resource, timeline);
    culi_spin_unlock(&resource->lock);
    return status;
}

cul_status culi_resource_use(culi_resource *resource, culi_timeline *timeline) {
    if (atomic_load_explicit(&resource->last_timeline, memory_order_acquire) == timeline->id) {
        return CUL_OK;
    }
    const culi_resource_type *type = type_of(resource);
    CUL_TRY((type->use != NULL ? type->use : culi_resource_note)(resource, timeline));
    /* The next use of the per-thread stream may be on another thread's. */
    atomic_store_explicit(&resource->last_timeline,
                          culi_timeline_is_per_thread(timeline) ? 0 : timeline->id,
                          memory_order_release);
    return CUL_OK;
}

void culi_resources_clear(culi_resources *resources) {
    for (size_t at = 0; at < resources->count; at++) {
        culi_object_unref(&resources->items[at]->object);
    }
    free((void *)resources->items);
    *resources = (culi_resources){0};
}
