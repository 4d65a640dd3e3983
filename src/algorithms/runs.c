/* The runs kernel compares keys that are single words. For any others the select kernel goes first,
 * and leaves it a bit for each key. */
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

static bool has_word_keys(const culi_selection *s) {
    const culi_array *keys = &s->source.array;
    return s->test == NULL && keys->size <= 8 &&
           culi_alignment_of(keys->size | keys->address) == keys->size;
}

/* What the runs kernel makes for each run, beside its first key. */
typedef struct totals {
    culi_array output;
    culi_instance instance;
    /* Zero for lengths, which take no tile of their own. */
    uint32_t value_size;
    culi_runs_arguments arguments;
} totals;

/* The tiles cover one place more than the keys. Beside its key and value, an element has two bits
 * of votes; before the keys there is room for one more, and for their skew. */
static cul_status plan_tiles(const culi_op *op, uint64_t count, uint32_t key_size,
                             uint32_t value_size, culi_tiles *tiles) {
    const unsigned key_bits = key_size == 0 ? 1 : 8 * key_size;
    culi_tiling tiling = {.most_bytes = 17 * 16, .resident = 3, .extra_bits = 2};
    if (value_size == 0) {
        tiling.step = CULI_SELECT_BATCH(key_size);
    } else {
        tiling.extra_bits += key_bits;
    }
    const uint32_t size = value_size != 0 ? value_size : (uint32_t)culi_max(key_size, 1);
    CUL_TRY(culi_plan_tiles(op, count + 1, size, tiling, tiles));
    tiles->shared_bytes += 16 + CULI_SKEW_ROOM;
    return CUL_OK;
}

static cul_status launch(culi_op *op, culi_selection *s, totals *t) {
    const culi_array *keys = &s->source.array;
    CUL_TRY(culi_check_apart(&t->output, keys));
    CUL_TRY(culi_check_apart(&t->output, &s->kept));
    CUL_TRY(culi_check_apart(&t->output, &s->count));
    CUL_TRY(culi_selection_check(s));
    if (keys->count == 0) {
        return culi_selection_launch(op, s);
    }
    culi_runs_arguments *arguments = &t->arguments;
    if (has_word_keys(s)) {
        arguments->keys = culi_input_of(&s->source);
        arguments->infinity = s->arguments.infinity;
        arguments->firsts = s->kept.address;
        arguments->first_room = s->kept.count;
    } else {
        CUdeviceptr bits;
        CUL_TRY(culi_op_scratch(op, culi_div_up(keys->count, 32) * sizeof(uint32_t), &bits));
        s->arguments.ballots = bits;
        CUL_TRY(culi_selection_launch(op, s));
        arguments->keys = (culi_input){.address = bits, .count = keys->count};
    }
    culi_tiles tiles;
    CUL_TRY(plan_tiles(op, keys->count, arguments->keys.stored_size, t->value_size, &tiles));
    arguments->totals = culi_indices_of(&t->output);
    arguments->total_room = t->output.count;
    arguments->run_count = culi_indices_of(&s->count);
    arguments->items_per_thread = tiles.items_per_thread;
    /* A box for counts, and one for totals. */
    CUL_TRY(culi_mail_take_tree(op, tiles.count, 1 + CULI_MAILBOX_WORDS(culi_max(t->value_size, 1)),
                                &arguments->mail));
    return culi_instance_launch(op, &t->instance, tiles.count, tiles.threads, tiles.shared_bytes,
                                arguments);
}

static cul_status unique(culi_op *op, cul_span output, cul_span count, cul_span input,
                         const cul_run_options *options) {
    culi_selection s;
    CUL_TRY(begin(op, &s, output, "output", count, input, "input", options));
    return culi_selection_launch(op, &s);
}

static cul_status encode(culi_op *op, cul_span output, cul_span lengths, cul_span count,
                         cul_span input, const cul_run_options *options) {

    culi_selection s;
    CUL_TRY(begin(op, &s, output, "output", count, input, "input", options));
    totals t = {0};
    CUL_TRY(culi_array_get_indices(op, lengths, "lengths", input.count, &t.output));
    CUL_TRY(culi_instance_find(op, &t.instance, NULL, "runs.cuh", "run_lengths"));
    return launch(op, &s, &t);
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
    totals t = {.output = folding.output,
                .value_size = folding.output.size,
                .arguments = {.values = culi_input_of(&folding.source), .fold = folding.arguments}};
    /* An operator that does not compile must fail before the keys are touched. */
    CUL_TRY(culi_folding_find(op, &folding, "reduce_by_key", "reduce_by_key.cuh", &t.instance));
    return launch(op, &s, &t);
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
