/* What the library knows of a stream capture, its own or other code's: all that the captured work
 * uses, which has to live as long as the graph. */
#ifndef CULVERT_STREAM_CAPTURE_H
#define CULVERT_STREAM_CAPTURE_H

#include "stream/resource.h"

/* A node that the library added, with the immutable object that describes it. */
typedef struct culi_captured_node {
    CUgraphNode node;
    culi_object *description;
} culi_captured_node;

/* Scratch that later calls on the same stream may use again, since the graph orders them. */
typedef struct culi_captured_scratch {
    uint64_t timeline;
    /* The op that has it now, if any. */
    const void *user;
    CUdeviceptr address;
    size_t bytes;
} culi_captured_scratch;

typedef struct culi_capture {
    culi_object object;
    /* The driver's number for the capture. */
    cuuint64_t id;
    /* Other code began it, and will launch the graph where we cannot order it. */
    bool foreign;
    culi_link link;
    culi_job graph_gone;
    pthread_mutex_t lock;
    culi_resources kept;
    CULI_VECTOR(culi_captured_node) nodes;
    CULI_VECTOR(culi_captured_scratch) scratch;
} culi_capture;

/* Gives a reference to the capture that the stream is in, or NULL. Other code's capture is met
 * here for the first time, and its graph is made to own what we know of it. */
cul_status culi_capture_find(CUstream stream, culi_capture **capture);

/* Begins a capture that may end on any thread. */
cul_status culi_capture_begin(CUstream stream, culi_capture **capture);

/* Ends it, whether or not that gives a graph. The caller keeps its reference. */
cul_status culi_capture_end(CUstream stream, culi_capture *capture, CUgraph *graph);

/* Ends it and destroys the graph. `stream` is NULL if its context is gone. The caller keeps its
 * reference. */
void culi_capture_drop(CUstream stream, culi_capture *capture);

/* Adds a reference. */
cul_status culi_capture_keep(culi_capture *capture, culi_resource *resource);

/* Describes the node that was just captured on the stream. Adds a reference. */
cul_status culi_capture_describe(culi_capture *capture, CUstream stream, culi_object *description);

#endif
