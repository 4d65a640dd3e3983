/* Streams: queues of work on a device. */
#ifndef CULVERT_STREAM_H
#define CULVERT_STREAM_H

#include <culvert/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_stream_options {
    size_t size;
    /** As in CUDA, lower is more urgent and zero is least so. Clamped to the device's range. */
    int32_t priority;
    /** For cul_leak_report(). Copied. */
    const char *label;
} cul_stream_options;

/** Makes a stream that does not synchronise with the legacy default stream. Does not wait.
 *  @param[out] stream  Owned by the caller; end with cul_stream_release(). */
CUL_API cul_status cul_stream_create(cul_device device, const cul_stream_options *options,
                                     cul_stream *stream);

/** Wraps a stream that other code owns, in the device's primary context. That code may destroy it,
 *  busy or not, once this handle is released.
 *
 *  @param native       NULL means the legacy default stream. With CU_STREAM_PER_THREAD, each call
 *                      on the handle uses the calling thread's own default stream.
 *  @param[out] stream  Owned by the caller; end with cul_stream_release(). */
CUL_API cul_status cul_stream_borrow(cul_device device, struct CUstream_st *native,
                                     cul_stream *stream);

/** Queued work goes on, and the stream's buffers stay valid. A capture begun on it is dropped. */
CUL_API cul_status cul_stream_release(cul_stream stream);

/** The native stream. Work queued on it directly may use the buffers made on this stream; for any
 *  other buffer, call cul_buffer_use() first.
 *  @param[out] native  Valid until the stream is released. Do not destroy it. */
CUL_API cul_status cul_stream_native(cul_stream stream, struct CUstream_st **native);

/** @param[out] device  The handle that the stream was made through; not a new hold. */
CUL_API cul_status cul_stream_device(cul_stream stream, cul_device *device);

/** CUL_OK if all queued work has finished, and CUL_NOT_READY if not. Does not wait. */
CUL_API cul_status cul_stream_query(cul_stream stream);

/** Waits until the work queued so far has finished. */
CUL_API cul_status cul_stream_wait(cul_stream stream);

/** Like cul_stream_wait(), but gives CUL_TIMED_OUT when the time has passed. */
CUL_API cul_status cul_stream_wait_timeout(cul_stream stream, int64_t timeout_ns);

/** Makes later work on `stream` wait for the work queued on `other` so far, on any device. The
 *  host does not wait. If `other` is capturing, `stream` joins the capture. */
CUL_API cul_status cul_stream_wait_stream(cul_stream stream, cul_stream other);

/** Makes later work on `stream` wait for the event's latest record, on any device. The host does
 *  not wait. */
CUL_API cul_status cul_stream_wait_event(cul_stream stream, cul_event event);

#ifdef __cplusplus
}
#endif

#endif
