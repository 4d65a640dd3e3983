/* Events: points in a stream's work, to wait for or to time. */
#ifndef CULVERT_EVENT_H
#define CULVERT_EVENT_H

#include <culvert/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_event_options {
    size_t size;
    /** Whether cul_event_elapsed() will be used, which makes recording slower. */
    bool timing;
    /** Whether another process may open the event. Excludes `timing`. */
    bool shareable;
    /** For cul_leak_report(). Copied. */
    const char *label;
} cul_event_options;

/** Makes an event, which counts as finished until it is recorded.
 *  @param[out] event  Owned by the caller; end with cul_event_release(). */
CUL_API cul_status cul_event_create(cul_device device, const cul_event_options *options,
                                    cul_event *event);

/** Streams and graphs that use the event are not disturbed. */
CUL_API cul_status cul_event_release(cul_event event);

/** Moves the event to the end of the work queued on `stream`, which is on the event's GPU. During
 *  a capture it only orders the captured streams, and the host cannot wait for it. */
CUL_API cul_status cul_event_record(cul_stream stream, cul_event event);

/** CUL_OK if the event has been reached, and CUL_NOT_READY if not. Does not wait. */
CUL_API cul_status cul_event_query(cul_event event);

/** Waits until the event has been reached. */
CUL_API cul_status cul_event_wait(cul_event event);

/** Like cul_event_wait(), but gives CUL_TIMED_OUT when the time has passed. */
CUL_API cul_status cul_event_wait_timeout(cul_event event, int64_t timeout_ns);

/** Waits for two events made with `timing`, and gives the GPU's time between them. */
CUL_API cul_status cul_event_elapsed(cul_event start, cul_event end, double *seconds);

/** @param[out] native  Valid until the event is released. Do not destroy it. */
CUL_API cul_status cul_event_native(cul_event event, struct CUevent_st **native);

#ifdef __cplusplus
}
#endif

#endif
