#include "algorithms/fold.h"

/* Four tiles of 36 KiB keep the memory busy, and leave the L1 cache room for the offsets. */
enum { RESIDENT = 4, BYTES_PER_THREAD = 9 * 16 };

static cul_status reduce_in_tiles(culi_op *op, const culi_folding *folding,
                                  const culi_array *offsets) {
    const culi_tiling tiling = {
        .most_bytes = BYTES_PER_THREAD, .resident = RESIDENT, .extra_bits = 1};
    culi_tiles tiles;
    CUL_TRY(
        culi_plan_tiles(op, folding->source.array.count + 1, folding->output.size, tiling, &tiles));
    culi_instance instance;
    CUL_TRY(culi_folding_find(op, folding, "segmented_reduce", "segmented_reduce.cuh", &instance));
    uint64_t wave;
    CUL_TRY(
        culi_instance_wave(op, &instance, tiles.count, tiles.threads, tiles.shared_bytes, &wave));
    /* A block's share also stays below 2^32 items, as the kernel needs. */
    const uint64_t per_block = culi_min(culi_div_up(tiles.count, wave), 1 << 16);
    const uint64_t blocks = culi_div_up(tiles.count, per_block);
    culi_segmented_reduce_arguments arguments = {.input = culi_input_of(&folding->source),
                                                 .output = folding->output.address,
                                                 .offsets = culi_indices_of(offsets),
                                                 .segments = offsets->count - 1,

                                                 .items_per_thread = tiles.items_per_thread,
                                                 .tiles_per_block = (unsigned)per_block,
                                                 .fold = folding->arguments};

    CUL_TRY(
        culi_mail_take_tree(op, blocks, CULI_MAILBOX_WORDS(folding->output.size), &arguments.mail));
    return culi_instance_launch(op, &instance, blocks, tiles.threads, tiles.shared_bytes,
                                &arguments);
}

/* A block for each segment costs about as much time as BLOCK_BYTES take to read, though FREE_BLOCKS
 * run in the time that tiles take to start. Above MOST_MEAN_BYTES the blocks' work is too uneven.
 */
static bool suits_blocks(const culi_folding *folding) {
    enum { BLOCK_BYTES = 4096, FREE_BLOCKS = 4096, MOST_MEAN_BYTES = 64 << 10 };
    const uint64_t bytes = folding->source.array.count * folding->source.array.size;
    const uint64_t segments = folding->output.count;
    return folding->op != CUL_OP_CUSTOM && bytes <= segments * MOST_MEAN_BYTES &&
           segments <= FREE_BLOCKS + bytes / BLOCK_BYTES;
}

static cul_status reduce_in_blocks(culi_op *op, const culi_folding *folding,
                                   const culi_array *offsets) {
    enum { WARP = 32, RESIDENT_THREADS = 1536, WORDS_PER_HELPER = 3, LEAST_STEPS = 8 };
    const culi_array *input = &folding->source.array;
    const uint64_t segments = folding->output.count;
    culi_instance instance;
    culi_long_segments_arguments arguments = {.offsets = culi_indices_of(offsets),
                                              .segments = segments,
                                              .neutral = culi_folding_neutral(folding)};
    CUL_TRY(culi_folding_find_reducer(op, folding, "long_segments", "long_segments.cuh", &instance,
                                      &arguments.reduce));
    /* The average segment takes a few steps, or less while that leaves the GPU with threads to
     * spare. */
    const culi_target target = culi_target_of(op->device);
    const uint64_t resident = (uint64_t)target.multiprocessors *
                              culi_min(target.threads_per_multiprocessor, RESIDENT_THREADS);
    const uint64_t per_thread = CULI_REDUCE_ITEMS(input->size);
    const uint64_t mean = input->count / segments / per_thread;
    const uint64_t wanted = culi_max(mean / 2, culi_min(4 * mean, resident / segments));
    unsigned threads = WARP;
    while (threads < CULI_THREADS && 2 * threads <= wanted) {
        threads *= 2;
    }
    /* One wave of helpers could take the whole input, but they leave alone what is quickly done. */
    const uint64_t step = threads * per_thread;
    const uint64_t wave = resident / CULI_THREADS;
    arguments.stretch = step * culi_max(culi_div_up(input->count, wave * step), LEAST_STEPS);
    if (input->count > arguments.stretch) {
        arguments.helpers = (unsigned)culi_div_up(input->count, arguments.stretch);
        CUL_TRY(culi_mail_take(op, (uint64_t)arguments.helpers * WORDS_PER_HELPER,
                               &arguments.reduce.mail));
    }
    return culi_instance_launch(op, &instance, arguments.helpers + segments, threads, 0,
                                &arguments);
}

static cul_status segmented_reduce(culi_op *op, cul_span results, cul_span input, cul_span offsets,
                                   cul_op code, const cul_fold_options *options) {
    culi_folding folding;
    CUL_TRY(culi_folding_get(op, results, "results", input, "input", code, options, &folding));
    CUL_TRY(culi_folding_require_start(&folding, "which an empty segment gives"));
    culi_array bounds;
    CUL_TRY(culi_array_get_indices(op, offsets, "offsets", 0, &bounds));
    CUL_TRY(culi_check_count(&bounds, results.count + 1));
    CUL_TRY(culi_check_apart(&folding.output, &folding.source.array));
    CUL_TRY(culi_check_apart(&folding.output, &bounds));
    if (results.count == 0 || input.count == 0) {
        return culi_fill(op, &folding.output, folding.arguments.initial);
    }
    return suits_blocks(&folding) ? reduce_in_blocks(op, &folding, &bounds)
                                  : reduce_in_tiles(op, &folding, &bounds);
}

cul_status cul_segmented_reduce(cul_stream stream, cul_span results, cul_span input,
                                cul_span offsets, cul_op op, const cul_fold_options *options) {
    return CULI_QUEUE(stream, segmented_reduce(&scope, results, input, offsets, op, options));
}
