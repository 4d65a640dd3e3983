/* Stream capture, and all that invalidates one. */
#include "fake/driver.h"

struct fake_capture {
    uint64_t id;
    CUgraph graph;
    CUstream origin;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool invalidated;
    fake_capture *next;
};

static fake_capture *captures;
static __thread CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static CUresult invalidate(fake_capture *capture, CUresult result) {
    capture->invalidated = true;
    return result;
}

static CUresult check_valid(const fake_capture *capture) {
    return capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

static fake_capture *find(uint64_t id) {
    fake_capture *capture = captures;
    while (capture && capture->id != id) {
        capture = capture->next;
    }
    return capture;
}

static bool forbids_unsafe_calls(const fake_capture *capture) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) {
        return false;
    }
    if (pthread_equal(capture->thread, pthread_self())) {
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    }
    return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult fake_capture_check_unsafe(void) {
    CUresult result = CUDA_SUCCESS;
    for (fake_capture *capture = captures; capture; capture = capture->next) {
        if (forbids_unsafe_calls(capture)) {
            result = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        }
    }
    return result;
}

/* The capture of a blocking stream, for which this one would wait if it is the legacy stream. */
static fake_capture *implicit_capture(CUstream stream) {
    if (captures && stream == stream->object.context->legacy) {
        FAKE_EACH(CUstream, other, FAKE_STREAM) {
            if (other->capture && other->queue->blocking &&
                other->object.context == stream->object.context) {
                return other->capture;
            }
        }
    }
    return NULL;
}

CUresult fake_capture_refuse(CUstream stream) {
    if (stream->capture) {
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    fake_capture *capture = implicit_capture(stream);
    return capture ? invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
}

CUresult fake_capture_refuse_context(CUcontext context) {
    CUresult result = CUDA_SUCCESS;
    FAKE_EACH(CUstream, stream, FAKE_STREAM) {
        if (stream->capture && stream->object.context == context) {
            result = fake_capture_refuse(stream);
        }
    }
    return result;
}

CUresult fake_capture_refuse_event(CUevent event) {
    if (!event->capture_id) {
        return CUDA_SUCCESS;
    }
    fake_capture *capture = find(event->capture_id);
    return capture ? invalidate(capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_ERROR_INVALID_VALUE;
}

CUresult fake_capture_add(CUstream stream, fake_work work) {
    if (stream->capture->invalidated) {
        fake_work_clear(&work);
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    CUgraphNode node;
    FAKE_TRY(fake_graph_add(&node, stream->capture->graph, stream->frontier.items,
                            stream->frontier.count, work));
    node->object.context = stream->object.context;
    fake_nodes_clear(&stream->frontier);
    fake_nodes_add(&stream->frontier, &node, 1);
    return CUDA_SUCCESS;
}

CUresult fake_capture_record(CUstream stream, CUevent event) {
    FAKE_TRY(check_valid(stream->capture));
    event->capture_id = stream->capture->id;
    fake_nodes_clear(&event->frontier);
    fake_nodes_add(&event->frontier, stream->frontier.items, stream->frontier.count);
    return CUDA_SUCCESS;
}

CUresult fake_capture_wait(CUstream stream, CUevent event) {
    if (!event->capture_id) {
        return event->record ? invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                             : CUDA_SUCCESS;
    }
    fake_capture *capture = find(event->capture_id);
    FAKE_REQUIRE(capture);
    FAKE_TRY(check_valid(capture));
    if (stream == stream->object.context->legacy) {
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    }
    if (stream->capture && stream->capture != capture) {
        return invalidate(capture, invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    }
    stream->capture = capture;
    fake_nodes_add(&stream->frontier, event->frontier.items, event->frontier.count);
    return CUDA_SUCCESS;
}

/* Whether all that the other streams captured leads to the origin's last nodes. */
static bool is_joined(const fake_capture *capture) {
    const fake_nodes *nodes = &capture->graph->nodes;
    bool *reached = fake_allocate(nodes->count);
    for (size_t i = 0; i < capture->origin->frontier.count; ++i) {
        reached[capture->origin->frontier.items[i]->index] = true;
    }
    for (size_t i = nodes->count; i-- > 0;) {
        for (size_t k = 0; reached[i] && k < nodes->items[i]->dependencies.count; ++k) {
            reached[nodes->items[i]->dependencies.items[k]->index] = true;
        }
    }
    bool joined = true;
    FAKE_EACH(CUstream, stream, FAKE_STREAM) {
        for (size_t i = 0; stream->capture == capture && i < stream->frontier.count; ++i) {
            joined &= reached[stream->frontier.items[i]->index];
        }
    }
    free(reached);
    return joined;
}

static void leave(CUstream stream) {
    stream->capture = NULL;
    fake_nodes_clear(&stream->frontier);
}

/* Gives the graph, or with NULL destroys it. */
static void end(fake_capture *capture, CUgraph *graph) {
    FAKE_EACH(CUstream, stream, FAKE_STREAM) {
        if (stream->capture == capture) {
            leave(stream);
        }
    }
    fake_capture **link = &captures;
    while (*link != capture) {
        link = &(*link)->next;
    }
    *link = capture->next;
    if (graph) {
        *graph = capture->graph;
    } else {
        fake_graph_destroy(capture->graph);
    }
    free(capture);
}

void fake_capture_abandon(CUstream stream) {
    if (stream->capture && stream->capture->origin == stream) {
        end(stream->capture, NULL);
    }
    leave(stream);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_stream_resolve(&stream));
    if (stream == stream->object.context->legacy) {
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    if (stream->capture) {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    fake_capture *capture = fake_allocate(sizeof *capture);
    *capture = (fake_capture){.id = fake_serial(),
                              .graph = fake_graph_create(),
                              .origin = stream,
                              .mode = mode,
                              .thread = pthread_self(),
                              .next = captures};
    stream->capture = captures = capture;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_stream_resolve(&stream));
    if (graph) {
        *graph = NULL;
    }
    fake_capture *capture = stream->capture;
    if (!capture) {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    if (capture->origin != stream) {
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    }
    CUresult result = check_valid(capture);
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(capture->thread, pthread_self())) {
        result = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    } else if (result == CUDA_SUCCESS && !is_joined(capture)) {
        result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    }
    end(capture, result == CUDA_SUCCESS ? graph : NULL);
    return result;
}

static CUresult get_status(CUstream *stream, CUstreamCaptureStatus *status) {
    FAKE_REQUIRE(status);
    FAKE_TRY(fake_stream_resolve(stream));
    if (implicit_capture(*stream)) {
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    const fake_capture *capture = (*stream)->capture;
    *status = !capture               ? CU_STREAM_CAPTURE_STATUS_NONE
              : capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                     : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    FAKE_ENTER(FAKE_INIT);
    return get_status(&stream, status);
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **dependencies,
                                FAKE_SINCE_13(const CUgraphEdgeData **edges) size_t *count) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(get_status(&stream, status));
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        return CUDA_SUCCESS;
    }
#if CUDA_VERSION >= 13000
    static const CUgraphEdgeData plain[1024];
    if (edges) {
        FAKE_REQUIRE(dependencies && stream->frontier.count <= sizeof plain / sizeof *plain);
        *edges = plain;
    }
#endif
    if (id) {
        *id = stream->capture->id;
    }
    if (graph) {
        *graph = stream->capture->graph;
    }
    if (dependencies) {
        *dependencies = stream->frontier.items;
    }
    if (count) {
        *count = stream->frontier.count;
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *dependencies,
                                           FAKE_SINCE_13(const CUgraphEdgeData *edges) size_t count,
                                           unsigned flags) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_stream_resolve(&stream));
#if CUDA_VERSION >= 13000
    FAKE_REQUIRE(!edges);
#endif
    if (!stream->capture) {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    for (size_t i = 0; i < count; ++i) {
        FAKE_TRY(fake_check(dependencies[i], FAKE_NODE));
        FAKE_REQUIRE(dependencies[i]->graph == stream->capture->graph);
    }
    /* The caller may be passing the frontier itself. */
    fake_nodes updated = {0};
    if (flags != CU_STREAM_SET_CAPTURE_DEPENDENCIES) {
        fake_nodes_add(&updated, stream->frontier.items, stream->frontier.count);
    }
    fake_nodes_add(&updated, dependencies, count);
    fake_nodes_clear(&stream->frontier);
    stream->frontier = updated;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    const CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
