#include "algorithms/fold.h"

/* Four tiles of 36 KiB keep the memory busy, and leave the L1 cache room for the offsets. */
enum { RESIDENT = 4, BYTES_PER_THREAD = 9 * 16 };

cul_status culi_reduce_segments(culi_op *op, const culi_folding *folding, const culi_array *offsets,
                                const culi_array *limit) {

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
    culi_segmented_reduce_arguments arguments = {
        .input = culi_input_of(&folding->source),
        .output = folding->output.address,
        .offsets = culi_indices_of(offsets),
        .segments = offsets->count - 1,
        .segment_limit = limit != NULL ? culi_indices_of(limit) : (culi_indices){0},
        .items_per_thread = tiles.items_per_thread,
        .tiles_per_block = (unsigned)per_block,
        .fold = folding->arguments};

    CUL_TRY(
        culi_mail_take_tree(op, blocks, CULI_MAILBOX_WORDS(folding->output.size), &arguments.mail));
    return culi_instance_launch(op, &instance, blocks, tiles.threads, tiles.shared_bytes,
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
    return culi_reduce_segments(op, &folding, &bounds, NULL);
}

cul_status cul_segmented_reduce(cul_stream stream, cul_span results, cul_span input,
                                cul_span offsets, cul_op op, const cul_fold_options *options) {
    return CULI_QUEUE(stream, segmented_reduce(&scope, results, input, offsets, op, options));
}
