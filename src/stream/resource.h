/* An object that queued work can use, and that therefore ends only when that work is over. */
#ifndef CULVERT_STREAM_RESOURCE_H
#define CULVERT_STREAM_RESOURCE_H

#include "stream/collect.h"

typedef struct culi_resource culi_resource;

typedef struct culi_use {
    culi_timeline *timeline;
    uint64_t ticket;
} culi_use;

typedef struct culi_resource_type {
    /* Its `destroy` is culi_resource_retire. */
    culi_type object;
    /* Frees what the resource stands for, and calls culi_resource_free(). */
    void (*end)(culi_resource *resource);
    /* Whether `end` makes the driver wait for the GPU. It then runs only inside a call that may
     * wait: one that collects with CULI_FREE or more. */
    bool end_blocks;
    /* Replaces culi_resource_note() in culi_resource_use(). May be NULL. */
    cul_status (*use)(culi_resource *resource, culi_timeline *timeline);
    /* Waits on the host for what `use` would make a stream wait for. May be NULL. */
    void (*wait_until_usable)(culi_resource *resource);
} culi_resource_type;

struct culi_resource {
    culi_object object;
    culi_device *device;
    /* The timeline and the capture that it was last noted for, to skip doing so again. */
    _Atomic uint64_t last_timeline;
    _Atomic uint64_t last_capture;
    culi_spin lock;
    CULI_VECTOR(culi_use) uses;
    culi_waiter waiter;
};

typedef CULI_VECTOR(culi_resource *) culi_resources;

/* Like culi_object_create(), and holds a reference to the device. `resource` points to a pointer to
 * the type's struct. */
cul_status culi_resource_create(const culi_resource_type *type, size_t size, culi_device *device,
                                void *resource);

/* Frees the struct, and drops its reference to the device. */
void culi_resource_free(culi_resource *resource);

/* Ends the resource once the work queued so far on each stream that used it is over. */
void culi_resource_retire(culi_object *object);

/* Adds the stream to those that have used the resource. */
cul_status culi_resource_note(culi_resource *resource, culi_timeline *timeline);

/* Call before queuing work that uses the resource, with the stream's context current. Hold a
 * reference until the timeline has advanced. */
cul_status culi_resource_use(culi_resource *resource, culi_timeline *timeline);

/* Drops each reference and empties the vector. */
void culi_resources_clear(culi_resources *resources);

#endif
