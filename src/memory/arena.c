#include "memory/arena.h"

#include "memory/backing.h"

#include <string.h>

enum { MOST_SPARES = 1024 };

culi_arena *culi_arena_create(culi_device *device, cul_memory_kind memory) {
    culi_arena *arena = aligned_alloc(_Alignof(culi_arena), sizeof *arena);
    if (arena != NULL) {
        memset(arena, 0, sizeof *arena);
        arena->device = device;
        arena->memory = memory;
    }
    return arena;
}

static void free_struct(culi_buffer *buffer) {
    free(buffer->resource.uses.items);
    culi_object_free(&buffer->resource.object);
}

void culi_arena_destroy(culi_arena *arena) {
    for (culi_buffer *next; arena->spares != NULL; arena->spares = next) {
        next = arena->spares->next_spare;
        free_struct(arena->spares);
    }
    culi_timeline_unref(arena->timeline);
    culi_heap_destroy(&arena->heap);
    free(arena);
}

static bool is_home(const culi_arena *arena, const culi_buffer *buffer) {
    return arena->timeline != NULL && arena->timeline->id == buffer->home;
}

/* The work on every stream but the home one is over. */
static void give_back(culi_resource *resource) {
    culi_buffer *buffer = (culi_buffer *)resource;
    culi_arena *arena = buffer->arena;
    if (resource->object.label != NULL) {
        free(resource->object.label);
        resource->object.label = NULL;
    }
    bool spare = culi_object_revive(&resource->object);

    culi_spin_lock(&arena->lock);
    if (is_home(arena, buffer)) {
        arena->latest_ticket = buffer->block->ticket = culi_timeline_ticket(arena->timeline);
    } else {
        buffer->block->ticket = 0;
    }
    arena->live_bytes -= buffer->block->size;
    arena->live_buffers--;
    culi_heap_give(&arena->heap, buffer->block);
    if ((spare = spare && arena->spare_count < MOST_SPARES)) {
        buffer->next_spare = arena->spares;
        arena->spares = buffer;
        arena->spare_count++;
    }
    culi_device *unheld = arena->holds_device && arena->live_buffers == 0 ? arena->device : NULL;
    arena->holds_device &= unheld == NULL;
    culi_spin_unlock(&arena->lock);

    if (!spare) {
        free_struct(buffer);
    }
    if (CULI_UNLIKELY(unheld != NULL)) {
        culi_object_unref(&unheld->object);
    }
}

/* A reference to the home timeline if the memory's last owner may still be at work there. */
static culi_timeline *busy_home(const culi_buffer *buffer) {
    uint64_t latest;
    culi_timeline *home = buffer->ticket != 0 ? culi_arena_timeline(buffer->arena, &latest) : NULL;
    if (home != NULL && home->id == buffer->home && !culi_timeline_passed(home, buffer->ticket)) {
        return home;
    }
    culi_timeline_unref(home);
    return NULL;
}

static cul_status use(culi_resource *resource, culi_timeline *timeline) {
    const culi_buffer *buffer = (culi_buffer *)resource;
    if (timeline->id == buffer->home) {
        return CUL_OK;
    }
    culi_timeline *home = busy_home(buffer);
    const cul_status status =
        home != NULL ? culi_timeline_order(home, buffer->ticket, timeline->native) : CUL_OK;
    culi_timeline_unref(home);
    return status == CUL_OK ? culi_resource_note(resource, timeline) : status;
}

static void wait_until_usable(culi_resource *resource) {
    const culi_buffer *buffer = (culi_buffer *)resource;
    culi_timeline *home = busy_home(buffer);
    if (home != NULL) {
        culi_timeline_wait(home, buffer->ticket);
        culi_timeline_unref(home);
    }
}

static const culi_resource_type pooled_type = {
    .object = {.kind = CULI_BUFFER, .destroy = culi_resource_retire, .bytes = culi_buffer_bytes},
    .end = give_back,
    .use = use,
    .wait_until_usable = wait_until_usable};

/* Drops the lock meanwhile. */
__attribute__((noinline)) static bool add_spare(culi_arena *arena) {
    culi_spin_unlock(&arena->lock);
    culi_buffer *buffer = culi_object_create(&pooled_type.object, sizeof *buffer, arena->device);
    culi_spin_lock(&arena->lock);
    if (buffer != NULL) {
        buffer->resource.device = arena->device;
        buffer->memory = arena->memory;
        buffer->arena = arena;
        buffer->next_spare = arena->spares;
        arena->spares = buffer;
        arena->spare_count++;
    }
    return buffer != NULL;
}

static culi_block *idle_fit(const culi_arena *arena, uint64_t size) {
    culi_block *block = culi_heap_fit(&arena->heap, size);
    while (block != NULL && (block->size < size || !culi_arena_is_idle(arena, block))) {
        block = culi_heap_next(&arena->heap, block);
    }
    return block;
}

cul_status culi_arena_take(culi_arena *arena, culi_timeline *timeline, uint64_t bytes,
                           culi_buffer **buffer) {
    const uint64_t size = culi_round_up(bytes, CULI_HEAP_UNIT);
    *buffer = NULL;
    culi_spin_lock(&arena->lock);
    const bool ready =
        (arena->spares != NULL || add_spare(arena)) && culi_heap_prepare(&arena->heap);
    const bool stopped = arena->stopped;
    const bool home = timeline != NULL && arena->timeline == timeline;
    culi_block *block = !ready || stopped ? NULL
                        : home            ? culi_heap_fit(&arena->heap, size)
                                          : idle_fit(arena, size);
    if (CULI_UNLIKELY(block == NULL)) {
        culi_spin_unlock(&arena->lock);
        return !ready ? culi_fail_host_memory() : stopped ? culi_fail_closed() : CUL_OK;
    }
    block = culi_heap_take(&arena->heap, block, size);
    culi_buffer *taken = arena->spares;
    arena->spares = taken->next_spare;
    arena->spare_count--;
    arena->allocations++;
    arena->live_bytes += size;
    arena->live_buffers++;
    taken->block = block;
    taken->address = block->address;
    taken->ticket = home ? block->ticket : 0;
    culi_spin_unlock(&arena->lock);

    taken->host = taken->memory == CUL_MEMORY_PINNED ? (void *)(uintptr_t)taken->address : NULL;
    taken->bytes = bytes;
    taken->home = home ? timeline->id : 0;
    atomic_store_explicit(&taken->resource.last_timeline, taken->home, memory_order_relaxed);
    atomic_store_explicit(&taken->resource.last_capture, 0, memory_order_relaxed);
    *buffer = taken;
    return CUL_OK;
}

bool culi_arena_claim(culi_arena *arena, culi_timeline *timeline) {
    culi_spin_lock(&arena->lock);
    culi_timeline *last = arena->timeline;
    const bool vacant = last == NULL || culi_timeline_passed(last, CULI_RETIRED);
    if (vacant) {
        for (culi_block *block = culi_heap_first(&arena->heap, 0); block != NULL;
             block = culi_heap_next(&arena->heap, block)) {
            block->ticket = 0;
        }
        culi_timeline_ref(timeline);
        culi_timeline_unref(last);
        arena->timeline = timeline;
        arena->latest_ticket = 0;
    }
    culi_spin_unlock(&arena->lock);
    return vacant;
}

culi_timeline *culi_arena_timeline(culi_arena *arena, uint64_t *ticket) {
    culi_spin_lock(&arena->lock);
    culi_timeline *timeline = arena->timeline;
    if (timeline != NULL) {
        culi_timeline_ref(timeline);
    }
    *ticket = arena->latest_ticket;
    culi_spin_unlock(&arena->lock);
    return timeline;
}

void culi_arena_stop(culi_arena *arena) {
    culi_spin_lock(&arena->lock);
    arena->stopped = true;
    if (arena->live_buffers > 0 && !arena->holds_device) {
        arena->holds_device = true;
        culi_object_ref(&arena->device->object);
    }
    culi_spin_unlock(&arena->lock);
}
