#include "folding.h"

#include <math.h>

TestSuite(scan, .init = open_gpu);

static void check_scan(const folding *f) {
    const bool exclusive = random_below(2) == 0;
    const bool in_place = f->output_type == f->input.span.type && random_below(3) == 0;
    const array output = in_place ? f->input : new_array(f->output_type, f->input.span.count);
    const array wanted = new_model(output);
    scan_into(wanted, f, 0, output.span.count, exclusive);
    RUN((exclusive ? cul_exclusive_scan : cul_inclusive_scan)(stream, output.span, f->input.span,
                                                              f->op, &f->options));
    expect_same(output, wanted);
}

FOLDING_TESTS(scan, check_scan)

Test(scan, reaches_the_upper_levels_of_the_tree) {
    const uint64_t tiles[] = {150, 192, 193, 225, 264, 1184, 1185, 1217};
    for (size_t i = 0; i < LENGTH(tiles); i++) {
        const uint64_t count = tiles[i] * 45056 / 8 - i % 2;
        if (begin_case(count, "many tiles")) {
            const folding f = {
                CUL_OP_SUM, new_array(CUL_U64, count), CUL_U64, {.size = sizeof f.options}, NULL};
            fill_for(f.input, CUL_OP_SUM);
            check_scan(&f);
        }
    }
}

Test(scan, works_in_pinned_and_managed_memory) {
    enum { COUNT = 100001 };
    for (cul_memory_kind kind = CUL_MEMORY_PINNED; kind <= CUL_MEMORY_MANAGED; kind++) {
        const cul_buffer_options options = {.size = sizeof options, .memory = kind};
        cul_buffer buffer;
        uint32_t *values;
        ASSERT_OK(cul_buffer_create(stream, COUNT * sizeof *values, &options, &buffer));
        ASSERT_OK(cul_buffer_address(buffer, (void **)&values));
        for (uint32_t i = 0; i < COUNT; i++) {
            values[i] = 2 * i + 1;
        }
        const cul_span span = cul_span_at(values, CUL_U32, COUNT);
        ASSERT_OK(cul_exclusive_scan(stream, span, span, CUL_OP_SUM, NULL));
        ASSERT_OK(cul_stream_wait(stream));
        uint32_t right = 0;
        for (uint32_t i = 0; i < COUNT; i++) {
            right += values[i] == i * i;
        }
        cr_expect(right == COUNT);
    }
}

Test(scan, carries_a_nan_to_the_end) {
    for (cul_op op = CUL_OP_SUM; op <= CUL_OP_MAX; op++) {
        if (begin_case(50000, "NaN under operator %d", (int)op)) {
            const folding f = {
                op, new_array(CUL_F32, 50000), CUL_F32, {.size = sizeof f.options}, NULL};
            fill_for(f.input, op);
            put(f.input, 20000, (number){0, NAN});
            check_scan(&f);
        }
    }
}

Test(scan, gives_the_same_bits_at_any_alignment) {
    enum { COUNT = 300000 };
    begin_case(COUNT, "alignment");
    const array input = new_array(CUL_F32, COUNT);
    const array moved = new_array(CUL_F32, COUNT + 3);
    const array first = new_array(CUL_F32, COUNT + 1);
    const array again = new_array(CUL_F32, COUNT + 1);
    for (uint64_t i = 0; i < COUNT; i++) {
        put(input, i, (number){0, (double)random_below(1000000) / 999});
    }
    for (uint64_t skew = 0; skew < 4; skew++) {
        memcpy(element(moved, skew), input.data, COUNT * sizeof(float));
        const cul_span from = cul_span_part(moved.span, skew, COUNT);
        const cul_span to = skew == 0 ? first.span : again.span;
        send_arrays();
        ASSERT_OK(cul_inclusive_scan(stream, cul_span_part(to, 0, COUNT), from, CUL_OP_SUM, NULL));
        ASSERT_OK(cul_reduce(stream, cul_span_part(to, COUNT, 1), from, CUL_OP_SUM, NULL));
        fetch_arrays();
        expect_same(skew == 0 ? first : again, first);
    }
    const double exact = fold(input, 0, COUNT, CUL_OP_SUM, CUL_F32, NULL).real;
    cr_expect(fabs(get(first, COUNT - 1).real / exact - 1) < 1e-6);
    cr_expect(fabs(get(first, COUNT).real / exact - 1) < 1e-6);
}
