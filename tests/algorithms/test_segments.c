#include "folding.h"

TestSuite(segmented_reduce, .init = open_gpu);
TestSuite(segmented_scan, .init = open_gpu);

static uint64_t offset_at(array offsets, uint64_t index) {
    return (uint64_t)get(offsets, index).whole;
}

static void check_reduce(const folding *f) {
    const array offsets = random_offsets(f->input.span.count, false);
    const array results = new_array(f->output_type, offsets.span.count - 1);
    const array wanted = new_model(results);
    for (uint64_t s = 0; s < results.span.count; s++) {
        put(wanted, s,
            fold(f->input, offset_at(offsets, s), offset_at(offsets, s + 1), f->op, f->output_type,
                 f->initial));
    }
    RUN(cul_segmented_reduce(stream, results.span, f->input.span, offsets.span, f->op,
                             &f->options));
    expect_same(results, wanted);
}

static void check_scan(const folding *f) {
    const uint64_t count = f->input.span.count;
    const bool exclusive = random_below(2) == 0;
    const array offsets = random_offsets(count, false);
    const array output = new_array(f->output_type, count);
    const array wanted = new_model(output);
    for (uint64_t s = 0; s <= offsets.span.count; s++) {
        scan_into(wanted, f, s == 0 ? 0 : offset_at(offsets, s - 1),
                  s == offsets.span.count ? count : offset_at(offsets, s), exclusive);
    }
    RUN((exclusive ? cul_segmented_exclusive_scan : cul_segmented_inclusive_scan)(
        stream, output.span, f->input.span, offsets.span, f->op, &f->options));
    expect_same(output, wanted);
}

FOLDING_TESTS(segmented_reduce, check_reduce)
FOLDING_TESTS(segmented_scan, check_scan)

static void check_large(void (*check)(const folding *)) {
    for (uint64_t i = 0; i < 6; i++) {
        const uint64_t count = 4608 * (1100 + i) + i % 3 - 1;
        if (begin_case(count, "several tiles in a block")) {
            const folding f = {
                CUL_OP_SUM, new_array(CUL_I64, count), CUL_I64, {.size = sizeof f.options}, NULL};
            fill_for(f.input, CUL_OP_SUM);
            check(&f);
        }
    }
}

Test(segmented_reduce, carries_segments_from_tile_to_tile) {
    check_large(check_reduce);
}

Test(segmented_scan, carries_segments_through_the_tree) {
    check_large(check_scan);
}

Test(segmented_reduce, and_scan_stay_inside_their_spans_with_bad_offsets) {
    for (uint64_t i = 0; i < 40; i++) {
        const uint64_t count = 1 + random_below(200000);
        if (!begin_case(count, "bad offsets")) {
            continue;
        }
        const array input = new_array(CUL_U32, count);
        const array offsets = new_array(random_index_type(), 2 + random_below(5000));
        const array results = new_array(CUL_U32, offsets.span.count - 1);
        const array output = new_array(CUL_U32, count);
        fill_with_anything(offsets);
        for (uint64_t s = 0; s < offsets.span.count; s += i % 4 == 0 ? 2 : 1) {
            const uint64_t rising = s * 2 * count / offsets.span.count;
            put(offsets, s,
                whole(i % 4 == 1   ? random_below(count)
                      : i % 4 == 2 ? (wide)count - rising
                                   : rising));
        }
        const array untouched = new_model(input);
        RUN(cul_segmented_reduce(stream, results.span, input.span, offsets.span, CUL_OP_SUM, NULL));
        RUN(cul_segmented_inclusive_scan(stream, output.span, input.span, offsets.span, CUL_OP_SUM,
                                         NULL));
        expect_same(input, untouched);
    }
}
