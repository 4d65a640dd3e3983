/* Graphs: work that is described once and launched many times.
 *
 * A graph owns copies of its argument bytes, and keeps its buffers, modules, events and host
 * functions alive. So their handles may be released at any time.
 *
 * Each cul_graph_add_* call adds a node that runs once the `after_count` nodes in `after` have. It
 * checks its arguments as the stream's call does. `node` may be NULL. A node's handle is not
 * released: it is valid with its graph, and with the executables made from that. */
#ifndef CULVERT_GRAPH_H
#define CULVERT_GRAPH_H

#include <culvert/launch.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_graph_options {
    size_t size;
    /** For cul_leak_report() and DOT. Copied. */
    const char *label;
} cul_graph_options;

typedef enum cul_node_kind {
    /** Only orders others. A launch, copy or memset of nothing becomes one too. */
    CUL_NODE_EMPTY = 0,
    CUL_NODE_KERNEL,
    CUL_NODE_COPY,
    CUL_NODE_MEMSET,
    CUL_NODE_HOST,
    CUL_NODE_EVENT_RECORD,
    CUL_NODE_EVENT_WAIT,
    CUL_NODE_CHILD,
    /** Captured from a raw CUDA call, and of none of the kinds above. */
    CUL_NODE_OTHER
} cul_node_kind;

typedef struct cul_node_info {
    /** Set by the caller to the struct's size. */
    size_t size;
    cul_node_kind kind;
    /** As given to cul_graph_add_kernel() or cul_launch(); it may have been released since. Zero
     *  for any other node, an algorithm's or a raw launch's included. */
    cul_kernel kernel;
    size_t argument_count;
    /** Last, since it may grow. */
    cul_launch_config config;
} cul_node_info;

/** Runs on a thread of the driver's, and holds up the work behind it. It may release handles, but
 *  make no other call to Culvert or CUDA. After a fault it may not run. */
typedef void (*cul_host_fn)(void *data);

/** Starts to record the work queued on the stream, in place of running it. Other streams join by
 *  waiting for this one, and this one must wait for them before the end. Other threads' calls are
 *  not restricted, and a call that cannot be captured fails without ending the capture. */
CUL_API cul_status cul_capture_begin(cul_stream stream);

/** Ends the capture, on any thread. It is over even if this fails for the work's sake.
 *  @param[out] graph  Owned by the caller; end with cul_graph_release(). */
CUL_API cul_status cul_capture_end(cul_stream stream, const cul_graph_options *options,
                                   cul_graph *graph);

/** Whether the stream is in a capture, Culvert's or other code's. */
CUL_API cul_status cul_capture_query(cul_stream stream, bool *capturing);

/** Queues a host function. Unlike cul_stream_callback(), it can be captured.
 *  @param release  May be NULL. Runs once the function can no longer be called. */
CUL_API cul_status cul_launch_host(cul_stream stream, cul_host_fn function, void *data,
                                   cul_release_fn release);

/** Makes an empty graph, which takes up to 2^24 nodes.
 *  @param[out] graph  Owned by the caller; end with cul_graph_release(). */
CUL_API cul_status cul_graph_create(cul_device device, const cul_graph_options *options,
                                    cul_graph *graph);

/** Its executables stay valid. */
CUL_API cul_status cul_graph_release(cul_graph graph);

/** Adds a node that only orders others. */
CUL_API cul_status cul_graph_add_empty(cul_graph graph, const cul_node *after, size_t after_count,
                                       cul_node *node);

/** Adds a launch, as by cul_launch(). */
CUL_API cul_status cul_graph_add_kernel(cul_graph graph, const cul_node *after, size_t after_count,
                                        cul_kernel kernel, const cul_launch_config *config,
                                        const cul_argument *arguments, size_t count,
                                        cul_node *node);

/** Both spans are in reach of the graph's device. */
CUL_API cul_status cul_graph_add_copy(cul_graph graph, const cul_node *after, size_t after_count,
                                      cul_span destination, cul_span source, cul_node *node);

/** Adds the setting of every byte, as by cul_memset(). */
CUL_API cul_status cul_graph_add_memset(cul_graph graph, const cul_node *after, size_t after_count,
                                        cul_span destination, uint8_t value, cul_node *node);

/** @param release  May be NULL. Runs once, when no graph, executable or launch has the node. */
CUL_API cul_status cul_graph_add_host(cul_graph graph, const cul_node *after, size_t after_count,
                                      cul_host_fn function, void *data, cul_release_fn release,
                                      cul_node *node);

/** Adds a record of the event, as by cul_event_record(). */
CUL_API cul_status cul_graph_add_event_record(cul_graph graph, const cul_node *after,
                                              size_t after_count, cul_event event, cul_node *node);

/** Adds a wait for the event, as by cul_stream_wait_event(). */
CUL_API cul_status cul_graph_add_event_wait(cul_graph graph, const cul_node *after,
                                            size_t after_count, cul_event event, cul_node *node);

/** Adds a copy of `child` as it is now. That is also how an algorithm gets into a graph that is
 *  built by hand: capture it, and add the result. */
CUL_API cul_status cul_graph_add_child(cul_graph graph, const cul_node *after, size_t after_count,
                                       cul_graph child, cul_node *node);

/** Lists the nodes, in the order in which they were added or captured.
 *  @param[out] nodes  Gets at most `capacity`. May be NULL.
 *  @param[out] count  Gets how many there are. */
CUL_API cul_status cul_graph_nodes(cul_graph graph, cul_node *nodes, size_t capacity,
                                   size_t *count);

/** Like cul_graph_nodes(), for the nodes that `node` runs directly after. */
CUL_API cul_status cul_graph_dependencies(cul_graph graph, cul_node node, cul_node *nodes,
                                          size_t capacity, size_t *count);

/** @param[in,out] info  The caller sets `size`. */
CUL_API cul_status cul_graph_get_node(cul_graph graph, cul_node node, cul_node_info *info);

/** Reads back a kernel node's argument: the value, the cul_buffer or the cul_span that was given.
 *  @param[out] argument  Points to the graph's copy, which lasts until the graph is released. */
CUL_API cul_status cul_graph_get_argument(cul_graph graph, cul_node node, size_t index,
                                          cul_argument *argument);

/** Writes the graph in Graphviz's DOT language.
 *  @param[out] text    Gets at most `size` bytes, always terminated. May be NULL.
 *  @param[out] length  Gets the length of the whole text. May be NULL. */
CUL_API cul_status cul_graph_write_dot(cul_graph graph, char *text, size_t size, size_t *length);

/** @param[out] native  For reading or cloning. Valid until the graph is released, as is the memory
 *                      that a clone uses. */
CUL_API cul_status cul_graph_native(cul_graph graph, struct CUgraph_st **native);

#ifdef __cplusplus
}
#endif

#endif
