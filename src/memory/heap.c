#include "memory/heap.h"

#include <stdlib.h>

/* Splitting a range out of a block makes at most two more. */
enum { SPARES_NEEDED = 2, CLASSES = CULI_HEAP_LEVELS * CULI_HEAP_STEPS };

/* Level zero has a class for each size. Each later level splits a power of two into steps. */
static uint32_t class_of(uint64_t size) {
    const uint64_t units = size / CULI_HEAP_UNIT;
    if (units < CULI_HEAP_STEPS) {
        return (uint32_t)units;
    }
    const int shift = 63 - __builtin_clzll(units) - CULI_HEAP_STEP_BITS;
    return (uint32_t)(shift * CULI_HEAP_STEPS + (int)(units >> shift));
}

static void push(culi_block **list, culi_block *block) {
    block->next = *list;
    block->link = list;
    if (*list != NULL) {
        (*list)->link = &block->next;
    }
    *list = block;
}

static void unlink_block(culi_block *block) {
    *block->link = block->next;
    if (block->next != NULL) {
        block->next->link = block->link;
    }
}

/* A block is in a list, other than while it is being changed, unless it is taken. */
static void list(culi_heap *heap, culi_block *block) {
    if (block->state == CULI_BLOCK_GAP) {
        push(&heap->gaps, block);
        return;
    }
    const uint32_t size_class = block->size_class = class_of(block->size);
    push(&heap->classes[size_class], block);
    heap->steps[size_class / CULI_HEAP_STEPS] |= 1U << size_class % CULI_HEAP_STEPS;
    heap->levels |= UINT64_C(1) << size_class / CULI_HEAP_STEPS;
    heap->free_bytes += block->size;
}

static void unlist(culi_heap *heap, culi_block *block) {
    unlink_block(block);
    if (block->state == CULI_BLOCK_GAP) {
        return;
    }
    const uint32_t level = block->size_class / CULI_HEAP_STEPS;
    if (heap->classes[block->size_class] == NULL &&
        (heap->steps[level] &= ~(1U << block->size_class % CULI_HEAP_STEPS)) == 0) {
        heap->levels &= ~(UINT64_C(1) << level);
    }
    heap->free_bytes -= block->size;
}

static void keep_spare(culi_heap *heap, culi_block *block) {
    block->next = heap->spares;
    heap->spares = block;
    heap->spare_count++;
}

bool culi_heap_prepare(culi_heap *heap) {
    while (CULI_UNLIKELY(heap->spare_count < SPARES_NEEDED)) {
        culi_block *block = calloc(1, sizeof *block);
        if (block == NULL) {
            return false;
        }
        if (heap->gaps == NULL) {
            block->size = UINT64_MAX;
            list(heap, block);
        } else {
            keep_spare(heap, block);
        }
    }
    return true;
}

/* Splits an unlisted block after `size` bytes, and gives the upper part, unlisted too. */
static culi_block *split(culi_heap *heap, culi_block *block, uint64_t size) {
    culi_block *upper = heap->spares;
    heap->spares = upper->next;
    heap->spare_count--;
    *upper = *block;
    upper->address += size;
    upper->size -= size;
    upper->below = block;
    if (upper->above != NULL) {
        upper->above->below = upper;
    }
    block->above = upper;
    block->size = size;
    return upper;
}

/* Makes a range of a listed block into an unlisted block of its own. */
static culi_block *isolate(culi_heap *heap, culi_block *block, uint64_t address, uint64_t size) {
    unlist(heap, block);
    if (address > block->address) {
        culi_block *lower = block;
        block = split(heap, lower, address - lower->address);
        list(heap, lower);
    }
    if (size < block->size) {
        list(heap, split(heap, block, size));
    }
    return block;
}

static bool merges(const culi_block *block, const culi_block *neighbour) {
    return neighbour != NULL && neighbour->state == block->state &&
           neighbour->region == block->region;
}

static void absorb_above(culi_heap *heap, culi_block *block) {
    culi_block *upper = block->above;
    block->size += upper->size;
    block->ticket = block->ticket > upper->ticket ? block->ticket : upper->ticket;
    block->above = upper->above;
    if (block->above != NULL) {
        block->above->below = block;
    }
    keep_spare(heap, upper);
}

/* Lists a block in a new state, merged with the neighbours that are alike. */
static void settle(culi_heap *heap, culi_block *block, culi_block_state state) {
    block->state = state;
    if (merges(block, block->above)) {
        unlist(heap, block->above);
        absorb_above(heap, block);
    }
    if (merges(block, block->below)) {
        block = block->below;
        unlist(heap, block);
        absorb_above(heap, block);
    }
    list(heap, block);
}

static culi_block *first_from(const culi_heap *heap, uint32_t size_class) {
    if (size_class >= CLASSES) {
        return NULL;
    }
    uint32_t level = size_class / CULI_HEAP_STEPS;
    uint32_t steps = heap->steps[level] & ~0U << size_class % CULI_HEAP_STEPS;
    if (steps == 0) {
        const uint64_t levels = heap->levels & ~UINT64_C(1) << level;
        if (levels == 0) {
            return NULL;
        }
        level = (uint32_t)__builtin_ctzll(levels);
        steps = heap->steps[level];
    }
    return heap->classes[level * CULI_HEAP_STEPS + (uint32_t)__builtin_ctz(steps)];
}

culi_block *culi_heap_fit(const culi_heap *heap, uint64_t size) {
    const uint32_t size_class = class_of(size);
    culi_block *near = heap->classes[size_class];
    if (near != NULL && near->size >= size) {
        return near;
    }
    culi_block *larger = first_from(heap, size_class + 1);
    if (larger != NULL) {
        return larger;
    }
    while (near != NULL && near->size < size) {
        near = near->next;
    }
    return near;
}

culi_block *culi_heap_take(culi_heap *heap, culi_block *block, uint64_t size) {
    block = isolate(heap, block, block->address, size);
    block->state = CULI_BLOCK_TAKEN;
    return block;
}

void culi_heap_give(culi_heap *heap, culi_block *block) {
    settle(heap, block, CULI_BLOCK_FREE);
}

static culi_block *gap_around(const culi_heap *heap, uint64_t address) {
    culi_block *gap = heap->gaps;
    while (gap != NULL && address - gap->address >= gap->size) {
        gap = gap->next;
    }
    return gap;
}

void culi_heap_add(culi_heap *heap, struct culi_region *region, uint64_t address, uint64_t size) {
    culi_block *block = isolate(heap, gap_around(heap, address), address, size);
    block->region = region;
    block->ticket = 0;
    settle(heap, block, CULI_BLOCK_FREE);
}

void culi_heap_cut(culi_heap *heap, culi_block *block, uint64_t address, uint64_t size) {
    block = isolate(heap, block, address, size);
    block->region = NULL;
    settle(heap, block, CULI_BLOCK_GAP);
}

uint64_t culi_heap_free_below(const culi_heap *heap, const struct culi_region *region,
                              uint64_t address) {
    const culi_block *gap = gap_around(heap, address);
    const culi_block *below = gap != NULL && gap->address == address ? gap->below : NULL;
    return below != NULL && below->state == CULI_BLOCK_FREE && below->region == region ? below->size
                                                                                       : 0;
}

culi_block *culi_heap_first(const culi_heap *heap, uint64_t size) {
    return first_from(heap, class_of(size));
}

culi_block *culi_heap_next(const culi_heap *heap, const culi_block *block) {
    return block->next != NULL ? block->next : first_from(heap, block->size_class + 1);
}

void culi_heap_destroy(culi_heap *heap) {
    culi_block *block = heap->gaps;
    while (block != NULL && block->below != NULL) {
        block = block->below;
    }
    for (culi_block *above; block != NULL; block = above) {
        above = block->above;
        free(block);
    }
    for (culi_block *next; heap->spares != NULL; heap->spares = next) {
        next = heap->spares->next;
        free(heap->spares);
    }
}
