/* Checks a launch's configuration against the kernel and the GPU. The device is entered. */
#ifndef CULVERT_MODULE_SHAPE_H
#define CULVERT_MODULE_SHAPE_H

#include "module/launch.h"

#include <culvert/launch.h>

/* `config` is the caller's. No size in the shape is zero, other than `grid[0]` of a launch that
 * runs nothing and the cluster of one that has none. */
cul_status culi_shape_resolve(culi_function *function, const cul_launch_config *config,
                              culi_shape *shape);

/* The block that culi_shape_resolve() last chose, if that was for this much shared memory; or zero.
 */
static inline uint32_t culi_known_block(const culi_function *function, uint64_t shared_bytes) {
    const uint64_t known = atomic_load_explicit(&function->best_block, memory_order_relaxed);
    return known >> 32 == shared_bytes ? (uint32_t)known : 0;
}

/* Resolves the usual configuration, a good one along x alone, in a straight line. Returns false for
 * any other, which is for culi_shape_resolve(). */
static inline bool culi_shape_resolve_plain(const culi_function *function,
                                            const cul_device_properties *gpu,
                                            const cul_launch_config *config, culi_shape *shape) {
    if (CULI_UNLIKELY(config == NULL || config->size != sizeof *config)) {
        return false;
    }
    const cul_kernel_info *info = &function->info;
    uint64_t threads = config->block.x;
    uint64_t blocks = config->grid.x;
    uint64_t rest = config->grid.y | config->grid.z | config->block.y | config->block.z |
                    config->cluster.x | config->cluster.y | config->cluster.z |
                    config->cooperative | (uint64_t)info->required_cluster[0];
    if (config->items != 0) {
        rest |= blocks;
        threads = threads != 0 ? threads : culi_known_block(function, config->shared_bytes);
        blocks = (config->items - 1) / culi_or_one(threads) + 1;
    }
    *shape = (culi_shape){.grid = {(uint32_t)blocks, 1, 1},
                          .block = {(uint32_t)threads, 1, 1},
                          .shared_bytes = (uint32_t)config->shared_bytes};
    return (rest == 0) & (threads - 1 < (uint64_t)info->max_threads_per_block) &
           (blocks <= (uint64_t)gpu->max_grid[0]) &
           (config->shared_bytes <= (uint64_t)info->max_dynamic_shared_bytes);
}

/* The blocks that fit on one multiprocessor. */
cul_status culi_function_occupancy(const culi_function *function, int32_t threads,
                                   uint64_t shared_bytes, int32_t *blocks);

/* Puts the kernel's name in a failure's message, and passes `status` on. */
static inline cul_status culi_function_blame(const culi_function *function, cul_status status) {
    return CULI_LIKELY(status == CUL_OK)
               ? CUL_OK
               : culi_fail(status, "(%.300s): %s", function->name, culi_draft());
}

#endif
