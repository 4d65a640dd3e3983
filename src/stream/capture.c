#include "stream/capture.h"

/* The captures that may be under way, newest last. The list holds a reference to each. */
static struct {
    pthread_mutex_t lock;
    culi_link captures;
} known = {PTHREAD_MUTEX_INITIALIZER, {&known.captures, &known.captures}};

typedef struct capture_state {
    CUstreamCaptureStatus status;
    cuuint64_t id;
    CUgraph graph;
    size_t last_node_count;
} capture_state;

/* Ask for `last_nodes` only behind a node of ours: the driver refuses to list those with edges of a
 * special kind. */
static cul_status read_state(CUstream stream, capture_state *state,
                             const CUgraphNode **last_nodes) {
    *state = (capture_state){0};
#if CUDA_VERSION >= 13000
    const CUgraphEdgeData *edges;
    return cul_cuStreamGetCaptureInfo(stream, &state->status, &state->id, &state->graph, last_nodes,
                                      last_nodes != NULL ? &edges : NULL, &state->last_node_count);
#else
    return cul_cuStreamGetCaptureInfo(stream, &state->status, &state->id, &state->graph, last_nodes,
                                      &state->last_node_count);
#endif
}

static void destroy_capture(culi_object *object) {
    culi_capture *capture = (culi_capture *)object;
    for (size_t at = 0; at < capture->nodes.count; at++) {
        culi_object_unref(capture->nodes.items[at].description);
    }
    culi_resources_clear(&capture->kept);
    free(capture->nodes.items);
    free(capture->scratch.items);
    pthread_mutex_destroy(&capture->lock);
    culi_object_free(object);
}

static const culi_type capture_type = {.kind = CULI_PRIVATE, .destroy = destroy_capture};

/* Gives a capture that is in the list, with one more reference for the caller. */
static cul_status add(cuuint64_t id, bool foreign, culi_capture **capture) {
    culi_capture *added = culi_object_create(&capture_type, sizeof *added, NULL);
    if (added == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    added->id = id;
    added->foreign = foreign;
    pthread_mutex_init(&added->lock, NULL);
    culi_object_ref(&added->object);
    pthread_mutex_lock(&known.lock);
    culi_list_append(&known.captures, &added->link);
    pthread_mutex_unlock(&known.lock);
    *capture = added;
    return CUL_OK;
}

static void forget(culi_capture *capture) {
    pthread_mutex_lock(&known.lock);
    culi_list_remove(&capture->link);
    pthread_mutex_unlock(&known.lock);
    culi_object_unref(&capture->object);
}

static culi_capture *look_up(cuuint64_t id) {
    culi_capture *found = NULL;
    pthread_mutex_lock(&known.lock);
    for (culi_link *link = known.captures.previous; link != &known.captures && found == NULL;
         link = link->previous) {
        culi_capture *capture = CULI_CONTAINER(link, culi_capture, link);
        if (capture->id == id) {
            culi_object_ref(&capture->object);
            found = capture;
        }
    }
    pthread_mutex_unlock(&known.lock);
    return found;
}

static void forget_later(culi_job *job) {
    forget(CULI_CONTAINER(job, culi_capture, graph_gone));
}

/* The driver calls this once the graph, its executables and their launches are all gone. */
static void on_graph_gone(void *data) {
    culi_capture *capture = data;
    capture->graph_gone.run = forget_later;
    culi_dispatch_post(&capture->graph_gone);
}

__attribute__((noinline)) static cul_status attach_to_foreign_graph(const capture_state *state,
                                                                    culi_capture **capture) {
    culi_capture *added;
    CUuserObject owner;
    CUL_TRY(culi_dispatch_start());
    CUL_TRY(add(state->id, true, &added));
    cul_status status =
        cul_cuUserObjectCreate(&owner, added, on_graph_gone, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    if (status != CUL_OK) {
        forget(added);
    } else if ((status = cul_cuGraphRetainUserObject(state->graph, owner, 1,
                                                     CU_GRAPH_USER_OBJECT_MOVE)) != CUL_OK) {
        /* Out of the list at once, or a second call would rely on it. */
        pthread_mutex_lock(&known.lock);
        culi_list_remove(&added->link);
        pthread_mutex_unlock(&known.lock);
        culi_quiet_begin();
        (void)cul_cuUserObjectRelease(owner, 1);
        culi_quiet_end();
    }
    if (status != CUL_OK) {
        culi_object_unref(&added->object);
        return status;
    }
    *capture = added;
    return CUL_OK;
}

/* Two threads may meet a capture at once, on two of its streams, and a graph takes one at a time.
 */
static cul_status look_up_or_attach(const capture_state *state, culi_capture **capture) {
    static pthread_mutex_t attaching = PTHREAD_MUTEX_INITIALIZER;
    if ((*capture = look_up(state->id)) != NULL && !(*capture)->foreign) {
        return CUL_OK;
    }
    culi_object_unref((culi_object *)*capture);
    pthread_mutex_lock(&attaching);
    *capture = look_up(state->id);
    const cul_status status = *capture != NULL ? CUL_OK : attach_to_foreign_graph(state, capture);
    pthread_mutex_unlock(&attaching);
    return status;
}

cul_status culi_capture_find(CUstream stream, culi_capture **capture) {
    *capture = NULL;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUL_TRY(cul_cuStreamIsCapturing(stream, &status));
    if (CULI_LIKELY(status == CU_STREAM_CAPTURE_STATUS_NONE)) {
        return CUL_OK;
    }
    capture_state state;
    CUL_TRY(read_state(stream, &state, NULL));
    if (state.status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        return culi_fail(CUL_ERROR_CAPTURE, "an earlier call has broken the stream's capture; end "
                                            "the capture to use the stream again");
    }
    return look_up_or_attach(&state, capture);
}

cul_status culi_capture_begin(CUstream stream, culi_capture **capture) {
    CUL_TRY(cul_cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    capture_state state;
    cul_status status = read_state(stream, &state, NULL);
    if (status == CUL_OK) {
        status = add(state.id, false, capture);
    }
    if (status != CUL_OK) {
        culi_capture_drop(stream, NULL);
    }
    return status;
}

cul_status culi_capture_end(CUstream stream, culi_capture *capture, CUgraph *graph) {
    const cul_status status = cul_cuStreamEndCapture(stream, graph);
    forget(capture);
    return status;
}

void culi_capture_drop(CUstream stream, culi_capture *capture) {
    CUgraph graph = NULL;
    culi_quiet_begin();
    if (stream != NULL && cul_cuStreamEndCapture(stream, &graph) == CUL_OK) {
        (void)cul_cuGraphDestroy(graph);
    }
    culi_quiet_end();
    if (capture != NULL) {
        forget(capture);
    }
}

cul_status culi_capture_keep(culi_capture *capture, culi_resource *resource) {
    const uint64_t id = culi_object_id(&capture->object);
    if (atomic_load(&resource->last_capture) == id) {
        return CUL_OK;
    }
    const culi_resource_type *type = (const culi_resource_type *)resource->object.type;
    if (capture->foreign && type->wait_until_usable != NULL) {
        type->wait_until_usable(resource);
    }
    pthread_mutex_lock(&capture->lock);
    const cul_status status = CULI_RESERVE(capture->kept, 1);
    if (status == CUL_OK) {
        culi_object_ref(&CULI_PUSH(capture->kept, resource)->object);
        atomic_store(&resource->last_capture, id);
    }
    pthread_mutex_unlock(&capture->lock);
    return status;
}

cul_status culi_capture_describe(culi_capture *capture, CUstream stream, culi_object *description) {
    capture_state state;
    const CUgraphNode *last_nodes = NULL;
    CUL_TRY(read_state(stream, &state, &last_nodes));
    if (state.last_node_count != 1) {
        return CUL_OK;
    }
    pthread_mutex_lock(&capture->lock);
    const cul_status status = CULI_RESERVE(capture->nodes, 1);
    if (status == CUL_OK) {
        culi_object_ref(description);
        CULI_PUSH(capture->nodes, ((culi_captured_node){last_nodes[0], description}));
    }
    pthread_mutex_unlock(&capture->lock);
    return status;
}
