#include "memory/detour.h"

/* Sets `home` if the span is out of reach. */
static cul_status find_home(const culi_op *op, cul_span span, cul_device *home) {
    culi_buffer *buffer = NULL;
    CUL_TRY(span.buffer.id != 0 ? culi_buffer_get(span.buffer, &buffer) : CUL_OK);
    if (buffer != NULL && !culi_buffer_in_reach(buffer, op->device)) {
        home->id = culi_object_id(&buffer->resource.device->object);
    }
    culi_buffer_unref(buffer);
    return CUL_OK;
}

cul_status culi_detour(const culi_op *op, culi_copy_fn copy, cul_pitched one, cul_pitched other) {
    const cul_stream stream = {culi_object_id(&op->stream->object)};
    /* Another thread may have brought both into reach by now. */
    cul_device home = {culi_object_id(&op->device->object)};
    cul_stream detour;
    CUL_TRY(culi_op_refuse_capture(op, "call cul_device_enable_peer first"));
    CUL_TRY(find_home(op, one.row, &home));
    CUL_TRY(find_home(op, other.row, &home));
    CUL_TRY(cul_stream_create(home, NULL, &detour));
    cul_status status = cul_stream_wait_stream(detour, stream);
    if (status == CUL_OK && (status = copy(detour, one, other)) == CUL_OK) {
        status = cul_stream_wait_stream(stream, detour);
    }
    culi_quiet_begin();
    (void)cul_stream_release(detour);
    culi_quiet_end();
    return status;
}
