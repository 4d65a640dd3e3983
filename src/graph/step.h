/* What one node does, checked and in the driver's terms, with references to all that it uses. A
 * step is made the same way for adding a node and for updating one. */
#ifndef CULVERT_GRAPH_STEP_H
#define CULVERT_GRAPH_STEP_H

#include "module/invocation.h"

#include <culvert/graph.h>

typedef struct culi_step {
    cul_node_kind kind;
    /* A launch, copy or memset of nothing, which the driver has no node for. */
    bool empty;
    /* For a kernel; it holds its own resources. */
    culi_invocation *invocation;
    /* For the other kinds. */
    culi_resource *resources[2];
    union {
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS set;
        CUDA_HOST_NODE_PARAMS host;
        CUevent event;
    };
} culi_step;

/* These fill a zeroed step, which must be cleared even if they fail. The device is entered. */
cul_status culi_step_kernel(culi_step *step, culi_device *device, cul_kernel kernel,
                            const cul_launch_config *config, const cul_argument *arguments,
                            size_t count);
cul_status culi_step_copy(culi_step *step, culi_device *device, cul_span destination,
                          cul_span source);
cul_status culi_step_memset(culi_step *step, culi_device *device, cul_span destination,
                            uint8_t value);
cul_status culi_step_event(culi_step *step, culi_device *device, cul_node_kind kind,
                           cul_event event);
cul_status culi_step_host(culi_step *step, culi_device *device, cul_host_fn function, void *data,
                          cul_release_fn release);

/* Call once the driver has the step. Only from then on is a host function's data ours to release.
 */
void culi_step_accept(culi_step *step);

/* The part of that for a host function. */
void culi_step_accept_host(const culi_step *step);

/* Gives the resources that the step uses, and their number. */
size_t culi_step_resources(const culi_step *step, culi_resource *const **resources);

void culi_step_clear(culi_step *step);

/* Clears and frees it. Takes NULL. */
void culi_step_free(culi_step *step);

#endif
