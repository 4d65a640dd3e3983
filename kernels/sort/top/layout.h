/* What the planner passes to the kernels of top-k, and the shapes that both must agree on. */
#ifndef CULVERT_KERNELS_SORT_TOP_LAYOUT_H
#define CULVERT_KERNELS_SORT_TOP_LAYOUT_H

#include "sort/layout.h"

enum {
    CULI_TOP_THREADS = CULI_SORT_THREADS,
    /* A sample is the best key of each group of draws, and has one or two groups for each thread.
     */
    CULI_TOP_MOST_GROUPS = 2 * CULI_TOP_THREADS,
    /* A block makes up to this many draws for each group itself. More take a phase of their own,
     * in which as many warps share a group. */
    CULI_TOP_PARTS = 4,
    /* The candidates that a block can rank at once, which have 8 or 16 bytes each. */
    CULI_TOP_STAGE_BYTES = 32 << 10,
    CULI_TOP_SHARED_BYTES = CULI_SORT_COMMON_BYTES + CULI_TOP_STAGE_BYTES + 19712,
    /* The most keys that a warp reads at once. */
    CULI_CUT_GRAIN = 1024,
    /* The counters of a cut, as a square that two warp-wide steps can search. */
    CULI_CUT_SIDE = 32,
    CULI_CUT_BINS = CULI_CUT_SIDE * CULI_CUT_SIDE
};

/* What both kernels get. */
typedef struct culi_top_task {
    culi_sort_order order;
    culi_u64 input, count, k;
    /* Either may have no address. */
    culi_u64 keys;
    culi_indices indices;
    /* Zeroed memory. */
    culi_u64 control;
    /* The best draw of each part of each group. */
    culi_u64 parts;
    culi_u64 seed;
    unsigned groups, draws;
    /* The candidates that a block may rank at once. */
    unsigned capacity;
    /* Whether both zeros are equal, and all NaNs. */
    unsigned ties;
} culi_top_task;

/* The candidates of one attempt: at the start of the list, and in no order at its end. */
typedef struct culi_top_tally {
    culi_u64 grouped, spilled;
} culi_top_tally;

typedef struct culi_top_control {
    culi_sort_tickets tickets;
    culi_top_tally tallies[3];
} culi_top_control;

typedef struct culi_top_arguments {
    culi_top_task task;
    /* With no list, each block reads all the input. */
    culi_u64 list, room;
    /* Where each bin ends; and, for each bin and the end of all, its start in each task's piece. */
    culi_u64 splitters, starts;
    /* The threshold is the sample's key of this rank, counted from 1. Past the last, all pass. */
    unsigned reach;
    unsigned bins;
} culi_top_arguments;

/* A slice's keys up to each bin, and up to the last of each row of bins. */
typedef struct culi_cut_counts {
    unsigned rows[CULI_CUT_SIDE], bins[CULI_CUT_BINS];
    /* Of the codes in the bracket. */
    culi_u64 least, most;
} culi_cut_counts;

/* What a phase of a cut did: it counted the codes from `low` to `high`, or moved the keys. */
typedef struct culi_cut_step {
    culi_u64 low, high;
    /* The keys that were moved to the output, and to the list. */
    culi_u64 moved, listed;
} culi_cut_step;

typedef struct culi_cut_arguments {
    culi_top_task task;
    /* Even and odd phases have a step each, and counts for each slice. */
    culi_u64 steps, counts;
    culi_u64 list;
    /* The keys that a block takes: a multiple of CULI_CUT_GRAIN. */
    culi_u64 slice;
    /* The ranks, counted from 1, of the sample's keys that bound the first bracket. One that is
     * outside the sample leaves that side open. */
    unsigned low_rank, high_rank;
} culi_cut_arguments;

#endif
