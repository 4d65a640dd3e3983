/* Plans the engine, and before it the windows of a segmented sort. */
#include "algorithms/sort/numbers.h"

enum {
    /* A staged tile is shifted by less than this. */
    VECTOR_BYTES = 16,
    /* Room for the tiles that ranges leave part full. */
    TILE_PERCENT = 103,
    /* The most offsets that one block checks by itself. */
    ALONE_SEGMENTS = 1 << 15
};

static size_t widest_column(const culi_sort_arguments *a) {
    return culi_max(culi_max(a->columns[0].size, a->columns[1].size), 1);
}

/* The shared memory in which one block sorts. */
typedef struct sorting_room {
    unsigned capacity, column_at;
    size_t bytes;
} sorting_room;

/* The most that fits in `limit` bytes, with the cells at `at`. A column has elements of
 * `column_size`; without one, no radix sort is needed either. */
static sorting_room fit_sorting(size_t limit, unsigned at, unsigned rows, size_t column_size) {
    sorting_room room = {.capacity = rows * CULI_SORT_THREADS + CULI_SORT_GRAIN};
    do {
        room.capacity -= CULI_SORT_GRAIN;
        room.column_at = CULI_SORT_AFTER_CELLS(at, rows) + 4 * (room.capacity + CULI_SORT_OVERHANG);
        if (column_size != 0) {
            room.column_at =
                culi_max(room.column_at, at + CULI_SORT_RANKING_BYTES + 2 * room.capacity);
        }
        room.bytes = room.column_at + room.capacity * column_size;
    } while (room.bytes > limit);
    return room;
}

static void choose_shapes(culi_number_plan *plan) {
    culi_sort_arguments *a = &plan->arguments;
    const size_t limit = plan->limit;
    const unsigned key_size = a->columns[0].size;
    const unsigned rows = CULI_SORT_ROWS(key_size, culi_sort_is_paired(a));
    const size_t widest = widest_column(a);

    const sorting_room window = fit_sorting(
        limit, CULI_SORT_COMMON_BYTES + CULI_SORT_BOUNDARY_BYTES, CULI_SORT_WINDOW_ROWS, widest);
    a->window_capacity = window.capacity;
    a->window_column_at = window.column_at;
    a->window_step =
        culi_sort_even_part(a->count, 100, plan->blocks, window.capacity - CULI_SORT_THREADS);
    plan->window_bytes = window.bytes;

    const sorting_room bucket = fit_sorting(limit, CULI_SORT_AFTER_RUNS(rows), rows,
                                            culi_sort_is_paired(a) || key_size == 8 ? widest : 0);
    a->capacity = bucket.capacity;
    a->bucket_column_at = bucket.column_at;

    const size_t tile_at = CULI_SORT_TILE_AT(key_size, culi_sort_is_paired(a));
    const unsigned most_tile =
        culi_min((limit - tile_at - VECTOR_BYTES) / widest / CULI_SORT_GRAIN * CULI_SORT_GRAIN,
                 rows * CULI_SORT_THREADS);
    plan->engine_bytes = culi_max(
        tile_at + culi_max(most_tile * widest + VECTOR_BYTES, CULI_SORT_SPARE_BYTES), bucket.bytes);

    a->tile = culi_sort_even_part(a->count, TILE_PERCENT, plan->blocks, most_tile);
    a->aim = culi_sort_even_part(a->count, CULI_SORT_BUCKET_PERCENT, plan->blocks, a->capacity);
}

static cul_status take_scratch(culi_op *op, culi_number_plan *plan) {
    culi_sort_arguments *a = &plan->arguments;
    culi_sort_column *keys = &a->columns[0];
    a->window_count = a->offsets.address == 0 ? 0 : culi_div_up(a->count, a->window_step);
    /* Bad offsets can make each window add a range. */
    const size_t ranges = culi_max(a->count / a->capacity, a->window_count) + 1;
    const size_t tiles = culi_round_up(a->root_tiles + ranges, CULI_SORT_ROW_GROUP);
    /* Two neighbouring groups exceed the aim, unless one is a lone bin or a range's last. A level's
     * list has groups from the two levels before it. */
    const size_t buckets = 2 * (2 * a->count / a->aim + (2 * CULI_SORT_LONE_SHARE + 1) * ranges);
    const size_t range_bytes = ranges * sizeof(culi_sort_range);
    const size_t bucket_bytes = buckets * sizeof(culi_sort_part);
    const size_t table_bytes = tiles * CULI_SORT_BINS(culi_sort_is_paired(a)) * sizeof(uint16_t);
    const culi_sort_scratch_part parts[] = {
        {&keys->places[CULI_SORT_SCRATCH], a->count * keys->size},
        {&a->columns[1].places[CULI_SORT_SCRATCH], a->count * a->columns[1].size},
        {&a->ranges[0], range_bytes},
        {&a->ranges[1], range_bytes},
        {&a->ranges[2], range_bytes},
        {&a->buckets[0], bucket_bytes},
        {&a->buckets[1], bucket_bytes},
        {&a->buckets[2], bucket_bytes},
        {&a->tiles, tiles * sizeof(culi_sort_part)},
        {&a->tables[0], table_bytes},
        {&a->tables[1], table_bytes},
        {&a->sums, tiles / CULI_SORT_FEW_TILES * CULI_SORT_MOST_BINS * sizeof(uint64_t)},
        {&a->splitters, tiles * CULI_SORT_TILE_SPLITTERS * culi_max(keys->size, 4)},
        {&a->windows, a->window_count * sizeof(culi_sort_window)},
        {&keys->places[CULI_SORT_OUTPUT], a->count * keys->size},
    };
    return culi_sort_take_parts(op, parts, sizeof parts / sizeof *parts - (keys->unwanted ? 0 : 1));
}

/* Sorts the segments that fit a window, and lists the others for the engine. */
static cul_status queue_windows(culi_op *op, const culi_number_plan *plan) {
    const culi_sort_arguments a = plan->arguments;
    culi_instance kernel;
    if (a.control != 0) {
        const uint64_t for_offsets =
            culi_min(culi_div_up(a.segments, 4 * (uint64_t)CULI_THREADS),
                     8 * (uint64_t)culi_target_of(op->device).multiprocessors);
        const uint64_t blocks = culi_max(for_offsets, culi_div_up(a.window_count, 32));
        CUL_TRY(culi_instance_find(op, &kernel, NULL, "sort/windows.cuh", "sorting::plan_windows"));
        CUL_TRY(culi_instance_launch(op, &kernel, blocks, CULI_THREADS, 0, &a));
    }
    CUL_TRY(culi_sort_find(op, plan, "sort/windows.cuh", "windows", &kernel));
    return culi_instance_launch(op, &kernel, plan->blocks, CULI_SORT_THREADS, plan->window_bytes,
                                &a);
}

cul_status culi_sort_by_engine(culi_op *op, const culi_sort_job *job, culi_number_plan *plan) {
    culi_sort_arguments *a = &plan->arguments;
    const bool segmented = a->offsets.address != 0;
    choose_shapes(plan);
    if (job->tight) {
        a->tile = CULI_SORT_GRAIN;
        a->aim = a->capacity = 2 * CULI_SORT_GRAIN;
    }
    plan->blocks = job->blocks != 0 ? job->blocks : plan->blocks;
    /* In place, the first of two levels overwrites the keys that its blocks would each sample. */
    const uint64_t one_level = (uint64_t)a->capacity * CULI_SORT_SAMPLE_ROWS * CULI_SORT_THREADS /
                               CULI_SORT_BUCKET_SAMPLES;
    a->surveys_once = culi_sort_is_in_place(&job->keys) && a->count > one_level;
    a->root_tiles = culi_div_up(a->count, a->tile);
    const bool alone =
        a->count <= (segmented ? a->window_capacity : a->capacity) && a->segments <= ALONE_SEGMENTS;
    if (alone) {
        plan->blocks = 1;
    } else {
        CUL_TRY(take_scratch(op, plan));
        CUL_TRY(culi_sort_control_for(op, job, a));
    }
    if (segmented) {
        CUL_TRY(queue_windows(op, plan));
        if (alone) {
            return CUL_OK;
        }
    }
    culi_instance engine;
    CUL_TRY(culi_sort_find(op, plan, "sort/engine.cuh", "engine", &engine));
    return culi_instance_launch(op, &engine, plan->blocks, CULI_SORT_THREADS, plan->engine_bytes,
                                a);
}
