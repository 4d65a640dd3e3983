/* Streams, and the scope in which any layer queues work on one. */
#ifndef CULVERT_STREAM_STREAM_H
#define CULVERT_STREAM_STREAM_H

#include "stream/capture.h"

#include <culvert/stream.h>

enum { CULI_STREAM_ARENAS = 2, CULI_OP_INLINE_HOLDS = 64 };

typedef struct culi_stream {
    culi_object object;
    culi_device *device;
    culi_timeline *timeline;
    /* The capture that the library began here. */
    _Atomic(culi_capture *) capture;
    /* These belong to the memory core. The stream drops its reference to `zeroed`. */
    _Atomic(void *) arenas[CULI_STREAM_ARENAS];
    _Atomic(culi_resource *) zeroed;
} culi_stream;

/* One public call's work on a stream. While it lasts, the device is entered, and all that the work
 * uses is held. */
typedef struct culi_op {
    culi_stream *stream;
    culi_device *device;
    CUstream native;
    /* NULL unless the stream is capturing. */
    culi_capture *capture;
    /* Whether to count work on the timeline at the end. True unless cleared. */
    bool queues;
    culi_context context;
    /* The stream's zeroed scratch, while this call has it. */
    culi_resource *zeroed;
    size_t hold_count;
    culi_resource *holds[CULI_OP_INLINE_HOLDS];
    culi_resources more_holds;
} culi_op;

static inline cul_status culi_stream_get(cul_stream handle, culi_stream **stream) {
    return culi_object_get(handle.id, CULI_STREAM, (void *)stream);
}

cul_status culi_op_begin(culi_op *op, cul_stream stream);

/* For work that no capture mode forbids, such as a launch: saves two driver calls. Holding and
 * collecting, which may make forbidden calls, enter the device again. */
cul_status culi_op_begin_harmless(culi_op *op, cul_stream stream);

/* Passes `status` on. */
cul_status culi_op_end(culi_op *op, cul_status status);

/* Gives the status of `work`, an expression that uses an op named `scope`. */
#define CULI_IN_OP(stream, work) CULI_IN_OP_FROM(culi_op_begin, stream, work)
#define CULI_IN_OP_FROM(begin, stream, work)                                                       \
    __extension__({                                                                                \
        culi_op scope;                                                                             \
        const cul_status culi_begun_ = (begin)(&scope, stream);                                    \
        culi_begun_ != CUL_OK ? culi_begun_ : culi_op_end(&scope, work);                           \
    })

/* The body of a public function: `return CULI_QUEUE(stream, record(&scope, event));`. */
#define CULI_QUEUE(stream, work) CULI_CALL(CULI_IN_OP(stream, work))
#define CULI_QUEUE_HARMLESS(stream, work)                                                          \
    CULI_CALL(CULI_IN_OP_FROM(culi_op_begin_harmless, stream, work))

/* Keeps the resource alive for the work about to be queued, or for the graph being captured. Takes
 * over one reference, even when it fails. */
cul_status culi_op_hold(culi_op *op, culi_resource *resource);

/* Fails during a capture, and leaves that usable. `instead` says what to do, and may be NULL. */
cul_status culi_op_refuse_capture(const culi_op *op, const char *instead);

/* Waits for the stream. Queue nothing more in this scope. */
cul_status culi_op_wait(culi_op *op);

#endif
