/* An executable. It needs no tickets for its own end: the driver keeps one that is running, and
 * each resource waits for the streams that it was launched on. */
#ifndef CULVERT_GRAPH_EXECUTABLE_H
#define CULVERT_GRAPH_EXECUTABLE_H

#include "graph/graph.h"

#include <culvert/executable.h>

/* The driver's side of an executable. */
typedef struct culi_instantiation {
    CUgraphExec native;
    /* NULL if it was made from the graph itself, and not from a changed clone. */
    CUgraph clone;
    CUgraphNode *clone_nodes;
} culi_instantiation;

typedef struct culi_executable {
    culi_object object;
    culi_graph *graph;
    /* Guards the rest, and the native executable. Taken after the graph's. */
    pthread_mutex_t lock;
    culi_instantiation driver;
    /* The graph's resources at the time, each once. The graph holds them. */
    culi_resources resources;
    size_t node_count;
    /* For each node, the step that has replaced it or NULL. Allocated by the first update. */
    culi_step **updates;
    /* The timeline that all resources have been noted for, or zero. */
    uint64_t noted;
    /* The timeline of the last launch, or NULL. The ticket is zero unless that launch was of an
     * earlier instantiation, behind which the driver does not order this one. */
    culi_use last_launch;
} culi_executable;

/* The device is entered, or with `alive` false its context is gone. */
void culi_instantiation_end(const culi_instantiation *ended, bool alive);

#endif
