/* Hearing that a stream's work has finished, without waiting for it. */
#ifndef CULVERT_CALLBACK_H
#define CULVERT_CALLBACK_H

#include <culvert/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

/** `status` is CUL_OK if the work finished, and otherwise the fault or reset that ended it. */
typedef void (*cul_callback_fn)(cul_status status, void *data);

/** Calls `function` exactly once when the work queued so far is over, even if that is by a fault, a
 *  close or a reset. Later work does not wait for it. Cannot be captured; see cul_graph_add_host().
 *
 *  Callbacks run one at a time on Culvert's callback thread, in order for each stream, and may call
 *  the library. Those still waiting when the process exits do not run.
 *  @param release  May be NULL. Runs after `function`. */
CUL_API cul_status cul_stream_callback(cul_stream stream, cul_callback_fn function, void *data,
                                       cul_release_fn release);

/** Gives a descriptor for poll(), epoll or an event loop, which turns readable when the work queued
 *  so far is over, however it ends; cul_device_check() tells how. Cannot be captured.
 *  @param[out] fd  Non-blocking and close-on-exec. The caller may close() it at any time. */
CUL_API cul_status cul_stream_completion_fd(cul_stream stream, int32_t *fd);

/** Waits until the callbacks and release functions that are due have returned, or gives
 *  CUL_TIMED_OUT. After cul_stream_wait(), all of that stream's callbacks are due. Hold no lock
 *  that they need. */
CUL_API cul_status cul_callbacks_wait(int64_t timeout_ns);

/** Ends all calls into the program for good, as an interpreter must before it shuts down: no
 *  callback, release function, host function or hook begins from now on. Waits for those that run
 *  on other threads, or gives CUL_TIMED_OUT. The rest of the library goes on working. */
CUL_API cul_status cul_callbacks_stop(int64_t timeout_ns);

#ifdef __cplusplus
}
#endif

#endif
