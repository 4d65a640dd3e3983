#include "model.h"

TestSuite(custom, .init = open_gpu);

#define SOURCE(function, text) {.size = sizeof(cul_operator), .name = (function), .source = (text)}

/* A stretch of the input. Joining traps unless its operands are neighbours in order, so it notices
 * padding, garbage and any swap. The initial value joins with anything. */
typedef struct stretch {
    uint32_t first, last, starts;
} stretch;

static const stretch start_mark = {0, 0, 1};

static const char stretch_source[] =
    "struct stretch { uint32_t first, last, starts, filler[FILLER]; };\n"
    "stretch join(const stretch &a, stretch b) {\n"
    "    if (b.first == 0 || b.starts != 0 || (a.first != 0 && a.last + 1 != b.first)) __trap();\n"
    "    b.first = a.first != 0 ? a.first : b.first;\n"
    "    b.starts = a.starts;\n"
    "    return b;\n"
    "}\n";

static void put_stretch(array to, uint64_t index, uint64_t first, uint64_t end, bool started) {
    const stretch value =
        first == end ? start_mark : (stretch){(uint32_t)first + 1, (uint32_t)end, started};
    memset(element(to, index), 0, to.span.element_size);
    memcpy(element(to, index), &value, sizeof value);
}

static void check_stretches(uint32_t size, const cul_operator *join, uint64_t count) {
    const array input = new_structs(size, 16, count);
    const array initial = new_structs(size, 16, 1);
    const array offsets = random_offsets(count, true);
    const uint64_t segments = offsets.span.count - 1;
    const array total = new_structs(size, 16, 1);
    const array scanned = new_structs(size, 16, count);
    const array restarted = new_structs(size, 16, count);
    const array results = new_structs(size, 16, segments);
    const array keys = new_array(CUL_U8, count);
    const array by_key = new_structs(size, 16, segments);
    const array run_count = new_array(CUL_U32, 1);
    const array wanted[] = {new_model(total), new_model(scanned), new_model(restarted),
                            new_model(results), new_model(by_key)};
    uint64_t runs = 0;
    put_stretch(initial, 0, 0, 0, true);
    put_stretch(wanted[0], 0, 0, count, true);
    for (uint64_t s = 0; s < segments; s++) {
        const uint64_t first = (uint64_t)get(offsets, s).whole;
        const uint64_t end = (uint64_t)get(offsets, s + 1).whole;
        put_stretch(wanted[3], s, first, end, true);
        if (first < end) {
            memset(element(keys, first), (int)(runs % 2), end - first);
            put_stretch(wanted[4], runs++, first, end, true);
        }
        for (uint64_t i = first; i < end; i++) {
            put_stretch(input, i, i, i + 1, false);
            put_stretch(wanted[1], i, 0, i + 1, false);
            put_stretch(wanted[2], i, first, i, true);
        }
    }
    const cul_fold_options bare = {.size = sizeof bare, .custom = join};
    const cul_fold_options started = {
        .size = sizeof started, .custom = join, .initial = initial.data};
    send_arrays();
    ASSERT_OK(cul_reduce(stream, total.span, input.span, CUL_OP_CUSTOM, &started));
    ASSERT_OK(cul_inclusive_scan(stream, scanned.span, input.span, CUL_OP_CUSTOM, &bare));
    ASSERT_OK(cul_segmented_exclusive_scan(stream, restarted.span, input.span, offsets.span,
                                           CUL_OP_CUSTOM, &started));
    ASSERT_OK(cul_segmented_reduce(stream, results.span, input.span, offsets.span, CUL_OP_CUSTOM,
                                   &started));
    ASSERT_OK(cul_reduce_by_key(stream, keys.span, by_key.span, run_count.span, keys.span,
                                input.span, CUL_OP_CUSTOM, NULL, &started));
    fetch_arrays();
    expect_same(total, wanted[0]);
    expect_same(scanned, wanted[1]);
    expect_same(restarted, wanted[2]);
    expect_same(results, wanted[3]);
    expect_same(by_key, wanted[4]);
    expect_count(run_count, runs);
}

static void check_size(uint32_t size, uint64_t largest) {
    char source[sizeof stretch_source + 32];
    snprintf(source, sizeof source, "#define FILLER %u\n%s", (size - 12) / 4, stretch_source);
    const cul_operator join = SOURCE("join", source);
    for (size_t i = 0; i <= SIZE_COUNT; i++) {
        const uint64_t count = i < SIZE_COUNT ? size_at(i, size) : largest;
        if (begin_case(count, "stretches of %u bytes", size)) {
            check_stretches(size, &join, count);
        }
    }
}

Test(custom, operator_sees_only_neighbours_of_16_bytes) {
    check_size(16, 2500003);
}

Test(custom, operator_sees_only_neighbours_of_20_bytes) {
    check_size(20, 300001);
}

Test(custom, operator_sees_only_neighbours_of_256_bytes) {
    check_size(256, 30001);
}

/* A pair of bytes is the map x -> a x + b, and composing those does not commute. */
Test(custom, operator_on_narrow_items_keeps_their_order) {
    const cul_operator compose =
        SOURCE("compose", "uint16_t compose(uint16_t f, uint16_t g) {"
                          "    return (f * g & 255) | ((g & 255) * (f >> 8) + (g >> 8)) << 8; }");
    const cul_fold_options options = {.size = sizeof options, .custom = &compose};
    for (size_t i = 1; i < SIZE_COUNT; i++) {
        const uint64_t count = size_at(i, 2);
        if (!begin_case(count, "composition")) {
            continue;
        }
        const array input = new_array(CUL_U16, count);
        const array output = new_array(CUL_U16, count + 1);
        const array wanted = new_model(output);
        fill_for(input, CUL_OP_PRODUCT);
        unsigned f = 1;
        for (uint64_t k = 0; k < count; k++) {
            const unsigned g = (unsigned)get(input, k).whole;
            f = (uint16_t)((f * g & 255) | ((g & 255) * (f >> 8) + (g >> 8)) << 8);
            put(wanted, k, whole(f));
        }
        put(wanted, count, whole(f));
        RUN(cul_inclusive_scan(stream, cul_span_part(output.span, 0, count), input.span,
                               CUL_OP_CUSTOM, &options));
        RUN(cul_reduce(stream, cul_span_part(output.span, count, 1), input.span, CUL_OP_CUSTOM,
                       &options));
        expect_same(output, wanted);
    }
}

static void check_modular_sum(cul_operator add) {
    for (uint32_t modulus = 1000; modulus < 1003; modulus++) {
        begin_case(50000, "modulus %u", modulus);
        const array input = new_array(CUL_U32, 50000);
        const array result = new_array(CUL_U32, 1);
        for (uint64_t i = 0; i < 50000; i++) {
            put(input, i, whole(random_below(1000)));
        }
        add.state = &modulus;
        add.state_size = sizeof modulus;
        const cul_fold_options options = {.size = sizeof options, .custom = &add};
        RUN(cul_reduce(stream, result.span, input.span, CUL_OP_CUSTOM, &options));
        expect_count(result,
                     (uint64_t)(fold(input, 0, 50000, CUL_OP_SUM, CUL_U32, NULL).whole % modulus));
    }
}

Test(custom, state_changes_from_call_to_call) {
    check_modular_sum((cul_operator)SOURCE(
        "add", "unsigned add(unsigned a, unsigned b, unsigned m) { return (a + b) % m; }"));
}

Test(custom, operator_comes_as_ltoir) {
    cul_device_properties properties = {.size = sizeof properties};
    ASSERT_OK(cul_device_get_properties(gpu, &properties));
    const cul_compile_options options = {
        .size = sizeof options, .capability = properties.capability, .output = CUL_CODE_LTO_IR};
    cul_image image;
    ASSERT_OK(cul_image_compile(
        "extern \"C\" __device__ void add(const void *m, void *out, const void *a, const void *b) {"
        "    *(unsigned *)out = (*(const unsigned *)a + *(const unsigned *)b) % *(const unsigned "
        "*)m; }",
        &options, &image, NULL));
    cul_image_info info = {.size = sizeof info};
    ASSERT_OK(cul_image_get_info(image, &info));
    check_modular_sum((cul_operator){
        .size = sizeof(cul_operator), .name = "add", .ltoir = info.code, .ltoir_size = info.bytes});
}

Test(custom, expressions_stand_in_for_inputs) {
    enum { COUNT = 70001 };
    begin_case(COUNT, "expressions");
    const array table = new_array(CUL_I16, COUNT);
    const array sums = new_array(CUL_I64, COUNT);
    const array picked = new_array(CUL_I16, COUNT);
    const array scalars[] = {new_array(CUL_I64, 1), new_array(CUL_U32, 1), new_array(CUL_U32, 1),
                             new_array(CUL_I16, 1)};
    const array wanted[] = {new_model(sums), new_model(picked)};
    fill_for(table, CUL_OP_SUM);
    number total = whole(0);
    uint64_t negatives = 0;
    uint64_t best = 0;
    for (uint64_t i = 0; i < COUNT; i++) {
        const number x = get(table, COUNT - 1 - i);
        put(wanted[0], i, total = apply(CUL_OP_SUM, CUL_I64, total, x));
        best = x.whole > get(table, COUNT - 1 - best).whole ? i : best;
        if (x.whole < 0) {
            put(wanted[1], negatives++, x);
        }
    }
    struct {
        void *table;
        int64_t count;
    } state = {NULL, COUNT};
    ASSERT_OK(cul_span_address(table.span, &state.table));
    static const char source[] =
        "struct view { const int16_t *table; int64_t count; };\n"
        "int16_t backwards(int64_t i, const view &v) { return v.table[v.count - 1 - i]; }\n"
        "int16_t latter(int16_t, int16_t b, int16_t) { return b; }";
    const cul_operator backwards = {sizeof backwards,
                                    "backwards",
                                    source,
                                    .state = &state,
                                    .state_size = sizeof state,
                                    .buffers = &table.span.buffer,
                                    .buffer_count = 1};
    const int16_t zero = 0;
    const cul_operator latter = {sizeof latter, "latter", source, .state = &zero,
                                 .state_size = sizeof zero};
    const cul_span input = cul_span_at(NULL, CUL_I16, COUNT);
    const cul_fold_options summing = {.size = sizeof summing, .input = &backwards};
    const cul_fold_options both = {.size = sizeof both, .custom = &latter, .input = &backwards};
    const cul_extreme_options finding = {.size = sizeof finding, .input = &backwards};
    const cul_select_options selecting = {.size = sizeof selecting, .input = &backwards};
    const cul_condition negative = {.size = sizeof negative, .test = CUL_TEST_LESS, .value = &zero};
    RUN(cul_reduce(stream, scalars[0].span, input, CUL_OP_SUM, &summing));
    RUN(cul_inclusive_scan(stream, sums.span, input, CUL_OP_SUM, &summing));
    RUN(cul_select(stream, picked.span, scalars[1].span, input, &negative, &selecting));
    RUN(cul_argmax(stream, scalars[2].span, input, &finding));
    RUN(cul_reduce(stream, scalars[3].span, input, CUL_OP_CUSTOM, &both));
    expect_count(scalars[0], (uint64_t)total.whole);
    expect_same(sums, wanted[0]);
    expect_same(picked, wanted[1]);
    expect_count(scalars[1], negatives);
    expect_count(scalars[2], best);
    expect_count(scalars[3], (uint64_t)get(table, 0).whole);
}

typedef struct point {
    int32_t x, y, z;
} point;

static const char point_source[] =
    "\xef\xbb\xbfstruct point { int x, y, z; };\r\n"
    "point make(int64_t i) { return {int(i / 3), int(i), -1}; }\r\n"
    "bool odd(point p) { return p.y % 2 == 1; }\r\n"
    "bool same_x(point a, point b) { return a.x == b.x; }\r\n"
    "bool left_of(point a, point b) { return a.x < b.x; }\r\n"
    "double mix(point p, uint8_t k, double d) { return p.y * k + d; } // no last newline";

Test(custom, functions_work_on_structs) {
    enum { COUNT = 9000 };
    begin_case(COUNT, "points");
    const array points = new_structs(sizeof(point), 4, COUNT);
    const array odds = new_structs(sizeof(point), 4, COUNT / 2);
    const array firsts = new_structs(sizeof(point), 4, COUNT / 3);
    const array counts[] = {new_array(CUL_U32, 1), new_array(CUL_U64, 1)};
    const array bounds = new_array(CUL_U32, COUNT);
    const array factors = new_array(CUL_U8, COUNT);
    const array mixed = new_array(CUL_F64, COUNT);
    const array wanted[] = {new_model(points), new_model(odds), new_model(firsts),
                            new_model(bounds), new_model(mixed)};
    for (int i = COUNT - 1; i >= 0; i--) {
        const point p = {i / 3, i, -1};
        ((point *)wanted[0].data)[i] = ((point *)wanted[2].data)[i / 3] = p;
        ((point *)wanted[1].data)[i / 2] = (point){(i | 1) / 3, i | 1, -1};
        put(wanted[3], i, whole(i / 3 * 3 + 3));
        put(factors, i, whole(i % 7));
        put(mixed, i, (number){0, 0.5});
        put(wanted[4], i, (number){0, i * (i % 7) + 0.5});
    }
    const cul_operator functions[] = {SOURCE("make", point_source), SOURCE("odd", point_source),
                                      SOURCE("same_x", point_source),
                                      SOURCE("left_of", point_source), SOURCE("mix", point_source)};
    const cul_condition odd = {
        .size = sizeof odd, .test = CUL_TEST_CUSTOM, .predicate = &functions[1]};
    const cul_run_options same_x = {sizeof same_x, &functions[2]};
    const cul_search_options left_of = {sizeof left_of, &functions[3]};
    const cul_transform_options mix = {sizeof mix, &functions[4]};
    RUN(cul_tabulate(stream, points.span, &functions[0]));
    RUN(cul_select(stream, odds.span, counts[0].span, points.span, &odd, NULL));
    RUN(cul_unique(stream, firsts.span, counts[1].span, points.span, &same_x));
    RUN(cul_upper_bound(stream, bounds.span, points.span, points.span, &left_of));
    RUN(cul_transform(stream, mixed.span, (cul_span[]){points.span, factors.span, mixed.span}, 3,
                      CUL_OP_CUSTOM, &mix));
    const array got[] = {points, odds, firsts, bounds, mixed};
    for (size_t i = 0; i < LENGTH(got); i++) {
        expect_same(got[i], wanted[i]);
    }
    expect_count(counts[0], COUNT / 2);
    expect_count(counts[1], COUNT / 3);
}

/* Each source is compiled on its own, so the two may use one name. */
Test(custom, equality_and_operator_reduce_by_key) {
    enum { COUNT = 50001, RUNS = COUNT / 7 };
    begin_case(COUNT, "custom runs");
    const array numbers = new_array(CUL_U32, COUNT);
    const array firsts = new_array(CUL_U32, RUNS);
    const array lasts = new_array(CUL_U32, RUNS);
    const array lengths = new_array(CUL_U64, RUNS);
    const array count = new_array(CUL_U32, 1);
    const array wanted[] = {new_model(firsts), new_model(lasts), new_model(lengths)};
    for (uint64_t i = 0; i < COUNT; i++) {
        put(numbers, i, whole(i));
        put(wanted[0], i / 7, whole(i / 7 * 7));
        put(wanted[1], i / 7, whole(i));
        put(wanted[2], i / 7, whole(7));
    }
    const cul_operator equal =
        SOURCE("f", "bool f(unsigned a, unsigned b) { return a / 7 == b / 7; }");
    const cul_operator latter = SOURCE("f", "unsigned f(unsigned, unsigned b) { return b; }");
    const cul_run_options by_week = {sizeof by_week, &equal};
    const cul_fold_options last = {.size = sizeof last, .custom = &latter};
    RUN(cul_run_length_encode(stream, firsts.span, lengths.span, count.span, numbers.span,
                              &by_week));
    RUN(cul_reduce_by_key(stream, firsts.span, lasts.span, count.span, numbers.span, numbers.span,
                          CUL_OP_CUSTOM, &by_week, &last));
    expect_same(firsts, wanted[0]);
    expect_same(lasts, wanted[1]);
    expect_same(lengths, wanted[2]);
    expect_count(count, RUNS);
}
