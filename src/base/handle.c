#include "base/handle.h"

#include "base/fork.h"
#include "base/vector.h"

#include <inttypes.h>
#include <string.h>

/* A handle is 6 bits of kind, 32 of generation and 26 of slot. A slot's state is 32 bits of
 * generation, the open bit and 31 bits of references. */
enum {
    SLOT_BITS = CULI_KIND_SHIFT - 32,
    CHUNK_SLOTS = 4096,
    CHUNKS = (1 << SLOT_BITS) / CHUNK_SLOTS
};

static struct {
    _Alignas(CULI_CACHE_LINE) culi_spin lock;
    culi_slot *free_slots;
    pthread_mutex_t inspection;
    /* Slots below this index exist. Every look-up reads it, so it is apart from the locks. */
    _Alignas(CULI_CACHE_LINE) _Atomic uint32_t count;
    culi_slot *chunks[CHUNKS];
} table = {.inspection = PTHREAD_MUTEX_INITIALIZER};

static uint32_t generation_of(uint64_t state) {
    return (uint32_t)(state >> 32);
}

static culi_slot *slot_at(uint32_t index) {
    return &table.chunks[index / CHUNK_SLOTS][index % CHUNK_SLOTS];
}

const char *culi_kind_name(culi_kind kind) {
    static const char *const names[] = {
        [CULI_DEVICE] = "device",     [CULI_STREAM] = "stream",
        [CULI_EVENT] = "event",       [CULI_BUFFER] = "buffer",
        [CULI_MODULE] = "module",     [CULI_KERNEL] = "kernel",
        [CULI_GRAPH] = "graph",       [CULI_EXECUTABLE] = "executable",
        [CULI_OPERATOR] = "operator", [CULI_IMAGE] = "image",
        [CULI_NODE] = "node"};
    return kind >= CULI_DEVICE && kind < CULI_PRIVATE ? names[kind] : NULL;
}

/* One at a time, so that a walk of the table costs only as much as the most objects ever live. */
__attribute__((noinline)) static void add_slot(void) {
    const uint32_t index = atomic_load(&table.count);
    if (index / CHUNK_SLOTS == CHUNKS) {
        return;
    }
    culi_slot **chunk = &table.chunks[index / CHUNK_SLOTS];
    if (*chunk == NULL &&
        (*chunk = aligned_alloc(CULI_CACHE_LINE, CHUNK_SLOTS * sizeof **chunk)) == NULL) {
        return;
    }
    table.free_slots = memset(slot_at(index), 0, sizeof **chunk);
    table.free_slots->index = index;
    atomic_store(&table.count, index + 1);
}

/* A slot that has used its last generation is set aside for good, so no handle ever recurs. */
static bool worn_out(const culi_slot *slot) {
    return generation_of(atomic_load_explicit(&slot->state, memory_order_relaxed)) == UINT32_MAX;
}

bool culi_object_revive(culi_object *object) {
    culi_slot *slot = object->slot;
    if (worn_out(slot)) {
        return false;
    }
    const uint64_t state = atomic_load_explicit(&slot->state, memory_order_relaxed);
    atomic_store_explicit(&slot->state, (uint64_t)(generation_of(state) + 1) << 32 | 1,
                          memory_order_release);
    return true;
}

void *culi_object_create(const culi_type *type, size_t size, const void *owner) {
    /* Not calloc, which in glibc goes around the thread's cache of free blocks. */
    culi_object *object = malloc(size);
    if (object == NULL) {
        (void)culi_fail_host_memory();
        return NULL;
    }
    culi_spin_lock(&table.lock);
    if (table.free_slots == NULL) {
        add_slot();
    }
    culi_slot *slot = table.free_slots;
    if (slot != NULL) {
        table.free_slots = slot->next_free;
    }
    culi_spin_unlock(&table.lock);
    if (slot == NULL) {
        free(object);
        (void)culi_fail(CUL_ERROR_OUT_OF_HOST_MEMORY,
                        "the handle table cannot grow past its %" PRIu32 " live objects",
                        atomic_load(&table.count));
        return NULL;
    }
    *object = (culi_object){.slot = slot, .type = type};
    memset(object + 1, 0, size - sizeof *object);
    slot->object = object;
    atomic_store_explicit(&slot->owner, owner, memory_order_relaxed);
    atomic_store_explicit(&slot->kind, type->kind, memory_order_relaxed);
    culi_object_revive(object);
    return object;
}

cul_status culi_object_set_label(culi_object *object, const char *label) {
    if (label != NULL && (object->label = strdup(label)) == NULL) {
        return culi_fail_host_memory();
    }
    return CUL_OK;
}

void culi_object_free(culi_object *object) {
    culi_slot *slot = object->slot;
    slot->object = NULL;
    free(object->label);
    free(object);
    if (!worn_out(slot)) {
        culi_spin_lock(&table.lock);
        slot->next_free = table.free_slots;
        table.free_slots = slot;
        culi_spin_unlock(&table.lock);
    }
}

static void destroy(culi_object *object) {
    culi_quiet_begin();
    object->type->destroy(object);
    culi_quiet_end();
}

static void destroy_later(culi_job *job) {
    destroy(CULI_CONTAINER(job, culi_slot, destruction)->object);
}

void culi_object_unref(culi_object *object) {
    if (object == NULL) {
        return;
    }
    culi_slot *slot = object->slot;
    /* With the handle closed and one reference left, no other thread can add one. */
    if ((uint32_t)atomic_load_explicit(&slot->state, memory_order_acquire) != 1 &&
        (uint32_t)atomic_fetch_sub_explicit(&slot->state, 1, memory_order_acq_rel) != 1) {
        return;
    }
    if (CULI_UNLIKELY(culi_in_host_function)) {
        slot->destruction.run = destroy_later;
        culi_dispatch_post(&slot->destruction);
    } else {
        destroy(object);
    }
}

static uint64_t id_of(const culi_slot *slot, uint64_t state) {
    return (uint64_t)atomic_load_explicit(&slot->kind, memory_order_relaxed) << CULI_KIND_SHIFT |
           (uint64_t)generation_of(state) << SLOT_BITS | slot->index;
}

uint64_t culi_object_id(const culi_object *object) {
    return id_of(object->slot, atomic_load_explicit(&object->slot->state, memory_order_relaxed));
}

uint64_t culi_object_publish(culi_object *object) {
    const uint64_t id = culi_object_id(object);
    atomic_fetch_add(&object->slot->state, CULI_SLOT_OPEN);
    return id;
}

/* Adds `change` to the state of the slot that an open handle names, and gives its object. */
static inline culi_object *claim(uint64_t id, uint64_t change) {
    const uint32_t index = id & ((1 << SLOT_BITS) - 1);
    if (index >= atomic_load_explicit(&table.count, memory_order_acquire)) {
        return NULL;
    }
    culi_slot *slot = slot_at(index);
    uint64_t state = atomic_load_explicit(&slot->state, memory_order_acquire);
    do {
        if (!(state & CULI_SLOT_OPEN) || id_of(slot, state) != id) {
            return NULL;
        }
    } while (!atomic_compare_exchange_weak(&slot->state, &state, state + change));
    return slot->object;
}

CULI_COLD static cul_status explain_handle(uint64_t id, culi_kind kind) {
    const char *wanted = culi_kind_name(kind);
    const char *given = culi_kind_name((culi_kind)(id >> CULI_KIND_SHIFT));
    if (id == 0) {
        return culi_fail(CUL_ERROR_INVALID_HANDLE, "the %s handle is zero", wanted);
    }
    if (given == NULL) {
        return culi_fail(CUL_ERROR_INVALID_HANDLE, "0x%" PRIx64 " is no %s handle", id, wanted);
    }
    if (given != wanted) {
        return culi_fail(CUL_ERROR_INVALID_HANDLE, "the %s handle given is of the kind '%s'",
                         wanted, given);
    }
    return culi_fail(CUL_ERROR_INVALID_HANDLE, "the %s %s", wanted,
                     kind == CULI_DEVICE ? "was closed" : "was released, or its device closed");
}

static inline cul_status look_up(uint64_t id, culi_kind kind, uint64_t change, void *object) {
    void *found = id >> CULI_KIND_SHIFT == kind && !culi_forked() ? claim(id, change) : NULL;
    memcpy(object, (const void *)&found, sizeof found);
    if (CULI_LIKELY(found != NULL)) {
        return CUL_OK;
    }
    if (culi_forked()) {
        return culi_fail_forked();
    }
    (void)explain_handle(id, kind);
    return CUL_ERROR_INVALID_HANDLE;
}

cul_status culi_object_get(uint64_t id, culi_kind kind, void *object) {
    return look_up(id, kind, 1, object);
}

cul_status culi_object_take(uint64_t id, culi_kind kind, void *object) {
    CUL_TRY(look_up(id, kind, -CULI_SLOT_OPEN, object));
    const culi_object *taken = *(culi_object **)object;
    if ((uint32_t)atomic_load_explicit(&taken->slot->state, memory_order_relaxed) != 1) {
        /* If the other reference is an inspection's, outlast it. */
        pthread_mutex_lock(&table.inspection);
        pthread_mutex_unlock(&table.inspection);
    }
    return CUL_OK;
}

cul_status culi_object_release(uint64_t id, culi_kind kind) {
    culi_object *object;
    CUL_TRY(culi_object_take(id, kind, (void *)&object));
    culi_object_unref(object);
    return CUL_OK;
}

static void each(const void *owner, culi_visit_fn visit, void *data, bool inspecting) {
    const uint32_t count = atomic_load(&table.count);
    for (uint32_t index = 0; index < count; index++) {
        const culi_slot *slot = slot_at(index);
        const uint64_t state = atomic_load(&slot->state);
        if (!(state & CULI_SLOT_OPEN) || (owner != NULL && atomic_load(&slot->owner) != owner)) {
            continue;
        }
        if (inspecting) {
            pthread_mutex_lock(&table.inspection);
        }
        culi_object *object = claim(id_of(slot, state), 1);
        if (object != NULL) {
            visit(object, data);
            culi_object_unref(object);
        }
        if (inspecting) {
            pthread_mutex_unlock(&table.inspection);
        }
    }
}

void culi_objects_each(const void *owner, culi_visit_fn visit, void *data) {
    each(owner, visit, data, false);
}

void culi_objects_inspect(const void *owner, culi_visit_fn visit, void *data) {
    each(owner, visit, data, true);
}
