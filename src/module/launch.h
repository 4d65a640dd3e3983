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
     * must wait for that itself. Ignored below capability 90. */
    bool overlap;
} culi_shape;

/* Queues the kernel, and makes the op hold its module. The caller keeps the module alive during
 * the call. `parameters` is as for cuLaunchKernel. */
cul_status culi_op_launch(culi_op *op, const culi_function *function, const culi_shape *shape,
                          void **parameters);

/* Fills a configuration with no stream, whose `attrs` is `attributes`. For launches, graph nodes
 * and the cuOccupancy calls. */
void culi_shape_to_native(const culi_shape *shape, CUlaunchConfig *config,
                          CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES]);

#endif
