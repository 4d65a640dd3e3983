/* The select kernel finds where runs start. Those starts are then the offsets of segments. */
#include "algorithms/fold.h"
#include "algorithms/selection.h"
#include "memory/scratch.h"

#include <culvert/runs.h>

static cul_status begin(culi_op *op, culi_selection *s, cul_span output, const char *output_name,
                        cul_span count, cul_span input, const char *input_name,
                        const cul_run_options *options) {
    cul_run_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    CUL_TRY(culi_selection_begin(op, s, input, input_name, NULL, count));
    CUL_TRY(culi_selection_output(op, s, output, output_name, &s->kept));
    s->arguments.keep = CULI_KEEP_RUN_HEADS;
    return ours.equal == NULL
               ? CUL_OK
               : culi_users_add(op, &s->users, ours.equal, 2, "options.equal", &s->test);
}

static cul_type start_type(uint64_t elements) {
    return elements <= UINT32_MAX ? CUL_U32 : CUL_U64;
}

/* Launches the selection, and leaves in `positions` the offsets of as many runs as `per_run` has
 * room for. */
static cul_status find_starts(culi_op *op, culi_selection *s, const culi_array *per_run) {
    CUL_TRY(culi_check_apart(per_run, &s->source.array));
    CUL_TRY(culi_check_apart(per_run, &s->kept));
    CUL_TRY(culi_check_apart(per_run, &s->count));
    const uint64_t elements = s->source.array.count;
    const cul_type type = start_type(elements);
    s->positions = (culi_array){"scratch", 0, culi_min(per_run->count, elements) + 1, type,
                                cul_type_size(type)};
    s->arguments.close_positions = true;
    CUL_TRY(culi_op_scratch(op, s->positions.count * s->positions.size, &s->positions.address));
    return culi_selection_launch(op, s);
}

static cul_status unique(culi_op *op, cul_span output, cul_span count, cul_span input,
                         const cul_run_options *options) {
    culi_selection s;
    CUL_TRY(begin(op, &s, output, "output", count, input, "input", options));
    return culi_selection_launch(op, &s);
}

static cul_status encode(culi_op *op, cul_span output, cul_span lengths, cul_span count,
                         cul_span input, const cul_run_options *options) {
    enum { BLOCKS_PER_MULTIPROCESSOR = 6 };
    culi_selection s;
    CUL_TRY(begin(op, &s, output, "output", count, input, "input", options));
    culi_array per_run;
    CUL_TRY(culi_array_get_indices(op, lengths, "lengths", input.count, &per_run));
    culi_instance instance;
    CUL_TRY(culi_instance_find(op, &instance, NULL, "select.cuh", "run_lengths<%s>",
                               cul_type_name(start_type(input.count))));
    CUL_TRY(find_starts(op, &s, &per_run));
    const culi_run_lengths_arguments arguments = {culi_indices_of(&per_run),
                                                  culi_indices_of(&s.count), s.positions.address,
                                                  s.positions.count - 1};
    const uint64_t blocks =
        culi_min(culi_div_up(s.positions.count, CULI_THREADS * CULI_ITEMS_IN_FLIGHT),
                 culi_target_of(op->device).multiprocessors * BLOCKS_PER_MULTIPROCESSOR);
    return culi_instance_launch(op, &instance, blocks, CULI_THREADS, 0, &arguments);
}

static cul_status reduce_by_key(culi_op *op, cul_span unique_keys, cul_span results, cul_span count,
                                cul_span keys, cul_span values, cul_op code,
                                const cul_run_options *key_options,
                                const cul_fold_options *value_options) {
    culi_selection s;
    CUL_TRY(begin(op, &s, unique_keys, "unique_keys", count, keys, "keys", key_options));
    culi_folding folding;
    CUL_TRY(
        culi_folding_get(op, results, "results", values, "values", code, value_options, &folding));
    const culi_array *input = &folding.source.array;
    CUL_TRY(culi_check_same_count(&s.source.array, input));
    CUL_TRY(culi_check_apart(&folding.output, input));
    CUL_TRY(culi_check_apart(&s.kept, input));
    CUL_TRY(culi_check_apart(&s.count, input));
    /* An operator that does not compile must fail before the keys are touched. */
    culi_instance instance;
    CUL_TRY(culi_folding_find(op, &folding, "segmented_reduce", "segmented_reduce.cuh", &instance));
    CUL_TRY(find_starts(op, &s, &folding.output));
    return s.positions.count == 1 ? CUL_OK
                                  : culi_reduce_segments(op, &folding, &s.positions, &s.count);
}

cul_status cul_unique(cul_stream stream, cul_span output, cul_span count, cul_span input,
                      const cul_run_options *options) {
    return CULI_QUEUE(stream, unique(&scope, output, count, input, options));
}

cul_status cul_run_length_encode(cul_stream stream, cul_span output, cul_span lengths,
                                 cul_span count, cul_span input, const cul_run_options *options) {
    return CULI_QUEUE(stream, encode(&scope, output, lengths, count, input, options));
}

cul_status cul_reduce_by_key(cul_stream stream, cul_span unique_keys, cul_span results,
                             cul_span count, cul_span keys, cul_span values, cul_op op,
                             const cul_run_options *key_options,
                             const cul_fold_options *value_options) {
    return CULI_QUEUE(stream, reduce_by_key(&scope, unique_keys, results, count, keys, values, op,
                                            key_options, value_options));
}
