/* Turns spans into checked addresses. */
#ifndef CULVERT_MEMORY_SPAN_H
#define CULVERT_MEMORY_SPAN_H

#include "memory/buffer.h"

typedef struct culi_range {
    CUdeviceptr address;
    uint64_t bytes;
    /* NULL for memory that other code owns. */
    culi_buffer *buffer;
} culi_range;

/* Checks the span's type, handle and bounds. `name` says which argument it is, as in "output". On
 * success the caller owns a reference to `range->buffer`. */
cul_status culi_span_resolve(cul_span span, const char *name, culi_range *range);

/* Like culi_span_resolve(), for the `bytes` that an array covers from its first row's start. */
cul_status culi_span_resolve_bytes(cul_span span, uint64_t bytes, const char *name,
                                   culi_range *range);

/* Like culi_span_resolve(), and checks that kernels on the device can use the elements: that they
 * can reach them, and that built-in types are aligned. */
cul_status culi_span_resolve_on(culi_device *device, cul_span span, const char *name,
                                culi_range *range);

/* Like culi_span_resolve_on(), for work that `op` is about to queue. The op holds the buffer. */
cul_status culi_op_span(culi_op *op, cul_span span, const char *name, culi_range *range);

static inline bool culi_ranges_overlap(culi_range one, culi_range other) {
    return one.bytes != 0 && other.bytes != 0 && one.address < other.address + other.bytes &&
           other.address < one.address + one.bytes;
}

#endif
