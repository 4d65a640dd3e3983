/* How kernels are found. The fake driver runs none, but it loads them and counts launches. */
#include "model.h"

#include "fake/fake.h"
#include "fake/hardware.h"

TestSuite(kernels, .init = open_gpu);

static cul_span span_on(cul_stream where, cul_type type, uint64_t count) {
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_create(where, count * cul_type_size(type), NULL, &buffer));
    return cul_span_of(buffer, type, 0, count);
}

static fake_launch last_launch(cul_stream where) {
    fake_launch launch;
    ASSERT_OK(cul_stream_wait(where));
    fake()->launches(&launch);
    return launch;
}

#define PRECOMPILED(call)                                                                          \
    do {                                                                                           \
        ASSERT_OK(call);                                                                           \
        cr_assert_str_neq(last_launch(stream).name, "culi_entry", "%s on %s", #call,               \
                          cul_type_name(type));                                                    \
    } while (0)

Test(kernels, of_built_in_types_are_all_precompiled) {
    SKIP_UNLESS(TEST_PRECOMPILED, "needs precompiled kernels");
    const cul_span one = span_on(stream, CUL_U32, 1);
    const cul_span two = span_on(stream, CUL_U32, 2);
    const cul_span many = span_on(stream, CUL_U32, 5000);
    const cul_condition zero = {
        .size = sizeof zero, .test = CUL_TEST_EQUAL, .value = &(uint64_t){0}};
    EACH_TYPE(type) {
        const cul_span in = span_on(stream, type, 2);
        const cul_span out = span_on(stream, type, 2);
        for (int i = 0; i < 40; i++) {
            const cul_op op = i < CUL_OP_CUSTOM && has_op(type, (cul_op)i) ? (cul_op)i : CUL_OP_SUM;
            const cul_span wider =
                span_on(stream, op == CUL_OP_SUM ? random_sum_type(type) : type, 2);
            PRECOMPILED(cul_reduce(stream, cul_span_part(wider, 0, 1), in, op, NULL));
            PRECOMPILED(cul_inclusive_scan(stream, wider, in, op, NULL));
            PRECOMPILED(
                cul_segmented_reduce(stream, cul_span_part(wider, 0, 1), in, two, op, NULL));
            PRECOMPILED(cul_segmented_reduce(stream, span_on(stream, wider.type, many.count - 1),
                                             in, many, op, NULL));
            PRECOMPILED(cul_reduce_by_key(stream, out, wider, one, in, in, op, NULL, NULL));
            PRECOMPILED(cul_transform(stream, out, (cul_span[]){in, in}, 2, op, NULL));
        }
        PRECOMPILED(cul_sequence(stream, out, NULL, NULL));
        PRECOMPILED(cul_argmin(stream, one, in, NULL));
        PRECOMPILED(cul_select(stream, out, one, in, &zero, NULL));
        PRECOMPILED(cul_run_length_encode(stream, out, two, one, in, NULL));
        PRECOMPILED(cul_gather(stream, out, in, two, NULL));
        PRECOMPILED(cul_histogram_even(stream, one, in, 0, 1, NULL));
        PRECOMPILED(cul_histogram_edges(stream, one, in, out, NULL));
        PRECOMPILED(cul_lower_bound(stream, two, in, in, NULL));
    }
}

Test(kernels, fit_the_oldest_gpu) {
    cul_device old;
    cul_stream there;
    ASSERT_OK(cul_device_open(FAKE_OLD, &old));
    ASSERT_OK(cul_stream_create(old, NULL, &there));
    const cul_span values = span_on(there, CUL_U32, 1 << 22);
    const cul_span counts = span_on(there, CUL_U32, 30000);
    const cul_span one = span_on(there, CUL_U32, 1);
    ASSERT_OK(cul_inclusive_scan(there, values, values, CUL_OP_SUM, NULL));
    cr_expect_leq(last_launch(there).shared_bytes, 16 << 10);
    ASSERT_OK(cul_unique(there, values, one, values, NULL));
    cr_expect_leq(last_launch(there).shared_bytes, 21 << 10);
    ASSERT_OK(cul_histogram_even(there, counts, values, 0, 30000, NULL));
    cr_expect_leq(last_launch(there).shared_bytes, 64 << 10);
}

Test(kernels, take_one_launch_and_no_wait_and_load_once) {
    const cul_span values = span_on(stream, CUL_F32, 1 << 20);
    const cul_span total = span_on(stream, CUL_F32, 1);
    float scale = 1;
    const cul_operator add = {
        sizeof add, "add", .source = "float add(float a, float b, float s) { return a + b * s; }",
        .state = &scale, .state_size = sizeof scale};
    const cul_fold_options options = {.size = sizeof options, .custom = &add};
    uint64_t waits = 0;
    uint64_t launches = 0;
    size_t modules = 0;
    for (int round = 0; round < 2; round++) {
        ASSERT_OK(cul_stream_wait(stream));
        waits = fake()->waits();
        launches = fake()->launches(NULL);
        modules = fake()->counts(FAKE_ALL_DEVICES).modules;
        scale *= 2;
        ASSERT_OK(cul_reduce(stream, total, values, CUL_OP_CUSTOM, &options));
        ASSERT_OK(cul_inclusive_scan(stream, values, values, CUL_OP_SUM, NULL));
    }
    cr_expect_eq(fake()->waits(), waits);
    cr_expect_eq(fake()->counts(FAKE_ALL_DEVICES).modules, modules);
    ASSERT_OK(cul_stream_wait(stream));
    cr_expect_eq(fake()->launches(NULL), launches + 2);
    ASSERT_OK(cul_device_close(gpu));
    cr_expect_eq(fake()->counts(FAKE_ALL_DEVICES).modules, 0);
    cr_expect_eq(fake()->counts(FAKE_ALL_DEVICES).retains, 0);
}

Test(kernels, take_source_as_c_programmers_write_it) {
    const cul_span values = span_on(stream, CUL_U64, 100);
    const cul_operator mix = {sizeof mix, "sum",
                              .source = "#include <math.h>\n#include <stdint.h>\n"
                                        "typedef uint64_t u64;\n"
                                        "static inline u64 sum(u64 a, u64 b) { return a + b; }"};
    const cul_fold_options options = {.size = sizeof options, .custom = &mix};
    ASSERT_OK(cul_inclusive_scan(stream, values, values, CUL_OP_CUSTOM, &options));
}

Test(kernels, of_users_may_include_any_one_toolkit_header) {
    static const char *const headers[] = {
        "async_copy", "atomic", "bits",   "block",  "containers", "format", "group",
        "half",       "index",  "math",   "memory", "operators",  "ptx",    "shared",
        "shuffle",    "sort",   "string", "tile",   "toolkit",    "types",  "warp"};
    for (size_t i = 0; i < LENGTH(headers); i++) {
        char source[64];
        snprintf(source, sizeof source, "#include <culvert/device/%s.cuh>", headers[i]);
        const cul_compile_options options = {
            .size = sizeof options, .capability = i % 2 == 0 ? 75 : 90, .uncached = true};
        cul_image image;
        char *log;
        ASSERT_OK(cul_image_compile(source, &options, &image, &log));
        cr_expect_null(log, "%s", log);
        cul_log_free(log);
        ASSERT_OK(cul_image_release(image));
    }
}

Test(kernels, with_one_name_and_other_source_are_not_confused) {
    const cul_span values = span_on(stream, CUL_U32, 100);
    char source[] = "unsigned f(int64_t) { return 1; }";
    const cul_operator f = {sizeof f, "f", .source = source};
    ASSERT_OK(cul_tabulate(stream, values, &f));
    const size_t modules = fake()->counts(FAKE_ALL_DEVICES).modules;
    *strchr(source, '1') = '2';
    ASSERT_OK(cul_tabulate(stream, values, &f));
    cr_expect_eq(fake()->counts(FAKE_ALL_DEVICES).modules, modules + 1);
}
