/* Executable graphs. A launch queues the nodes in a random order that their edges allow. */
#include "fake/driver.h"

struct CUgraphExec_st {
    fake_object object;
    CUgraph graph;
    /* A launch waits for the one before it. */
    fake_point last_launch;
};

/* Gives fewer nodes than the graph has if it has a cycle. */
static fake_nodes shuffle(CUgraph graph) {
    fake_nodes order = {(CUgraphNode *)fake_resize(NULL, graph->nodes.count, sizeof(void *)), 0};
    bool *placed = fake_allocate(graph->nodes.count);
    for (;;) {
        CUgraphNode chosen = NULL;
        uint64_t candidates = 0;
        for (size_t i = 0; i < graph->nodes.count; ++i) {
            CUgraphNode node = graph->nodes.items[i];
            bool ready = !placed[i];
            for (size_t k = 0; ready && k < node->dependencies.count; ++k) {
                ready = placed[node->dependencies.items[k]->index];
            }
            if (ready && fake_random() % ++candidates == 0) {
                chosen = node;
            }
        }
        if (!chosen) {
            free(placed);
            return order;
        }
        placed[chosen->index] = true;
        order.items[order.count++] = chosen;
    }
}

static CUresult check_nodes(CUgraph graph) {
    for (size_t i = 0; i < graph->nodes.count; ++i) {
        CUgraphNode node = graph->nodes.items[i];
        FAKE_TRY(node->disabled     ? CUDA_SUCCESS
                 : node->work.graph ? check_nodes(node->work.graph)
                                    : fake_work_check(&node->work, node->object.context));
    }
    return CUDA_SUCCESS;
}

static void queue_nodes(CUgraph graph, CUstream stream) {
    fake_nodes order = shuffle(graph);
    for (size_t i = 0; i < order.count; ++i) {
        const fake_work *work = &order.items[i]->work;
        if (order.items[i]->disabled) {
            continue;
        }
        if (work->kind == FAKE_CHILD) {
            queue_nodes(work->graph, stream);
        } else if (work->kind == FAKE_RECORD) {
            fake_event_record(work->event, stream);
        } else if (work->kind == FAKE_WAIT) {
            fake_submit(stream, (fake_work){.after = fake_event_point(work->event)});
        } else {
            fake_submit(stream, fake_work_clone(work));
        }
    }
    fake_nodes_clear(&order);

    /* User objects last until the launch is over. */
    const fake_work keeper = {.graph = fake_graph_create()};
    keeper.graph->object.hidden = true;
    fake_user_objects_share(keeper.graph, graph);
    fake_submit(stream, keeper);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    FAKE_ENTER(FAKE_UNSAFE);
    FAKE_TRY(fake_check(graph, FAKE_GRAPH));
    FAKE_REQUIRE(executable && flags < 16);
    FAKE_TRY(check_nodes(graph));
    fake_nodes order = shuffle(graph);
    const bool acyclic = order.count == graph->nodes.count;
    fake_nodes_clear(&order);
    FAKE_REQUIRE(acyclic);
    *executable = fake_create(FAKE_EXECUTABLE, sizeof **executable, fake_current());
    (*executable)->graph = fake_graph_clone(graph);
    return CUDA_SUCCESS;
}

void fake_executable_destroy(CUgraphExec executable) {
    fake_graph_destroy(executable->graph);
    fake_destroy(executable);
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(executable, FAKE_EXECUTABLE));
    FAKE_TRY(fake_capture_check_unsafe());
    fake_executable_destroy(executable);
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(executable, FAKE_EXECUTABLE));
    FAKE_TRY(fake_stream_resolve_current(&stream));
    return fake_capture_refuse(stream);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(executable, FAKE_EXECUTABLE));
    FAKE_TRY(fake_stream_resolve_current(&stream));
    FAKE_TRY(fake_capture_refuse(stream));
    FAKE_TRY(check_nodes(executable->graph));
    fake_submit(stream, (fake_work){.after = executable->last_launch});
    queue_nodes(executable->graph, stream);
    executable->last_launch = fake_queue_end(stream->queue);
    return CUDA_SUCCESS;
}

static CUresult find_clone(CUgraphExec executable, CUgraphNode original, CUgraphNode *clone) {
    FAKE_TRY(fake_check(executable, FAKE_EXECUTABLE));
    FAKE_TRY(fake_check(original, FAKE_NODE));
    const fake_nodes *nodes = &executable->graph->nodes;
    FAKE_REQUIRE(original->index < nodes->count);
    *clone = nodes->items[original->index];
    FAKE_REQUIRE((*clone)->origin == original->object.serial);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode original, unsigned enabled) {
    FAKE_ENTER(FAKE_INIT);
    CUgraphNode node;
    FAKE_TRY(find_clone(executable, original, &node));
    const fake_work_kind kind = node->work.kind;
    FAKE_REQUIRE(kind == FAKE_KERNEL || kind == FAKE_COPY || kind == FAKE_MEMSET);
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}

/* Only one-dimensional copies and memsets may be changed. */
static bool is_flat(const fake_work *work) {
    return work->rows <= 1 && work->slices <= 1;
}

static bool may_become(const fake_work *work, const fake_work *next) {
    return work->kind == next->kind && is_flat(work) && is_flat(next) &&
           (work->kind != FAKE_COPY ||
            (work->to.kind == next->to.kind && work->from.kind == next->from.kind));
}

static CUresult replace(CUgraphExec executable, CUgraphNode original, fake_work work) {
    CUgraphNode node;
    CUresult result = find_clone(executable, original, &node);
    if (result == CUDA_SUCCESS) {
        if (may_become(&node->work, &work)) {
            const fake_work before = node->work;
            node->work = work;
            work = before;
        } else {
            result = CUDA_ERROR_INVALID_VALUE;
        }
    }
    fake_work_clear(&work);
    return result;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *kernel) {
    FAKE_ENTER(FAKE_CONTEXT);
    fake_work work;
    FAKE_TRY(fake_describe_kernel(kernel, fake_current(), &work));
    return replace(executable, node, work);
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMCPY3D *box, CUcontext context) {
    FAKE_ENTER(FAKE_INIT);
    fake_work work;
    FAKE_TRY(fake_describe_copy_node(box, context, &work));
    return replace(executable, node, work);
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS *set, CUcontext context) {
    FAKE_ENTER(FAKE_INIT);
    fake_work work;
    FAKE_TRY(fake_describe_memset(set, &work));
    FAKE_TRY(fake_check_node_memory(&work, context));
    return replace(executable, node, work);
}

CUresult cuGraphExecHostNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                      const CUDA_HOST_NODE_PARAMS *host) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(host && host->fn);
    return replace(executable, node,
                   (fake_work){.kind = FAKE_HOST, .function = host->fn, .data = host->userData});
}
