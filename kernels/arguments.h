/* What the host passes to each kernel, and the shapes that both sides must agree on. This is C,
 * and C++ that NVRTC takes, so it includes nothing. */
#ifndef CULVERT_KERNELS_ARGUMENTS_H
#define CULVERT_KERNELS_ARGUMENTS_H

typedef unsigned long long culi_u64;

enum {
    /* The largest element that reduce, scan, select and transform take. */
    CULI_MAX_ELEMENT = 256,
    CULI_MAX_INPUTS = 8,
    CULI_THREADS = 256,
    /* One block per multiprocessor, so that each has a single set of counters to flush. */
    CULI_HISTOGRAM_THREADS = 1024,
    /* The look-back tree has 32 children per node, so this serves 2^25 tiles. */
    CULI_TREE_LEVELS = 5,
    /* Loads that a thread keeps in flight; 64 bytes each fill the memory system. */
    CULI_REDUCE_BYTES = 64,
    CULI_TRANSFORM_VECTORS = 2,
    CULI_ITEMS_IN_FLIGHT = 4,
    /* Lets a tile start as far past a multiple of 16 bytes as its source does. */
    CULI_SKEW_ROOM = 16,
    CULI_PERMUTE_THREADS = 128
};

/* How many elements fill a 16-byte access, as cul::vector_size. */
#define CULI_VECTOR_SIZE(bytes) (16 % (bytes) == 0 ? 16 / (bytes) : 1)
/* The threads that share a tile. Even one element each must fit in 32 KiB. */
#define CULI_TILE_THREADS(bytes) ((bytes) <= 128 ? CULI_THREADS : CULI_THREADS / 2)
/* The 8-byte words of a mailbox that carries `bytes`. */
#define CULI_MAILBOX_WORDS(bytes) (((bytes) + 3) / 4)
/* The elements that one thread of a reduction takes in a step. */
#define CULI_REDUCE_ITEMS(bytes)                                                                   \
    (16 % (bytes) == 0 ? CULI_REDUCE_BYTES / (bytes) : (bytes) < 16 ? 4 : 2)

/* The most threads in a block that searches. */
#define CULI_BOUNDS_THREADS(bytes) ((bytes) <= 8 ? 1024 : CULI_THREADS)
/* The words that one thread of a gather or scatter moves. */
#define CULI_PERMUTE_ROWS(word_bytes) ((word_bytes) <= 4 ? 8 : 4)
/* The shared memory before a tile of the select kernel, which holds the element before it. */
#define CULI_SELECT_MARGIN(bytes) ((bytes) <= 128 ? 128 : CULI_MAX_ELEMENT)
/* The rows of 32 elements that a warp of the select kernel takes at once. */
#define CULI_SELECT_BATCH(bytes) ((bytes) <= 16 ? 4 : 1)

/* Integers of 4 or 8 bytes, read as unsigned: indices, offsets or counts. */
typedef struct culi_indices {
    culi_u64 address;
    unsigned size;
} culi_indices;

typedef struct culi_input {
    culi_u64 address;
    culi_u64 count;
    /* Where this is below the size of the kernel's items, elements are widened as they are read. */
    unsigned stored_size;
    /* Those elements are signed, or are bf16 and not f16. */
    unsigned variant;
} culi_input;

typedef struct culi_fold {
    /* What lets one kernel serve several operators and types; folds.cuh gives the meanings. */
    culi_u64 masks[2];
    culi_u64 initial[CULI_MAX_ELEMENT / 8];
    culi_u64 has_initial;
} culi_fold;

/* Zeroed memory through which the blocks of one launch talk. */
typedef struct culi_mail {
    /* Four 32-bit counters, which end as zero. */
    culi_u64 counters;
    culi_u64 boxes;
    /* How many 8-byte words of the boxes the kernel must zero again. */
    unsigned words_to_clear;
} culi_mail;

typedef struct culi_reduce_arguments {
    culi_input input;
    culi_u64 output;
    culi_indices index;
    culi_mail mail;
    unsigned output_size;
    unsigned steps;
    culi_fold fold;
} culi_reduce_arguments;

typedef struct culi_long_segments_arguments {
    /* With no index and no steps. An empty segment gives fold.initial. */
    culi_reduce_arguments reduce;
    culi_indices offsets;
    culi_u64 segments;
    /* The bits of an item that changes no result. */
    culi_u64 neutral;
    /* The last `helpers` blocks each take this many items, of segments that are longer still. */
    culi_u64 stretch;
    unsigned helpers;
} culi_long_segments_arguments;

typedef struct culi_scan_arguments {
    culi_input input;
    culi_u64 output;
    /* No address when there are no segments. */
    culi_indices offsets;
    culi_u64 segments;
    culi_mail mail;
    unsigned items_per_thread;
    unsigned exclusive;
    culi_fold fold;
} culi_scan_arguments;

typedef struct culi_segmented_reduce_arguments {
    culi_input input;
    culi_u64 output;
    culi_indices offsets;
    culi_u64 segments;

    culi_mail mail;
    unsigned items_per_thread;
    unsigned tiles_per_block;
    /* An empty segment gives fold.initial, whether or not the others start from it. */
    culi_fold fold;
} culi_segmented_reduce_arguments;

enum { CULI_KEEP_IN_RANGE, CULI_KEEP_FLAGGED, CULI_KEEP_RUN_HEADS };

typedef struct culi_select_arguments {
    culi_input input;
    culi_u64 kept, kept_room;
    culi_u64 rejected, rejected_room;
    culi_indices positions;
    culi_u64 position_room;
    culi_indices kept_count;
    culi_u64 flags;
    /* If not zero, gets a bit for each element: whether it is kept. */
    culi_u64 ballots;
    /* The range is `low` to `low + extent` among keys, which wrap around. */
    culi_u64 low, extent;
    /* The bits of infinity, or zero for integers. */
    culi_u64 infinity;
    culi_mail mail;
    unsigned items_per_thread;
    unsigned keep;
    unsigned invert;
    /* The kept items close ranks in the tile while it waits. This overwrites the rejected ones. */
    unsigned compact;
} culi_select_arguments;

typedef struct culi_runs_arguments {
    /* Words of 1 to 8 bytes. With a stored size of zero, a bit for each key that starts a run. */
    culi_input keys;
    /* The bits of infinity, or zero for keys that are no floats. */
    culi_u64 infinity;
    culi_u64 firsts, first_room;
    culi_input values;
    /* Lengths, or results of any size. */
    culi_indices totals;
    culi_u64 total_room;
    culi_indices run_count;
    culi_mail mail;
    unsigned items_per_thread;
    culi_fold fold;
} culi_runs_arguments;

/* A fixed-point number: `whole` plus four 32-bit places, the lowest first. */
typedef struct culi_fixed {
    unsigned places[4];
    unsigned whole;
} culi_fixed;

enum { CULI_COUNT_SHARED, CULI_COUNT_PACKED, CULI_COUNT_GLOBAL };

/* Counting in global memory keeps 2^this bins in shared memory, at two words each. */
enum { CULI_HOT_BIN_BITS = 12 };

typedef struct culi_histogram_arguments {
    culi_input input;
    culi_indices counts;
    culi_u64 counters;
    unsigned bins;
    unsigned storage;
    /* Of shared memory: a multiple of 16. */
    unsigned counter_bytes;
    unsigned clear;
    unsigned include_upper;
    /* Even bins of integers: sample `first + d`, up to d = extent, is in bin d * slope + offset. */
    culi_u64 first, extent;
    culi_fixed slope, offset;
    /* Even bins of floats. The estimate x * quick_scale + quick_offset is the bin's number less a
     * half, and is trusted where it lies within quick_margin of a whole number. */
    double lower, upper, width, scale, shrink;
    float quick_scale, quick_offset, quick_margin;
    /* Where `edge_step` is not zero, edge k times `bins` is k * edge_step + edge_base, exactly and
     * in f32. `zero_edge` stands for an edge at zero. */
    float edge_step, edge_base, zero_edge, closing_sample;
    /* Given edges, and whether they follow the counters in shared memory. */
    unsigned shared_edges;
    culi_u64 edges;
    culi_u64 sign_bit;
} culi_histogram_arguments;

typedef struct culi_transform_arguments {
    culi_u64 output;
    culi_u64 count;
    culi_u64 inputs[CULI_MAX_INPUTS];
    culi_u64 masks[2];
    /* The elements before the output's first vector, and the vectors that follow. */
    culi_u64 head, vectors;
    /* The inputs' vectors are aligned as well. */
    culi_u64 aligned;
} culi_transform_arguments;

typedef struct culi_fill_arguments {
    culi_u64 output;
    culi_u64 bytes;
    unsigned period;
    /* The element, repeated so that 20 bytes can be read from any place in the first. */
    unsigned pattern[CULI_MAX_ELEMENT / 4 + 5];
} culi_fill_arguments;

typedef struct culi_sequence_arguments {
    culi_u64 output, count;
    /* The bits of two elements. */
    culi_u64 start, step;
} culi_sequence_arguments;

typedef struct culi_sleep_arguments {
    culi_u64 nanoseconds;
} culi_sleep_arguments;

typedef struct culi_permute_arguments {
    culi_u64 output, input;
    culi_indices indices;
    /* Indices, the elements that they may point at, and the kernel's words in an element. */
    culi_u64 count, limit, words;
    /* 2^64 / words, rounded up. */
    culi_u64 inverse;

    culi_indices skipped;
    culi_u64 scatter;
} culi_permute_arguments;

typedef struct culi_bounds_arguments {
    culi_indices positions;
    culi_u64 sorted, sorted_count;
    culi_u64 values, count;
    culi_u64 sign_bit;
    /* Shared memory holds 2^levels - 1 samples of the sorted elements, `stride` apart. */
    culi_u64 stride;
    unsigned levels;
    unsigned upper;
} culi_bounds_arguments;

#endif
