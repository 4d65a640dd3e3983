#include "memory/memory.h"

#include <string.h>

/* Mapping costs about 50 us a page whatever its size, and a page can be unmapped only when all of
 * it is free. So large buffers get large pages, in a pool where no small buffer can pin one. */
enum { SMALL_PAGE = 2 << 20, LARGE_PAGE = 32 << 20, LARGE_BUFFER = 32 << 20 };

static void init(culi_device *device, void *part) {
    culi_memory *memory = part;
    const char *setting = getenv("CULVERT_POOL");
    memory->device = device;
    memory->pooled = setting == NULL || strcmp(setting, "off") != 0;
    pthread_mutex_init(&memory->lock, NULL);
    culi_budget *on_device = &memory->budgets[CUL_MEMORY_DEVICE];
    culi_budget *pinned = &memory->budgets[CUL_MEMORY_PINNED];
    atomic_init(&on_device->limit, UINT64_MAX);
    atomic_init(&pinned->limit, UINT64_MAX);
    culi_pool *pools = memory->pools;
    culi_pool_init(&pools[CULI_POOL_SMALL], device, on_device, CUL_MEMORY_DEVICE, SMALL_PAGE);
    culi_pool_init(&pools[CULI_POOL_LARGE], device, on_device, CUL_MEMORY_DEVICE,
                   culi_can_map(device, LARGE_PAGE) ? LARGE_PAGE : SMALL_PAGE);
    culi_pool_init(&pools[CULI_POOL_PINNED], device, pinned, CUL_MEMORY_PINNED, SMALL_PAGE);
}

static void stop(culi_device *device, void *part) {
    culi_memory *memory = part;
    culi_memory_set_hook(memory, NULL);
    (void)culi_drain(device);
    for (int index = 0; index < CULI_POOL_COUNT; index++) {
        culi_pool_stop(&memory->pools[index]);
    }
}

static void destroy(culi_device *device, void *part) {
    (void)device;
    culi_memory *memory = part;
    culi_memory_set_hook(memory, NULL);
    for (int index = 0; index < CULI_POOL_COUNT; index++) {
        culi_pool_destroy(&memory->pools[index]);
    }
    free(memory->peers.items);
    pthread_mutex_destroy(&memory->lock);
}

cul_status culi_memory_of(culi_device *device, culi_memory **memory) {
    static const culi_part_type type = {CULI_PART_MEMORY, sizeof(culi_memory), init, stop, destroy};
    return culi_device_part(device, &type, (void *)memory);
}

static culi_pool_index pool_for(uint64_t bytes) {
    return bytes >= LARGE_BUFFER ? CULI_POOL_LARGE : CULI_POOL_SMALL;
}

culi_arena *culi_memory_arena(culi_stream *stream, uint64_t bytes) {
    return atomic_load_explicit(&stream->arenas[pool_for(bytes)], memory_order_acquire);
}

static cul_status attempt_in(culi_memory *memory, culi_pool_index index,
                             const culi_request *request, bool desperate, culi_buffer **buffer) {
    culi_pool *pool = &memory->pools[index];
    culi_timeline *timeline = request->stream->timeline;
    culi_arena *unordered = request->ordered ? NULL : atomic_load(&pool->unordered);
    if (unordered != NULL) {
        CUL_TRY(culi_arena_take(unordered, timeline, request->bytes, buffer));
        if (*buffer != NULL) {
            return CUL_OK;
        }
    }
    const cul_status status =
        culi_pool_allocate(pool, request->ordered ? &request->stream->arenas[index] : NULL,
                           timeline, request->bytes, buffer);
    if (desperate && cul_status_kind(status) == CUL_KIND_OUT_OF_MEMORY) {
        return culi_pool_scavenge(pool, request->ordered ? timeline : NULL, request->bytes, buffer);
    }
    return status;
}

cul_status culi_memory_attempt(culi_memory *memory, const culi_request *request, bool desperate,
                               culi_buffer **buffer) {
    if (request->direct || !memory->pooled) {
        return culi_buffer_allocate_direct(memory, request, buffer);
    }
    if (request->memory == CUL_MEMORY_PINNED) {
        return attempt_in(memory, CULI_POOL_PINNED, request, desperate, buffer);
    }
    const culi_pool_index index = pool_for(request->bytes);
    const cul_status status = attempt_in(memory, index, request, desperate, buffer);
    if (desperate && cul_status_kind(status) == CUL_KIND_OUT_OF_MEMORY) {
        return attempt_in(memory, index == CULI_POOL_LARGE ? CULI_POOL_SMALL : CULI_POOL_LARGE,
                          request, desperate, buffer);
    }
    return status;
}

#define EACH_POOL(pool, memory, kind)                                                              \
    for (culi_pool * (pool) = (memory)->pools; (pool) < (memory)->pools + CULI_POOL_COUNT;         \
         (pool)++)                                                                                 \
        if ((pool)->backing.memory == (kind))

bool culi_memory_settle(culi_memory *memory, cul_memory_kind kind, bool wait) {
    bool unfinished = culi_collect(memory->device, wait ? CULI_WAIT : CULI_FREE);
    EACH_POOL(pool, memory, kind) {
        unfinished |= culi_pool_settle(pool, wait);
    }
    return unfinished;
}

void culi_memory_shed(culi_memory *memory, cul_memory_kind kind, uint64_t keep) {
    EACH_POOL(pool, memory, kind) {
        culi_pool_shed(pool, keep);
    }
}

cul_pool_statistics culi_memory_statistics(culi_memory *memory, cul_memory_kind kind) {
    const culi_budget *budget = &memory->budgets[kind];
    cul_pool_statistics statistics = {.live_bytes = atomic_load(&budget->direct_bytes),
                                      .live_buffers = atomic_load(&budget->direct_buffers),
                                      .reserved_bytes = atomic_load(&budget->reserved),
                                      .peak_reserved_bytes = atomic_load(&budget->peak),
                                      .limit_bytes = atomic_load(&budget->limit),
                                      .allocations = atomic_load(&budget->direct_allocations),
                                      .growths = atomic_load(&budget->growths)};
    EACH_POOL(pool, memory, kind) {
        culi_pool_add_statistics(pool, &statistics);
    }
    return statistics;
}

typedef cul_status (*pool_action)(culi_memory *memory, cul_memory_kind kind, void *argument);

static cul_status with_pool(cul_device handle, cul_memory_kind kind, pool_action action,
                            void *argument) {
    if (kind != CUL_MEMORY_DEVICE && kind != CUL_MEMORY_PINNED) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "memory kind %d has no pool; only device and pinned memory do", kind);
    }
    culi_device *device;
    culi_context context;
    culi_memory *memory;
    CUL_TRY(culi_device_begin(handle, &device, &context));
    const cul_status status = culi_memory_of(device, &memory);
    return culi_device_end(device, &context,
                           status == CUL_OK ? action(memory, kind, argument) : status);
}

static cul_status get_statistics(culi_memory *memory, cul_memory_kind kind, void *statistics) {
    CULI_REQUIRE(statistics);
    culi_collect(memory->device, CULI_POLL);
    const cul_pool_statistics ours = culi_memory_statistics(memory, kind);
    return culi_write_struct(statistics, &ours, sizeof ours);
}

cul_status cul_pool_get_statistics(cul_device device, cul_memory_kind memory,
                                   cul_pool_statistics *statistics) {
    return CULI_CALL(with_pool(device, memory, get_statistics, statistics));
}

static cul_status trim(culi_memory *memory, cul_memory_kind kind, void *keep_bytes) {
    culi_memory_settle(memory, kind, true);
    culi_memory_shed(memory, kind, *(uint64_t *)keep_bytes);
    return CUL_OK;
}

cul_status cul_pool_trim(cul_device device, cul_memory_kind memory, uint64_t keep_bytes) {
    return CULI_CALL(with_pool(device, memory, trim, &keep_bytes));
}

static cul_status set_limit(culi_memory *memory, cul_memory_kind kind, void *bytes) {
    culi_budget *budget = &memory->budgets[kind];
    atomic_store(&budget->limit, *(uint64_t *)bytes);
    return atomic_load(&budget->reserved) > *(uint64_t *)bytes ? trim(memory, kind, bytes) : CUL_OK;
}

cul_status cul_pool_set_limit(cul_device device, cul_memory_kind memory, uint64_t bytes) {
    return CULI_CALL(with_pool(device, memory, set_limit, &bytes));
}
