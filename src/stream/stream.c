/* A stream's life. */
#include "stream/stream.h"

static void destroy_stream(culi_object *object) {
    culi_stream *stream = (culi_stream *)object;
    culi_capture *capture = atomic_load(&stream->capture);
    if (capture != NULL) {
        culi_context context;
        const bool alive = culi_context_enter_to_clean(stream->device, &context);
        culi_capture_drop(alive ? stream->timeline->native : NULL, capture);
        if (alive) {
            culi_context_leave(&context);
        }
        culi_object_unref(&capture->object);
    }
    culi_object_unref((culi_object *)atomic_load(&stream->zeroed));
    if (stream->timeline != NULL) {
        culi_timeline_seal(stream->timeline);
    }
    culi_object_free(object);
}

static const culi_type stream_type = {.kind = CULI_STREAM, .destroy = destroy_stream};

static cul_status check_context(culi_device *device, CUstream native) {
    culi_context context;
    CUL_TRY(culi_context_enter(device, &context));
    CUcontext its = device->context;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    cul_status status = CUL_OK;
    if (native != CU_STREAM_LEGACY && native != CU_STREAM_PER_THREAD) {
        /* Asking about a capturing stream can break its capture. */
        status = cul_cuStreamIsCapturing(native, &capture);
        if (status == CUL_OK && capture == CU_STREAM_CAPTURE_STATUS_NONE) {
            status = cul_cuStreamGetCtx(native, &its);
        }
    }
    culi_context_leave(&context);
    if (status == CUL_OK && its != device->context) {
        return culi_fail(CUL_ERROR_WRONG_DEVICE,
                         "the native stream is not in the primary context of device %d",
                         device->properties.ordinal);
    }
    return status;
}

/* The timeline holds the reference to the device. */
static cul_status make_stream(culi_device *device, CUstream borrowed,
                              const cul_stream_options *options, cul_stream *handle) {
    CUL_TRY(borrowed != NULL ? check_context(device, borrowed) : culi_device_verify(device));
    culi_stream *stream = culi_object_create(&stream_type, sizeof *stream, device);
    if (stream == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    stream->device = device;
    cul_status status = culi_object_set_label(&stream->object, options->label);
    if (status == CUL_OK) {
        status = borrowed != NULL
                     ? culi_timeline_borrow(device, borrowed, &stream->timeline)
                     : culi_timeline_create(device, options->priority, &stream->timeline);
    }
    if (status != CUL_OK) {
        culi_object_unref(&stream->object);
        return status;
    }
    return culi_device_publish(device, &stream->object, &handle->id);
}

static cul_status create(cul_device handle, CUstream borrowed, const cul_stream_options *options,
                         cul_stream *stream) {
    CULI_REQUIRE(stream);
    cul_stream_options chosen;
    culi_device *device;
    CUL_TRY(culi_read_options(&chosen, sizeof chosen, options));
    CUL_TRY(culi_device_get(handle, &device));
    const cul_status status = make_stream(device, borrowed, &chosen, stream);
    culi_object_unref(&device->object);
    return status;
}

cul_status cul_stream_create(cul_device device, const cul_stream_options *options,
                             cul_stream *stream) {
    return CULI_CALL(create(device, NULL, options, stream));
}

cul_status cul_stream_borrow(cul_device device, struct CUstream_st *native, cul_stream *stream) {
    return CULI_CALL(create(device, native != NULL ? native : CU_STREAM_LEGACY, NULL, stream));
}

cul_status cul_stream_release(cul_stream stream) {
    return CULI_CALL(culi_object_release(stream.id, CULI_STREAM));
}

static cul_status expose(cul_stream handle, CUstream *native) {
    CULI_REQUIRE(native);
    culi_stream *stream;
    CUL_TRY(culi_stream_get(handle, &stream));
    const cul_status status = culi_device_verify(stream->device);
    if (status == CUL_OK) {
        atomic_store(&stream->timeline->exposed, true);
        *native = stream->timeline->native;
    }
    culi_object_unref(&stream->object);
    return status;
}

cul_status cul_stream_native(cul_stream stream, struct CUstream_st **native) {
    return CULI_CALL(expose(stream, native));
}

static cul_status device_of(cul_stream handle, cul_device *device) {
    CULI_REQUIRE(device);
    culi_stream *stream;
    CUL_TRY(culi_stream_get(handle, &stream));
    device->id = culi_object_id(&stream->device->object);
    culi_object_unref(&stream->object);
    return CUL_OK;
}

cul_status cul_stream_device(cul_stream stream, cul_device *device) {
    return CULI_CALL(device_of(stream, device));
}
