/* Keeps account of address ranges: a two-level segregated-fit heap, which takes and gives in
 * constant time. It never touches the memory, and takes no lock.
 *
 * The blocks cover the whole address space in order. What the heap does not own is a gap, so that
 * ranges can be added and cut out, and still merge with their neighbours. */
#ifndef CULVERT_MEMORY_HEAP_H
#define CULVERT_MEMORY_HEAP_H

#include "base/error.h"

enum {
    /* Sizes are multiples of this, and at least this. */
    CULI_HEAP_UNIT = 256,
    CULI_HEAP_LEVELS = 52,
    CULI_HEAP_STEP_BITS = 5,
    CULI_HEAP_STEPS = 1 << CULI_HEAP_STEP_BITS
};

typedef enum culi_block_state {
    CULI_BLOCK_GAP,
    CULI_BLOCK_FREE,
    CULI_BLOCK_TAKEN
} culi_block_state;

typedef struct culi_block {
    uint64_t address;
    uint64_t size;
    /* The latest of the tickets with which its parts were given back. */
    uint64_t ticket;
    /* Blocks merge only within one region. */
    struct culi_region *region;
    struct culi_block *below;
    struct culi_block *above;
    /* Among the free blocks of its size class, the gaps, or the spare structs. */
    struct culi_block *next;
    struct culi_block **link;
    culi_block_state state;
    uint32_t size_class;
} culi_block;

/* A zeroed heap is empty. */
typedef struct culi_heap {
    uint64_t levels;
    uint64_t free_bytes;
    culi_block *gaps;
    culi_block *spares;
    size_t spare_count;
    uint32_t steps[CULI_HEAP_LEVELS];
    culi_block *classes[CULI_HEAP_LEVELS * CULI_HEAP_STEPS];
} culi_heap;

/* Allocates what the next take, add or cut needs, so that it cannot fail. */
bool culi_heap_prepare(culi_heap *heap);

/* A free block of at least `size`, or NULL only if there is none. */
culi_block *culi_heap_fit(const culi_heap *heap, uint64_t size);

/* Takes the first `size` bytes of a free block. */
culi_block *culi_heap_take(culi_heap *heap, culi_block *block, uint64_t size);

/* Frees a taken block, with the ticket that it carries. */
void culi_heap_give(culi_heap *heap, culi_block *block);

/* Adds a range that the heap does not own, as free. */
void culi_heap_add(culi_heap *heap, struct culi_region *region, uint64_t address, uint64_t size);

/* Gives up a range inside a free block. */
void culi_heap_cut(culi_heap *heap, culi_block *block, uint64_t address, uint64_t size);

/* The size of the region's free block that ends where a gap starts, at `address`, or zero. */
uint64_t culi_heap_free_below(const culi_heap *heap, const struct culi_region *region,
                              uint64_t address);

/* Walk the free blocks, from the size class of `size` up. Cutting one leaves the others alone. */
culi_block *culi_heap_first(const culi_heap *heap, uint64_t size);
culi_block *culi_heap_next(const culi_heap *heap, const culi_block *block);

/* Frees the heap's own structs. */
void culi_heap_destroy(culi_heap *heap);

#endif
