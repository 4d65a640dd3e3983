/* A graph in Graphviz's language. */
#include "graph/graph.h"

#include "base/output.h"

#include <inttypes.h>

/* Inside quotes. Graphviz also reads HTML entities there. */
static void print_text(culi_output *to, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\') {
            culi_print(to, "\\%c", *at);
        } else if (*at == '&') {
            culi_print(to, "&amp;");
        } else if (*at == '\n') {
            culi_print(to, "\\n");
        } else {
            culi_print(to, "%c", *at < ' ' ? ' ' : *at);
        }
    }
}

static void print_shape(culi_output *to, const char *name, const uint32_t shape[3]) {
    culi_print(to, "\\n%s %" PRIu32, name, shape[0]);
    for (int axis = 1; axis < 3; axis++) {
        if (shape[axis] > 1 || shape[2] > 1) {
            culi_print(to, " x %" PRIu32, shape[axis] > 1 ? shape[axis] : 1);
        }
    }
}

/* The name of a kernel that we know only from the driver, where that tells it. */
static const char *native_name(CUgraphNode node) {
    const char *name = NULL;
#if CUDA_VERSION >= 12030
    CUDA_KERNEL_NODE_PARAMS parameters;
    if (cul_cuGraphKernelNodeGetParams(node, &parameters) != CUL_OK ||
        cul_cuFuncGetName(&name, parameters.func) != CUL_OK) {
        return NULL;
    }
#else
    (void)node;
#endif
    return name;
}

static void print_node(culi_output *to, const culi_node *node, size_t index) {
    const culi_invocation *invocation = node->invocation;
    const char *name = invocation != NULL              ? invocation->function->name
                       : node->kind == CUL_NODE_KERNEL ? native_name(node->native)
                                                       : NULL;
    culi_print(to, "    n%zu [label=\"%zu: ", index, index);
    print_text(to, name != NULL ? name : culi_node_kind_name(node->kind));
    if (invocation != NULL) {
        print_shape(to, "grid", invocation->shape.grid);
        print_shape(to, "block", invocation->shape.block);
    }
    culi_print(to, "\"%s];\n", node->kind == CUL_NODE_KERNEL ? ", shape=box" : "");
}

static void print_graph(culi_output *to, const culi_graph *graph) {
    culi_print(to, "digraph {\n");
    if (graph->object.label != NULL) {
        culi_print(to, "    label=\"");
        print_text(to, graph->object.label);
        culi_print(to, "\";\n");
    }
    for (size_t index = 0; index < graph->nodes.count; index++) {
        const culi_node *node = &graph->nodes.items[index];
        print_node(to, node, index);
        for (size_t at = 0; at < node->edge_count; at++) {
            culi_print(to, "    n%" PRIu32 " -> n%zu;\n", graph->edges.items[node->first_edge + at],
                       index);
        }
    }
    culi_print(to, "}\n");
}

static cul_status write_dot(cul_graph graph, culi_output *to, size_t *length) {
    culi_graph_call call;
    CUL_TRY(culi_graph_begin(&call, graph));
    print_graph(to, call.graph);
    if (length != NULL) {
        *length = to->length;
    }
    return culi_graph_end(&call, CUL_OK);
}

cul_status cul_graph_write_dot(cul_graph graph, char *text, size_t size, size_t *length) {
    culi_output to = {.text = text, .size = size};
    return CULI_CALL(write_dot(graph, &to, length));
}
