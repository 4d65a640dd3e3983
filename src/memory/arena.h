/* The pages that one stream allocates from: the pool's fast path.
 *
 * A block released here can be handed out again at once, because the next owner's work is queued
 * behind the last one's. It keeps a ticket, for when it has to leave the stream. An arena with no
 * timeline holds only idle blocks. When its timeline retires, an arena passes to a new stream. */
#ifndef CULVERT_MEMORY_ARENA_H
#define CULVERT_MEMORY_ARENA_H

#include "memory/buffer.h"
#include "memory/heap.h"

typedef struct culi_arena {
    _Alignas(CULI_CACHE_LINE) culi_spin lock;
    /* The device is closed or reset, and nothing more is handed out. */
    bool stopped;
    /* Pooled buffers hold no reference to their device, whose count all threads would share. While
     * any outlive its closing, their arena holds one. */
    bool holds_device;
    cul_memory_kind memory;
    culi_device *device;
    culi_timeline *timeline;
    uint64_t latest_ticket;
    uint64_t live_bytes;
    uint64_t live_buffers;
    uint64_t allocations;
    /* Structs with their handle slots, so that allocating needs neither malloc nor the table. */
    culi_buffer *spares;
    size_t spare_count;
    culi_heap heap;

    /* The pool's lock guards these: where the arena last grew to, the blocks that it may still
     * borrow, and `allocations` when that was last worked out. */
    uint64_t top;
    uint64_t credit;
    uint64_t credited;
    /* Never changes once the arena is in its pool's list. */
    struct culi_arena *next;
} culi_arena;

culi_arena *culi_arena_create(culi_device *device, cul_memory_kind memory);

void culi_arena_destroy(culi_arena *arena);

/* Gives a buffer for use on the timeline, or NULL if nothing fits. From an arena that is not that
 * timeline's own, or for no timeline, it takes only idle memory. */
cul_status culi_arena_take(culi_arena *arena, culi_timeline *timeline, uint64_t bytes,
                           culi_buffer **buffer);

/* Gives the arena to the timeline, if it is new or its last one has retired. */
bool culi_arena_claim(culi_arena *arena, culi_timeline *timeline);

/* Gives a reference to the arena's timeline, or NULL, and the ticket for all its free blocks. */
culi_timeline *culi_arena_timeline(culi_arena *arena, uint64_t *ticket);

void culi_arena_stop(culi_arena *arena);

/* Call under the lock. */
static inline bool culi_arena_is_idle(const culi_arena *arena, const culi_block *block) {
    return arena->timeline == NULL || culi_timeline_passed(arena->timeline, block->ticket);
}

#endif
