/* A graph's life, and reading it. */
#include "graph/graph.h"

#include <string.h>

/* A node's handle is 6 bits of kind, as in every handle, its graph's serial and its index. */
#define SERIAL_MASK ((UINT64_C(1) << (CULI_KIND_SHIFT - CULI_NODE_BITS)) - 1)

static void destroy_graph(culi_object *object) {
    culi_graph *graph = (culi_graph *)object;
    culi_device *device = graph->device;
    culi_context context;
    if (graph->native != NULL && culi_context_enter_to_clean(device, &context)) {
        (void)cul_cuGraphDestroy(graph->native);
        culi_context_leave(&context);
    }
    for (size_t at = 0; at < graph->nodes.count; at++) {
        culi_object_unref((culi_object *)graph->nodes.items[at].invocation);
    }
    culi_resources_clear(&graph->resources);
    free(graph->nodes.items);
    free(graph->edges.items);
    free((void *)graph->scratch.items);
    pthread_mutex_destroy(&graph->lock);
    culi_object_free(object);
    culi_object_unref(&device->object);
}

cul_status culi_graph_create(culi_device *device, const cul_graph_options *options,
                             culi_graph **graph) {
    static const culi_type type = {.kind = CULI_GRAPH, .destroy = destroy_graph};
    static _Atomic uint64_t last_serial;
    cul_graph_options chosen;
    CUL_TRY(culi_read_options(&chosen, sizeof chosen, options));
    culi_graph *made = culi_object_create(&type, sizeof *made, device);
    if (made == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    culi_object_ref(&device->object);
    made->device = device;
    made->serial = (atomic_fetch_add(&last_serial, 1) + 1) & SERIAL_MASK;
    pthread_mutex_init(&made->lock, NULL);
    const cul_status status = culi_object_set_label(&made->object, chosen.label);
    if (status != CUL_OK) {
        culi_object_unref(&made->object);
        return status;
    }
    *graph = made;
    return CUL_OK;
}

static cul_status create_on(culi_device *device, const cul_graph_options *options,
                            cul_graph *handle) {
    culi_graph *graph;
    CUgraph native;
    CUL_TRY(culi_graph_create(device, options, &graph));
    const cul_status status = cul_cuGraphCreate(&native, 0);
    if (status != CUL_OK) {
        culi_object_unref(&graph->object);
        return status;
    }
    graph->native = native;
    return culi_device_publish(device, &graph->object, &handle->id);
}

static cul_status create(cul_device handle, const cul_graph_options *options, cul_graph *graph) {
    CULI_REQUIRE(graph);
    culi_device *device;
    culi_context context;
    CUL_TRY(culi_device_begin(handle, &device, &context));
    return culi_device_end(device, &context, create_on(device, options, graph));
}

cul_status cul_graph_create(cul_device device, const cul_graph_options *options, cul_graph *graph) {
    return CULI_CALL(create(device, options, graph));
}

cul_status cul_graph_release(cul_graph graph) {
    return CULI_CALL(culi_object_release(graph.id, CULI_GRAPH));
}

cul_status culi_graph_begin(culi_graph_call *call, cul_graph graph) {
    CUL_TRY(culi_object_get(graph.id, CULI_GRAPH, (void *)&call->graph));
    const cul_status status = culi_context_enter(call->graph->device, &call->context);
    if (status != CUL_OK) {
        culi_object_unref(&call->graph->object);
        return status;
    }
    pthread_mutex_lock(&call->graph->lock);
    return CUL_OK;
}

cul_status culi_graph_end(culi_graph_call *call, cul_status status) {
    pthread_mutex_unlock(&call->graph->lock);
    culi_context_leave(&call->context);
    culi_object_unref(&call->graph->object);
    return status;
}

cul_node culi_node_handle(const culi_graph *graph, size_t index) {
    return (cul_node){(uint64_t)CULI_NODE << CULI_KIND_SHIFT | graph->serial << CULI_NODE_BITS |
                      index};
}

cul_status culi_node_index(const culi_graph *graph, size_t count, cul_node node, size_t *index) {
    *index = node.id & ((1 << CULI_NODE_BITS) - 1);
    if (node.id != culi_node_handle(graph, *index).id) {
        return culi_fail(CUL_ERROR_INVALID_HANDLE, "%s",
                         node.id == 0 ? "the node handle is zero"
                                      : "the handle is not of a node of this graph");
    }
    if (*index >= count) {
        return culi_fail(CUL_ERROR_INVALID_HANDLE,
                         "node %zu is not among the %zu that the graph had at the time", *index,
                         count);
    }
    return CUL_OK;
}

const char *culi_node_kind_name(cul_node_kind kind) {
    static const char *const names[] = {[CUL_NODE_EMPTY] = "empty",
                                        [CUL_NODE_KERNEL] = "kernel",
                                        [CUL_NODE_COPY] = "copy",
                                        [CUL_NODE_MEMSET] = "memset",
                                        [CUL_NODE_HOST] = "host",
                                        [CUL_NODE_EVENT_RECORD] = "event record",
                                        [CUL_NODE_EVENT_WAIT] = "event wait",
                                        [CUL_NODE_CHILD] = "child",
                                        [CUL_NODE_OTHER] = "other"};
    return names[kind];
}

static cul_status find_node(const culi_graph *graph, cul_node node, const culi_node **found) {
    size_t index;
    CUL_TRY(culi_node_index(graph, graph->nodes.count, node, &index));
    *found = &graph->nodes.items[index];
    return CUL_OK;
}

/* Lists the dependencies of `of`, or with NULL all nodes. */
static cul_status list_in(const culi_graph *graph, const cul_node *of, cul_node *nodes,
                          size_t capacity, size_t *count) {
    CULI_REQUIRE(count);
    const culi_node *node = NULL;
    if (of != NULL) {
        CUL_TRY(find_node(graph, *of, &node));
    }
    *count = node != NULL ? node->edge_count : graph->nodes.count;
    for (size_t at = 0; nodes != NULL && at < capacity && at < *count; at++) {
        nodes[at] =
            culi_node_handle(graph, node != NULL ? graph->edges.items[node->first_edge + at] : at);
    }
    return CUL_OK;
}

static cul_status list(cul_graph graph, const cul_node *of, cul_node *nodes, size_t capacity,
                       size_t *count) {
    culi_graph_call call;
    CUL_TRY(culi_graph_begin(&call, graph));
    return culi_graph_end(&call, list_in(call.graph, of, nodes, capacity, count));
}

cul_status cul_graph_nodes(cul_graph graph, cul_node *nodes, size_t capacity, size_t *count) {
    return CULI_CALL(list(graph, NULL, nodes, capacity, count));
}

cul_status cul_graph_dependencies(cul_graph graph, cul_node node, cul_node *nodes, size_t capacity,
                                  size_t *count) {
    return CULI_CALL(list(graph, &node, nodes, capacity, count));
}

static cul_status describe(const culi_graph *graph, cul_node handle, cul_node_info *info) {
    CULI_REQUIRE(info);
    const culi_node *node;
    CUL_TRY(find_node(graph, handle, &node));
    cul_node_info ours;
    memset(&ours, 0, sizeof ours);
    ours.kind = node->kind;
    if (node->invocation != NULL) {
        ours.kernel = node->invocation->kernel;
        ours.argument_count = node->invocation->argument_count;
        ours.config = node->invocation->config;
    }
    return culi_write_struct(info, &ours, sizeof ours);
}

static cul_status get_node(cul_graph graph, cul_node node, cul_node_info *info) {
    culi_graph_call call;
    CUL_TRY(culi_graph_begin(&call, graph));
    return culi_graph_end(&call, describe(call.graph, node, info));
}

cul_status cul_graph_get_node(cul_graph graph, cul_node node, cul_node_info *info) {
    return CULI_CALL(get_node(graph, node, info));
}

cul_status culi_fail_no_invocation(void) {
    return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "the node has no arguments that Culvert knows: it "
                                                 "is not from cul_graph_add_kernel or cul_launch");
}

cul_status culi_read_argument(const culi_invocation *invocation, size_t index,
                              cul_argument *argument) {
    CULI_REQUIRE(argument);
    if (invocation == NULL) {
        return culi_fail_no_invocation();
    }
    if (index >= invocation->argument_count) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "there is no argument %zu among the node's %zu",
                         index, invocation->argument_count);
    }
    *argument = invocation->arguments[index];
    return CUL_OK;
}

static cul_status get_argument(cul_graph graph, cul_node handle, size_t index,
                               cul_argument *argument) {
    culi_graph_call call;
    const culi_node *node;
    CUL_TRY(culi_graph_begin(&call, graph));
    const cul_status status = find_node(call.graph, handle, &node);
    return culi_graph_end(
        &call, status == CUL_OK ? culi_read_argument(node->invocation, index, argument) : status);
}

cul_status cul_graph_get_argument(cul_graph graph, cul_node node, size_t index,
                                  cul_argument *argument) {
    return CULI_CALL(get_argument(graph, node, index, argument));
}

static cul_status native_graph(cul_graph graph, CUgraph *native) {
    CULI_REQUIRE(native);
    culi_graph_call call;
    CUL_TRY(culi_graph_begin(&call, graph));
    *native = call.graph->native;
    return culi_graph_end(&call, CUL_OK);
}

cul_status cul_graph_native(cul_graph graph, struct CUgraph_st **native) {
    return CULI_CALL(native_graph(graph, native));
}
