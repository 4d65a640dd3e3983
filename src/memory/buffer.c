/* A buffer's life. */
#include "memory/buffer.h"

#include "memory/memory.h"

#include <inttypes.h>

uint64_t culi_buffer_bytes(const culi_object *buffer) {
    return ((const culi_buffer *)buffer)->bytes;
}

/* Other code launches the graph that it captures, at a time and on a stream that we never see. */
static cul_status find_order(culi_stream *stream, bool *ordered) {
    culi_timeline *timeline = stream->timeline;
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    if (culi_timeline_is_per_thread(timeline)) {
        *ordered = false;
        return CUL_OK;
    }
    if (culi_timeline_is_exposed(timeline) && timeline->native != CU_STREAM_LEGACY) {
        CUL_TRY(cul_cuStreamIsCapturing(timeline->native, &capture));
    }
    *ordered = capture == CU_STREAM_CAPTURE_STATUS_NONE;
    if (*ordered) {
        culi_timeline_note_work(timeline);
    }
    return CUL_OK;
}

__attribute__((noinline)) static cul_status allocate_slowly(const culi_request *request,
                                                            culi_buffer **buffer) {
    culi_device *device = request->stream->device;
    if (request->bytes == 0) {
        CUL_TRY(culi_buffer_wrap(device, NULL, buffer));
        (*buffer)->memory = request->memory;
        return CUL_OK;
    }
    culi_memory *memory;
    culi_context context;
    CUL_TRY(culi_memory_of(device, &memory));
    CUL_TRY(culi_context_enter(device, &context));
    cul_status status = culi_memory_insist(memory, request, buffer);
    culi_context_leave(&context);
    /* Raw work on the stream that a buffer was made on needs no declaring. */
    culi_timeline *timeline = request->stream->timeline;
    if (status == CUL_OK && (*buffer)->home != timeline->id &&
        (status = culi_resource_note(&(*buffer)->resource, timeline)) != CUL_OK) {
        culi_buffer_unref(*buffer);
    }
    return status;
}

cul_status culi_buffer_create(culi_stream *stream, size_t bytes, cul_memory_kind memory,
                              bool shareable, culi_buffer **buffer) {
    culi_request request = {.stream = stream,
                            .bytes = bytes,
                            .memory = memory,
                            .direct = shareable || memory == CUL_MEMORY_MANAGED};
    CUL_TRY(find_order(stream, &request.ordered));
    request.ordered &= memory == CUL_MEMORY_DEVICE;
    culi_arena *arena = culi_memory_arena(stream, bytes);
    if (CULI_LIKELY(arena != NULL && request.ordered && !shareable &&
                    bytes - 1 < stream->device->properties.total_memory)) {
        CUL_TRY(culi_arena_take(arena, stream->timeline, bytes, buffer));
        if (CULI_LIKELY(*buffer != NULL)) {
            return CUL_OK;
        }
    }
    return allocate_slowly(&request, buffer);
}

static cul_status check_options(const culi_device *device, const cul_buffer_options *options) {
    if ((unsigned)options->memory > CUL_MEMORY_MANAGED) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%d is no memory kind", options->memory);
    }
    if (options->shareable && options->memory != CUL_MEMORY_DEVICE) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "only device memory can be shareable");
    }
    if (options->memory == CUL_MEMORY_MANAGED && !device->properties.managed_memory) {
        return culi_fail(CUL_ERROR_UNSUPPORTED, "device %d has no managed memory",
                         device->properties.ordinal);
    }
    return CUL_OK;
}

static cul_status create_on(culi_stream *stream, size_t bytes, const cul_buffer_options *options,
                            cul_buffer *handle) {
    cul_buffer_options chosen = {0};
    if (options != NULL) {
        CUL_TRY(culi_read_options(&chosen, sizeof chosen, options));
        CUL_TRY(check_options(stream->device, &chosen));
    }
    culi_buffer *buffer;
    CUL_TRY(culi_device_verify(stream->device));
    CUL_TRY(culi_buffer_create(stream, bytes, chosen.memory, chosen.shareable, &buffer));
    if (chosen.label != NULL &&
        culi_object_set_label(&buffer->resource.object, chosen.label) != CUL_OK) {
        culi_buffer_unref(buffer);
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    return culi_device_publish(stream->device, &buffer->resource.object, &handle->id);
}

static cul_status create(cul_stream handle, size_t bytes, const cul_buffer_options *options,
                         cul_buffer *buffer) {
    CULI_REQUIRE(buffer);
    culi_stream *stream;
    CUL_TRY(culi_stream_get(handle, &stream));
    const cul_status status = create_on(stream, bytes, options, buffer);
    culi_object_unref(&stream->object);
    return status;
}

CULI_HOT cul_status cul_buffer_create(cul_stream stream, size_t bytes,
                                      const cul_buffer_options *options, cul_buffer *buffer) {
    return CULI_CALL(create(stream, bytes, options, buffer));
}

static cul_status create_pitched(cul_stream stream, cul_type type, cul_extent extent,
                                 const cul_buffer_options *options, cul_pitched *array) {
    enum { ROW_ALIGNMENT = 512 };
    CULI_REQUIRE(array);
    const uint32_t element_size = cul_type_size(type);
    if (element_size == 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%d is no built-in type; give a struct's row in bytes, as CUL_U8", type);
    }
    cul_pitched made = {.rows = extent.rows, .slices = extent.slices};
    uint64_t row_bytes;
    uint64_t bytes;
    if (__builtin_mul_overflow(extent.columns, element_size, &row_bytes) ||
        (made.row_pitch = culi_round_up(row_bytes, ROW_ALIGNMENT)) < row_bytes ||
        __builtin_mul_overflow(made.row_pitch, extent.rows, &made.slice_pitch) ||
        __builtin_mul_overflow(made.slice_pitch, extent.slices, &bytes) ||
        bytes > UINT64_MAX - ROW_ALIGNMENT) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "the size of %" PRIu64 " x %" PRIu64 " x %" PRIu64 " elements overflows",
                         extent.columns, extent.rows, extent.slices);
    }
    /* Buffers are aligned to half as much as rows are. */
    cul_buffer buffer;
    void *address = NULL;
    CUL_TRY(create(stream, bytes == 0 ? 0 : bytes + CULI_HEAP_UNIT, options, &buffer));
    const cul_status status = cul_buffer_address(buffer, &address);
    if (status != CUL_OK) {
        culi_quiet_begin();
        (void)cul_buffer_release(buffer);
        culi_quiet_end();
        return status;
    }
    made.row = cul_span_of(buffer, type, 0, extent.columns);
    made.row.offset = (uintptr_t)address % ROW_ALIGNMENT;
    *array = made;
    return CUL_OK;
}

cul_status cul_buffer_create_pitched(cul_stream stream, cul_type type, cul_extent extent,
                                     const cul_buffer_options *options, cul_pitched *array) {
    return CULI_CALL(create_pitched(stream, type, extent, options, array));
}

/* With no release function, only this call's result tells the caller that it may free the memory.
 */
__attribute__((noinline)) static cul_status release_and_unlock(culi_buffer *buffer) {
    culi_device *device = buffer->resource.device;
    const void *host = buffer->host;
    bool ended = false;
    if (culi_in_host_function) {
        culi_buffer_unref(buffer);
    } else {
        culi_object_ref(&device->object);
        buffer->ended = &ended;
        culi_buffer_unref(buffer);
        culi_collect(device, CULI_WAIT);
        pthread_mutex_lock(&device->blocking);
        if (!ended) {
            buffer->ended = NULL;
        }
        pthread_mutex_unlock(&device->blocking);
        culi_object_unref(&device->object);
    }
    if (host != NULL && !ended) {
        return culi_fail(CUL_ERROR_INVALID_STATE,
                         "the handle is released, but a graph, an export or a running call still "
                         "has the registered memory at %p: keep it until the device is closed, or "
                         "register it with a release function",
                         host);
    }
    return CUL_OK;
}

static cul_status release(cul_buffer handle) {
    culi_buffer *buffer;
    CUL_TRY(culi_object_take(handle.id, CULI_BUFFER, (void *)&buffer));
    if (CULI_LIKELY(!buffer->release_waits)) {
        culi_buffer_unref(buffer);
        return CUL_OK;
    }
    return release_and_unlock(buffer);
}

CULI_HOT cul_status cul_buffer_release(cul_buffer buffer) {
    return CULI_CALL(release(buffer));
}

static cul_status use(culi_op *op, cul_buffer handle) {
    culi_buffer *buffer;
    CUL_TRY(culi_buffer_get(handle, &buffer));
    const cul_status status = culi_device_verify(buffer->resource.device);
    if (status != CUL_OK) {
        culi_buffer_unref(buffer);
        return status;
    }
    return culi_op_hold(op, &buffer->resource);
}

cul_status cul_buffer_use(cul_stream stream, cul_buffer buffer) {
    return CULI_QUEUE(stream, use(&scope, buffer));
}

static cul_status read_info(cul_buffer handle, cul_buffer_info *info) {
    culi_buffer *buffer;
    CUL_TRY(culi_buffer_get(handle, &buffer));
    const cul_status status = culi_device_verify(buffer->resource.device);
    *info = (cul_buffer_info){.address = (void *)(uintptr_t)buffer->address,
                              .host_address = buffer->host,
                              .bytes = buffer->bytes,
                              .device = {culi_object_id(&buffer->resource.device->object)},
                              .memory = buffer->memory};
    culi_buffer_unref(buffer);
    return status;
}

static cul_status get_address(cul_buffer buffer, void **address) {
    CULI_REQUIRE(address);
    cul_buffer_info info;
    CUL_TRY(read_info(buffer, &info));
    *address = info.address;
    return CUL_OK;
}

cul_status cul_buffer_address(cul_buffer buffer, void **address) {
    return CULI_CALL(get_address(buffer, address));
}

static cul_status get_info(cul_buffer buffer, cul_buffer_info *info) {
    CULI_REQUIRE(info);
    cul_buffer_info ours;
    CUL_TRY(read_info(buffer, &ours));
    return culi_write_struct(info, &ours, sizeof ours);
}

cul_status cul_buffer_get_info(cul_buffer buffer, cul_buffer_info *info) {
    return CULI_CALL(get_info(buffer, info));
}
