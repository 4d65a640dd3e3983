/* The scope in which any layer queues work on a stream. */
#include "stream/stream.h"

static cul_status begin(culi_op *op, cul_stream stream, bool relax) {
    CUL_TRY(culi_stream_get(stream, &op->stream));
    op->device = op->stream->device;
    op->native = op->stream->timeline->native;
    op->capture = NULL;
    op->queues = true;
    op->zeroed = NULL;
    op->hold_count = 0;
    op->more_holds = (culi_resources){0};
    const bool may_capture =
        culi_timeline_is_exposed(op->stream->timeline) || atomic_load(&op->stream->capture) != NULL;
    cul_status status = culi_context_enter_as(op->device, relax || may_capture, &op->context);
    if (CULI_UNLIKELY(status != CUL_OK)) {
        culi_object_unref(&op->stream->object);
        return status;
    }
    if (may_capture && (status = culi_capture_find(op->native, &op->capture)) != CUL_OK) {
        return culi_op_end(op, status);
    }
    return CUL_OK;
}

cul_status culi_op_begin(culi_op *op, cul_stream stream) {
    return begin(op, stream, true);
}

cul_status culi_op_begin_harmless(culi_op *op, cul_stream stream) {
    return begin(op, stream, false);
}

static void leave_capture(culi_op *op) {
    pthread_mutex_lock(&op->capture->lock);
    for (size_t at = 0; at < op->capture->scratch.count; at++) {
        if (op->capture->scratch.items[at].user == op) {
            op->capture->scratch.items[at].user = NULL;
        }
    }
    pthread_mutex_unlock(&op->capture->lock);
    culi_object_unref(&op->capture->object);
}

cul_status culi_op_end(culi_op *op, cul_status status) {
    /* Before the holds go: a resource takes its tickets when its last reference does. */
    if (op->capture != NULL) {
        leave_capture(op);
    } else if (op->queues) {
        culi_timeline_advance(op->stream->timeline);
        culi_timeline_note_work(op->stream->timeline);
    }
    if (op->zeroed != NULL && status == CUL_OK) {
        op->zeroed = atomic_exchange(&op->stream->zeroed, op->zeroed);
    }
    culi_object_unref((culi_object *)op->zeroed);
    for (size_t at = 0; at < op->hold_count; at++) {
        culi_object_unref(&op->holds[at]->object);
    }
    if (op->more_holds.items != NULL) {
        culi_resources_clear(&op->more_holds);
    }
    culi_collect_if_due(op->device);
    culi_context_leave(&op->context);
    culi_object_unref(&op->stream->object);
    return status;
}

cul_status culi_op_hold(culi_op *op, culi_resource *resource) {
    cul_status status = op->capture != NULL ? culi_capture_keep(op->capture, resource)
                                            : culi_resource_use(resource, op->stream->timeline);
    if (CULI_LIKELY(status == CUL_OK && op->hold_count < CULI_OP_INLINE_HOLDS)) {
        op->holds[op->hold_count++] = resource;
    } else if (status == CUL_OK &&
               (status = CULI_RESERVE(op->more_holds, CULI_OP_INLINE_HOLDS)) == CUL_OK) {
        CULI_PUSH(op->more_holds, resource);
    } else {
        culi_object_unref(&resource->object);
    }
    return status;
}

cul_status culi_op_refuse_capture(const culi_op *op, const char *instead) {
    if (op->capture == NULL) {
        return CUL_OK;
    }
    return culi_fail(
        CUL_ERROR_CAPTURE,
        "this call cannot be captured, and the stream's capture goes on without it%s%s",
        instead != NULL ? "; " : "", instead != NULL ? instead : "");
}

cul_status culi_op_wait(culi_op *op) {
    culi_timeline *timeline = op->stream->timeline;
    const uint64_t ticket = culi_timeline_advance(timeline);
    CUL_TRY(cul_cuStreamSynchronize(op->native));
    culi_timeline_saw_idle(timeline, ticket);
    op->queues = false;
    return CUL_OK;
}
