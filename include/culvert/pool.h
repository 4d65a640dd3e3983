/* A device handle's memory pools: one of device memory and one of pinned memory. */
#ifndef CULVERT_POOL_H
#define CULVERT_POOL_H

#include <culvert/buffer.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_pool_statistics {
    /** Set by the caller to the struct's size. */
    size_t size;
    /** In buffers that are alive, or released but still in use on another stream, and in scratch.
     *  Each counts as a multiple of 256 bytes. */
    uint64_t live_bytes;
    uint64_t live_buffers;
    /** Held from the driver. */
    uint64_t reserved_bytes;
    uint64_t peak_reserved_bytes;
    /** UINT64_MAX if there is none. */
    uint64_t limit_bytes;
    /** Buffers handed out so far. */
    uint64_t allocations;
    /** Times that the pool has taken memory from the driver. */
    uint64_t growths;
} cul_pool_statistics;

/** Asked to release buffers, because `bytes` cannot be had. Runs on the allocating thread with no
 *  lock held, and may call the library.
 *  @return Whether to be asked again if memory is still short, up to eight times in all. */
typedef bool (*cul_pressure_fn)(size_t bytes, void *data);

/** @param[in,out] statistics  The caller sets `size`. */
CUL_API cul_status cul_pool_get_statistics(cul_device device, cul_memory_kind memory,
                                           cul_pool_statistics *statistics);

/** Bounds the bytes that the pool reserves; UINT64_MAX lifts the bound. Pools grow by whole pages
 *  of 2 MiB. A pool that is over the bound is trimmed, and its live buffers stay valid. */
CUL_API cul_status cul_pool_set_limit(cul_device device, cul_memory_kind memory, uint64_t bytes);

/** Gives unused memory back to the driver, until at most `keep_bytes` are reserved or none is
 *  unused. Waits for the work that was queued on released buffers. */
CUL_API cul_status cul_pool_trim(cul_device device, cul_memory_kind memory, uint64_t keep_bytes);

/** Installs the hook that runs before an allocation on this device fails, or with NULL removes it.
 *  @param release  May be NULL. Runs when the hook has been replaced or the device closed. */
CUL_API cul_status cul_pool_set_pressure_hook(cul_device device, cul_pressure_fn hook, void *data,
                                              cul_release_fn release);

#ifdef __cplusplus
}
#endif

#endif
