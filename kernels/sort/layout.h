/* What the planner passes to the sorting kernels, and the shapes that both sides must agree on. */
#ifndef CULVERT_KERNELS_SORT_LAYOUT_H
#define CULVERT_KERNELS_SORT_LAYOUT_H

#include "arguments.h"

enum {
    /* Two such blocks fill a multiprocessor's registers, and hide each other's barriers. */
    CULI_SORT_THREADS = 512,
    /* The most keys that a thread holds. */
    CULI_SORT_ROWS = 16,
    CULI_SORT_TILE = CULI_SORT_THREADS * CULI_SORT_ROWS,
    /* Each thread looks after one bin, and the last after the end of all. */
    CULI_SORT_BINS = CULI_SORT_THREADS,
    /* The least that memory writes without first reading. */
    CULI_SORT_SECTOR = 32,
    /* Twelve counters in a row are three 16-byte accesses without a bank conflict. */
    CULI_SORT_CELLS = 12 * CULI_SORT_THREADS,
    /* Each element of a window needs a cell. */
    CULI_SORT_WINDOW = CULI_SORT_CELLS,
    CULI_SORT_CURVE_STEPS = 4096,
    /* Levels that trust a sample. Each later one takes some bits of the key; a last one copies. */
    CULI_SORT_SAMPLED_LEVELS = 6,
    CULI_SORT_PLAIN_BITS = 7,
    CULI_SORT_MAX_LEVELS = CULI_SORT_SAMPLED_LEVELS + 64 / CULI_SORT_PLAIN_BITS + 3,
    /* Tasks whose counts are also kept as one sum, so that no task has to read all the others'. */
    CULI_SORT_GROUP = 16,
    /* A level's tally has its keys in the low bits, and its ranges above them. */
    CULI_SORT_TALLY_BITS = 39,

    /* Parts of shared memory, in bytes. */
    CULI_SORT_COMMON_BYTES = 768,
    CULI_SORT_SPLIT_BYTES = 29 * CULI_SORT_BINS + 512,
    CULI_SORT_CURVE_BYTES = 4 * CULI_SORT_CURVE_STEPS,
    CULI_SORT_RANKING_BYTES = 2 * CULI_SORT_BINS * (CULI_SORT_THREADS / 32),
    CULI_SORT_BOUNDARY_BYTES = 2048,
    /* Tags that may be touched past a bucket's end. */
    CULI_SORT_OVERHANG = 32,
    CULI_SORT_TAG_BYTES = 4 * (CULI_SORT_TILE + CULI_SORT_OVERHANG)
};

/* The sectors of a tile that fit in `room` bytes, each with its bin's number, when every bin also
 * carries a sector of each column. A bin's two ends may each take one more than its elements need.
 */
#define CULI_SORT_STAGED_SECTORS(room, bins, columns)                                              \
    (((room) - (bins) * (columns) * CULI_SORT_SECTOR) / (CULI_SORT_SECTOR + 2))

/* How a key's bits become a code: an unsigned number that sorts in the wanted order. */
typedef struct culi_sort_order {
    /* All bits but the sign for floats, and zero for integers. */
    culi_u64 magnitude;
    culi_u64 infinity;
    culi_u64 flip, shift;
} culi_sort_order;

/* The three arrays in which a range can lie. It has the same indices in all. */
enum { CULI_SORT_INPUT, CULI_SORT_SCRATCH, CULI_SORT_OUTPUT, CULI_SORT_PLACES };

/* Keys or values. Input values with no address are their own indices. */
typedef struct culi_sort_column {
    culi_u64 places[CULI_SORT_PLACES];
    unsigned size;
    /* Nobody wants the result: the output is only more scratch. */
    unsigned unwanted;
} culi_sort_column;

/* Sends the codes from `low` to `low + span` to `bins` bins, in order. Codes beyond those go to
 * the first or the last. */
typedef struct culi_sort_map {
    culi_u64 low, span;
    unsigned scale, bins;
    /* Follows the sample's distribution, and not a straight line. */
    unsigned curved;
    /* The bins from `exact_begin` up to `exact_end` have one code each. */
    unsigned short exact_begin, exact_end;
} culi_sort_map;

/* Elements that are too many for one block. */
typedef struct culi_sort_range {
    culi_u64 start, count;
    /* The elements in the level's earlier ranges. */
    culi_u64 offset;
    unsigned place;
    /* In order already, and only to be copied to the output. */
    unsigned settled;
    culi_sort_map map;
} culi_sort_range;

/* Elements that one block sorts in shared memory. */
typedef struct culi_sort_bucket {
    culi_u64 start;
    unsigned count;
    unsigned short place, settled;
} culi_sort_bucket;

/* Whole segments that one block sorts together. */
typedef struct culi_sort_window {
    culi_u64 start, count;
    culi_u64 first_segment, segments;
} culi_sort_window;

/* The two busy counters have a cache line each. */
typedef struct culi_sort_tickets {
    unsigned drawn, left, unused[30];
    unsigned done, also_unused[31];
} culi_sort_tickets;

/* Zeroed memory. Two sets of sums by group follow it, for even and odd levels. */
typedef struct culi_sort_control {
    culi_sort_tickets tickets;
    culi_u64 tallies[CULI_SORT_MAX_LEVELS];
    unsigned buckets;
    unsigned bad_offsets;
} culi_sort_control;

typedef struct culi_sort_arguments {
    culi_sort_order order;
    /* The keys, and the values if there are any. */
    culi_sort_column columns[2];
    culi_u64 count;
    /* No address when there are no segments. */
    culi_indices offsets;
    culi_u64 segments;
    /* No control when one block does everything. */
    culi_u64 control, ranges[2], buckets, counts, windows;
    culi_u64 window_count;
    culi_u64 seed;
    /* The shared memory that a split has for its curve and its tile, and the bins that this allows.
     */
    unsigned split_room, most_bins;
    /* Elements in a bucket: at most, and ideally. */
    unsigned capacity, aim;
    unsigned window_capacity, window_step;
    unsigned sampled_levels;
    unsigned in_place;
} culi_sort_arguments;

#endif
