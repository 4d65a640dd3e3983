/* One launch of the select kernel, for the algorithms that pick elements or find runs. */
#ifndef CULVERT_ALGORITHMS_SELECTION_H
#define CULVERT_ALGORITHMS_SELECTION_H

#include "algorithms/plan.h"

/* Arrays that an algorithm does not have stay zero. */
typedef struct culi_selection {
    culi_users users;
    culi_source source;
    culi_array count, kept, rejected, positions, flags;
    /* The user's predicate or equality in an instance, or NULL. */
    const char *test;
    culi_select_arguments arguments;
} culi_selection;

/* Zeroes the selection, and checks its input and count. */
cul_status culi_selection_begin(culi_op *op, culi_selection *selection, cul_span input,
                                const char *name, const cul_operator *expression, cul_span count);

/* Checks an output for elements, which may be in place. */
cul_status culi_selection_output(culi_op *op, const culi_selection *selection, cul_span span,
                                 const char *name, culi_array *output);

/* Refuses outputs that overlap each other. */
cul_status culi_selection_check(const culi_selection *selection);

/* Checks that too. */
cul_status culi_selection_launch(culi_op *op, culi_selection *selection);

#endif
