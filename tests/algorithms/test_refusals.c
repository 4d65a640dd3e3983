#include "model.h"

#include "fake/fake.h"

TestSuite(refusals, .init = open_gpu);

/* Refused with this in the message, and with nothing launched. */
#define REFUSED(call, text)                                                                        \
    do {                                                                                           \
        const uint64_t launches =                                                                  \
            fake()->calls("cuLaunchKernel") + fake()->calls("cuLaunchKernelEx");                   \
        cr_assert((call) != CUL_OK, #call);                                                        \
        ASSERT_MESSAGE(text);                                                                      \
        cr_assert_eq(fake()->calls("cuLaunchKernel") + fake()->calls("cuLaunchKernelEx"),          \
                     launches);                                                                    \
    } while (0)

static cul_span span(cul_type type, uint64_t count) {
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_create(stream, count * 8, NULL, &buffer));
    return cul_span_of(buffer, type, 0, count);
}

static cul_span structs(uint32_t size, uint64_t count) {
    return cul_span_of_structs(span(CUL_U8, size * count).buffer, size, 0, count);
}

Test(refusals, of_mismatched_types) {
    const cul_span floats = span(CUL_F32, 8);
    REFUSED(cul_reduce(stream, span(CUL_I32, 1), floats, CUL_OP_SUM, NULL),
            "cul_reduce: result has type i32, but input has type f32");
    REFUSED(cul_reduce(stream, span(CUL_F64, 1), floats, CUL_OP_MAX, NULL), "has type f64");
    REFUSED(cul_reduce(stream, span(CUL_F16, 1), floats, CUL_OP_SUM, NULL), "has type f16");
    REFUSED(cul_reduce(stream, span(CUL_U64, 1), span(CUL_I8, 8), CUL_OP_SUM, NULL),
            "has type u64");
    REFUSED(cul_inclusive_scan(stream, floats, floats, CUL_OP_XOR, NULL), "take integers");
    REFUSED(cul_inclusive_scan(stream, floats, floats, (cul_op)99, NULL), "no cul_op");
    REFUSED(cul_reduce(stream, structs(12, 1), structs(12, 8), CUL_OP_SUM, NULL), "CUL_OP_CUSTOM");
    REFUSED(cul_gather(stream, structs(12, 8), structs(16, 8), span(CUL_U32, 8), NULL), "12 bytes");
    REFUSED(cul_gather(stream, floats, span(CUL_F32, 8), span(CUL_U16, 8), NULL),
            "must be i32, u32");
    REFUSED(cul_lower_bound(stream, span(CUL_U32, 8), structs(12, 8), structs(12, 8), NULL),
            "comparator");
    REFUSED(cul_histogram_edges(stream, span(CUL_U32, 7), floats, span(CUL_F64, 8), NULL),
            "edges has type f64");
    REFUSED(cul_fill(stream, structs(257, 1), (char[257]){0}), "the limit is 256");
}

Test(refusals, of_mismatched_counts) {
    const cul_span eight = span(CUL_U32, 8);
    const cul_span nine = span(CUL_U32, 9);
    REFUSED(cul_reduce(stream, nine, eight, CUL_OP_SUM, NULL),
            "result has 9 elements, but must have 1");
    REFUSED(cul_exclusive_scan(stream, nine, eight, CUL_OP_SUM, NULL),
            "output has 9 elements, but input has 8");
    REFUSED(cul_segmented_reduce(stream, nine, eight, span(CUL_U32, 9), CUL_OP_SUM, NULL),
            "must have 10");
    REFUSED(cul_scatter(stream, nine, eight, span(CUL_U32, 9), NULL), "indices has 9");
    REFUSED(cul_transform(stream, eight, (cul_span[]){eight, nine}, 2, CUL_OP_SUM, NULL),
            "inputs[1] has 9");
    REFUSED(cul_transform(stream, eight, &eight, 1, CUL_OP_SUM, NULL), "takes 2 inputs");
    REFUSED(cul_reduce_by_key(stream, span(CUL_U32, 8), span(CUL_U32, 8), span(CUL_U32, 1), eight,
                              nine, CUL_OP_SUM, NULL, NULL),
            "values has 9");
    REFUSED(cul_histogram_even(stream, span(CUL_U32, 0), eight, 0, 1, NULL), "0 bins");
    REFUSED(cul_sequence(stream, cul_span_of(eight.buffer, CUL_U32, 0, 1000), NULL, NULL),
            "output");
}

Test(refusals, of_indices_too_narrow_for_the_input) {
    const cul_operator one = {sizeof one, "one", .source = "uint8_t one(int64_t) { return 1; }"};
    const cul_extreme_options options = {.size = sizeof options, .input = &one};
    REFUSED(cul_argmax(stream, span(CUL_I32, 1), cul_span_at(NULL, CUL_U8, UINT64_C(3) << 30),
                       &options),
            "use a 64-bit type");
    REFUSED(cul_argmax(stream, span(CUL_U64, 1), cul_span_at(NULL, CUL_U8, UINT64_MAX), &options),
            "the limit is 2^40");
    REFUSED(cul_argmax(stream, span(CUL_U64, 1), span(CUL_U8, 8), &options),
            "an expression stands in");
}

Test(refusals, of_overlap) {
    const cul_span all = span(CUL_U32, 32);
    const cul_span front = cul_span_part(all, 0, 8);
    const cul_span shifted = cul_span_part(all, 1, 8);
    const cul_span count = span(CUL_U32, 1);
    const cul_condition zero = {
        .size = sizeof zero, .test = CUL_TEST_EQUAL, .value = &(uint32_t){0}};
    REFUSED(cul_inclusive_scan(stream, shifted, front, CUL_OP_SUM, NULL),
            "output partly overlaps input");
    REFUSED(
        cul_inclusive_scan(stream, cul_span_of(all.buffer, CUL_U64, 0, 8), front, CUL_OP_SUM, NULL),
        "partly overlaps");
    REFUSED(cul_transform(stream, front, (cul_span[]){front, shifted}, 2, CUL_OP_SUM, NULL),
            "partly overlaps inputs[1]");
    REFUSED(cul_select(stream, shifted, count, front, &zero, NULL), "partly overlaps");
    REFUSED(cul_select(stream, shifted, cul_span_part(all, 3, 1), span(CUL_U32, 8), &zero, NULL),
            "count overlaps output");
    REFUSED(cul_partition(stream, front, front, count, front, &zero, NULL),
            "passed overlaps failed");
    REFUSED(cul_reduce(stream, cul_span_part(all, 7, 1), front, CUL_OP_SUM, NULL),
            "result overlaps input");
    REFUSED(cul_gather(stream, front, front, span(CUL_U32, 8), NULL), "output overlaps input");
    REFUSED(cul_run_length_encode(stream, span(CUL_U32, 8), front, count, front, NULL),
            "lengths overlaps input");
    REFUSED(cul_histogram_even(stream, front, shifted, 0, 1, NULL), "counts overlaps samples");
}

Test(refusals, of_what_numpy_refuses) {
    const cul_span empty = span(CUL_F32, 0);
    const cul_span counts = span(CUL_U32, 4);
    REFUSED(cul_reduce(stream, span(CUL_F32, 1), empty, CUL_OP_MIN, NULL), "input is empty");
    REFUSED(cul_argmin(stream, span(CUL_U32, 1), empty, NULL), "input is empty");
    REFUSED(cul_histogram_even(stream, counts, empty, 1, 0, NULL), "finite and ascending");
    REFUSED(cul_histogram_even(stream, counts, empty, 0, 1 / 0.0, NULL), "finite and ascending");
    REFUSED(cul_histogram_even(stream, counts, span(CUL_U8, 1), 0, 1e30, NULL), "2^65");
    REFUSED(cul_sleep(stream, -1), "negative");
}

Test(refusals, of_bad_conditions) {
    const cul_span values = span(CUL_F32, 8);
    const cul_span count = span(CUL_U32, 1);
    cul_condition condition = {.size = sizeof condition};
    REFUSED(cul_select(stream, values, count, values, NULL, NULL), "condition is NULL");
    REFUSED(cul_select(stream, values, count, values, &condition, NULL), "no cul_test");
    condition.test = CUL_TEST_LESS;
    REFUSED(cul_select(stream, values, count, values, &condition, NULL), "needs condition.value");
    condition.test = CUL_TEST_FLAGGED;
    condition.flags = span(CUL_U32, 8);
    REFUSED(cul_select(stream, values, count, values, &condition, NULL), "must be i8 or u8");
    condition.flags = span(CUL_U8, 7);
    REFUSED(cul_select(stream, values, count, values, &condition, NULL), "flags has 7");
}

static cul_status reduce_with(cul_operator custom) {
    custom.size = sizeof custom;
    const cul_fold_options options = {.size = sizeof options, .custom = &custom};
    return cul_reduce(stream, span(CUL_F32, 1), span(CUL_F32, 8), CUL_OP_CUSTOM, &options);
}

Test(refusals, of_bad_operators) {
    const char *good = "float f(float a, float b) { return a + b; }";
    const char state[CUL_MAX_STATE_SIZE + 1] = {0};
    const cul_span values = span(CUL_F32, 8);
    const cul_operator add = {sizeof add, "f", .source = good};
    const cul_fold_options options = {.size = sizeof options, .custom = &add};
    REFUSED(cul_inclusive_scan(stream, values, values, CUL_OP_CUSTOM, NULL), "go together");
    REFUSED(cul_inclusive_scan(stream, values, values, CUL_OP_SUM, &options), "go together");
    REFUSED(cul_exclusive_scan(stream, values, values, CUL_OP_CUSTOM, &options),
            "needs options.initial");
    REFUSED(reduce_with((cul_operator){.name = "f"}), "either source, or ltoir");
    REFUSED(reduce_with((cul_operator){.name = "f>; int x", .source = good}), "C identifier");
    REFUSED(reduce_with((cul_operator){.name = "f", .source = good, .state_size = 4}),
            "both state and state_size");
    REFUSED(reduce_with((cul_operator){
                .name = "f", .source = good, .state = state, .state_size = sizeof state}),
            "the limit is 1024");
    REFUSED(reduce_with((cul_operator){
                .name = "f", .source = good, .buffers = &(cul_buffer){1}, .buffer_count = 1}),
            "buffer");
    REFUSED(reduce_with((cul_operator){.name = "f", .ltoir = "no code", .ltoir_size = 7}),
            "cul_reduce");
}

Test(refusals, of_operators_that_do_not_fit) {
    const double state = 0;
    REFUSED(reduce_with(
                (cul_operator){.name = "f", .source = "\nfloat f(float a, float b) { return c; }"}),
            "operator.cu(2)");
    REFUSED(reduce_with(
                (cul_operator){.name = "g", .source = "float f(float a, float b) { return a; }"}),
            "\"g\"");
    REFUSED(
        reduce_with((cul_operator){.name = "f", .source = "float f(int a, int b) { return a; }"}),
        "does not have the span's element type");
    REFUSED(reduce_with(
                (cul_operator){.name = "f", .source = "double f(float a, float b) { return a; }"}),
            "result does not have");
    REFUSED(reduce_with((cul_operator){.name = "f", .source = "float f(float a) { return a; }"}),
            "wrong number of parameters");
    REFUSED(reduce_with((cul_operator){.name = "f",
                                       .source = "float f(float a, float b, int s) { return a; }",
                                       .state = &state,
                                       .state_size = sizeof state}),
            "state_size bytes");
}
