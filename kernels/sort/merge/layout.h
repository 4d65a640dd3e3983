/* What the planner passes to the merging kernels, and the shapes that both must agree on. */
#ifndef CULVERT_KERNELS_SORT_MERGE_LAYOUT_H
#define CULVERT_KERNELS_SORT_MERGE_LAYOUT_H

#include "sort/layout.h"

enum {
    CULI_MERGE_THREADS = 256,
    CULI_MERGE_SORT_THREADS = 2 * CULI_MERGE_THREADS,
    /* Few, to spread the searches over all multiprocessors. */
    CULI_MERGE_SEARCH_THREADS = 64,
    /* Larger keys stay in global memory, and their addresses are merged. */
    CULI_MERGE_STAGED_SIZE = 64
};

/* The shared memory for a tile's items, which the places that they came from may follow. Each run
 * may start anywhere in a vector, and a thread may read past the end as far as it has items. */
#define CULI_MERGE_ITEM_BYTES(threads, items, size)                                                \
    ((((threads) + 1) * (items) + 1) * (size) / 16 * 16 + 64)

/* Two sorted arrays; or, if `run_tiles` is not zero, the pairs of runs that long in the first. */
typedef struct culi_merge_arguments {
    culi_sort_order order;
    culi_u64 keys[2], values[2], counts[2];
    /* Either may have no address. */
    culi_u64 keys_out, values_out;
    /* Input values with no address are their own indices, from this one on. */
    culi_u64 first_index;
    /* Where each tile starts in its first array. With no address, each block searches itself. */
    culi_u64 starts;
    /* Lanes that share the search for a tile's start: a power of two, up to a warp. */
    unsigned searchers;
    unsigned tile;
    /* A power of two, or zero. */
    unsigned run_tiles;
    /* The bytes of an element, and of the words that it is moved in. */
    unsigned key_word, value_size, value_word;
    /* Takes the tiles from the last, which the pass before has left in the cache. */
    unsigned backwards;
} culi_merge_arguments;

#endif
