#include "memory/scratch.h"

#include "memory/buffer.h"

/* Zeroed scratch is at least this large, so that a stream seldom has to replace it. */
enum { LEAST_ZEROED = 64 << 10 };

static bool reuse_captured(culi_op *op, size_t bytes, CUdeviceptr *address) {
    culi_captured_scratch *best = NULL;
    pthread_mutex_lock(&op->capture->lock);
    for (size_t at = 0; at < op->capture->scratch.count; at++) {
        culi_captured_scratch *scratch = &op->capture->scratch.items[at];
        if (scratch->timeline == op->stream->timeline->id && scratch->user == NULL &&
            scratch->bytes >= bytes && (best == NULL || scratch->bytes < best->bytes)) {
            best = scratch;
        }
    }
    if (best != NULL) {
        best->user = op;
        *address = best->address;
    }
    pthread_mutex_unlock(&op->capture->lock);
    return best != NULL;
}

static cul_status offer_for_reuse(culi_op *op, size_t bytes, CUdeviceptr address) {
    pthread_mutex_lock(&op->capture->lock);
    const cul_status status = CULI_RESERVE(op->capture->scratch, 1);
    if (status == CUL_OK) {
        CULI_PUSH(op->capture->scratch,
                  ((culi_captured_scratch){op->stream->timeline->id, op, address, bytes}));
    }
    pthread_mutex_unlock(&op->capture->lock);
    return status;
}

cul_status culi_op_scratch(culi_op *op, size_t bytes, CUdeviceptr *address) {
    const bool reusable = op->capture != NULL && !culi_timeline_is_per_thread(op->stream->timeline);
    *address = 0;
    if (bytes == 0 || (reusable && reuse_captured(op, bytes, address))) {
        return CUL_OK;
    }
    culi_buffer *buffer;
    CUL_TRY(culi_buffer_create(op->stream, bytes, CUL_MEMORY_DEVICE, false, &buffer));
    *address = buffer->address;
    CUL_TRY(culi_op_hold(op, &buffer->resource));
    return reusable ? offer_for_reuse(op, bytes, *address) : CUL_OK;
}

cul_status culi_op_zeroed(culi_op *op, size_t bytes, CUdeviceptr *address) {
    /* A graph may run beside the stream, and per-thread streams beside each other. */
    if (op->capture != NULL || culi_timeline_is_per_thread(op->stream->timeline)) {
        CUL_TRY(culi_op_scratch(op, bytes, address));
        return bytes == 0 ? CUL_OK : cul_cuMemsetD8Async(*address, 0, bytes, op->native);
    }
    /* Taking it from the stream keeps out another thread's call, which makes its own. */
    culi_buffer *buffer = (culi_buffer *)atomic_exchange(&op->stream->zeroed, NULL);
    const bool fits = buffer != NULL && buffer->bytes >= bytes;
    if (!fits) {
        culi_buffer_unref(buffer);
        bytes = bytes > LEAST_ZEROED ? bytes : LEAST_ZEROED;
        CUL_TRY(culi_buffer_create(op->stream, bytes, CUL_MEMORY_DEVICE, false, &buffer));
    }
    op->zeroed = &buffer->resource;
    *address = buffer->address;
    return fits ? CUL_OK : cul_cuMemsetD8Async(*address, 0, bytes, op->native);
}
