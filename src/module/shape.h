/* Checks a launch's configuration against the kernel and the GPU. The device is entered. */
#ifndef CULVERT_MODULE_SHAPE_H
#define CULVERT_MODULE_SHAPE_H

#include "module/launch.h"

#include <culvert/launch.h>

/* `config` is the caller's. No size in the shape is zero, other than `grid[0]` of a launch that
 * runs nothing and the cluster of one that has none. */
cul_status culi_shape_resolve(culi_function *function, const cul_launch_config *config,
                              culi_shape *shape);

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
