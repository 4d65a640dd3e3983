/* The cases that reductions and scans share: every type and operator, over the sizes. */
#ifndef CULVERT_TESTS_ALGORITHMS_FOLDING_H
#define CULVERT_TESTS_ALGORITHMS_FOLDING_H

#include "model.h"

typedef struct folding {
    cul_op op;
    array input;
    cul_type output_type;
    cul_fold_options options;
    /* NULL if there is none. */
    const number *initial;
} folding;

/* Writes the scan of elements `first` to `last - 1`. */
static inline void scan_into(array wanted, const folding *f, uint64_t first, uint64_t last,
                             bool exclusive) {
    number total = fold(f->input, 0, 0, f->op, f->output_type, f->initial);
    for (uint64_t i = first; i < last; i++) {
        const number next = apply(f->op, f->output_type, total, get(f->input, i));
        put(wanted, i, exclusive ? total : next);
        total = next;
    }
}

/* Sums take every size. The other operators share their kernels' structure, and take a third. */
static inline void each_folding(cul_type first, cul_type last, void (*check)(const folding *)) {
    for (cul_type type = first; type <= last; type++) {
        for (cul_op op = CUL_OP_SUM; op < CUL_OP_CUSTOM && has_op(type, op); op++) {
            for (size_t i = 0; i < SIZE_COUNT; i++) {
                folding f = {.op = op,
                             .output_type = op == CUL_OP_SUM ? random_sum_type(type) : type,
                             .options = {.size = sizeof f.options}};
                const uint64_t count = size_at(i, cul_type_size(f.output_type));
                if ((op != CUL_OP_SUM && random_below(3) != 0) ||
                    !begin_case(count, "operator %d on %s", (int)op, cul_type_name(type))) {
                    continue;
                }
                f.input = new_array(type, count);
                fill_for(f.input, op);
                const array start = new_array(f.output_type, 1);
                fill_for(start, op);
                const number initial = get(start, 0);
                if (random_below(3) == 0) {
                    f.options.initial = start.data;
                    f.initial = &initial;
                }
                check(&f);
            }
        }
    }
}

/* Several tests, so that they run side by side. */
#define FOLDING_TESTS(suite, check)                                                                \
    Test(suite, of_8_bit_integers) {                                                               \
        each_folding(CUL_I8, CUL_U8, check);                                                       \
    }                                                                                              \
    Test(suite, of_16_bit_integers) {                                                              \
        each_folding(CUL_I16, CUL_U16, check);                                                     \
    }                                                                                              \
    Test(suite, of_32_and_64_bit_integers) {                                                       \
        each_folding(CUL_I32, CUL_U64, check);                                                     \
    }                                                                                              \
    Test(suite, of_floats) {                                                                       \
        each_folding(CUL_F16, CUL_F64, check);                                                     \
    }

#endif
