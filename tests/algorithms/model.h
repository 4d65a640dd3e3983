/* Plain C arithmetic on elements of any built-in type, as the reference for the kernels. */
#ifndef CULVERT_TESTS_ALGORITHMS_MODEL_H
#define CULVERT_TESTS_ALGORITHMS_MODEL_H

#include "arrays.h"

__extension__ typedef __int128 wide;

/* Integers use `whole` and floats `real`. */
typedef struct number {
    wide whole;
    double real;
} number;

static inline number whole(wide value) {
    return (number){value, (double)value};
}

static inline bool is_float(cul_type type) {
    return type >= CUL_F16 && type <= CUL_F64;
}

static inline bool is_signed(cul_type type) {
    return type == CUL_I8 || type == CUL_I16 || type == CUL_I32 || type == CUL_I64;
}

static inline bool has_op(cul_type type, cul_op op) {
    return op < CUL_OP_AND || !is_float(type);
}

number get(array from, uint64_t index);

/* Rounds or wraps to the array's type. */
void put(array to, uint64_t index, number value);

number apply(cul_op op, cul_type type, number a, number b);
number identity(cul_op op, cul_type type);

/* Sorting's order: NaNs last, and equal to each other. */
bool comes_before(cul_type type, number a, number b);

/* How many of the sorted elements come before `value`, or with `or_equal` do not come after it. */
uint64_t count_before(array sorted, number value, bool or_equal);

/* Values whose fold under `op` is exact in any order, and keeps changing along the array. */
void fill_for(array values, cul_op op);

/* Any bits at all, with a type's extremes, zeros, infinities and NaNs common among them. */
void fill_with_anything(array values);

/* Offsets into `count` elements, of a random type, with lengths from one of several mixes. Unless
 * `whole_input`, they may leave elements out at both ends. */
array random_offsets(uint64_t count, bool whole_input);

/* The type of a sum: the input's, or any wider one that is allowed. */
cul_type random_sum_type(cul_type input);

/* Folds elements `first` to `last - 1` of `input` into one of `type`. `initial` may be NULL. */
number fold(array input, uint64_t first, uint64_t last, cul_op op, cul_type type,
            const number *initial);

#endif
