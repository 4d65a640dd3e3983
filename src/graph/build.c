/* Adding nodes one by one. */
#include "graph/graph.h"

/* One cul_graph_add_* call. */
typedef struct addition {
    culi_graph_call call;
    const cul_node *after;
    size_t after_count;
    cul_node *node;
    culi_step step;
    /* Locked, for a child node. */
    culi_graph *child;
} addition;

static cul_status begin(addition *adding, cul_graph graph, const cul_node *after,
                        size_t after_count, cul_node *node) {
    if (after_count != 0) {
        CULI_REQUIRE(after);
    }
    *adding = (addition){.after = after, .after_count = after_count, .node = node};
    return culi_graph_begin(&adding->call, graph);
}

static int compare_indices(const void *one, const void *other) {
    return (*(const uint32_t *)one > *(const uint32_t *)other) -
           (*(const uint32_t *)one < *(const uint32_t *)other);
}

/* Writes the dependencies, each once, into the room behind the graph's edges. */
static cul_status stage_edges(const addition *adding, size_t *count) {
    culi_graph *graph = adding->call.graph;
    *count = 0;
    if (adding->after_count == 0) {
        return CUL_OK;
    }
    if (adding->after_count > 1 << CULI_NODE_BITS) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "%zu dependencies are more than a graph has nodes",
                         adding->after_count);
    }
    CUL_TRY(CULI_RESERVE(graph->edges, adding->after_count));
    uint32_t *edges = graph->edges.items + graph->edges.count;
    for (size_t at = 0; at < adding->after_count; at++) {
        size_t index;
        const cul_status status =
            culi_node_index(graph, graph->nodes.count, adding->after[at], &index);
        if (status != CUL_OK) {
            return culi_fail(status, "after[%zu]: %s", at, culi_draft());
        }
        edges[at] = (uint32_t)index;
    }
    if (adding->after_count > 1) {
        qsort(edges, adding->after_count, sizeof *edges, compare_indices);
    }
    for (size_t at = 0; at < adding->after_count; at++) {
        if (at == 0 || edges[at] != edges[*count - 1]) {
            edges[(*count)++] = edges[at];
        }
    }
    return CUL_OK;
}

static cul_status add_kernel_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, const culi_invocation *invocation) {
    CUDA_KERNEL_NODE_PARAMS parameters;
    CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES];
    const unsigned attribute_count = culi_invocation_to_node(invocation, &parameters, attributes);
    CUL_TRY(cul_cuGraphAddKernelNode(node, graph, after, count, &parameters));
    for (unsigned at = 0; at < attribute_count; at++) {
        const cul_status status =
            cul_cuGraphKernelNodeSetAttribute(*node, attributes[at].id, &attributes[at].value);
        if (status != CUL_OK) {
            culi_quiet_begin();
            (void)cul_cuGraphDestroyNode(*node);
            culi_quiet_end();
            return status;
        }
    }
    return CUL_OK;
}

static cul_status add_native(const addition *adding, culi_node *node, const CUgraphNode *after) {
    const culi_step *step = &adding->step;
    CUgraph graph = adding->call.graph->native;
    CUcontext context = adding->call.graph->device->context;
    CUgraphNode *native = &node->native;
    const size_t count = node->edge_count;
    switch (node->kind) {
    case CUL_NODE_KERNEL:
        return add_kernel_node(native, graph, after, count, step->invocation);
    case CUL_NODE_COPY:
        return cul_cuGraphAddMemcpyNode(native, graph, after, count, &step->copy, context);
    case CUL_NODE_MEMSET:
        return cul_cuGraphAddMemsetNode(native, graph, after, count, &step->set, context);
    case CUL_NODE_HOST:
        return cul_cuGraphAddHostNode(native, graph, after, count, &step->host);
    case CUL_NODE_EVENT_RECORD:
        return cul_cuGraphAddEventRecordNode(native, graph, after, count, step->event);
    case CUL_NODE_EVENT_WAIT:
        return cul_cuGraphAddEventWaitNode(native, graph, after, count, step->event);
    case CUL_NODE_CHILD:
        return cul_cuGraphAddChildGraphNode(native, graph, after, count, adding->child->native);
    default:
        return cul_cuGraphAddEmptyNode(native, graph, after, count);
    }
}

/* All that can fail comes before the driver's node, or undoes it. */
static cul_status add(addition *adding) {
    culi_graph *graph = adding->call.graph;
    if (graph->nodes.count == 1 << CULI_NODE_BITS) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "a graph takes at most %zu nodes",
                         graph->nodes.count);
    }
    culi_resource *const *resources;
    size_t resource_count = culi_step_resources(&adding->step, &resources);
    if (adding->child != NULL) {
        resources = adding->child->resources.items;
        resource_count = adding->child->resources.count;
    }
    culi_node node = {.kind = adding->step.empty ? CUL_NODE_EMPTY : adding->step.kind,
                      .invocation = adding->step.invocation,
                      .first_edge = graph->edges.count};
    CUL_TRY(stage_edges(adding, &node.edge_count));
    CUL_TRY(CULI_RESERVE(graph->nodes, 1));
    CUL_TRY(CULI_RESERVE(graph->resources, resource_count));
    CUL_TRY(CULI_RESERVE(graph->scratch, node.edge_count));
    CUgraphNode *after = graph->scratch.items;
    for (size_t at = 0; at < node.edge_count; at++) {
        after[at] = graph->nodes.items[graph->edges.items[node.first_edge + at]].native;
    }
    CUL_TRY(add_native(adding, &node, node.edge_count != 0 ? after : NULL));

    culi_step_accept(&adding->step);
    for (size_t at = 0; at < resource_count; at++) {
        culi_object_ref(&CULI_PUSH(graph->resources, resources[at])->object);
    }
    adding->step.invocation = NULL;
    graph->edges.count += node.edge_count;
    if (adding->node != NULL) {
        *adding->node = culi_node_handle(graph, graph->nodes.count);
    }
    CULI_PUSH(graph->nodes, node);
    return CUL_OK;
}

/* `status` is that of making the step. */
static cul_status finish(addition *adding, cul_status status) {
    status = culi_graph_end(&adding->call, status == CUL_OK ? add(adding) : status);
    culi_step_clear(&adding->step);
    return status;
}

/* The body of a public function, in which `make_step` can use `step` and `device`. */
#define ADD(make_step)                                                                             \
    addition adding;                                                                               \
    culi_call_begin();                                                                             \
    cul_status status = begin(&adding, graph, after, after_count, node);                           \
    if (status == CUL_OK) {                                                                        \
        __attribute__((unused)) culi_step *step = &adding.step;                                    \
        __attribute__((unused)) culi_device *device = adding.call.graph->device;                   \
        status = finish(&adding, (make_step));                                                     \
    }                                                                                              \
    return culi_call_end(__func__, status)

cul_status cul_graph_add_empty(cul_graph graph, const cul_node *after, size_t after_count,
                               cul_node *node) {
    ADD(CUL_OK);
}

CULI_HOT cul_status cul_graph_add_kernel(cul_graph graph, const cul_node *after, size_t after_count,
                                         cul_kernel kernel, const cul_launch_config *config,
                                         const cul_argument *arguments, size_t count,
                                         cul_node *node) {
    ADD(culi_step_kernel(step, device, kernel, config, arguments, count));
}

cul_status cul_graph_add_copy(cul_graph graph, const cul_node *after, size_t after_count,
                              cul_span destination, cul_span source, cul_node *node) {
    ADD(culi_step_copy(step, device, destination, source));
}

cul_status cul_graph_add_memset(cul_graph graph, const cul_node *after, size_t after_count,
                                cul_span destination, uint8_t value, cul_node *node) {
    ADD(culi_step_memset(step, device, destination, value));
}

cul_status cul_graph_add_host(cul_graph graph, const cul_node *after, size_t after_count,
                              cul_host_fn function, void *data, cul_release_fn release,
                              cul_node *node) {
    ADD(culi_step_host(step, device, function, data, release));
}

cul_status cul_graph_add_event_record(cul_graph graph, const cul_node *after, size_t after_count,
                                      cul_event event, cul_node *node) {
    ADD(culi_step_event(step, device, CUL_NODE_EVENT_RECORD, event));
}

cul_status cul_graph_add_event_wait(cul_graph graph, const cul_node *after, size_t after_count,
                                    cul_event event, cul_node *node) {
    ADD(culi_step_event(step, device, CUL_NODE_EVENT_WAIT, event));
}

static cul_status add_child_to(addition *adding, culi_graph *child) {
    culi_graph *graph = adding->call.graph;
    if (child == graph) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "a graph cannot be its own child");
    }
    CUL_TRY(culi_device_verify(child->device));
    if (!culi_same_gpu(child->device, graph->device)) {
        return culi_fail(CUL_ERROR_WRONG_DEVICE, "the child is on device %d, and the graph on %d",
                         child->device->properties.ordinal, graph->device->properties.ordinal);
    }
    /* Another thread may be adding this graph to the child. */
    for (unsigned turns = 0; pthread_mutex_trylock(&child->lock) != 0;) {
        pthread_mutex_unlock(&graph->lock);
        culi_pause(&turns);
        pthread_mutex_lock(&graph->lock);
    }
    adding->child = child;
    adding->step.kind = CUL_NODE_CHILD;
    const cul_status status = add(adding);
    pthread_mutex_unlock(&child->lock);
    return status;
}

static cul_status add_child(cul_graph graph, const cul_node *after, size_t after_count,
                            cul_graph handle, cul_node *node) {
    culi_graph *child;
    addition adding;
    CUL_TRY(culi_object_get(handle.id, CULI_GRAPH, (void *)&child));
    cul_status status = begin(&adding, graph, after, after_count, node);
    if (status == CUL_OK) {
        status = culi_graph_end(&adding.call, add_child_to(&adding, child));
    }
    culi_object_unref(&child->object);
    return status;
}

cul_status cul_graph_add_child(cul_graph graph, const cul_node *after, size_t after_count,
                               cul_graph child, cul_node *node) {
    return CULI_CALL(add_child(graph, after, after_count, child, node));
}
