/* A device handle's pools, and the choice among them. */
#ifndef CULVERT_MEMORY_MEMORY_H
#define CULVERT_MEMORY_MEMORY_H

#include "memory/pool.h"

typedef enum culi_pool_index {
    CULI_POOL_SMALL,
    CULI_POOL_LARGE,
    CULI_POOL_PINNED,
    CULI_POOL_COUNT
} culi_pool_index;

typedef struct culi_memory {
    culi_device *device;
    /* False with CULVERT_POOL=off. */
    bool pooled;
    /* By cul_memory_kind. Managed memory has none. */
    culi_budget budgets[2];
    /* The bytes of short and of long copies that staging.c has left to the driver. */
    _Atomic uint64_t unstaged_bytes[2];
    /* Guards the two below. */
    pthread_mutex_t lock;
    struct culi_pressure_hook *hook;
    /* The handles of the devices whose memory this one's kernels may use. */
    CULI_VECTOR(uint64_t) peers;
    culi_pool pools[CULI_POOL_COUNT];
} culi_memory;

typedef struct culi_request {
    culi_stream *stream;
    uint64_t bytes;
    cul_memory_kind memory;
    /* Whether it needs a driver allocation to itself. */
    bool direct;
    /* Whether the stream's order can be relied on to cover the memory's last owner. */
    bool ordered;
} culi_request;

cul_status culi_memory_of(culi_device *device, culi_memory **memory);

/* The stream's arena for device memory of this size, or NULL if it has none yet. */
culi_arena *culi_memory_arena(culi_stream *stream, uint64_t bytes);

/* Allocates, and grows if need be, but does not wait. The device is entered. `desperate` also tries
 * the places that make for worse fragmentation. */
cul_status culi_memory_attempt(culi_memory *memory, const culi_request *request, bool desperate,
                               culi_buffer **buffer);

/* Collects, and takes the arenas' idle pages. Returns whether work on free memory is unfinished. */
bool culi_memory_settle(culi_memory *memory, cul_memory_kind kind, bool wait);

void culi_memory_shed(culi_memory *memory, cul_memory_kind kind, uint64_t keep);

cul_pool_statistics culi_memory_statistics(culi_memory *memory, cul_memory_kind kind);

/* Allocates; when memory is short, waits, unmaps and calls the pressure hook. See pressure.c. */
cul_status culi_memory_insist(culi_memory *memory, const culi_request *request,
                              culi_buffer **buffer);

/* Replaces the pressure hook, and takes over the reference. */
void culi_memory_set_hook(culi_memory *memory, struct culi_pressure_hook *hook);

/* Gives a buffer that is one driver allocation. See foreign.c. */
cul_status culi_buffer_allocate_direct(culi_memory *memory, const culi_request *request,
                                       culi_buffer **buffer);

#endif
