/* The heap of address ranges, against a map with an entry for each unit. */
#include "memory/heap.h"
#include "support/check.h"

enum { UNITS = 2048, REGION_UNITS = 700, MOST_TAKEN = 64, STEPS = 20000 };

static struct {
    culi_heap heap;
    culi_block_state states[UNITS];
    uint64_t tickets[UNITS];
    culi_block *taken[MOST_TAKEN];
    /* Bytes in a unit of the map. */
    uint64_t scale;
    uint64_t seed;
} model;

static size_t below(size_t bound) {
    return test_random(&model.seed) % bound;
}

static struct culi_region *region_of(size_t unit) {
    return (struct culi_region *)(1 + unit / REGION_UNITS);
}

/* The map starts one unit above address zero. */
static uint64_t address_of(size_t unit) {
    return (unit + 1) * model.scale;
}

static size_t unit_of(const culi_block *block) {
    return block->address / model.scale - 1;
}

static size_t run_from(size_t unit, culi_block_state state) {
    size_t end = unit;
    while (end < UNITS && model.states[end] == state && region_of(end) == region_of(unit)) {
        ++end;
    }
    return end - unit;
}

static void change(size_t unit, size_t count, culi_block_state from, culi_block_state to,
                   uint64_t ticket) {
    TEST_ASSERT(run_from(unit, from) >= count);
    for (size_t at = unit; at < unit + count; ++at) {
        model.states[at] = to;
        model.tickets[at] = ticket;
    }
}

/* The free blocks are exactly the longest free runs. Gives the longest of all. */
static size_t check_free_blocks(void) {
    size_t listed = 0, expected = 0, longest = 0;
    for (culi_block *block = culi_heap_first(&model.heap, 0); block;
         block = culi_heap_next(&model.heap, block)) {
        const size_t unit = unit_of(block), count = block->size / model.scale;
        TEST_ASSERT(block->region == region_of(unit) && run_from(unit, CULI_BLOCK_FREE) == count);
        for (size_t at = unit; at < unit + count; ++at) {
            TEST_ASSERT(block->ticket >= model.tickets[at]);
        }
        if (unit + count == UNITS || model.states[unit + count] == CULI_BLOCK_GAP) {
            TEST_ASSERT(culi_heap_free_below(&model.heap, block->region,
                                             address_of(unit + count)) == block->size);
        }
        listed += count;
        longest = count > longest ? count : longest;
    }
    for (size_t at = 0; at < UNITS; ++at) {
        expected += model.states[at] == CULI_BLOCK_FREE;
    }
    TEST_ASSERT(listed == expected && model.heap.free_bytes == listed * model.scale);
    return longest;
}

static void step(void) {
    TEST_ASSERT(culi_heap_prepare(&model.heap));
    const size_t longest = check_free_blocks();
    const size_t count = below(8) == 0 && longest ? longest + below(2) : 1 + below(1 << below(8));
    culi_block *fit = culi_heap_fit(&model.heap, count * model.scale);
    TEST_ASSERT(!fit == (count > longest));
    culi_block **slot = &model.taken[below(MOST_TAKEN)];
    const size_t choice = below(8), unit = below(UNITS), gap = run_from(unit, CULI_BLOCK_GAP);
    if (choice < 2 && gap) {
        const size_t added = 1 + below(gap);
        culi_heap_add(&model.heap, region_of(unit), address_of(unit), added * model.scale);
        change(unit, added, CULI_BLOCK_GAP, CULI_BLOCK_FREE, 0);
    } else if (choice == 2 && fit) {
        const size_t start = unit_of(fit) + below(fit->size / model.scale - count + 1);
        culi_heap_cut(&model.heap, fit, address_of(start), count * model.scale);
        change(start, count, CULI_BLOCK_FREE, CULI_BLOCK_GAP, 0);
    } else if (*slot) {
        (*slot)->ticket = below(1000);
        change(unit_of(*slot), (*slot)->size / model.scale, CULI_BLOCK_TAKEN, CULI_BLOCK_FREE,
               (*slot)->ticket);
        culi_heap_give(&model.heap, *slot);
        *slot = NULL;
    } else if (fit) {
        *slot = culi_heap_take(&model.heap, fit, count * model.scale);
        TEST_ASSERT((*slot)->size == count * model.scale);
        change(unit_of(*slot), count, CULI_BLOCK_FREE, CULI_BLOCK_TAKEN, 0);
    }
}

Test(heap, agrees_with_a_model_at_every_scale, .timeout = 60) {
    const uint64_t scales[] = {CULI_HEAP_UNIT, 3 * CULI_HEAP_UNIT, 2 << 20, UINT64_C(1) << 52};
    for (size_t i = 0; i < sizeof scales / sizeof *scales; ++i) {
        memset(&model, 0, sizeof model);
        model.scale = model.seed = scales[i];
        for (int round = 0; round < STEPS; ++round) {
            step();
        }
        cr_assert(model.heap.free_bytes > 0);
        culi_heap_destroy(&model.heap);
    }
}
