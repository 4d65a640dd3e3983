/* Operators, and the rules that every algorithm shares.
 *
 * An algorithm queues its work on the stream and returns. It does not wait for the GPU (though the
 * driver does, once, to load a family of kernels), takes its
 * own scratch memory, may be captured in a graph, and may be called from any thread. The same input
 * gives the same bits on every run. All spans are in memory that the GPU can reach, results and
 * counts included. Indices, offsets and counts may be i32, u32, i64 or u64. Outputs may not overlap
 * each other or an input, except where a function says that it works in place. */
#ifndef CULVERT_OPERATOR_H
#define CULVERT_OPERATOR_H

#include <culvert/span.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Integers wrap around. The minimum or maximum of floats is NaN if any of them is. */
typedef enum cul_op {
    CUL_OP_SUM = 0,
    CUL_OP_PRODUCT,
    CUL_OP_MIN,
    CUL_OP_MAX,
    /** The bitwise operators take integers only. */
    CUL_OP_AND,
    CUL_OP_OR,
    CUL_OP_XOR,
    /** The cul_operator in the call's options. */
    CUL_OP_CUSTOM
} cul_op;

enum { CUL_MAX_STATE_SIZE = 1024 };

/** A device function of the caller's: an operator, a predicate, a comparator or an expression.
 *
 *  It is plain data, read only during the call that takes it. The first call with new code compiles
 *  a kernel, which the kernel cache keeps; new state needs no compilation. The function must have
 *  no side effects. */
typedef struct cul_operator {
    size_t size;
    /** The function's name: a C identifier. */
    const char *name;
    /** CUDA C++ that defines `Result name(Operand...)`, with operands by value or const reference,
     *  and the state as a last parameter if there is any. Give this or `ltoir`. */
    const char *source;
    /** LTO-IR, or a fatbin that holds it, which defines
     *  `extern "C" void name(const void *state, void *result, const void *operand...)`. */
    const void *ltoir;
    size_t ltoir_size;
    /** Bytes to hand to the function, up to CUL_MAX_STATE_SIZE. May be NULL. */
    const void *state;
    size_t state_size;
    /** The buffers that the state points into, to be kept alive for the work. May be NULL. */
    const cul_buffer *buffers;
    size_t buffer_count;
} cul_operator;

#ifdef __cplusplus
}
#endif

#endif
