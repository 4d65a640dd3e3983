/* Sharing buffers and events with other processes on this machine. */
#ifndef CULVERT_SHARE_H
#define CULVERT_SHARE_H

#include <culvert/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { CUL_TOKEN_SIZE = 256 };

/** Plain bytes that name a buffer or an event, to send through a pipe, a socket or a file. They are
 *  good until their maker releases the object, which it must not do while others have it open. */
typedef struct cul_token {
    uint8_t bytes[CUL_TOKEN_SIZE];
} cul_token;

/** Names a buffer that was made with `shareable`. Orders nothing: share an event for that. */
CUL_API cul_status cul_buffer_share(cul_buffer buffer, cul_token *token);

/** Maps another process's buffer, on a handle of the same GPU. May wait for the GPU.
 *  @param[out] buffer  Owned by the caller; end with cul_buffer_release(). The mapping is gone
 * after the next cul_device_wait() or cul_device_close(). */
CUL_API cul_status cul_buffer_open(cul_device device, const cul_token *token, cul_buffer *buffer);

/** Names an event that was made with `shareable`. */
CUL_API cul_status cul_event_share(cul_event event, cul_token *token);

/** Opens another process's event, to wait for or to record. A wait is for the latest record that
 *  either process has made by the time of the call.
 *  @param[out] event  Owned by the caller; end with cul_event_release(). */
CUL_API cul_status cul_event_open(cul_device device, const cul_token *token, cul_event *event);

#ifdef __cplusplus
}
#endif

#endif
