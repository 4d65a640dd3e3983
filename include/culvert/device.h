/* Finding, opening and closing GPUs. */
#ifndef CULVERT_DEVICE_H
#define CULVERT_DEVICE_H

#include <culvert/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_device_properties {
    /** Set by the caller to the struct's size. */
    size_t size;
    char name[256];
    /** As nvidia-smi prints it: "GPU-" and 36 characters. */
    char uuid[48];
    char pci_bus_id[16];
    uint64_t total_memory;
    int32_t ordinal;
    /** Ten times the major compute capability plus the minor: 90 for an H100. */
    int32_t capability;
    int32_t multiprocessors;
    int32_t warp_size;
    int32_t max_threads_per_block;
    int32_t max_threads_per_multiprocessor;
    int32_t max_block[3];
    int32_t max_grid[3];
    /** Bytes that one block can have, static and dynamic together. */
    int32_t max_shared_per_block;
    int32_t max_shared_per_multiprocessor;
    int32_t l2_cache_bytes;
    bool virtual_memory;
    bool managed_memory;
    /** Whether managed memory can be prefetched, and used by host and device at once. */
    bool concurrent_managed_access;
    bool cooperative_launch;
    bool cluster_launch;
} cul_device_properties;

typedef struct cul_device_requirements {
    size_t size;
    /** The least total memory, in bytes. */
    uint64_t min_memory;
    /** The least capability, in the form that cul_device_properties gives. */
    int32_t min_capability;
    /** The greatest capability; zero for no bound. */
    int32_t max_capability;
} cul_device_requirements;

/** What cul_device_enter() has to undo. Its fields are private. */
typedef struct cul_device_scope {
    uint64_t id;
} cul_device_scope;

/** The number of visible GPUs, which is zero where the driver finds none. Creates no context. */
CUL_API cul_status cul_device_count(int32_t *count);

/** Describes a GPU without opening it.
 *  @param[in,out] properties  The caller sets `size`. */
CUL_API cul_status cul_device_describe(int32_t ordinal, cul_device_properties *properties);

/** Picks the best GPU that meets the requirements: by capability, then multiprocessors, then
 *  memory. Gives CUL_ERROR_NOT_FOUND if none does. Creates no context.
 *  @param requirements  May be NULL. */
CUL_API cul_status cul_device_choose(const cul_device_requirements *requirements, int32_t *ordinal);

/** Like cul_device_choose(), among the GPUs on which no other process computes. Waits for one, and
 *  gives CUL_TIMED_OUT if none comes free; a timeout of zero looks once. Needs NVML.
 *
 *  Nothing is reserved: another process may pick the same GPU before this one opens it.
 *  @param requirements  May be NULL. */
CUL_API cul_status cul_device_find_unused(const cul_device_requirements *requirements,
                                          int64_t timeout_ns, int32_t *ordinal);

/** Takes a hold on a GPU's primary context, and on no other GPU's. Each call gives a separate
 *  handle; objects made through different handles of one GPU work together.
 *  @param[out] device  Owned by the caller; end with cul_device_close(). */
CUL_API cul_status cul_device_open(int32_t ordinal, cul_device *device);

/** Releases every handle made through this one, waits for their work, frees their memory and gives
 *  up the hold on the GPU. Exported tensors, and other device handles' graphs, keep what they use.
 *
 *  Succeeds after a reset or a fault too. Waits up to a second for callbacks to have run; those
 *  that take longer still run. */
CUL_API cul_status cul_device_close(cul_device device);

/** @param[in,out] properties  The caller sets `size`. */
CUL_API cul_status cul_device_get_properties(cul_device device, cul_device_properties *properties);

/** The GPU's free and total bytes, over all processes. What a pool has reserved is not free.
 *  @param[out] free_bytes   May be NULL.
 *  @param[out] total_bytes  May be NULL. */
CUL_API cul_status cul_device_memory(cul_device device, uint64_t *free_bytes,
                                     uint64_t *total_bytes);

/** CUL_OK while the device is usable; CUL_ERROR_DEVICE_RESET after other code has reset it; or a
 *  fault, for which cul_status_needs_restart() is true. Does not wait. */
CUL_API cul_status cul_device_check(cul_device device);

/** Waits for the work on every stream made through this handle, and then ends the released
 *  objects that were waiting for it. Breaks no capture. */
CUL_API cul_status cul_device_wait(cul_device device);

/** Makes the device current on this thread, for raw CUDA calls, until cul_device_leave(). Scopes
 *  nest. The context stays alive inside one, even if another thread closes the device. */
CUL_API cul_status cul_device_enter(cul_device device, cul_device_scope *scope);

/** Ends this thread's innermost scope, and restores the context that was current before it. */
CUL_API cul_status cul_device_leave(cul_device_scope scope);

/** @param[out] context  Valid until the device is closed or reset. */
CUL_API cul_status cul_device_native(cul_device device, struct CUctx_st **context);

/** Whether kernels on `device` could reach the memory of `peer`. */
CUL_API cul_status cul_device_can_access_peer(cul_device device, cul_device peer, bool *possible);

/** Lets kernels on `device` use the present and future buffers of `peer`, until `peer` is closed.
 *  Copies between GPUs work without this, and go directly with it. May be called again. */
CUL_API cul_status cul_device_enable_peer(cul_device device, cul_device peer);

#ifdef __cplusplus
}
#endif

#endif
