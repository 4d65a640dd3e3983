/* Executables: graphs made ready to launch, whose arguments can change between launches. */
#ifndef CULVERT_EXECUTABLE_H
#define CULVERT_EXECUTABLE_H

#include <culvert/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Makes an executable of the graph as it is now. It keeps the graph, and all that is in it, alive.
 *  @param[out] executable  Owned by the caller; end with cul_executable_release(). */
CUL_API cul_status cul_graph_instantiate(cul_graph graph, cul_executable *executable);

/** Launches that are under way go on, and keep what they use. */
CUL_API cul_status cul_executable_release(cul_executable executable);

/** Queues one run, behind the executable's earlier ones. Does not wait. Cannot be captured. */
CUL_API cul_status cul_executable_launch(cul_stream stream, cul_executable executable);

/** Gives a kernel node new arguments for later launches. Launches that are already queued, the
 *  graph and its other executables are not affected. The same holds for the calls below. */
CUL_API cul_status cul_executable_set_arguments(cul_executable executable, cul_node node,
                                                const cul_argument *arguments, size_t count);

/** Replaces a kernel node's whole launch. Its cluster, and whether it is cooperative, must stay. */
CUL_API cul_status cul_executable_set_kernel(cul_executable executable, cul_node node,
                                             cul_kernel kernel, const cul_launch_config *config,
                                             const cul_argument *arguments, size_t count);

/** Replaces the spans of a copy. Where the driver cannot do that in place, as between the pool and
 *  other memory, the call costs as much as an instantiation. The same holds for a memset. */
CUL_API cul_status cul_executable_set_copy(cul_executable executable, cul_node node,
                                           cul_span destination, cul_span source);

/** Replaces the span and the value of a memset. */
CUL_API cul_status cul_executable_set_memset(cul_executable executable, cul_node node,
                                             cul_span destination, uint8_t value);

/** Like cul_graph_get_argument(), for the argument that the next launch will use.
 *  @param[out] argument  Points to a copy that lasts until the node is next set, or the executable
 *                        released. */
CUL_API cul_status cul_executable_get_argument(cul_executable executable, cul_node node,
                                               size_t index, cul_argument *argument);

#ifdef __cplusplus
}
#endif

#endif
