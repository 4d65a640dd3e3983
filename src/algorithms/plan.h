/* What the planners share: inputs, tiles, and the memory through which blocks talk. */
#ifndef CULVERT_ALGORITHMS_PLAN_H
#define CULVERT_ALGORITHMS_PLAN_H

#include "algorithms/check.h"
#include "algorithms/instance.h"

/* Far more than memory holds. It bounds what an expression can ask for. */
#define CULI_MAX_COUNT (UINT64_C(1) << 40)

/* An algorithm's input: memory, or an expression, whose array then has no address. */
typedef struct culi_source {
    culi_array array;
    /* The expression's name in an instance, or NULL. */
    const char *expression;
} culi_source;

cul_status culi_source_get(culi_op *op, culi_users *users, cul_span span, const char *name,
                           const cul_operator *expression, culi_source *source);

static inline culi_input culi_input_of(const culi_source *source) {
    const culi_array *array = &source->array;
    return (culi_input){array->address, array->count, array->size,
                        culi_type_is_signed(array->type) || array->type == CUL_BF16};
}

typedef struct culi_name {
    char text[128];
} culi_name;

/* The last template argument of a kernel with items of type `item`, comma included: "" for memory
 * that is read as it is. */
culi_name culi_source_argument(const culi_source *source, const char *item);

/* How a one-pass kernel cuts its input. */
typedef struct culi_tiling {
    /* Tiles have at most `most_bytes` for each thread, and `resident` of them should fit on a
     * multiprocessor. */
    unsigned most_bytes;
    unsigned resident;
    /* Shared memory for each element, in eighths of a byte, beside the element itself. */
    unsigned extra_bits;
    /* A thread's items are a multiple of this; zero for an odd number of vectors. */
    unsigned step;
} culi_tiling;

typedef struct culi_tiles {
    unsigned threads;
    unsigned items_per_thread;
    uint64_t count;
    size_t shared_bytes;
} culi_tiles;

/* There is at least one element. */
cul_status culi_plan_tiles(const culi_op *op, uint64_t elements, uint32_t element_size,
                           culi_tiling tiling, culi_tiles *tiles);

/* Counters and `words` of boxes, for the op's next launch. */
cul_status culi_mail_take(culi_op *op, uint64_t words, culi_mail *mail);

/* Mail for a look-back among `blocks`, with boxes of `words` each. One block needs none. */
cul_status culi_mail_take_tree(culi_op *op, uint64_t blocks, uint32_t words, culi_mail *mail);

/* Sets each element of the array to `value`. */
cul_status culi_fill(culi_op *op, const culi_array *output, const void *value);

#endif
