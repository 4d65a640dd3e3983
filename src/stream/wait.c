/* Waiting for a stream: on the host, or in another stream. */
#include "stream/cache.h"
#include "stream/event.h"
#include "stream/stream.h"

static cul_status wait_with_timeout(culi_op *op, int64_t timeout_ns) {
    CUevent event;
    CUL_TRY(culi_cache_take_event(op->device, &event));
    cul_status status = cul_cuEventRecord(event, op->native);
    if (status == CUL_OK) {
        status = culi_event_poll(event, timeout_ns);
    }
    culi_cache_give_event(op->device, event);
    return status;
}

/* `unfinished` is the answer if the time runs out. */
static cul_status wait_on_host(culi_op *op, int64_t timeout_ns, cul_status unfinished) {
    op->queues = false;
    CUL_TRY(culi_op_refuse_capture(op, "captured work runs when the graph is launched"));
    const uint64_t ticket = atomic_load(&op->stream->timeline->queued);
    const cul_status status = timeout_ns < 0    ? cul_cuStreamSynchronize(op->native)
                              : timeout_ns == 0 ? cul_cuStreamQuery(op->native)
                                                : wait_with_timeout(op, timeout_ns);
    if (status == CUL_OK) {
        culi_timeline_saw_idle(op->stream->timeline, ticket);
        culi_collect(op->device, CULI_POLL);
    }
    return status == CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY) ? unfinished : status;
}

cul_status cul_stream_query(cul_stream stream) {
    return CULI_QUEUE(stream, wait_on_host(&scope, 0, CUL_NOT_READY));
}

CULI_HOT cul_status cul_stream_wait(cul_stream stream) {
    return CULI_QUEUE(stream, wait_on_host(&scope, CUL_FOREVER, CUL_TIMED_OUT));
}

cul_status cul_stream_wait_timeout(cul_stream stream, int64_t timeout_ns) {
    return CULI_QUEUE(stream, wait_on_host(&scope, timeout_ns, CUL_TIMED_OUT));
}

/* Waits for an event that was recorded in the given capture, or with zero in none. The driver ends
 * a capture for any of the mistakes refused here. */
static cul_status wait_for(culi_op *op, CUevent event, uint64_t capture) {
    if (op->capture != NULL && op->capture->id != capture) {
        return culi_fail(CUL_ERROR_CAPTURE,
                         "a capturing stream cannot wait for work outside its own capture");
    }
    if (op->capture == NULL && capture != 0) {
        culi_timeline *timeline = op->stream->timeline;
        if (timeline->native == CU_STREAM_LEGACY) {
            return culi_fail(CUL_ERROR_CAPTURE, "the legacy default stream cannot join a capture");
        }
        /* From here on the stream can be in a capture that was not begun on it. */
        culi_timeline_mark(timeline);
        atomic_store(&timeline->exposed, true);
        atomic_store(&timeline->joined, true);
        op->queues = false;
    }
    return cul_cuStreamWaitEvent(op->native, event, 0);
}

static cul_status follow(culi_op *op, culi_op *source) {
    CUevent event;
    culi_context context;
    source->queues = false;
    CUL_TRY(culi_cache_take_event(source->device, &event));
    cul_status status = cul_cuEventRecord(event, source->native);
    if (status == CUL_OK && (status = culi_context_enter(op->device, &context)) == CUL_OK) {
        status = wait_for(op, event, source->capture != NULL ? source->capture->id : 0);
        culi_context_leave(&context);
    }
    culi_cache_give_event(source->device, event);
    return status;
}

static cul_status wait_for_stream(culi_op *op, cul_stream other) {
    return CULI_IN_OP(other, follow(op, &scope));
}

CULI_HOT cul_status cul_stream_wait_stream(cul_stream stream, cul_stream other) {
    return CULI_QUEUE(stream, wait_for_stream(&scope, other));
}

static cul_status wait_for_event(culi_op *op, cul_event handle) {
    culi_event *event;
    CUL_TRY(culi_event_get(handle, &event));
    const uint64_t capture = atomic_load(&event->capture);
    cul_status status = culi_device_verify(event->resource.device);
    if (status == CUL_OK && op->capture != NULL && capture == 0) {
        /* The graph gets a node that waits for the event's latest record at each launch. */
        if ((status = culi_capture_keep(op->capture, &event->resource)) == CUL_OK) {
            status = cul_cuStreamWaitEvent(op->native, event->native, CU_EVENT_WAIT_EXTERNAL);
        }
    } else if (status == CUL_OK) {
        status = wait_for(op, event->native, capture);
    }
    culi_object_unref(&event->resource.object);
    return status;
}

cul_status cul_stream_wait_event(cul_stream stream, cul_event event) {
    return CULI_QUEUE(stream, wait_for_event(&scope, event));
}
