/* What the planner passes to the sorting kernels, and the shapes that both sides must agree on. */
#ifndef CULVERT_KERNELS_SORT_LAYOUT_H
#define CULVERT_KERNELS_SORT_LAYOUT_H

#include "arguments.h"

enum {
    /* Two such blocks fill a multiprocessor's registers, and hide each other's barriers. */
    CULI_SORT_THREADS = 512,
    /* The most runs that a block reads straight into registers. */
    CULI_SORT_RUNS = 2 * CULI_SORT_THREADS,
    /* Odd, so that sorting the sample has no bank conflicts. */
    CULI_SORT_SAMPLE_ROWS = 7,
    /* With fewer samples for each bucket, chance would overfill some of a tree's bins. */
    CULI_SORT_BUCKET_SAMPLES = 20,
    /* A range has room for this many splitters for each of its tiles. */
    CULI_SORT_TILE_SPLITTERS = 32,
    CULI_SORT_WINDOW_ROWS = 14,
    CULI_SORT_NARROW_ROWS = 20,
    CULI_SORT_NARROW_DIGITS = 256,
    CULI_SORT_NARROW_BLOCKS = 320,
    /* Levels that trust a sample. Each later one takes some bits of the key, and the last ones
     * only copy. */
    CULI_SORT_SAMPLED_LEVELS = 6,
    CULI_SORT_PLAIN_BITS = 7,
    CULI_SORT_MAX_LEVELS = CULI_SORT_SAMPLED_LEVELS + 64 / CULI_SORT_PLAIN_BITS + 5,
    /* A level adds work to the next two. */
    CULI_SORT_LISTS = 3,
    /* Equal keys are copied, and not sorted with others, from this part of a bucket on. */
    CULI_SORT_LONE_SHARE = 4,
    CULI_SORT_MOST_BINS = 2 * CULI_SORT_THREADS,
    /* The table's rows are interleaved in fours. */
    CULI_SORT_ROW_GROUP = 4,
    /* The rows of a range with no more tiles are added up by one block. */
    CULI_SORT_FEW_TILES = 32,

    /* Parts of shared memory, in bytes. */
    CULI_SORT_COMMON_BYTES = 1536,
    CULI_SORT_BOUNDARY_BYTES = 2048,
    CULI_SORT_RANKING_BYTES = 2 * (CULI_SORT_MOST_BINS / 2) * (CULI_SORT_THREADS / 32),
    CULI_SORT_NARROW_TILE_AT = CULI_SORT_COMMON_BYTES + 48 * CULI_SORT_NARROW_DIGITS,
    /* The least room for a tile, which the steps between tiles use too. */
    CULI_SORT_SPARE_BYTES = 8 * CULI_SORT_SAMPLE_ROWS * CULI_SORT_THREADS + 16,
    /* Tags that may be touched past a bucket's end. */
    CULI_SORT_OVERHANG = 48
};

/* The most elements that a thread holds. */
#define CULI_SORT_ROWS(key_size, pairs) ((key_size) == 8 ? 14 : (pairs) ? 16 : 28)
/* The entries in a tile's row of the table. The last is the end of all bins. */
#define CULI_SORT_BINS(pairs) (CULI_SORT_MOST_BINS / ((pairs) ? 2 : 1))
/* A bucket's cells, of about three keys each. */
#define CULI_SORT_CELLS(rows) (((rows) > 16 ? 8 : 4) * CULI_SORT_THREADS)

/* Where the parts of shared memory start. */
#define CULI_SORT_AFTER_RUNS(rows)                                                                 \
    (CULI_SORT_COMMON_BYTES + 4 * CULI_SORT_RUNS + (rows) * CULI_SORT_THREADS / 8)
#define CULI_SORT_AFTER_CELLS(at, rows) ((at) + 4 * CULI_SORT_CELLS(rows))
#define CULI_SORT_TILE_AT(key_size, pairs)                                                         \
    (CULI_SORT_AFTER_RUNS(CULI_SORT_ROWS(key_size, pairs)) +                                       \
     CULI_SORT_BINS(pairs) * ((key_size) == 8 ? 12 : 8) +                                          \
     ((pairs) ? CULI_SORT_RANKING_BYTES : 8 * CULI_SORT_MOST_BINS + 128))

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

/* What is to be done with a part. The keys of the last two are all equal. */
enum { CULI_SORT_SORT, CULI_SORT_COPY, CULI_SORT_FILL };

/* `count` elements that belong at the indices from `start`: a range, a tile of one, or a bucket.
 *
 * If `end_row` is zero, they lie together from index `source` of the place `from`, or `source` is
 * the key to fill with. Otherwise they lie in one run in each of the tiles that have the table's
 * rows from `first_row` up to `end_row`, and row r's tile starts at `source + r * tile`. */
typedef struct culi_sort_part {
    culi_u64 start, count, source;
    unsigned first_row, end_row;
    /* For a tile, the number of its range. */
    unsigned range;
    /* The columns that hold a run's ends, and the elements of the first run that are left out. */
    unsigned short first_column, end_column, skip;
    unsigned char from, to, task;
} culi_sort_part;

enum { CULI_SORT_CODE_LINE, CULI_SORT_VALUE_LINE, CULI_SORT_TREE };

/* Sends keys to `bins` bins, in order. */
typedef struct culi_sort_map {
    /* A line of codes goes from `low` to `low + span`, and codes beyond go to the outer bins. A
     * line of values has the greatest value and the inverse of its length here, as floats. */
    culi_u64 low, span;
    /* Neighbouring bins are joined up to this many elements. */
    culi_u64 limit;
    unsigned scale;
    unsigned short bins;
    /* A line's bins from `exact_begin` up to `exact_end` have one code each. */
    unsigned short exact_begin, exact_end;
    unsigned char kind, depth;
    /* Every bin of one code is filled from its count, so its keys need not be moved. */
    unsigned char counted;
} culi_sort_map;

/* A part that is too large for one block. Its tiles have the rows from `first_tile` on. */
typedef struct culi_sort_range {
    culi_sort_part part;
    unsigned first_tile, tiles, tiles_done;
    culi_sort_map map;
} culi_sort_range;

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

/* Zeroed memory. The first range's sums follow it. */
typedef struct culi_sort_control {
    culi_sort_tickets tickets;
    /* Each level's tiles, and from bit 32 its ranges. */
    culi_u64 tallies[CULI_SORT_MAX_LEVELS];
    unsigned buckets[CULI_SORT_MAX_LEVELS];
    /* The buckets, and the batches of tiles, that tasks have claimed beyond their own. */
    unsigned claims[2][CULI_SORT_MAX_LEVELS];
    /* Whether a level has ranges to split, and not just to copy. */
    unsigned splits[CULI_SORT_MAX_LEVELS];
    unsigned root_tiles_done, bad_offsets, unused[2];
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
    culi_u64 control;
    culi_u64 ranges[CULI_SORT_LISTS], buckets[CULI_SORT_LISTS], tiles;
    /* Where each bin starts in each tile, for even and odd levels. */
    culi_u64 tables[2];
    /* The sums of the table's rows for ranges of many tiles, and the ranges' splitters. */
    culi_u64 sums, splitters;
    culi_u64 windows, window_count;
    culi_u64 seed;
    /* Elements in a tile, and in a bucket: at most, and ideally. */
    unsigned tile, capacity, aim;
    unsigned root_tiles;
    unsigned window_capacity, window_step;
    /* Where a bucket and a window keep a column in shared memory. */
    unsigned bucket_column_at, window_column_at;
    unsigned sampled_levels;
    /* The whole input is surveyed by one block, in a phase of its own. */
    unsigned surveys_once;
} culi_sort_arguments;

#endif
