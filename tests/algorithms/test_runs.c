#include "folding.h"

TestSuite(runs, .init = open_gpu);
TestSuite(reduce_by_key, .init = open_gpu);

static bool same(array keys, uint64_t a, uint64_t b) {
    const cul_type type = keys.span.type;
    return type == CUL_STRUCT
               ? memcmp(element(keys, a), element(keys, b), keys.span.element_size) == 0
               : !comes_before(type, get(keys, a), get(keys, b)) &&
                     !comes_before(type, get(keys, b), get(keys, a));
}

static array new_keys(cul_type type, uint64_t count) {
    return type == CUL_STRUCT ? new_structs(12, 4, count) : new_array(type, count);
}

static array random_runs(cul_type type, uint64_t count) {
    const array keys = new_keys(type, count);
    const uint64_t typical = UINT64_C(1) << 4 * random_below(5);
    fill_with_anything(keys);
    for (uint64_t i = 1; i < count; i++) {
        if (random_below(typical) != 0) {
            memcpy(element(keys, i), element(keys, i - 1), keys.span.element_size);
        }
    }
    return keys;
}

static uint64_t random_room(uint64_t count) {
    return random_below(4) == 0 ? random_below(count / 8 + 1) : count + random_below(2);
}

/* With no folding, encodes run lengths or only drops repeats. */
static void check_runs(array keys, const folding *f) {
    const uint64_t length = keys.span.count;
    const array count = new_array(random_index_type(), 1);
    const array firsts =
        random_below(3) == 0 ? keys : new_keys(keys.span.type, random_room(length));
    const array totals = new_array(f ? f->output_type : random_index_type(), random_room(length));
    const array wanted_firsts = new_model(firsts);
    const array wanted_totals = new_model(totals);
    uint64_t runs = 0;
    for (uint64_t start = 0, end = 1; start < length; start = end++, runs++) {
        while (end < length && same(keys, end - 1, end)) {
            end++;
        }
        if (runs < firsts.span.count) {
            memcpy(element(wanted_firsts, runs), element(keys, start), keys.span.element_size);
        }
        if (runs < totals.span.count) {
            put(wanted_totals, runs,
                f ? fold(f->input, start, end, f->op, f->output_type, f->initial)
                  : whole(end - start));
        }
    }
    if (f != NULL) {
        RUN(cul_reduce_by_key(stream, firsts.span, totals.span, count.span, keys.span,
                              f->input.span, f->op, NULL, &f->options));
        expect_same(totals, wanted_totals);
    } else if (length > 1 << 22 || random_below(2) == 0) {
        RUN(cul_run_length_encode(stream, firsts.span, totals.span, count.span, keys.span, NULL));
        expect_same(totals, wanted_totals);
    } else {
        RUN(cul_unique(stream, firsts.span, count.span, keys.span, NULL));
    }
    expect_same(firsts, wanted_firsts);
    expect_count(count, runs);
}

Test(runs, are_found_and_measured) {
    for (cul_type type = CUL_I8; type <= CUL_STRUCT; type++) {
        for (size_t i = 0; i < SIZE_COUNT; i++) {
            const uint64_t count = size_at(i, type == CUL_STRUCT ? 12 : cul_type_size(type));
            if (begin_case(count, "runs of %s", cul_type_name(type))) {
                check_runs(random_runs(type, count), NULL);
            }
        }
    }
}

static void check_by_key(const folding *f) {
    check_runs(random_runs((cul_type)(CUL_I8 + random_below(CUL_STRUCT)), f->input.span.count), f);
}

FOLDING_TESTS(reduce_by_key, check_by_key)

Test(runs, are_carried_through_the_tree) {
    for (uint64_t i = 0; i < 4; i++) {
        const uint64_t count = 4096 * (1500 + i) + i % 3 - 1;
        if (begin_case(count, "many tiles")) {
            const folding f = {
                CUL_OP_SUM, new_array(CUL_I64, count), CUL_I64, {.size = sizeof f.options}, NULL};
            fill_for(f.input, CUL_OP_SUM);
            check_runs(random_runs(CUL_U64, count), i % 2 == 0 ? &f : NULL);
        }
    }
}
