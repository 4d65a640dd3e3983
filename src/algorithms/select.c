#include "algorithms/selection.h"

#include <culvert/select.h>

#include <string.h>

cul_status culi_selection_begin(culi_op *op, culi_selection *selection, cul_span input,
                                const char *name, const cul_operator *expression, cul_span count) {
    *selection = (culi_selection){0};
    CUL_TRY(culi_source_get(op, &selection->users, input, name, expression, &selection->source));
    CUL_TRY(culi_array_get_indices(op, count, "count", input.count, &selection->count));
    CUL_TRY(culi_check_count(&selection->count, 1));
    selection->arguments.infinity = culi_type_infinity(input.type);
    return culi_check_apart(&selection->count, &selection->source.array);
}

cul_status culi_selection_output(culi_op *op, const culi_selection *selection, cul_span span,
                                 const char *name, culi_array *output) {
    CUL_TRY(culi_array_get(op, span, name, output));
    CUL_TRY(culi_check_same_type(output, &selection->source.array));
    return culi_check_in_place_or_apart(output, &selection->source.array);
}

static cul_status find_kernel(culi_op *op, const culi_selection *s, culi_instance *instance) {
    const culi_array *input = &s->source.array;
    const uint64_t outputs = s->kept.address | s->rejected.address;
    const culi_type_text element = culi_element_name(input, outputs);
    if (s->test != NULL) {
        return culi_instance_find(
            op, instance, &s->users, "select.cuh", "select<%s,%s<%s,%s>%s>", element.text,
            s->arguments.keep == CULI_KEEP_RUN_HEADS ? "equality_choice" : "predicate_choice",
            element.text, s->test, culi_source_argument(&s->source, element.text).text);
    }
    const bool is_word = input->size <= 8 &&
                         culi_alignment_of(input->size | input->address | outputs) == input->size;
    const char *item = is_word ? culi_unsigned_name(input->size) : element.text;
    if (s->source.expression != NULL) {
        return culi_instance_find(op, instance, &s->users, "select.cuh",
                                  "select<%s,builtin_choice<%s>%s>", item, item,
                                  culi_source_argument(&s->source, item).text);
    }
    return culi_instance_find(op, instance, NULL, "select.cuh", "select<%s>", item);
}

cul_status culi_selection_check(const culi_selection *s) {
    const culi_array *apart[] = {&s->count, &s->kept, &s->rejected, &s->positions, &s->flags};
    for (size_t i = 1; i < sizeof apart / sizeof apart[0]; i++) {
        for (size_t j = 0; j < i; j++) {
            CUL_TRY(culi_check_apart(apart[j], apart[i]));
        }
    }
    return CUL_OK;
}

cul_status culi_selection_launch(culi_op *op, culi_selection *s) {
    CUL_TRY(culi_selection_check(s));
    const culi_array *input = &s->source.array;
    if (input->count == 0) {
        return culi_fill(op, &s->count, &(uint64_t){0});
    }
    /* The tiles are larger than a scan's, since less is written while they wait. Each row of 32
     * elements has 8 bytes of votes. */
    const culi_tiling tiling = {.most_bytes = 17 * 16,
                                .resident = 3,
                                .extra_bits = s->flags.address != 0 ? 10 : 2,
                                .step = CULI_SELECT_BATCH(input->size)};
    culi_tiles tiles;
    CUL_TRY(culi_plan_tiles(op, input->count, input->size, tiling, &tiles));
    culi_select_arguments *arguments = &s->arguments;
    arguments->input = culi_input_of(&s->source);
    arguments->kept = s->kept.address;
    arguments->kept_room = s->kept.count;
    arguments->rejected = s->rejected.address;
    arguments->rejected_room = s->rejected.count;
    arguments->positions = culi_indices_of(&s->positions);
    arguments->position_room = s->positions.count;
    arguments->kept_count = culi_indices_of(&s->count);
    arguments->flags = s->flags.address;
    arguments->items_per_thread = tiles.items_per_thread;
    /* Tiles that are all on the GPU at once hardly wait, and have no idle time to use. */
    arguments->compact = s->rejected.count == 0 && s->kept.count != 0 &&
                         tiles.count > culi_target_of(op->device).multiprocessors * tiling.resident;
    culi_instance instance;
    CUL_TRY(find_kernel(op, s, &instance));
    CUL_TRY(culi_mail_take_tree(op, tiles.count, 1, &arguments->mail));
    return culi_instance_launch(
        op, &instance, tiles.count, tiles.threads,
        CULI_SELECT_MARGIN(input->size) + 2 * CULI_SKEW_ROOM + tiles.shared_bytes, arguments);
}

/* Turns a comparison into the range of keys that pass it. Keys order like unsigned numbers here;
 * the kernel's differ from them only in the top bit. */
static void set_range(culi_select_arguments *arguments, cul_test test, cul_type type,
                      uint64_t bits) {
    const uint64_t sign = culi_sign_bit(cul_type_size(type));
    const uint64_t infinity = culi_type_infinity(type);
    const uint64_t magnitude = bits & (sign - 1);
    const uint64_t bias = infinity != 0 || culi_type_is_signed(type) ? sign : 0;
    uint64_t least = 0;
    uint64_t most = sign | (sign - 1);
    const uint64_t whole = most;
    /* The keys that equal the value. */
    uint64_t first = bits ^ bias;
    uint64_t last = first;
    bool none = false;
    if (infinity != 0) {
        least = sign - 1 - infinity;
        most = sign + infinity;
        first = (bits & sign) != 0 || magnitude == 0 ? sign - 1 - magnitude : sign + magnitude;
        last = magnitude == 0 ? sign : first;
        none = magnitude > infinity;
    }
    const bool below = test == CUL_TEST_LESS || test == CUL_TEST_LESS_EQUAL;
    const bool above = test == CUL_TEST_GREATER || test == CUL_TEST_GREATER_EQUAL;
    none |= (test == CUL_TEST_LESS && first == least) || (test == CUL_TEST_GREATER && last == most);
    const uint64_t low = below ? least : test == CUL_TEST_GREATER ? last + 1 : first;
    const uint64_t high = above ? most : test == CUL_TEST_LESS ? first - 1 : last;
    arguments->low = low ^ bias;
    arguments->extent = none ? whole : high - low;
    arguments->invert = none != (test == CUL_TEST_NOT_EQUAL);
}

static cul_status set_condition(culi_op *op, culi_selection *s, const cul_condition *condition) {
    CULI_REQUIRE(condition);
    cul_condition ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, condition));
    const culi_array *input = &s->source.array;
    if (ours.test < CUL_TEST_FLAGGED || ours.test > CUL_TEST_CUSTOM) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "condition.test is %d, which is no cul_test",
                         (int)ours.test);
    }
    const bool flagged = ours.test == CUL_TEST_FLAGGED;
    const bool custom = ours.test == CUL_TEST_CUSTOM;
    if (flagged == culi_span_is_absent(ours.flags) || custom != (ours.predicate != NULL) ||
        (flagged || custom) == (ours.value != NULL)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "this test needs condition.%s, and neither of the other two fields",
                         flagged  ? "flags"
                         : custom ? "predicate"
                                  : "value");
    }
    if (custom) {
        return culi_users_add(op, &s->users, ours.predicate, 1, "condition.predicate", &s->test);
    }
    if (flagged) {
        s->arguments.keep = CULI_KEEP_FLAGGED;
        CUL_TRY(culi_array_get(op, ours.flags, "condition.flags", &s->flags));
        if (s->flags.type != CUL_I8 && s->flags.type != CUL_U8) {
            return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                             "condition.flags has type %s, but must be i8 or u8",
                             cul_type_name(s->flags.type));
        }
        return culi_check_same_count(&s->flags, input);
    }
    CUL_TRY(culi_check_number(input, "use flags or a predicate"));
    uint64_t bits = 0;
    memcpy(&bits, ours.value, input->size);
    set_range(&s->arguments, ours.test, input->type, bits);
    return CUL_OK;
}

static cul_status begin(culi_op *op, culi_selection *s, cul_span count, cul_span input,
                        const cul_condition *condition, const cul_select_options *options) {
    cul_select_options ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, options));
    CUL_TRY(culi_selection_begin(op, s, input, "input", ours.input, count));
    return set_condition(op, s, condition);
}

/* `failed` is NULL for a plain selection. */
static cul_status split(culi_op *op, cul_span passed, const cul_span *failed, cul_span count,
                        cul_span input, const cul_condition *condition,
                        const cul_select_options *options) {
    culi_selection s;
    CUL_TRY(begin(op, &s, count, input, condition, options));
    CUL_TRY(culi_selection_output(op, &s, passed, failed ? "passed" : "output", &s.kept));
    if (failed != NULL) {
        CUL_TRY(culi_selection_output(op, &s, *failed, "failed", &s.rejected));
    }
    return culi_selection_launch(op, &s);
}

static cul_status select_indices(culi_op *op, cul_span indices, cul_span count, cul_span input,
                                 const cul_condition *condition,
                                 const cul_select_options *options) {
    culi_selection s;
    CUL_TRY(begin(op, &s, count, input, condition, options));
    CUL_TRY(
        culi_array_get_indices(op, indices, "indices", culi_max(input.count, 1) - 1, &s.positions));
    CUL_TRY(culi_check_apart(&s.positions, &s.source.array));
    return culi_selection_launch(op, &s);
}

cul_status cul_select(cul_stream stream, cul_span output, cul_span count, cul_span input,
                      const cul_condition *condition, const cul_select_options *options) {
    return CULI_QUEUE(stream, split(&scope, output, NULL, count, input, condition, options));
}

cul_status cul_select_indices(cul_stream stream, cul_span indices, cul_span count, cul_span input,
                              const cul_condition *condition, const cul_select_options *options) {
    return CULI_QUEUE(stream, select_indices(&scope, indices, count, input, condition, options));
}

cul_status cul_partition(cul_stream stream, cul_span passed, cul_span failed, cul_span count,
                         cul_span input, const cul_condition *condition,
                         const cul_select_options *options) {
    return CULI_QUEUE(stream, split(&scope, passed, &failed, count, input, condition, options));
}
