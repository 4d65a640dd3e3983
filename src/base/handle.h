/* Counted objects, and the table that turns handles into them.
 *
 * Each object has a slot, which is never freed. One atomic word there holds the slot's generation,
 * whether its handle is open, and the object's reference count. So a single compare-and-swap both
 * checks a handle and keeps its object alive, whatever other threads are releasing. An open handle
 * owns one reference. */
#ifndef CULVERT_BASE_HANDLE_H
#define CULVERT_BASE_HANDLE_H

#include "base/dispatch.h"
#include "base/thread.h"

typedef enum culi_kind {
    CULI_DEVICE = 1,
    CULI_STREAM,
    CULI_EVENT,
    CULI_BUFFER,
    CULI_MODULE,
    CULI_KERNEL,
    CULI_GRAPH,
    CULI_EXECUTABLE,
    CULI_OPERATOR,
    CULI_IMAGE,
    /* Users do not release the kinds from here on. */
    CULI_NODE,
    CULI_PRIVATE
} culi_kind;

typedef struct culi_object culi_object;

typedef struct culi_type {
    culi_kind kind;
    /* Runs when the last reference goes, and sooner or later calls culi_object_free(). It may take
     * any lock, so drop references with none held. */
    void (*destroy)(culi_object *object);
    /* The bytes to show in a leak report. May be NULL. */
    uint64_t (*bytes)(const culi_object *object);
} culi_type;

typedef struct culi_slot {
    _Alignas(CULI_CACHE_LINE) _Atomic uint64_t state;
    _Atomic(const void *) owner;
    _Atomic(culi_kind) kind;
    uint32_t index;
    culi_object *object;
    union {
        struct culi_slot *next_free;
        culi_job destruction;
    };
} culi_slot;

/* The first member of every counted struct. */
struct culi_object {
    culi_slot *slot;
    const culi_type *type;
    char *label;
};

/* Every handle has its kind in the bits from here up. */
enum { CULI_KIND_SHIFT = 58 };

#define CULI_SLOT_OPEN (UINT64_C(1) << 31)

/* Allocates a zeroed struct of `size` bytes with one reference and no handle. `owner` is the
 * culi_device whose closing releases the handle. Gives NULL, with a draft, if the host is out of
 * memory. */
void *culi_object_create(const culi_type *type, size_t size, const void *owner);

/* Copies the label, which may be NULL. */
cul_status culi_object_set_label(culi_object *object, const char *label);

/* Frees the struct and its slot. */
void culi_object_free(culi_object *object);

/* Gives a destroyed object that was not freed one reference and a new identity. Returns false if
 * its slot has no generation left; the object must then be freed. */
bool culi_object_revive(culi_object *object);

static inline void culi_object_ref(culi_object *object) {
    atomic_fetch_add_explicit(&object->slot->state, 1, memory_order_relaxed);
}

/* Takes NULL. */
void culi_object_unref(culi_object *object);

/* The value of the object's handle, open or not. */
uint64_t culi_object_id(const culi_object *object);

/* Opens the handle, which takes over one reference. See also culi_device_publish(). */
uint64_t culi_object_publish(culi_object *object);

/* Looks up a handle, and adds a reference. `object` points to a pointer to the kind's struct. */
cul_status culi_object_get(uint64_t id, culi_kind kind, void *object);

/* Like culi_object_get(), but closes the handle and takes over its reference. */
cul_status culi_object_take(uint64_t id, culi_kind kind, void *object);

/* The body of a cul_*_release function. */
cul_status culi_object_release(uint64_t id, culi_kind kind);

typedef void (*culi_visit_fn)(culi_object *object, void *data);

/* Calls `visit` on each object with an open handle of this owner, or with NULL of any owner. */
void culi_objects_each(const void *owner, culi_visit_fn visit, void *data);

/* The same for a `visit` that only reads. It never holds the last reference, so a release that has
 * to be over when it returns still is. */
void culi_objects_inspect(const void *owner, culi_visit_fn visit, void *data);

const char *culi_kind_name(culi_kind kind);

#endif
