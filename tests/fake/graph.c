/* Building graphs, and asking about them. */
#include "fake/driver.h"

bool fake_nodes_have(const fake_nodes *nodes, CUgraphNode node) {
    for (size_t i = 0; i < nodes->count; ++i) {
        if (nodes->items[i] == node) {
            return true;
        }
    }
    return false;
}

static void push(fake_nodes *nodes, CUgraphNode node) {
    nodes->items =
        (CUgraphNode *)fake_resize((void *)nodes->items, nodes->count + 1, sizeof(void *));
    nodes->items[nodes->count++] = node;
}

void fake_nodes_add(fake_nodes *nodes, const CUgraphNode *items, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        if (!fake_nodes_have(nodes, items[i])) {
            push(nodes, items[i]);
        }
    }
}

void fake_nodes_clear(fake_nodes *nodes) {
    free((void *)nodes->items);
    *nodes = (fake_nodes){0};
}

CUgraph fake_graph_create(void) {
    return fake_create(FAKE_GRAPH, sizeof(struct CUgraph_st), NULL);
}

static CUgraphNode add_node(CUgraph graph, fake_work work, CUcontext context) {
    CUgraphNode node = fake_create(FAKE_NODE, sizeof *node, context);
    node->graph = graph;
    node->index = graph->nodes.count;
    node->work = work;
    push(&graph->nodes, node);
    return node;
}

CUgraph fake_graph_clone(CUgraph graph) {
    CUgraph clone = fake_graph_create();
    clone->object.hidden = true;
    fake_user_objects_share(clone, graph);
    for (size_t i = 0; i < graph->nodes.count; ++i) {
        CUgraphNode node = graph->nodes.items[i];
        add_node(clone, fake_work_clone(&node->work), node->object.context)->origin =
            node->object.serial;
    }
    for (size_t i = 0; i < graph->nodes.count; ++i) {
        const fake_nodes *before = &graph->nodes.items[i]->dependencies;
        for (size_t k = 0; k < before->count; ++k) {
            push(&clone->nodes.items[i]->dependencies, clone->nodes.items[before->items[k]->index]);
        }
    }
    return clone;
}

static void destroy_node(CUgraphNode node) {
    fake_work_clear(&node->work);
    fake_nodes_clear(&node->dependencies);
    fake_destroy(node);
}

void fake_graph_destroy(CUgraph graph) {
    for (size_t i = 0; i < graph->nodes.count; ++i) {
        destroy_node(graph->nodes.items[i]);
    }
    fake_nodes_clear(&graph->nodes);
    fake_user_objects_drop(graph);
    fake_destroy(graph);
}

static CUresult check_place(CUgraph graph, const CUgraphNode *dependencies, size_t count) {
    FAKE_TRY(fake_check(graph, FAKE_GRAPH));
    FAKE_REQUIRE(dependencies || count == 0);
    for (size_t i = 0; i < count; ++i) {
        FAKE_TRY(fake_check(dependencies[i], FAKE_NODE));
        FAKE_REQUIRE(dependencies[i]->graph == graph);
        FAKE_REQUIRE(
            !fake_nodes_have(&(fake_nodes){(CUgraphNode *)dependencies, i}, dependencies[i]));
    }
    return CUDA_SUCCESS;
}

CUresult fake_graph_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                        size_t count, fake_work work) {
    const CUresult result =
        node ? check_place(graph, dependencies, count) : CUDA_ERROR_INVALID_VALUE;
    if (result != CUDA_SUCCESS) {
        fake_work_clear(&work);
        return result;
    }
    *node = add_node(graph, work, fake_current());
    fake_nodes_add(&(*node)->dependencies, dependencies, count);
    return CUDA_SUCCESS;
}

CUresult fake_check_node_memory(fake_work *work, CUcontext context) {
    FAKE_TRY(fake_context_check(context));
    FAKE_REQUIRE(work->width && work->rows && work->slices);
    return fake_work_check(work, context);
}

CUresult fake_describe_copy_node(const CUDA_MEMCPY3D *box, CUcontext context, fake_work *work) {
    FAKE_TRY(fake_describe_copy(box, work));
    FAKE_TRY(fake_check_node_memory(work, context));
    const CUmemorytype types[] = {box->dstMemoryType, box->srcMemoryType};
    const fake_side *sides[] = {&work->to, &work->from};
    for (int side = 0; side < 2; ++side) {
        for (int i = 0; sides[side]->kind == FAKE_MANAGED && i < fake_device_count; ++i) {
            FAKE_REQUIRE(types[side] != CU_MEMORYTYPE_UNIFIED || fake_contexts[i].hardware.modern);
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(graph && flags == 0);
    *graph = fake_graph_create();
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(clone);
    FAKE_TRY(fake_check(graph, FAKE_GRAPH));
    *clone = fake_graph_clone(graph);
    (*clone)->object.hidden = false;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeFindInClone(CUgraphNode *node, CUgraphNode original, CUgraph clone) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(original, FAKE_NODE));
    FAKE_TRY(fake_check(clone, FAKE_GRAPH));
    for (size_t i = 0; node && i < clone->nodes.count; ++i) {
        if (clone->nodes.items[i]->origin == original->object.serial) {
            *node = clone->nodes.items[i];
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphDestroy(CUgraph graph) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(graph, FAKE_GRAPH));
    if (graph->object.hidden) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "the graph belongs to the driver");
    }
    fake_graph_destroy(graph);
    return CUDA_SUCCESS;
}

static void take_out(fake_nodes *nodes, CUgraphNode node) {
    size_t kept = 0;
    for (size_t i = 0; i < nodes->count; ++i) {
        nodes->items[kept] = nodes->items[i];
        kept += nodes->items[i] != node;
    }
    nodes->count = kept;
}

CUresult cuGraphDestroyNode(CUgraphNode node) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(node, FAKE_NODE));
    fake_nodes *nodes = &node->graph->nodes;
    take_out(nodes, node);
    for (size_t i = 0; i < nodes->count; ++i) {
        nodes->items[i]->index = i;
        take_out(&nodes->items[i]->dependencies, node);
    }
    destroy_node(node);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                             size_t count) {
    FAKE_ENTER(FAKE_INIT);
    return fake_graph_add(node, graph, dependencies, count, (fake_work){0});
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    FAKE_ENTER(FAKE_CONTEXT);
    fake_work work;
    FAKE_TRY(fake_describe_kernel(kernel, fake_current(), &work));
    return fake_graph_add(node, graph, dependencies, count, work);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_MEMCPY3D *box, CUcontext context) {
    FAKE_ENTER(FAKE_INIT);
    fake_work work;
    FAKE_TRY(fake_describe_copy_node(box, context, &work));
    return fake_graph_add(node, graph, dependencies, count, work);
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS *set, CUcontext context) {
    FAKE_ENTER(FAKE_INIT);
    fake_work work;
    FAKE_TRY(fake_describe_memset(set, &work));
    FAKE_TRY(fake_check_node_memory(&work, context));
    FAKE_TRY(fake_graph_add(node, graph, dependencies, count, work));
    (*node)->object.context = context;
    return CUDA_SUCCESS;
}

static CUresult set_work(CUgraphNode node, fake_work work) {
    FAKE_TRY(fake_check(node, FAKE_NODE));
    FAKE_REQUIRE(node->work.kind == work.kind);
    node->work = work;
    return CUDA_SUCCESS;
}

CUresult cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *box) {
    FAKE_ENTER(FAKE_CONTEXT);
    fake_work work;
    FAKE_TRY(fake_describe_copy_node(box, fake_current(), &work));
    return set_work(node, work);
}

CUresult cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *set) {
    FAKE_ENTER(FAKE_CONTEXT);
    fake_work work;
    FAKE_TRY(fake_describe_memset(set, &work));
    FAKE_TRY(fake_check_node_memory(&work, fake_current()));
    return set_work(node, work);
}

CUresult cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                            size_t count, const CUDA_HOST_NODE_PARAMS *host) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(host && host->fn);
    const fake_work work = {.kind = FAKE_HOST, .function = host->fn, .data = host->userData};
    return fake_graph_add(node, graph, dependencies, count, work);
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                  size_t count, CUgraph child) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(child, FAKE_GRAPH));
    FAKE_REQUIRE(child != graph);
    const fake_work work = {.kind = FAKE_CHILD, .graph = fake_graph_clone(child)};
    return fake_graph_add(node, graph, dependencies, count, work);
}

static CUresult add_event_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                               size_t count, CUevent event, fake_work_kind kind) {
    FAKE_TRY(fake_check(event, FAKE_EVENT));
    const fake_work work = {.kind = kind, .event = event, .serial = event->object.serial};
    return fake_graph_add(node, graph, dependencies, count, work);
}

CUresult cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph,
                                   const CUgraphNode *dependencies, size_t count, CUevent event) {
    FAKE_ENTER(FAKE_INIT);
    return add_event_node(node, graph, dependencies, count, event, FAKE_RECORD);
}

CUresult cuGraphAddEventWaitNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                                 size_t count, CUevent event) {
    FAKE_ENTER(FAKE_INIT);
    return add_event_node(node, graph, dependencies, count, event, FAKE_WAIT);
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                FAKE_SINCE_13(const CUgraphEdgeData *edges) size_t count) {
    FAKE_ENTER(FAKE_INIT);
#if CUDA_VERSION >= 13000
    FAKE_REQUIRE(!edges);
#endif
    for (size_t i = 0; i < count; ++i) {
        FAKE_TRY(check_place(graph, (CUgraphNode[]){from[i], to[i]}, 2));
        FAKE_REQUIRE(!fake_nodes_have(&to[i]->dependencies, from[i]));
        push(&to[i]->dependencies, from[i]);
    }
    return CUDA_SUCCESS;
}

/* With no array, gives the count. Otherwise fills the array, and pads it with NULL. */
static CUresult list(const fake_nodes *nodes, CUgraphNode *items, size_t *count) {
    FAKE_REQUIRE(count);
    for (size_t i = 0; items && i < *count; ++i) {
        items[i] = i < nodes->count ? nodes->items[i] : NULL;
    }
    *count = items && *count < nodes->count ? *count : nodes->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(graph, FAKE_GRAPH));
    return list(&graph->nodes, nodes, count);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *dependencies,
                                    FAKE_SINCE_13(CUgraphEdgeData *edges) size_t *count) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(node, FAKE_NODE));
    FAKE_TRY(list(&node->dependencies, dependencies, count));
#if CUDA_VERSION >= 13000
    if (edges) {
        memset(edges, 0, *count * sizeof *edges);
    }
#endif
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 12030 && CUDA_VERSION < 13000
CUresult cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *dependencies,
                                       CUgraphEdgeData *edges, size_t *count) {
    FAKE_TRY(cuGraphNodeGetDependencies(node, dependencies, count));
    if (edges) {
        memset(edges, 0, *count * sizeof *edges);
    }
    return CUDA_SUCCESS;
}
#endif

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                         FAKE_SINCE_13(CUgraphEdgeData *edges) size_t *count) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(graph, FAKE_GRAPH));
    FAKE_REQUIRE(count && !from == !to);
    fake_nodes sources = {0}, targets = {0};
    for (size_t i = 0; i < graph->nodes.count; ++i) {
        CUgraphNode node = graph->nodes.items[i];
        for (size_t k = 0; k < node->dependencies.count; ++k) {
            push(&sources, node->dependencies.items[k]);
            push(&targets, node);
        }
    }
    list(&sources, from, &(size_t){*count});
    list(&targets, to, count);
    fake_nodes_clear(&sources);
    fake_nodes_clear(&targets);
#if CUDA_VERSION >= 13000
    if (edges) {
        memset(edges, 0, *count * sizeof *edges);
    }
#endif
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
    FAKE_ENTER(FAKE_INIT);
    static const CUgraphNodeType types[] = {[FAKE_EMPTY] = CU_GRAPH_NODE_TYPE_EMPTY,
                                            [FAKE_COPY] = CU_GRAPH_NODE_TYPE_MEMCPY,
                                            [FAKE_MEMSET] = CU_GRAPH_NODE_TYPE_MEMSET,
                                            [FAKE_KERNEL] = CU_GRAPH_NODE_TYPE_KERNEL,
                                            [FAKE_HOST] = CU_GRAPH_NODE_TYPE_HOST,
                                            [FAKE_CHILD] = CU_GRAPH_NODE_TYPE_GRAPH,
                                            [FAKE_WAIT] = CU_GRAPH_NODE_TYPE_WAIT_EVENT,
                                            [FAKE_RECORD] = CU_GRAPH_NODE_TYPE_EVENT_RECORD};
    FAKE_TRY(fake_check(node, FAKE_NODE));
    FAKE_REQUIRE(type);
    *type = types[node->work.kind];
    return CUDA_SUCCESS;
}
