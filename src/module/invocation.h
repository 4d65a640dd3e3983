/* A checked launch that is kept for later, as a graph's node. */
#ifndef CULVERT_MODULE_INVOCATION_H
#define CULVERT_MODULE_INVOCATION_H

#include "module/launch.h"

#include <culvert/launch.h>

/* Immutable. End it with culi_object_unref(). */
typedef struct culi_invocation {
    culi_object object;
    /* As they were given. The handles may have been released since. */
    cul_kernel kernel;
    cul_launch_config config;
    /* Each points to the invocation's own copy of the value, the cul_buffer or the cul_span. */
    const cul_argument *arguments;
    size_t argument_count;

    /* Its `name` is for messages and DOT. */
    const culi_function *function;
    culi_shape shape;
    /* The kernel, which keeps its module, and then the buffers. The invocation holds a reference to
     * each. */
    culi_resource **resources;
    size_t resource_count;
    void **parameters;
    /* The two lists above follow this one, in the same allocation. */
    CUdeviceptr addresses[];
} culi_invocation;

/* Checks all that cul_launch() checks. The device is entered. */
cul_status culi_invocation_create(culi_device *device, cul_kernel kernel,
                                  const cul_launch_config *config, const cul_argument *arguments,
                                  size_t count, culi_invocation **invocation);

/* The same kernel, whose handle may have been released, and configuration, with new arguments. */
cul_status culi_invocation_rebind(culi_device *device, const culi_invocation *invocation,
                                  const cul_argument *arguments, size_t count,
                                  culi_invocation **rebound);

/* The invocation that the object is, or NULL if it is something else. */
const culi_invocation *culi_as_invocation(const culi_object *object);

/* Whether it runs nothing. CUDA has no such launch, so culi_invocation_to_node() gives one block,
 * and that node must be kept from running (cuGraphNodeSetEnabled) or be left out. */
static inline bool culi_invocation_is_empty(const culi_invocation *invocation) {
    return invocation->shape.grid[0] == 0;
}

/* Fills the parameters, which point into the invocation, and gives the number of attributes. */
unsigned culi_invocation_to_node(const culi_invocation *invocation, CUDA_KERNEL_NODE_PARAMS *node,
                                 CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES]);

#endif
