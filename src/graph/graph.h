/* A graph. Nodes are only ever added, and never change, so an executable can go on using its
 * graph's. */
#ifndef CULVERT_GRAPH_GRAPH_H
#define CULVERT_GRAPH_GRAPH_H

#include "graph/step.h"

enum { CULI_NODE_BITS = 24 };

typedef struct culi_node {
    CUgraphNode native;
    cul_node_kind kind;
    /* The kernel launch that it was made from, if that was the user's. */
    culi_invocation *invocation;
    /* Its dependencies are these entries of the graph's `edges`. */
    size_t first_edge;
    size_t edge_count;
} culi_node;

typedef struct culi_graph {
    culi_object object;
    culi_device *device;
    /* Part of each node's handle, which needs no slot in the handle table. */
    uint64_t serial;
    /* Guards the rest, and the native graph, which the driver does not. */
    pthread_mutex_t lock;
    CUgraph native;
    CULI_VECTOR(culi_node) nodes;
    CULI_VECTOR(uint32_t) edges;
    culi_resources resources;
    /* Room for the dependencies of the node being added. */
    CULI_VECTOR(CUgraphNode) scratch;
} culi_graph;

/* One public call on a graph: it is held and locked, and its device entered. */
typedef struct culi_graph_call {
    culi_graph *graph;
    culi_context context;
} culi_graph_call;

cul_status culi_graph_begin(culi_graph_call *call, cul_graph graph);

/* Passes `status` on. */
cul_status culi_graph_end(culi_graph_call *call, cul_status status);

/* Gives a graph with no native one, and no handle. */
cul_status culi_graph_create(culi_device *device, const cul_graph_options *options,
                             culi_graph **graph);

cul_node culi_node_handle(const culi_graph *graph, size_t index);

/* Gives the index of a node that is among the graph's first `count`. */
cul_status culi_node_index(const culi_graph *graph, size_t count, cul_node node, size_t *index);

const char *culi_node_kind_name(cul_node_kind kind);

/* Reads back an argument. `invocation` may be NULL. */
cul_status culi_read_argument(const culi_invocation *invocation, size_t index,
                              cul_argument *argument);

cul_status culi_fail_no_invocation(void);

#endif
