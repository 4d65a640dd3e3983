/* Changing and reading the nodes of an executable. */
#include "graph/executable.h"

#include <string.h>

/* One public call on a node of an executable. Both it and its graph are locked. */
typedef struct node_call {
    culi_executable *executable;
    culi_context context;
    const culi_node *node;
    size_t index;
    /* What the node runs now, if it is a kernel of the user's. */
    const culi_invocation *invocation;
    /* The new step, and after an update the old one. */
    culi_step *step;
} node_call;

static cul_status end_call(node_call *call, cul_status status) {
    pthread_mutex_unlock(&call->executable->lock);
    pthread_mutex_unlock(&call->executable->graph->lock);
    culi_context_leave(&call->context);
    culi_step_free(call->step);
    culi_object_unref(&call->executable->object);
    return status;
}

static cul_status begin_call(node_call *call, cul_executable handle, cul_node node) {
    *call = (node_call){0};
    CUL_TRY(culi_object_get(handle.id, CULI_EXECUTABLE, (void *)&call->executable));
    culi_executable *found = call->executable;
    cul_status status = culi_context_enter(found->graph->device, &call->context);
    if (status != CUL_OK) {
        culi_object_unref(&found->object);
        return status;
    }
    pthread_mutex_lock(&found->graph->lock);
    pthread_mutex_lock(&found->lock);
    if ((status = culi_node_index(found->graph, found->node_count, node, &call->index)) != CUL_OK) {
        return end_call(call, status);
    }
    if ((call->step = calloc(1, sizeof *call->step)) == NULL) {
        return end_call(call, culi_fail_host_memory());
    }
    const culi_step *update = found->updates != NULL ? found->updates[call->index] : NULL;
    call->node = &found->graph->nodes.items[call->index];
    call->invocation = update != NULL ? update->invocation : call->node->invocation;
    return CUL_OK;
}

static cul_status check_step(const culi_node *node, const culi_step *step) {
    if (step->kind != node->kind) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "the node's kind is '%s', and not '%s'",
                         culi_node_kind_name(node->kind), culi_node_kind_name(step->kind));
    }
    if (step->kind != CUL_NODE_KERNEL || step->empty) {
        return CUL_OK;
    }
    if (node->invocation == NULL) {
        return culi_fail_no_invocation();
    }
    const culi_shape *shape = &step->invocation->shape;
    const culi_shape *first = &node->invocation->shape;
    if (shape->cooperative != first->cooperative ||
        memcmp(shape->cluster, first->cluster, sizeof shape->cluster) != 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "a node's cluster, and whether it is cooperative, cannot change");
    }
    return CUL_OK;
}

/* A node with nothing to do is switched off. Its old parameters stay, but never run. */
static cul_status set_native(CUgraphExec native, CUgraphNode node, CUcontext context,
                             const culi_step *step) {
    if (step->empty) {
        return cul_cuGraphNodeSetEnabled(native, node, false);
    }
    if (step->kind == CUL_NODE_KERNEL) {
        CUDA_KERNEL_NODE_PARAMS parameters;
        CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES];
        culi_invocation_to_node(step->invocation, &parameters, attributes);
        return cul_cuGraphExecKernelNodeSetParams(native, node, &parameters);
    }
    return step->kind == CUL_NODE_COPY
               ? cul_cuGraphExecMemcpyNodeSetParams(native, node, &step->copy, context)
               : cul_cuGraphExecMemsetNodeSetParams(native, node, &step->set, context);
}

static bool moves_memory(const culi_step *step) {
    return step != NULL && !step->empty && step->kind != CUL_NODE_KERNEL;
}

/* Clones the graph as it was at the instantiation, with the copies and memsets of today. */
static cul_status make_clone(const culi_executable *updated, culi_instantiation *made) {
    const culi_graph *graph = updated->graph;
    CUgraph clone;
    if ((made->clone_nodes = (CUgraphNode *)calloc(graph->nodes.count, sizeof(CUgraphNode))) ==
        NULL) {
        return culi_fail_host_memory();
    }
    CUL_TRY(cul_cuGraphClone(&clone, graph->native));
    made->clone = clone;
    for (size_t at = 0; at < graph->nodes.count; at++) {
        CUgraphNode *node = &made->clone_nodes[at];
        CUL_TRY(cul_cuGraphNodeFindInClone(node, graph->nodes.items[at].native, clone));
        if (at >= updated->node_count) {
            CUL_TRY(cul_cuGraphDestroyNode(*node));
        } else if (moves_memory(updated->updates[at])) {
            const culi_step *step = updated->updates[at];
            CUL_TRY(step->kind == CUL_NODE_COPY
                        ? cul_cuGraphMemcpyNodeSetParams(*node, &step->copy)
                        : cul_cuGraphMemsetNodeSetParams(*node, &step->set));
        }
    }
    return CUL_OK;
}

static cul_status instantiate_clone(const culi_executable *updated, culi_instantiation *made) {
    CUgraphExec native;
    CUL_TRY(make_clone(updated, made));
    CUL_TRY(cul_cuGraphInstantiateWithFlags(&native, made->clone, 0));
    made->native = native;
    for (size_t at = 0; at < updated->node_count; at++) {
        const culi_step *step = updated->updates[at];
        if (step != NULL && !moves_memory(step)) {
            CUL_TRY(
                set_native(native, made->clone_nodes[at], updated->graph->device->context, step));
        }
    }
    return CUL_OK;
}

/* The driver will not move a copy in place between memory that was allocated in different ways,
 * such as the pool's and cuMemAlloc's, and it may refuse a memset of a new size. */
static cul_status instantiate_again(culi_executable *updated) {
    culi_instantiation made = {0};
    const cul_status status = instantiate_clone(updated, &made);
    culi_instantiation_end(status == CUL_OK ? &updated->driver : &made, true);
    CUL_TRY(status);
    updated->driver = made;
    if (updated->last_launch.timeline != NULL) {
        updated->last_launch.ticket = culi_timeline_ticket(updated->last_launch.timeline);
    }
    return CUL_OK;
}

/* The step is in `updates` already. */
static cul_status tell_driver(const node_call *call, bool was_off) {
    culi_executable *updated = call->executable;
    const culi_instantiation *driver = &updated->driver;
    CUgraphNode node =
        driver->clone != NULL ? driver->clone_nodes[call->index] : call->node->native;
    const cul_status status =
        set_native(driver->native, node, updated->graph->device->context, call->step);
    if (status == CUL_STATUS_CUDA(CUDA_ERROR_INVALID_VALUE) && moves_memory(call->step)) {
        return instantiate_again(updated);
    }
    CUL_TRY(status);
    return was_off && !call->step->empty ? cul_cuGraphNodeSetEnabled(driver->native, node, true)
                                         : CUL_OK;
}

static cul_status apply(node_call *call) {
    culi_executable *updated = call->executable;
    CUL_TRY(check_step(call->node, call->step));
    if (updated->updates == NULL && (updated->updates = (culi_step **)calloc(
                                         updated->node_count, sizeof(culi_step *))) == NULL) {
        return culi_fail_host_memory();
    }
    culi_step *last = updated->updates[call->index];
    updated->updates[call->index] = call->step;
    const cul_status status = tell_driver(call, last != NULL && last->empty);
    if (status != CUL_OK) {
        updated->updates[call->index] = last;
        return status;
    }
    updated->noted = 0;
    call->step = last;
    return CUL_OK;
}

/* The body of a public function, in which `make_step` can use `call`, `step` and `device`. */
#define UPDATE(make_step)                                                                          \
    node_call call;                                                                                \
    culi_call_begin();                                                                             \
    cul_status status = begin_call(&call, executable, node);                                       \
    if (status == CUL_OK) {                                                                        \
        culi_step *step = call.step;                                                               \
        culi_device *device = call.executable->graph->device;                                      \
        status = (make_step);                                                                      \
        status = end_call(&call, status == CUL_OK ? apply(&call) : status);                        \
    }                                                                                              \
    return culi_call_end(__func__, status)

static cul_status rebind(culi_step *step, culi_device *device, const culi_invocation *invocation,
                         const cul_argument *arguments, size_t count) {
    if (invocation == NULL) {
        return culi_fail_no_invocation();
    }
    culi_invocation *rebound;
    CUL_TRY(culi_invocation_rebind(device, invocation, arguments, count, &rebound));
    *step = (culi_step){
        .kind = CUL_NODE_KERNEL, .empty = culi_invocation_is_empty(rebound), .invocation = rebound};
    return CUL_OK;
}

cul_status cul_executable_set_arguments(cul_executable executable, cul_node node,
                                        const cul_argument *arguments, size_t count) {
    UPDATE(rebind(step, device, call.invocation, arguments, count));
}

cul_status cul_executable_set_kernel(cul_executable executable, cul_node node, cul_kernel kernel,
                                     const cul_launch_config *config, const cul_argument *arguments,
                                     size_t count) {
    UPDATE(culi_step_kernel(step, device, kernel, config, arguments, count));
}

cul_status cul_executable_set_copy(cul_executable executable, cul_node node, cul_span destination,
                                   cul_span source) {
    UPDATE(culi_step_copy(step, device, destination, source));
}

cul_status cul_executable_set_memset(cul_executable executable, cul_node node, cul_span destination,
                                     uint8_t value) {
    UPDATE(culi_step_memset(step, device, destination, value));
}

static cul_status get_argument(cul_executable handle, cul_node node, size_t index,
                               cul_argument *argument) {
    node_call call;
    CUL_TRY(begin_call(&call, handle, node));
    return end_call(&call, culi_read_argument(call.invocation, index, argument));
}

cul_status cul_executable_get_argument(cul_executable executable, cul_node node, size_t index,
                                       cul_argument *argument) {
    return CULI_CALL(get_argument(executable, node, index, argument));
}
