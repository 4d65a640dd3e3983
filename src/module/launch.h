/* The library's own launches, which are not checked. */
#ifndef CULVERT_MODULE_LAUNCH_H
#define CULVERT_MODULE_LAUNCH_H

#include "module/module.h"
#include "stream/stream.h"

enum { CULI_LAUNCH_ATTRIBUTES = 3 };

/* A zero y or z means one, so `{.grid = {blocks}, .block = {threads}}` is a whole shape. */
typedef struct culi_shape {
    uint32_t grid[3];
    uint32_t block[3];
    /* Zeros for no cluster. */
    uint32_t cluster[3];
    uint32_t shared_bytes;
    bool cooperative;
    /* Programmatic stream serialization: the kernel may start before the one ahead of it ends, and
     * must wait for that itself. Ignored for code that was compiled for less than sm_90. */
    bool overlap;
} culi_shape;

/* Queues the kernel, and makes the op hold its module. The caller keeps the module alive during
 * the call. `parameters` is as for cuLaunchKernel. */
cul_status culi_op_launch(culi_op *op, const culi_function *function, const culi_shape *shape,
                          void **parameters);

/* Gives their number. */
unsigned culi_shape_attributes(const culi_shape *shape,
                               CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES]);

static inline uint64_t culi_or_one(uint64_t size) {
    return size + (size == 0);
}

/* Fills a configuration with no stream, whose `attrs` is `attributes`. For launches, graph nodes
 * and the cuOccupancy calls. */
static inline void culi_shape_to_native(const culi_shape *shape, CUlaunchConfig *config,
                                        CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES]) {
    *config = (CUlaunchConfig){.gridDimX = shape->grid[0],
                               .gridDimY = culi_or_one(shape->grid[1]),
                               .gridDimZ = culi_or_one(shape->grid[2]),
                               .blockDimX = shape->block[0],
                               .blockDimY = culi_or_one(shape->block[1]),
                               .blockDimZ = culi_or_one(shape->block[2]),
                               .sharedMemBytes = shape->shared_bytes,
                               .attrs = attributes};
    if (CULI_UNLIKELY(shape->cluster[0] | shape->cooperative | shape->overlap)) {
        config->numAttrs = culi_shape_attributes(shape, attributes);
    }
}

#endif
