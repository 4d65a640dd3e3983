#include "memory/pool.h"

enum {
    /* The pool grows without disturbing other arenas while it holds at most this much more than is
     * live: a share of that, and a fixed amount. With less, busy threads keep taking each other's
     * spare pages under the pool's lock. */
    SLACK_DIVISOR = 5,
    SLACK_BYTES = 32 << 20,
    /* Past twice the peak of live bytes and this much, each growth first gives back idle pages. */
    HOARD_BYTES = 64 << 20,
    /* A mark on an idle stream is reached within this time, which is less than a growth takes. */
    PATIENCE_NS = 20000
};

#define EACH_ARENA(arena, pool)                                                                    \
    for (culi_arena * (arena) = atomic_load(&(pool)->arenas); (arena) != NULL;                     \
         (arena) = (arena)->next)

void culi_pool_init(culi_pool *pool, culi_device *device, culi_budget *budget,
                    cul_memory_kind memory, uint64_t page) {
    pthread_mutex_init(&pool->lock, NULL);
    culi_backing *backing = &pool->backing;
    backing->device = device;
    backing->budget = budget;
    backing->memory = memory;
    backing->virtual_memory = memory == CUL_MEMORY_DEVICE && device->properties.virtual_memory;
    backing->page = page;
    culi_list_init(&backing->regions);
}

/* The functions from here to refill() run under the pool's lock. */
static culi_arena *add_arena(culi_pool *pool) {
    culi_arena *arena = culi_arena_create(pool->backing.device, pool->backing.memory);
    if (arena != NULL) {
        arena->next = atomic_load(&pool->arenas);
        atomic_store(&pool->arenas, arena);
    }
    return arena;
}

static culi_arena *find_arena(culi_pool *pool, _Atomic(void *) *slot, culi_timeline *timeline) {
    if (slot == NULL) {
        if (atomic_load(&pool->unordered) == NULL) {
            atomic_store(&pool->unordered, add_arena(pool));
        }
        return atomic_load(&pool->unordered);
    }
    culi_arena *found = atomic_load(slot);
    EACH_ARENA(arena, pool) {
        if (found != NULL) {
            break;
        }
        if (arena != atomic_load(&pool->unordered) && culi_arena_claim(arena, timeline)) {
            found = arena;
        }
    }
    if (found == NULL && (found = add_arena(pool)) != NULL) {
        culi_arena_claim(found, timeline);
    }
    atomic_store(slot, found);
    return found;
}

static culi_pages whole_pages_in(const culi_pool *pool, const culi_block *block) {
    const uint64_t base = block->region->address;
    const uint64_t start = base + culi_round_up(block->address - base, pool->backing.page);
    const uint64_t end = base + ((block->address + block->size - base) & ~(pool->backing.page - 1));
    return (culi_pages){block->region, start, end > start ? end - start : 0};
}

/* Moves the arena's idle pages to the pool. Gives the ticket for the free ones that are busy. */
static uint64_t sweep_arena(culi_pool *pool, culi_arena *arena) {
    uint64_t busy = 0;
    culi_spin_lock(&arena->lock);
    culi_block *next = culi_heap_first(&arena->heap, pool->backing.page);
    for (culi_block *block; (block = next) != NULL;) {
        next = culi_heap_next(&arena->heap, block);
        const culi_pages pages = whole_pages_in(pool, block);
        if (pages.size != 0 && !culi_arena_is_idle(arena, block)) {
            busy = block->ticket > busy ? block->ticket : busy;
        } else if (pages.size != 0 && culi_heap_prepare(&arena->heap) &&
                   culi_heap_prepare(&pool->idle)) {
            culi_heap_cut(&arena->heap, block, pages.address, pages.size);
            culi_heap_add(&pool->idle, pages.region, pages.address, pages.size);
        }
    }
    culi_spin_unlock(&arena->lock);
    return busy;
}

/* Records no event on the stream of `own`. Returns whether other arenas have busy pages. */
static bool sweep(culi_pool *pool, const culi_arena *own) {
    bool any_busy = false;
    EACH_ARENA(arena, pool) {
        const uint64_t busy = sweep_arena(pool, arena);
        if (busy != 0 && arena != own) {
            uint64_t latest;
            culi_timeline *timeline = culi_arena_timeline(arena, &latest);
            culi_timeline_poll(timeline, busy);
            culi_timeline_unref(timeline);
            any_busy |= sweep_arena(pool, arena) != 0;
        }
    }
    return any_busy;
}

/* Moves `size` bytes of idle pages to the arena, if there are that many in one piece. */
static bool move_idle(culi_pool *pool, culi_arena *arena, uint64_t size) {
    culi_block *block = culi_heap_fit(&pool->idle, size);
    if (block == NULL || !culi_heap_prepare(&pool->idle)) {
        return false;
    }
    culi_spin_lock(&arena->lock);
    const bool moved = culi_heap_prepare(&arena->heap);
    if (moved) {
        culi_heap_add(&arena->heap, block->region, block->address, size);
        culi_heap_cut(&pool->idle, block, block->address, size);
    }
    culi_spin_unlock(&arena->lock);
    return moved;
}

/* Plain allocations go to `freed`, to be freed without the lock. */
static void shed_idle(culi_pool *pool, uint64_t keep, culi_link *freed) {
    culi_backing *backing = &pool->backing;
    uint64_t reserved = atomic_load(&backing->budget->reserved);
    culi_block *next = culi_heap_first(&pool->idle, 0);
    for (culi_block *block; reserved > keep && (block = next) != NULL;) {
        next = culi_heap_next(&pool->idle, block);
        const uint64_t excess = culi_round_up(reserved - keep, backing->page);
        const uint64_t size =
            backing->virtual_memory && excess < block->size ? excess : block->size;
        const culi_pages pages = {block->region, block->address + block->size - size, size};
        if (!culi_heap_prepare(&pool->idle) ||
            (backing->virtual_memory ? !culi_backing_unmap(backing, pages)
                                     : size != pages.region->size)) {
            continue;
        }
        if (!backing->virtual_memory) {
            culi_list_remove(&pages.region->link);
            culi_list_append(freed, &pages.region->link);
        }
        culi_heap_cut(&pool->idle, block, pages.address, size);
        reserved -= size;
    }
}

static void unlock_and_free(culi_pool *pool, culi_link *freed) {
    pthread_mutex_unlock(&pool->lock);
    for (culi_link *link; (link = culi_list_pop(freed)) != NULL;) {
        culi_backing_free(&pool->backing, CULI_CONTAINER(link, culi_region, link));
    }
}

/* Maps only what is missing above a free block that ends at the place. */
static cul_status grow_mapping(culi_pool *pool, culi_arena *arena, uint64_t bytes) {
    const uint64_t page = pool->backing.page;
    const uint64_t size = culi_round_up(bytes, page);
    culi_pages pages;
    CUL_TRY(culi_backing_place(&pool->backing, size, &pages));
    culi_spin_lock(&arena->lock);
    const uint64_t own = culi_heap_free_below(&arena->heap, pages.region, pages.address);
    culi_spin_unlock(&arena->lock);
    const uint64_t below = own + culi_heap_free_below(&pool->idle, pages.region, pages.address);
    if (below >= bytes) {
        return CUL_OK;
    }
    pages.size = culi_round_up(bytes - below, page);
    CUL_TRY(culi_backing_map(&pool->backing, pages));
    culi_spin_lock(&arena->lock);
    const bool extends_own = own != 0 && culi_heap_prepare(&arena->heap);
    culi_heap_add(extends_own ? &arena->heap : &pool->idle, pages.region, pages.address,
                  pages.size);
    culi_spin_unlock(&arena->lock);
    if (!extends_own) {
        move_idle(pool, arena, size);
    }
    return CUL_OK;
}

static cul_status grow(culi_pool *pool, culi_arena *arena, uint64_t bytes) {
    if (!culi_heap_prepare(&pool->idle)) {
        return culi_fail_host_memory();
    }
    if (pool->backing.virtual_memory) {
        return grow_mapping(pool, arena, bytes);
    }
    culi_pages pages;
    CUL_TRY(
        culi_backing_allocate(&pool->backing, culi_round_up(bytes, pool->backing.page), &pages));
    culi_heap_add(&pool->idle, pages.region, pages.address, pages.size);
    move_idle(pool, arena, pages.size);
    return CUL_OK;
}

/* Adds room for `bytes` to the arena. Gives CUL_NOT_READY, unless `impatient`, where waiting a
 * moment might save a growth. */
static cul_status refill(culi_pool *pool, culi_arena *arena, uint64_t bytes, bool impatient,
                         bool releases_pending, culi_link *freed) {
    const uint64_t size = culi_round_up(bytes, pool->backing.page);
    if (move_idle(pool, arena, size)) {
        return CUL_OK;
    }
    uint64_t live = bytes;
    uint64_t held = pool->idle.free_bytes;
    EACH_ARENA(each, pool) {
        culi_spin_lock(&each->lock);
        const uint64_t its = atomic_load_explicit(&each->live_bytes, memory_order_relaxed);
        live += its;
        held += its + each->heap.free_bytes;
        culi_spin_unlock(&each->lock);
    }
    pool->peak_live = live > pool->peak_live ? live : pool->peak_live;
    const culi_budget *budget = pool->backing.budget;
    const uint64_t reserved = atomic_load(&budget->reserved);
    bool busy = releases_pending;
    if (held + size > live + live / SLACK_DIVISOR + SLACK_BYTES ||
        reserved + size > atomic_load(&budget->limit)) {
        busy |= sweep(pool, arena);
        if (move_idle(pool, arena, size)) {
            return CUL_OK;
        }
    }
    if (busy && !impatient) {
        return CUL_NOT_READY;
    }
    const uint64_t most = 2 * pool->peak_live + HOARD_BYTES;
    if (held + size > most) {
        const uint64_t excess = held + size - most;
        shed_idle(pool, reserved > excess ? reserved - excess : 0, freed);
    }
    return grow(pool, arena, bytes);
}

cul_status culi_pool_allocate(culi_pool *pool, _Atomic(void *) *slot, culi_timeline *timeline,
                              uint64_t bytes, culi_buffer **buffer) {
    int64_t start = 0;
    for (;;) {
        const bool releases_pending = culi_collect(pool->backing.device, CULI_POLL);
        culi_link freed;
        culi_list_init(&freed);
        pthread_mutex_lock(&pool->lock);
        culi_arena *arena = pool->stopped ? NULL : find_arena(pool, slot, timeline);
        *buffer = NULL;
        cul_status status = arena != NULL   ? culi_arena_take(arena, timeline, bytes, buffer)
                            : pool->stopped ? culi_fail_closed()
                                            : culi_fail_host_memory();
        if (status == CUL_OK && *buffer == NULL) {
            const bool impatient = start != 0 && culi_now() - start > PATIENCE_NS;
            status = refill(pool, arena, bytes, impatient, releases_pending, &freed);
        }
        if (status == CUL_OK && *buffer == NULL) {
            /* Another thread on the same stream may get there first. */
            status = culi_arena_take(arena, timeline, bytes, buffer);
        }
        unlock_and_free(pool, &freed);
        if (status == CUL_NOT_READY) {
            start = start != 0 ? start : culi_now();
        } else if (status != CUL_OK || *buffer != NULL) {
            return status;
        }
    }
}

cul_status culi_pool_scavenge(culi_pool *pool, culi_timeline *timeline, uint64_t bytes,
                              culi_buffer **buffer) {
    EACH_ARENA(arena, pool) {
        CUL_TRY(culi_arena_take(arena, timeline, bytes, buffer));
        if (*buffer != NULL) {
            return CUL_OK;
        }
    }
    return CUL_ERROR_OUT_OF_MEMORY;
}

bool culi_pool_settle(culi_pool *pool, bool wait) {
    bool unfinished = false;
    EACH_ARENA(arena, pool) {
        uint64_t ticket;
        culi_timeline *timeline = culi_arena_timeline(arena, &ticket);
        if (timeline != NULL) {
            unfinished |= !(wait ? culi_timeline_wait : culi_timeline_poll)(timeline, ticket);
            culi_timeline_unref(timeline);
        }
        pthread_mutex_lock(&pool->lock);
        sweep_arena(pool, arena);
        pthread_mutex_unlock(&pool->lock);
    }
    return unfinished;
}

void culi_pool_shed(culi_pool *pool, uint64_t keep) {
    culi_link freed;
    culi_list_init(&freed);
    culi_context context;
    if (!culi_context_enter_to_clean(pool->backing.device, &context)) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    shed_idle(pool, keep, &freed);
    pool->peak_live = 0;
    unlock_and_free(pool, &freed);
    culi_context_leave(&context);
}

void culi_pool_add_statistics(culi_pool *pool, cul_pool_statistics *statistics) {
    EACH_ARENA(arena, pool) {
        culi_spin_lock(&arena->lock);
        statistics->live_bytes += atomic_load(&arena->live_bytes);
        statistics->live_buffers += arena->live_buffers;
        statistics->allocations += arena->allocations;
        culi_spin_unlock(&arena->lock);
    }
}

cul_status culi_pool_add_peer(culi_pool *pool, int32_t ordinal) {
    pthread_mutex_lock(&pool->lock);
    const cul_status status = culi_backing_add_peer(&pool->backing, ordinal);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void culi_pool_stop(culi_pool *pool) {
    culi_pool_settle(pool, true);
    culi_pool_shed(pool, 0);
    pthread_mutex_lock(&pool->lock);
    pool->stopped = true;
    EACH_ARENA(arena, pool) {
        culi_arena_stop(arena);
    }
    if (atomic_load(&pool->backing.device->reset)) {
        culi_backing_unmap_all(&pool->backing);
    }
    pthread_mutex_unlock(&pool->lock);
}

void culi_pool_destroy(culi_pool *pool) {
    for (culi_arena *arena = atomic_load(&pool->arenas), *next; arena != NULL; arena = next) {
        next = arena->next;
        culi_arena_destroy(arena);
    }
    culi_heap_destroy(&pool->idle);
    culi_backing_destroy(&pool->backing);
    pthread_mutex_destroy(&pool->lock);
}
