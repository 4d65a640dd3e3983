/* Moves whole pages between the driver, an idle heap and the streams' arenas: the slow path. */
#ifndef CULVERT_MEMORY_POOL_H
#define CULVERT_MEMORY_POOL_H

#include "memory/arena.h"
#include "memory/backing.h"

#include <culvert/pool.h>

typedef struct culi_pool {
    /* Taken before an arena's or a timeline's. */
    pthread_mutex_t lock;
    bool stopped;
    /* The most that the slow path has seen. */
    uint64_t peak_live;
    /* Only ever added to, at the front, so it can be walked with no lock. */
    _Atomic(culi_arena *) arenas;
    /* For allocations that no stream's order can cover. It has no timeline. */
    _Atomic(culi_arena *) unordered;
    culi_backing backing;
    /* Pages that no arena has, and that no work uses. */
    culi_heap idle;
} culi_pool;

void culi_pool_init(culi_pool *pool, culi_device *device, culi_budget *budget,
                    cul_memory_kind memory, uint64_t page);

/* Allocates from the arena in `slot`, which is found on first use. `slot` is a stream's, or NULL
 * for idle memory. Grows the pool if need be, but does not wait. The device is entered. */
cul_status culi_pool_allocate(culi_pool *pool, _Atomic(void *) *slot, culi_timeline *timeline,
                              uint64_t bytes, culi_buffer **buffer);

/* Looks for room among the idle parts of pages in any arena. */
cul_status culi_pool_scavenge(culi_pool *pool, culi_timeline *timeline, uint64_t bytes,
                              culi_buffer **buffer);

/* Polls, or waits for, the work on the arenas' free blocks. Returns whether some is unfinished. */
bool culi_pool_settle(culi_pool *pool, bool wait);

/* Gives idle pages to the driver, until its budget has at most `keep` bytes reserved. */
void culi_pool_shed(culi_pool *pool, uint64_t keep);

void culi_pool_add_statistics(culi_pool *pool, cul_pool_statistics *statistics);

cul_status culi_pool_add_peer(culi_pool *pool, int32_t ordinal);

/* The device is closed or reset. */
void culi_pool_stop(culi_pool *pool);

void culi_pool_destroy(culi_pool *pool);

#endif
