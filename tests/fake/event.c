/* Events, and streams that wait for them. */
#include "fake/driver.h"

/* An event that was opened from an IPC handle stands for its original. */
static CUresult resolve(CUevent *event) {
    FAKE_TRY(fake_check_usable(*event, FAKE_EVENT));
    CUevent original = (*event)->original;
    if (!original) {
        return CUDA_SUCCESS;
    }
    if (!original->object.alive || original->object.serial != (*event)->original_serial) {
        return fake_violation(CUDA_ERROR_INVALID_HANDLE, "the exported event was destroyed");
    }
    *event = original;
    return CUDA_SUCCESS;
}

void fake_event_record(CUevent event, CUstream stream) {
    event->record = fake_serial();
    event->capture_id = 0;
    fake_submit(stream, (fake_work){.kind = FAKE_RECORD, .event = event, .serial = event->record});
    event->point = fake_queue_end(stream->queue);
}

fake_point fake_event_point(CUevent event) {
    return (event->original ? event->original : event)->point;
}

void fake_event_destroy(CUevent event) {
    fake_nodes_clear(&event->frontier);
    fake_destroy(event);
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_REQUIRE(event && flags < 8);
    FAKE_REQUIRE(!(flags & CU_EVENT_INTERPROCESS) || flags & CU_EVENT_DISABLE_TIMING);
    *event = fake_create(FAKE_EVENT, sizeof **event, fake_current());
    (*event)->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check_usable(event, FAKE_EVENT));
    fake_event_destroy(event);
    return CUDA_SUCCESS;
}

static CUresult capture_external(CUstream stream, CUevent event, fake_work_kind kind) {
    if (!stream->capture) {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    return fake_submit(stream,
                       (fake_work){.kind = kind, .event = event, .serial = event->object.serial});
}

static CUresult record(CUevent event, CUstream stream, unsigned flags) {
    FAKE_TRY(fake_stream_resolve(&stream));
    FAKE_TRY(fake_check(event, FAKE_EVENT));
    if (event->object.context != stream->object.context) {
        return fake_violation(CUDA_ERROR_INVALID_HANDLE, "the event is in another context");
    }
    FAKE_TRY(resolve(&event));
    if (flags == CU_EVENT_RECORD_EXTERNAL) {
        return capture_external(stream, event, FAKE_RECORD);
    }
    if (stream->capture) {
        return fake_capture_record(stream, event);
    }
    FAKE_TRY(fake_capture_refuse(stream));
    fake_event_record(event, stream);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    FAKE_ENTER(FAKE_INIT);
    return record(event, stream, 0);
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
    FAKE_ENTER(FAKE_INIT);
    return record(event, stream, flags);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_stream_resolve(&stream));
    FAKE_TRY(resolve(&event));
    if (flags == CU_EVENT_WAIT_EXTERNAL) {
        return capture_external(stream, event, FAKE_WAIT);
    }
    if (stream->capture || event->capture_id) {
        return fake_capture_wait(stream, event);
    }
    return fake_submit(stream, (fake_work){.after = event->point});
}

static CUresult resolve_uncaptured(CUevent *event) {
    FAKE_TRY(resolve(event));
    return fake_capture_refuse_event(*event);
}

static CUresult prepare_to_ask(CUevent *event) {
    FAKE_TRY(resolve_uncaptured(event));
    return fake_capture_check_unsafe();
}

CUresult cuEventQuery(CUevent event) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(prepare_to_ask(&event));
    FAKE_TRY(fake_look_for_fault(event->object.context));
    return fake_query(event->point);
}

CUresult cuEventSynchronize(CUevent event) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(prepare_to_ask(&event));
    CUcontext context = event->object.context;
    const uint64_t serial = event->object.serial;
    fake_wait(event->point);
    if (context->active && (!event->object.alive || event->object.serial != serial)) {
        return fake_violation(CUDA_ERROR_INVALID_HANDLE, "the event was destroyed meanwhile");
    }
    return fake_look_for_fault(context);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(milliseconds);
    FAKE_TRY(resolve_uncaptured(&start));
    FAKE_TRY(resolve_uncaptured(&end));
    if ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING || !start->record || !end->record ||
        start->object.context != end->object.context) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    if (!fake_passed(start->point) || !fake_passed(end->point)) {
        return CUDA_ERROR_NOT_READY;
    }
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return CUDA_SUCCESS;
}
