/* Turns an operator, an input and an output's type into a kernel's name and arguments. */
#ifndef CULVERT_ALGORITHMS_FOLD_H
#define CULVERT_ALGORITHMS_FOLD_H

#include "algorithms/plan.h"

#include <culvert/reduce.h>

typedef struct culi_folding {
    cul_op op;
    culi_users users;
    culi_source source;
    culi_array output;
    /* The kernel's item, such as "u32", and its fold, such as "sum<u32>". */
    culi_type_text item;
    culi_name fold;
    /* `initial` holds the operator's identity where the caller gave nothing. */
    culi_fold arguments;
} culi_folding;

/* Refuses an operator that is unknown, does not suit the type, or disagrees with `custom`. */
cul_status culi_check_op(cul_op op, const cul_operator *custom, const culi_array *input);

/* The name of a built-in operator's fold, such as "extreme", and its masks for the type. */
const char *culi_builtin_fold(cul_op op, cul_type type, culi_u64 masks[2]);

/* The bits of a number type's 1. */
uint64_t culi_type_one(cul_type type);

cul_status culi_folding_get(culi_op *op, cul_span output, const char *output_name, cul_span input,
                            const char *input_name, cul_op code, const cul_fold_options *options,
                            culi_folding *folding);

/* Refuses a custom operator with no initial value. `why` ends the message. */
cul_status culi_folding_require_start(const culi_folding *folding, const char *why);

/* Finds the `kernel` that takes a fold, such as "scan", in `file`. */
cul_status culi_folding_find(culi_op *op, const culi_folding *folding, const char *kernel,
                             const char *file, culi_instance *instance);

/* The same for a kernel that takes a reducer, and the arguments that it shares with "reduce". */
cul_status culi_folding_find_reducer(culi_op *op, const culi_folding *folding, const char *kernel,
                                     const char *file, culi_instance *instance,
                                     culi_reduce_arguments *arguments);

/* The bits of an input element that changes no result of a built-in reducer. */
uint64_t culi_folding_neutral(const culi_folding *folding);

#endif
