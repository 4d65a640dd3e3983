#include "algorithms/fold.h"

#include <culvert/scan.h>

/* Four tiles of 44 KiB: fewer leave the memory idle, and smaller ones wait longer in all. */
static const culi_tiling plain_tiling = {.most_bytes = 11 * 16, .resident = 4};

/* `offsets` is NULL for a scan with no segments. */
static cul_status scan(culi_op *op, cul_span output, cul_span input, const cul_span *offsets,
                       cul_op code, bool exclusive, const cul_fold_options *options) {
    culi_folding folding;
    CUL_TRY(culi_folding_get(op, output, "output", input, "input", code, options, &folding));
    CUL_TRY(culi_check_same_count(&folding.output, &folding.source.array));
    CUL_TRY(culi_check_in_place_or_apart(&folding.output, &folding.source.array));
    if (exclusive) {
        CUL_TRY(culi_folding_require_start(&folding, "with which an exclusive scan begins"));
    }
    culi_scan_arguments arguments = {.input = culi_input_of(&folding.source),
                                     .output = folding.output.address,
                                     .exclusive = exclusive,
                                     .fold = folding.arguments};
    culi_tiling tiling = plain_tiling;
    if (offsets != NULL) {
        culi_array bounds;
        CUL_TRY(culi_array_get_indices(op, *offsets, "offsets", 0, &bounds));
        CUL_TRY(culi_check_apart(&folding.output, &bounds));
        if (bounds.count > 0) {
            arguments.offsets = culi_indices_of(&bounds);
            arguments.segments = bounds.count - 1;
            tiling.extra_bits = 1;
        }
    }
    if (input.count == 0) {
        return CUL_OK;
    }
    culi_tiles tiles;
    CUL_TRY(culi_plan_tiles(op, input.count, folding.output.size, tiling, &tiles));
    arguments.items_per_thread = tiles.items_per_thread;
    culi_instance instance;
    CUL_TRY(culi_folding_find(op, &folding, "scan", "scan.cuh", &instance));
    CUL_TRY(culi_mail_take_tree(op, tiles.count, CULI_MAILBOX_WORDS(folding.output.size),
                                &arguments.mail));
    return culi_instance_launch(op, &instance, tiles.count, tiles.threads, tiles.shared_bytes,
                                &arguments);
}

cul_status cul_inclusive_scan(cul_stream stream, cul_span output, cul_span input, cul_op op,
                              const cul_fold_options *options) {
    return CULI_QUEUE(stream, scan(&scope, output, input, NULL, op, false, options));
}

cul_status cul_exclusive_scan(cul_stream stream, cul_span output, cul_span input, cul_op op,
                              const cul_fold_options *options) {
    return CULI_QUEUE(stream, scan(&scope, output, input, NULL, op, true, options));
}

cul_status cul_segmented_inclusive_scan(cul_stream stream, cul_span output, cul_span input,
                                        cul_span offsets, cul_op op,
                                        const cul_fold_options *options) {
    return CULI_QUEUE(stream, scan(&scope, output, input, &offsets, op, false, options));
}

cul_status cul_segmented_exclusive_scan(cul_stream stream, cul_span output, cul_span input,
                                        cul_span offsets, cul_op op,
                                        const cul_fold_options *options) {
    return CULI_QUEUE(stream, scan(&scope, output, input, &offsets, op, true, options));
}
