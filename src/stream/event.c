#include "stream/event.h"

#include "stream/stream.h"

static void end_event(culi_resource *resource) {
    culi_event *event = (culi_event *)resource;
    culi_context context;
    if (culi_context_enter_to_clean(resource->device, &context)) {
        (void)cul_cuEventDestroy(event->native);
        culi_context_leave(&context);
    }
    culi_resource_free(resource);
}

static const culi_resource_type event_type = {
    .object = {.kind = CULI_EVENT, .destroy = culi_resource_retire}, .end = end_event};

static cul_status wrap(culi_device *device, CUevent native, const cul_event_options *options,
                       cul_event *handle) {
    culi_event *event;
    cul_status status = culi_resource_create(&event_type, sizeof *event, device, (void *)&event);
    if (status != CUL_OK) {
        culi_quiet_begin();
        (void)cul_cuEventDestroy(native);
        culi_quiet_end();
        return status;
    }
    event->native = native;
    event->timing = options->timing;
    event->shareable = options->shareable;
    status = culi_object_set_label(&event->resource.object, options->label);
    if (status != CUL_OK) {
        culi_object_unref(&event->resource.object);
        return status;
    }
    return culi_device_publish(device, &event->resource.object, &handle->id);
}

cul_status culi_event_adopt(culi_device *device, CUevent native, cul_event *event) {
    return wrap(device, native, &(cul_event_options){0}, event);
}

static cul_status create(cul_device handle, const cul_event_options *options, cul_event *event) {
    CULI_REQUIRE(event);
    cul_event_options chosen;
    CUL_TRY(culi_read_options(&chosen, sizeof chosen, options));
    if (chosen.timing && chosen.shareable) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "a shareable event cannot have timing");
    }
    culi_device *device;
    culi_context context;
    CUevent native;
    CUL_TRY(culi_device_begin(handle, &device, &context));
    cul_status status =
        cul_cuEventCreate(&native, (chosen.timing ? 0 : CU_EVENT_DISABLE_TIMING) |
                                       (chosen.shareable ? CU_EVENT_INTERPROCESS : 0));
    if (status == CUL_OK) {
        status = wrap(device, native, &chosen, event);
    }
    return culi_device_end(device, &context, status);
}

cul_status cul_event_create(cul_device device, const cul_event_options *options, cul_event *event) {
    return CULI_CALL(create(device, options, event));
}

cul_status cul_event_release(cul_event event) {
    return CULI_CALL(culi_object_release(event.id, CULI_EVENT));
}

cul_status culi_event_check_device(culi_event *event, const culi_device *device) {
    CUL_TRY(culi_device_verify(event->resource.device));
    if (!culi_same_gpu(event->resource.device, device)) {
        return culi_fail(CUL_ERROR_WRONG_DEVICE, "the event belongs to device %d, and not to %d",
                         event->resource.device->properties.ordinal, device->properties.ordinal);
    }
    return CUL_OK;
}

static cul_status record(culi_op *op, cul_event handle) {
    culi_event *event;
    op->queues = false;
    CUL_TRY(culi_event_get(handle, &event));
    cul_status status = culi_event_check_device(event, op->device);
    if (status == CUL_OK && (status = cul_cuEventRecord(event->native, op->native)) == CUL_OK) {
        atomic_store(&event->capture, op->capture != NULL ? op->capture->id : 0);
    }
    culi_object_unref(&event->resource.object);
    return status;
}

CULI_HOT cul_status cul_event_record(cul_stream stream, cul_event event) {
    return CULI_QUEUE_HARMLESS(stream, record(&scope, event));
}

cul_status culi_event_poll(CUevent event, int64_t timeout_ns) {
    cul_status status;
    if (timeout_ns == 0) {
        status = cul_cuEventQuery(event);
        return status == CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY) ? CUL_TIMED_OUT : status;
    }
    const culi_poll poll = culi_poll_begin(timeout_ns);
    while ((status = cul_cuEventQuery(event)) == CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY)) {
        if (!culi_poll_again(&poll)) {
            return CUL_TIMED_OUT;
        }
    }
    return status;
}

static cul_status refuse_captured(culi_event *event) {
    return atomic_load(&event->capture) == 0
               ? CUL_OK
               : culi_fail(CUL_ERROR_CAPTURE,
                           "the event was last recorded during a capture, where it only orders the "
                           "graph; cul_graph_add_event_record records one at each launch");
}

static cul_status wait_for(culi_event *event, int64_t timeout_ns) {
    culi_context context;
    CUL_TRY(refuse_captured(event));
    CUL_TRY(culi_context_enter(event->resource.device, &context));
    const cul_status status = timeout_ns < 0 ? cul_cuEventSynchronize(event->native)
                                             : culi_event_poll(event->native, timeout_ns);
    culi_collect_if_due(event->resource.device);
    culi_context_leave(&context);
    return status;
}

/* `unfinished` is the answer if the time runs out. */
static cul_status wait_on_host(cul_event handle, int64_t timeout_ns, cul_status unfinished) {
    culi_event *event;
    CUL_TRY(culi_event_get(handle, &event));
    const cul_status status = wait_for(event, timeout_ns);
    culi_object_unref(&event->resource.object);
    return status == CUL_TIMED_OUT ? unfinished : status;
}

CULI_HOT cul_status cul_event_query(cul_event event) {
    return CULI_CALL(wait_on_host(event, 0, CUL_NOT_READY));
}

cul_status cul_event_wait(cul_event event) {
    return CULI_CALL(wait_on_host(event, CUL_FOREVER, CUL_TIMED_OUT));
}

cul_status cul_event_wait_timeout(cul_event event, int64_t timeout_ns) {
    return CULI_CALL(wait_on_host(event, timeout_ns, CUL_TIMED_OUT));
}

static cul_status measure(culi_event *start, culi_event *end, double *seconds) {
    if (!start->timing || !end->timing) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "the %s event was made without `timing`",
                         start->timing ? "end" : "start");
    }
    CUL_TRY(refuse_captured(start));
    CUL_TRY(refuse_captured(end));
    CUL_TRY(culi_event_check_device(end, start->resource.device));
    culi_context context;
    float milliseconds = 0;
    CUL_TRY(culi_context_enter(start->resource.device, &context));
    /* Waiting takes twice as long as asking, even for an event that has finished. */
    cul_status status = cul_cuEventElapsedTime(&milliseconds, start->native, end->native);
    if (status == CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY) &&
        (status = wait_for(start, CUL_FOREVER)) == CUL_OK &&
        (status = wait_for(end, CUL_FOREVER)) == CUL_OK) {
        status = cul_cuEventElapsedTime(&milliseconds, start->native, end->native);
    }
    culi_context_leave(&context);
    if (status == CUL_STATUS_CUDA(CUDA_ERROR_INVALID_HANDLE)) {
        return culi_fail(CUL_ERROR_INVALID_STATE, "both events must have been recorded");
    }
    CUL_TRY(status);
    *seconds = milliseconds / 1000.0;
    return CUL_OK;
}

static cul_status elapsed(cul_event start, cul_event end, double *seconds) {
    CULI_REQUIRE(seconds);
    culi_event *first;
    culi_event *second;
    CUL_TRY(culi_event_get(start, &first));
    cul_status status = culi_event_get(end, &second);
    if (status == CUL_OK) {
        status = measure(first, second, seconds);
        culi_object_unref(&second->resource.object);
    }
    culi_object_unref(&first->resource.object);
    return status;
}

cul_status cul_event_elapsed(cul_event start, cul_event end, double *seconds) {
    return CULI_CALL(elapsed(start, end, seconds));
}

static cul_status native_event(cul_event handle, CUevent *native) {
    CULI_REQUIRE(native);
    culi_event *event;
    CUL_TRY(culi_event_get(handle, &event));
    const cul_status status = culi_device_verify(event->resource.device);
    if (status == CUL_OK) {
        *native = event->native;
    }
    culi_object_unref(&event->resource.object);
    return status;
}

cul_status cul_event_native(cul_event event, struct CUevent_st **native) {
    return CULI_CALL(native_event(event, native));
}
