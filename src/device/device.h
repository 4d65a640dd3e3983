/* An open device, as the other cores see it. */
#ifndef CULVERT_DEVICE_DEVICE_H
#define CULVERT_DEVICE_DEVICE_H

#include "base/argument.h"
#include "base/handle.h"
#include "base/vector.h"

#include <culvert/cuda.h>
#include <culvert/device.h>

typedef struct culi_device culi_device;

/* The layers above keep their state for a device in parts. Listed from the lowest layer up. */
typedef enum culi_part_index {
    CULI_PART_STREAMS,
    CULI_PART_MEMORY,
    CULI_PART_EXCHANGE,
    CULI_PART_ALGORITHMS,
    CULI_PART_COUNT
} culi_part_index;

typedef struct culi_part_type {
    culi_part_index index;
    size_t size;
    /* Sets up the zeroed part, under the device's lock. May be NULL. */
    void (*init)(culi_device *device, void *part);
    /* Drops all references that the part holds. Runs when a reset is noticed and when the device is
     * closed, highest part first, while other threads' last calls may still be under way. May be
     * NULL. */
    void (*stop)(culi_device *device, void *part);
    /* Runs when nothing refers to the device any more, highest part first. May be NULL. */
    void (*destroy)(culi_device *device, void *part);
} culi_part_type;

/* Whatever belongs to a device holds a reference to it, and it holds the primary context. */
struct culi_device {
    culi_object object;
    /* The reference count is in the slot, so these share no cache line with a busy word. */
    CUcontext context;
    unsigned long long context_id;
    atomic_bool closed;
    /* Its handles are all released, so no later call can be counted on to collect. */
    atomic_bool abandoned;
    atomic_bool reset;
    atomic_bool retained;
    _Atomic(void *) parts[CULI_PART_COUNT];
    const culi_part_type *part_types[CULI_PART_COUNT];
    pthread_mutex_t lock;
    /* These belong to stream/collect.c: the locks held while the device's waiters are resumed and
     * while its blocking jobs run, and the count of both so far. */
    pthread_mutex_t resuming;
    pthread_mutex_t blocking;
    _Atomic uint64_t resumed;
    culi_link orphan_link;
    CUdevice native;
    cul_device_properties properties;
};

/* What culi_context_enter() has to undo. */
typedef struct culi_context {
    bool pushed;
    bool relaxed;
    CUstreamCaptureMode mode;
} culi_context;

static inline cul_status culi_device_get(cul_device handle, culi_device **device) {
    return culi_object_get(handle.id, CULI_DEVICE, (void *)device);
}

/* Whether the two are holds on one context, so that their objects work together. */
static inline bool culi_same_gpu(const culi_device *one, const culi_device *other) {
    return one->context == other->context && one->context_id == other->context_id;
}

/* Fails if the driver may not be given this device's objects: after a reset, or in a host
 * function. */
cul_status culi_device_verify(culi_device *device);

/* Verifies the device and makes it current. Until culi_context_leave(), which must follow only a
 * success, this thread's calls also cannot break other code's stream capture. Nests. */
cul_status culi_context_enter(culi_device *device, culi_context *context);

/* Without `relax`, for driver calls that no capture mode forbids. */
cul_status culi_context_enter_as(culi_device *device, bool relax, culi_context *context);

/* For clean-up: enters as far as it can, and returns false only if the context is gone, and the
 * driver's objects with it. Leave after true. */
bool culi_context_enter_to_clean(culi_device *device, culi_context *context);

/* The part of entering that guards other code's captures, which needs no context. Leave after it,
 * even if it fails. */
cul_status culi_context_relax(culi_context *context);

void culi_context_leave(const culi_context *context);

/* Waits for all work in the context, other code's included, and breaks no capture. */
cul_status culi_wait_for_gpu(culi_device *device);

/* Looks up a device and enters it. */
cul_status culi_device_begin(cul_device handle, culi_device **device, culi_context *context);

/* Undoes culi_device_begin(), and passes `status` on. */
cul_status culi_device_end(culi_device *device, const culi_context *context, cul_status status);

/* Opens the object's handle, which takes over the caller's reference. If the device has been closed
 * meanwhile, drops that reference and fails. */
cul_status culi_device_publish(culi_device *device, culi_object *object, uint64_t *id);

cul_status culi_fail_closed(void);

/* Gives the part, which is made on first use. `part` points to a pointer to the part's struct. */
cul_status culi_device_part(culi_device *device, const culi_part_type *type, void *part);

cul_status culi_device_count(int32_t *count);

/* Loads and initialises the driver, and checks the ordinal. */
cul_status culi_device_describe(int32_t ordinal, CUdevice *native,
                                cul_device_properties *properties);

/* Whether the GPU's compute mode lets nobody use it. */
cul_status culi_device_is_prohibited(CUdevice native, bool *prohibited);

/* Calls `visit` on each open device. */
void culi_devices_each(culi_visit_fn visit, void *data);

/* CUL_OK, or the reset or the fault that has ended the device. */
cul_status culi_device_health(culi_device *device);

#endif
