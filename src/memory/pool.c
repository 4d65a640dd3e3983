#include "memory/pool.h"

enum {
    /* The pool grows without disturbing other arenas while it holds at most this much more than is
     * live: a share of that, and a fixed amount. With less, busy threads keep taking each other's
     * spare pages under the pool's lock. */
    SLACK_DIVISOR = 4,
    SLACK_BYTES = 32 << 20,
    /* Moving pages between busy arenas leaves them in shreds. So an arena that is short only now
     * and then borrows single blocks: one for each so many allocations, and so many in a row. */
    ALLOCATIONS_PER_LOAN = 8,
    MOST_CREDIT = 64,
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
    backing->virtual_memory = memory == CUL_MEMORY_DEVICE && culi_can_map(device, page);
    backing->page = page;
    culi_list_init(&backing->regions);
}

/* The functions from here to search_once() run under the pool's lock. */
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

/* Moves the arena's idle pages to the pool. Returns whether it has free ones that are busy. */
static bool sweep_arena(culi_pool *pool, culi_arena *arena) {
    bool busy = false;
    culi_spin_lock(&arena->lock);
    culi_block *next = culi_heap_first(&arena->heap, pool->backing.page);
    for (culi_block *block; (block = next) != NULL;) {
        next = culi_heap_next(&arena->heap, block);
        const culi_pages pages = whole_pages_in(pool, block);
        if (pages.size != 0 && !culi_arena_is_idle(arena, block)) {
            busy = true;
        } else if (pages.size != 0 && culi_heap_prepare(&arena->heap) &&
                   culi_heap_prepare(&pool->idle)) {
            culi_heap_cut(&arena->heap, block, pages.address, pages.size);
            culi_heap_add(&pool->idle, pages.region, pages.address, pages.size);
        }
    }
    culi_spin_unlock(&arena->lock);
    return busy;
}

static bool poll_arena(culi_arena *arena, bool wait) {
    uint64_t ticket;
    culi_timeline *timeline = culi_arena_timeline(arena, &ticket);
    const bool passed =
        timeline == NULL || (wait ? culi_timeline_wait : culi_timeline_poll)(timeline, ticket);
    culi_timeline_unref(timeline);
    return passed;
}

/* Takes the other arenas' idle pages. Returns whether they have busy ones. */
static bool sweep(culi_pool *pool, const culi_arena *own) {
    bool busy = false;
    EACH_ARENA(arena, pool) {
        if (arena != own && sweep_arena(pool, arena)) {
            poll_arena(arena, false);
            busy |= sweep_arena(pool, arena);
        }
    }
    return busy;
}

static bool has_credit(culi_arena *arena) {
    culi_spin_lock(&arena->lock);
    const uint64_t earned = (arena->allocations - arena->credited) / ALLOCATIONS_PER_LOAN;
    culi_spin_unlock(&arena->lock);
    arena->credited += earned * ALLOCATIONS_PER_LOAN;
    arena->credit = arena->credit + earned < MOST_CREDIT ? arena->credit + earned : MOST_CREDIT;
    return arena->credit > 0;
}

static bool has_room(culi_arena *arena, uint64_t bytes) {
    culi_spin_lock(&arena->lock);
    const bool room = culi_heap_fit(&arena->heap, culi_round_up(bytes, CULI_HEAP_UNIT)) != NULL;
    culi_spin_unlock(&arena->lock);
    return room;
}

/* Gives CUL_NOT_READY if only busy blocks are large enough. */
static cul_status borrow(culi_pool *pool, culi_arena *own, uint64_t bytes, culi_buffer **buffer) {
    cul_status status = culi_pool_scavenge(pool, NULL, bytes, buffer);
    if (status == CUL_ERROR_OUT_OF_MEMORY) {
        EACH_ARENA(arena, pool) {
            if (arena != own && has_room(arena, bytes)) {
                poll_arena(arena, false);
                status = CUL_NOT_READY;
            }
        }
    }
    own->credit -= status == CUL_OK;
    return status;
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
    CUL_TRY(culi_backing_place(&pool->backing, arena->top, size, &pages));
    culi_spin_lock(&arena->lock);
    const uint64_t own = culi_heap_free_below(&arena->heap, pages.region, pages.address);
    culi_spin_unlock(&arena->lock);
    const uint64_t below = own + culi_heap_free_below(&pool->idle, pages.region, pages.address);
    if (below >= bytes) {
        return CUL_OK;
    }
    pages.size = culi_round_up(bytes - below, page);
    CUL_TRY(culi_backing_map(&pool->backing, pages));
    arena->top = pages.address + pages.size;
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

/* One allocation's way through the slow path. */
typedef struct search {
    culi_arena *arena;
    uint64_t bytes;
    /* Whether to give CUL_NOT_READY where waiting a moment might save a growth. */
    bool patient;
    bool releases_pending;
    culi_link freed;
} search;

/* Gives the bytes that the pool holds, and how many are live. */
static uint64_t measure(culi_pool *pool, uint64_t *live) {
    uint64_t held = pool->idle.free_bytes;
    EACH_ARENA(arena, pool) {
        culi_spin_lock(&arena->lock);
        *live += arena->live_bytes;
        held += arena->live_bytes + arena->heap.free_bytes;
        culi_spin_unlock(&arena->lock);
    }
    return held;
}

/* Adds room to the arena, or gives a borrowed buffer. */
static cul_status refill(culi_pool *pool, search *wanted, culi_buffer **buffer) {
    culi_arena *arena = wanted->arena;
    const uint64_t size = culi_round_up(wanted->bytes, pool->backing.page);
    if (move_idle(pool, arena, size)) {
        return CUL_OK;
    }
    uint64_t live = wanted->bytes;
    const uint64_t grown = measure(pool, &live) + size;
    pool->peak_live = live > pool->peak_live ? live : pool->peak_live;
    const culi_budget *budget = pool->backing.budget;
    const uint64_t reserved = atomic_load(&budget->reserved);
    bool busy = wanted->releases_pending;
    const bool may_grow = grown <= live + live / SLACK_DIVISOR + SLACK_BYTES &&
                          reserved + size <= atomic_load(&budget->limit);
    if (!may_grow && has_credit(arena)) {
        const cul_status status = borrow(pool, arena, wanted->bytes, buffer);
        if (status != CUL_ERROR_OUT_OF_MEMORY && status != CUL_NOT_READY) {
            return status;
        }
        busy |= status == CUL_NOT_READY;
    } else if (!may_grow) {
        busy |= sweep(pool, arena);
        if (move_idle(pool, arena, size)) {
            return CUL_OK;
        }
    }
    if (busy && wanted->patient) {
        return CUL_NOT_READY;
    }
    const uint64_t most = 2 * pool->peak_live + HOARD_BYTES;
    if (grown > most) {
        sweep_arena(pool, arena);
        shed_idle(pool, reserved > grown - most ? reserved - (grown - most) : 0, &wanted->freed);
    }
    return grow(pool, arena, wanted->bytes);
}

static cul_status search_once(culi_pool *pool, _Atomic(void *) *slot, culi_timeline *timeline,
                              search *wanted, culi_buffer **buffer) {
    if (pool->stopped) {
        return culi_fail_closed();
    }
    if ((wanted->arena = find_arena(pool, slot, timeline)) == NULL) {
        return culi_fail_host_memory();
    }
    CUL_TRY(culi_arena_take(wanted->arena, timeline, wanted->bytes, buffer));
    if (*buffer == NULL) {
        CUL_TRY(refill(pool, wanted, buffer));
    }
    /* Another thread on the same stream may get there first, which leaves the buffer NULL. */
    return *buffer != NULL ? CUL_OK
                           : culi_arena_take(wanted->arena, timeline, wanted->bytes, buffer);
}

cul_status culi_pool_allocate(culi_pool *pool, _Atomic(void *) *slot, culi_timeline *timeline,
                              uint64_t bytes, culi_buffer **buffer) {
    search wanted = {.bytes = bytes, .patient = true};
    culi_list_init(&wanted.freed);
    *buffer = NULL;
    for (int64_t deadline = 0;;) {
        wanted.releases_pending = culi_collect(pool->backing.device, CULI_POLL);
        pthread_mutex_lock(&pool->lock);
        const cul_status status = search_once(pool, slot, timeline, &wanted, buffer);
        unlock_and_free(pool, &wanted.freed);
        if (status == CUL_NOT_READY) {
            deadline = deadline != 0 ? deadline : culi_deadline(PATIENCE_NS);
            wanted.patient = culi_now() < deadline;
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
        unfinished |= !poll_arena(arena, wait);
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
        statistics->live_bytes += arena->live_bytes;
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
