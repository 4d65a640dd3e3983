/* Making a graph from the work queued on streams. */
#include "graph/graph.h"

static cul_status begin(culi_op *op) {
    op->queues = false;
    if (op->capture != NULL) {
        return culi_fail(CUL_ERROR_CAPTURE, "the stream is already capturing");
    }
    if (op->native == CU_STREAM_LEGACY || op->native == CU_STREAM_PER_THREAD) {
        return culi_fail(CUL_ERROR_CAPTURE,
                         "a default stream cannot be captured; use cul_stream_create");
    }
    culi_timeline *timeline = op->stream->timeline;
    culi_capture *capture;
    culi_timeline_mark(timeline);
    /* The lock keeps a mark from being recorded into the graph. */
    pthread_mutex_lock(&timeline->lock);
    const cul_status status = culi_capture_begin(op->native, &capture);
    pthread_mutex_unlock(&timeline->lock);
    CUL_TRY(status);
    /* There is an earlier one only if other code ended it on the native stream. */
    capture = atomic_exchange(&op->stream->capture, capture);
    if (capture != NULL) {
        culi_capture_drop(NULL, capture);
        culi_object_unref(&capture->object);
    }
    return CUL_OK;
}

cul_status cul_capture_begin(cul_stream stream) {
    return CULI_QUEUE(stream, begin(&scope));
}

static cul_node_kind kind_of(CUgraphNodeType type) {
    switch (type) {
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return CUL_NODE_EMPTY;
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return CUL_NODE_KERNEL;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return CUL_NODE_COPY;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return CUL_NODE_MEMSET;
    case CU_GRAPH_NODE_TYPE_HOST:
        return CUL_NODE_HOST;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return CUL_NODE_EVENT_RECORD;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return CUL_NODE_EVENT_WAIT;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return CUL_NODE_CHILD;
    default:
        return CUL_NODE_OTHER;
    }
}

/* Finds a node's index from its native handle. */
typedef struct entry {
    CUgraphNode native;
    uint32_t index;
} entry;

typedef struct reader {
    culi_graph *graph;
    CULI_VECTOR(entry) directory;
    CULI_VECTOR(CUgraphNode) natives;
#if CUDA_VERSION >= 12030
    CULI_VECTOR(CUgraphEdgeData) edge_data;
#endif
} reader;

static int compare_entries(const void *one, const void *other) {
    const uintptr_t a = (uintptr_t)((const entry *)one)->native;
    const uintptr_t b = (uintptr_t)((const entry *)other)->native;
    return (a > b) - (a < b);
}

/* Gives NULL for no node of the graph. A chain is all good guesses, and needs no directory. */
static culi_node *find(reader *from, CUgraphNode native, size_t guess) {
    culi_node *nodes = from->graph->nodes.items;
    const size_t count = from->graph->nodes.count;
    if (guess < count && nodes[guess].native == native) {
        return &nodes[guess];
    }
    if (from->directory.count == 0) {
        for (size_t at = 0; at < count; at++) {
            CULI_PUSH(from->directory, ((entry){nodes[at].native, (uint32_t)at}));
        }
        qsort(from->directory.items, count, sizeof(entry), compare_entries);
    }
    const entry *found =
        bsearch(&(entry){native, 0}, from->directory.items, count, sizeof(entry), compare_entries);
    return found != NULL ? &nodes[found->index] : NULL;
}

static cul_status read_nodes(reader *from, size_t count) {
    culi_graph *graph = from->graph;
    CUL_TRY(CULI_RESERVE(from->natives, count));
    CUL_TRY(CULI_RESERVE(from->directory, count));
    CUL_TRY(CULI_RESERVE(graph->nodes, count));
    CUL_TRY(cul_cuGraphGetNodes(graph->native, from->natives.items, &count));
    for (size_t at = 0; at < count; at++) {
        CUgraphNodeType type;
        CUgraphNode native = from->natives.items[at];
        CUL_TRY(cul_cuGraphNodeGetType(native, &type));
        CULI_PUSH(graph->nodes, ((culi_node){.native = native, .kind = kind_of(type)}));
    }
    return CUL_OK;
}

/* With `count` zero, only counts. The call without edge data refuses the edges between kernels
 * that overlap. */
static cul_status get_dependencies(reader *from, CUgraphNode node, size_t *count) {
    CUgraphNode *natives = *count != 0 ? from->natives.items : NULL;
#if CUDA_VERSION >= 12030
    CUL_TRY(CULI_RESERVE(from->edge_data, *count));
    CUgraphEdgeData *data = *count != 0 ? from->edge_data.items : NULL;
#endif
#if CUDA_VERSION >= 13000
    return cul_cuGraphNodeGetDependencies(node, natives, data, count);
#else
#if CUDA_VERSION >= 12030
    const cul_status status = cul_cuGraphNodeGetDependencies_v2(node, natives, data, count);
    if (status != CUL_ERROR_FUNCTION_NOT_FOUND) {
        return status;
    }
#endif
    return cul_cuGraphNodeGetDependencies(node, natives, count);
#endif
}

static cul_status read_edges(reader *from, size_t index) {
    culi_graph *graph = from->graph;
    culi_node *node = &graph->nodes.items[index];
    size_t count = 0;
    CUL_TRY(get_dependencies(from, node->native, &count));
    CUL_TRY(CULI_RESERVE(graph->edges, count));
    CUL_TRY(count != 0 ? get_dependencies(from, node->native, &count) : CUL_OK);
    node->first_edge = graph->edges.count;
    node->edge_count = count;
    for (size_t at = 0; at < count; at++) {
        const culi_node *before = find(from, from->natives.items[at], index - 1);
        CULI_PUSH(graph->edges, (uint32_t)(before - graph->nodes.items));
    }
    return CUL_OK;
}

static cul_status read_graph(reader *from, culi_capture *capture) {
    culi_graph *graph = from->graph;
    size_t count = 0;
    CUL_TRY(cul_cuGraphGetNodes(graph->native, NULL, &count));
    if (count > 1 << CULI_NODE_BITS) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "the capture has %zu nodes, and the limit is %d",
                         count, 1 << CULI_NODE_BITS);
    }
    if (count == 0) {
        return CUL_OK;
    }
    CUL_TRY(read_nodes(from, count));
    for (size_t at = 0; at < graph->nodes.count; at++) {
        CUL_TRY(read_edges(from, at));
    }
    pthread_mutex_lock(&capture->lock);
    for (size_t at = 0; at < capture->nodes.count; at++) {
        const culi_captured_node captured = capture->nodes.items[at];
        culi_node *node = find(from, captured.node, at);
        if (node != NULL && node->kind == CUL_NODE_KERNEL && node->invocation == NULL &&
            culi_as_invocation(captured.description) != NULL) {
            culi_object_ref(captured.description);
            node->invocation = (culi_invocation *)captured.description;
        }
    }
    graph->resources = capture->kept;
    capture->kept = (culi_resources){0};
    pthread_mutex_unlock(&capture->lock);
    return CUL_OK;
}

static cul_status end_into(culi_stream *stream, culi_graph *graph) {
    culi_capture *capture = atomic_exchange(&stream->capture, NULL);
    if (capture == NULL) {
        return culi_fail(CUL_ERROR_INVALID_STATE, "cul_capture_begin was not called on the stream");
    }
    CUgraph native = NULL;
    reader from = {.graph = graph};
    cul_status status = culi_capture_end(stream->timeline->native, capture, &native);
    if (status == CUL_OK) {
        graph->native = native;
        status = read_graph(&from, capture);
    } else if (status == CUL_STATUS_CUDA(CUDA_ERROR_STREAM_CAPTURE_UNJOINED)) {
        status = culi_fail(status, "the stream has to wait for each stream that joined its capture "
                                   "before the end; the capture is lost");
    }
    free(from.directory.items);
    free((void *)from.natives.items);
#if CUDA_VERSION >= 12030
    free(from.edge_data.items);
#endif
    culi_object_unref(&capture->object);
    return status;
}

static cul_status end_on(culi_stream *stream, const cul_graph_options *options, cul_graph *handle) {
    culi_graph *graph;
    culi_context context;
    CUL_TRY(culi_context_enter(stream->device, &context));
    cul_status status = culi_graph_create(stream->device, options, &graph);
    if (status == CUL_OK && (status = end_into(stream, graph)) != CUL_OK) {
        culi_object_unref(&graph->object);
    }
    culi_context_leave(&context);
    return status == CUL_OK ? culi_device_publish(stream->device, &graph->object, &handle->id)
                            : status;
}

/* Not an op, which would refuse a capture that has been broken. */
static cul_status end(cul_stream handle, const cul_graph_options *options, cul_graph *graph) {
    CULI_REQUIRE(graph);
    culi_stream *stream;
    CUL_TRY(culi_stream_get(handle, &stream));
    const cul_status status = end_on(stream, options, graph);
    culi_object_unref(&stream->object);
    return status;
}

cul_status cul_capture_end(cul_stream stream, const cul_graph_options *options, cul_graph *graph) {
    return CULI_CALL(end(stream, options, graph));
}

static cul_status query(culi_op *op, bool *capturing) {
    op->queues = false;
    CULI_REQUIRE(capturing);
    *capturing = op->capture != NULL;
    return CUL_OK;
}

cul_status cul_capture_query(cul_stream stream, bool *capturing) {
    return CULI_QUEUE(stream, query(&scope, capturing));
}
