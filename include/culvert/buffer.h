/* Buffers: device, pinned and managed memory. */
#ifndef CULVERT_BUFFER_H
#define CULVERT_BUFFER_H

#include <culvert/span.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cul_memory_kind {
    /** On the GPU, from the stream-ordered pool. */
    CUL_MEMORY_DEVICE = 0,
    /** Page-locked host memory, which every GPU can reach. Pooled. */
    CUL_MEMORY_PINNED,
    /** Migrates between host and GPU. One driver allocation each; making one may wait for the GPU.
     */
    CUL_MEMORY_MANAGED
} cul_memory_kind;

typedef struct cul_buffer_options {
    size_t size;
    cul_memory_kind memory;
    /** Whether another process may open this device memory. One driver allocation each; making one
     *  may wait for the GPU. */
    bool shareable;
    /** For cul_leak_report() and messages. Copied. */
    const char *label;
} cul_buffer_options;

typedef struct cul_buffer_info {
    /** Set by the caller to the struct's size. */
    size_t size;
    /** For kernels and raw CUDA calls. NULL if the buffer is empty. */
    void *address;
    /** For the host. NULL for device memory. */
    void *host_address;
    uint64_t bytes;
    cul_device device;
    cul_memory_kind memory;
} cul_buffer_info;

typedef enum cul_location {
    /** The GPU of the stream that the call names. */
    CUL_LOCATION_DEVICE = 0,
    CUL_LOCATION_HOST
} cul_location;

/** Hints for managed memory, as in cuMemAdvise. */
typedef enum cul_advice {
    CUL_ADVICE_READ_MOSTLY = 1,
    CUL_ADVICE_UNSET_READ_MOSTLY,
    CUL_ADVICE_PREFERRED_LOCATION,
    CUL_ADVICE_UNSET_PREFERRED_LOCATION,
    CUL_ADVICE_ACCESSED_BY,
    CUL_ADVICE_UNSET_ACCESSED_BY
} cul_advice;

/** Allocates uninitialised memory aligned to 256 bytes, usable by work queued from now on. The host
 *  may use pinned and managed memory at once. `bytes` may be zero.
 *
 *  Does not wait for the GPU unless memory is short, or a pool of plain allocations (as the pinned
 *  one is) has to give back some of more than twice what it needs. Works during a capture.
 *  @param[out] buffer  Owned by the caller; end with cul_buffer_release(). */
CUL_API cul_status cul_buffer_create(cul_stream stream, size_t bytes,
                                     const cul_buffer_options *options, cul_buffer *buffer);

/** Allocates a 2D or 3D array whose rows start on multiples of 512 bytes, as textures need.
 *  @param[out] array  End `array->row.buffer` with cul_buffer_release(). */
CUL_API cul_status cul_buffer_create_pitched(cul_stream stream, cul_type type, cul_extent extent,
                                             const cul_buffer_options *options, cul_pitched *array);

/** Wraps device, pinned or managed memory that other code allocated. Waits for nothing: order its
 *  earlier uses yourself.
 *
 *  @param release      May be NULL. Runs once the buffer is released and the work that was queued
 *                      on it through Culvert is seen to be over; cul_device_wait() brings that on.
 *  @param[out] buffer  Owned by the caller; end with cul_buffer_release(). */
CUL_API cul_status cul_buffer_adopt(cul_device device, void *address, size_t bytes, void *data,
                                    cul_release_fn release, cul_buffer *buffer);

/** Page-locks the caller's host memory, and wraps it as a pinned buffer. May wait for the GPU.
 *
 *  @param release      Runs once the memory is unlocked again and may be freed, which
 *                      cul_device_wait() brings on. If NULL, cul_buffer_release() waits for that,
 *                      or gives CUL_ERROR_INVALID_STATE if a graph or an export still has it.
 *  @param[out] buffer  Owned by the caller; end with cul_buffer_release(). */
CUL_API cul_status cul_buffer_register(cul_device device, void *host, size_t bytes, void *data,
                                       cul_release_fn release, cul_buffer *buffer);

/** The memory is reused once the work queued on it is over and no graph or export holds it. Does
 *  not wait for the GPU. */
CUL_API cul_status cul_buffer_release(cul_buffer buffer);

/** Declares that raw CUDA calls are about to use the buffer on `stream`. Reuse of its memory then
 *  waits for all that is queued there before the buffer, or else the stream, is released. During a
 *  capture, the graph keeps the buffer. */
CUL_API cul_status cul_buffer_use(cul_stream stream, cul_buffer buffer);

/** @param[out] address  For kernels and raw CUDA calls, and for the host if the buffer is pinned or
 *                       managed. Valid until the buffer is released. */
CUL_API cul_status cul_buffer_address(cul_buffer buffer, void **address);

/** @param[in,out] info  The caller sets `size`. */
CUL_API cul_status cul_buffer_get_info(cul_buffer buffer, cul_buffer_info *info);

/** Queues the migration of managed memory. Cannot be captured. */
CUL_API cul_status cul_prefetch(cul_stream stream, cul_span span, cul_location location);

/** Advises the driver on managed memory, with effect at once. */
CUL_API cul_status cul_advise(cul_stream stream, cul_span span, cul_advice advice,
                              cul_location location);

#ifdef __cplusplus
}
#endif

#endif
