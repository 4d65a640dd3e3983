#include "folding.h"

#include <math.h>

TestSuite(reduce, .init = open_gpu);

static void check_reduce(const folding *f) {
    const uint64_t count = f->input.span.count;
    if (count == 0 && f->initial == NULL && (f->op == CUL_OP_MIN || f->op == CUL_OP_MAX)) {
        return;
    }
    const array result = new_array(f->output_type, 1);
    const array wanted = new_model(result);
    put(wanted, 0, fold(f->input, 0, count, f->op, f->output_type, f->initial));
    RUN(cul_reduce(stream, result.span, f->input.span, f->op, &f->options));
    expect_same(result, wanted);
}

FOLDING_TESTS(reduce, check_reduce)

Test(reduce, takes_many_steps_in_each_block) {
    if (begin_case(9000001, "many steps")) {
        const folding f = {
            CUL_OP_SUM, new_array(CUL_I32, 9000001), CUL_I64, {.size = sizeof f.options}, NULL};
        fill_for(f.input, CUL_OP_SUM);
        check_reduce(&f);
    }
}

Test(reduce, carries_nans_and_infinities_as_numpy_does) {
    const double specials[][2] = {{NAN, 1}, {INFINITY, 1}, {INFINITY, -INFINITY}, {-INFINITY, 0}};
    for (cul_type type = CUL_F16; type <= CUL_F64; type++) {
        for (size_t i = 0; i < 4 * LENGTH(specials); i++) {
            if (begin_case(20000, "special %zu in %s", i, cul_type_name(type))) {
                const folding f = {(cul_op)(i % 4),
                                   new_array(type, 20000),
                                   type,
                                   {.size = sizeof f.options},
                                   NULL};
                fill_for(f.input, f.op);
                put(f.input, random_below(10000), (number){0, specials[i / 4][0]});
                put(f.input, 10000 + random_below(10000), (number){0, specials[i / 4][1]});
                check_reduce(&f);
            }
        }
    }
}

static void check_extreme(array input, bool greatest) {
    const cul_type type = input.span.type;
    uint64_t best = 0;
    for (uint64_t i = 1; i < input.span.count && !isnan(get(input, best).real); i++) {
        const number x = get(input, i);
        const number y = get(input, best);
        if (isnan(x.real) || (greatest ? comes_before(type, y, x) : comes_before(type, x, y))) {
            best = i;
        }
    }
    const array index = new_array(random_index_type(), 1);
    const array value = new_array(type, 1);
    const cul_extreme_options options = {.size = sizeof options, .value = value.span};
    const bool wants_value = random_below(2) == 0;
    RUN((greatest ? cul_argmax : cul_argmin)(stream, index.span, input.span,
                                             wants_value ? &options : NULL));
    expect_count(index, best);
    if (wants_value) {
        expect_same(value, (array){value.span, element(input, best)});
    }
}

Test(reduce, finds_the_first_extreme) {
    EACH_TYPE(type) {
        for (size_t i = 1; i < SIZE_COUNT; i++) {
            const uint64_t count = size_at(i, cul_type_size(type));
            if (!begin_case(count, "extreme of %s", cul_type_name(type))) {
                continue;
            }
            const array input = new_array(type, count);
            const array sprinkled = new_array(type, 4);
            fill_for(input, i % 2 == 0 ? CUL_OP_MIN : CUL_OP_SUM);
            fill_with_anything(sprinkled);
            for (uint64_t k = random_below(5); k < 4; k++) {
                put(input, k == 3 ? count - 1 : random_below(count), get(sprinkled, k));
            }
            check_extreme(input, random_below(2) == 0);
        }
    }
}
