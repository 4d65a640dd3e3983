// Capturing, building, instantiating, updating and replaying chains of kernels.
#include "rig.h"

namespace {

cul_status capture_ours(int nodes, cul_graph *graph) {
    CUL_TRY(cul_capture_begin(rig.stream));
    for (int node = 0; node < nodes; node++) {
        CUL_TRY(count_on(rig.stream));
    }
    return cul_capture_end(rig.stream, nullptr, graph);
}

cul_status capture_theirs(int nodes, CUgraph *graph) {
    CUL_TRY(cul_cuStreamBeginCapture(rig.native, CU_STREAM_CAPTURE_MODE_RELAXED));
    for (int node = 0; node < nodes; node++) {
        CUL_TRY(count_on(rig.native));
    }
    return cul_cuStreamEndCapture(rig.native, graph);
}

CUDA_KERNEL_NODE_PARAMS their_parameters() {
    static void *arguments[] = {&rig.counter_address};
    CUDA_KERNEL_NODE_PARAMS parameters = {};
    parameters.func = rig.count.theirs;
    parameters.gridDimX = parameters.gridDimY = parameters.gridDimZ = 1;
    parameters.blockDimX = parameters.blockDimY = parameters.blockDimZ = 1;
    parameters.kernelParams = arguments;
    return parameters;
}

cul_status build_ours(int nodes, cul_graph *graph, cul_node *last) {
    const cul_launch_config config = cul_grid(1, 1);
    const cul_argument argument = CUL_ARGUMENT(rig.counter);
    CUL_TRY(cul_graph_create(rig.gpu, nullptr, graph));
    for (int node = 0; node < nodes; node++) {
        const cul_node before = *last;
        CUL_TRY(cul_graph_add_kernel(*graph, &before, node > 0, rig.count.ours, &config, &argument,
                                     1, last));
    }
    return CUL_OK;
}

cul_status build_theirs(int nodes, CUgraph *graph, CUgraphNode *last) {
    const CUDA_KERNEL_NODE_PARAMS parameters = their_parameters();
    CUL_TRY(cul_cuGraphCreate(graph, 0));
    for (int node = 0; node < nodes; node++) {
        CUgraphNode before = *last;
        CUL_TRY(cul_cuGraphAddKernelNode(last, *graph, &before, node > 0, &parameters));
    }
    return CUL_OK;
}

void compare_making(int nodes) {
    cul_graph graph;
    cul_node node = {};
    CUgraph their_graph;
    CUgraphNode their_node = nullptr;
    compare(
        Name("graph.capture.%d", nodes), "cuStreamBeginCapture",
        [&] {
            CUL_TRY(capture_ours(nodes, &graph));
            return cul_graph_release(graph);
        },
        [&] {
            CUL_TRY(capture_theirs(nodes, &their_graph));
            return cul_cuGraphDestroy(their_graph);
        });
    compare(
        Name("graph.build.%d", nodes), "cuGraphAddKernelNode",
        [&] {
            CUL_TRY(build_ours(nodes, &graph, &node));
            return cul_graph_release(graph);
        },
        [&] {
            CUL_TRY(build_theirs(nodes, &their_graph, &their_node));
            return cul_cuGraphDestroy(their_graph);
        });
}

void compare_running(int nodes) {
    cul_graph graph;
    cul_node node = {};
    cul_executable ours;
    CUgraph their_graph;
    CUgraphNode their_node = nullptr;
    CUgraphExec theirs;
    CUL_CHECK(build_ours(nodes, &graph, &node));
    CUL_CHECK(build_theirs(nodes, &their_graph, &their_node));
    compare(
        Name("graph.instantiate.%d", nodes), "cuGraphInstantiate",
        [&] {
            CUL_TRY(cul_graph_instantiate(graph, &ours));
            return cul_executable_release(ours);
        },
        [&] {
            CUL_TRY(cul_cuGraphInstantiateWithFlags(&theirs, their_graph, 0));
            return cul_cuGraphExecDestroy(theirs);
        },
        {20});
    CUL_CHECK(cul_graph_instantiate(graph, &ours));
    CUL_CHECK(cul_cuGraphInstantiateWithFlags(&theirs, their_graph, 0));

    // Both sides count in one word, so they use one stream.
    cul_stream stream;
    CUL_CHECK(cul_stream_borrow(rig.gpu, rig.native, &stream));
    uint32_t launches = 0;
    const auto launch_ours = [&] {
        launches++;
        return cul_executable_launch(stream, ours);
    };
    const auto launch_theirs = [&] {
        launches++;
        return cul_cuGraphLaunch(theirs, rig.native);
    };
    const cul_argument argument = CUL_ARGUMENT(rig.counter);
    const CUDA_KERNEL_NODE_PARAMS parameters = their_parameters();
    uint32_t counted = 0;
    CUL_CHECK(cul_upload(rig.stream, rig.counter, &counted));
    compare(Name("graph.replay.%d", nodes), "cuGraphLaunch", launch_ours, launch_theirs, {60});
    compare(
        Name("graph.update_replay.%d", nodes), "cuGraphExecKernelNodeSetParams",
        [&] {
            CUL_TRY(cul_executable_set_arguments(ours, node, &argument, 1));
            return launch_ours();
        },
        [&] {
            CUL_TRY(cul_cuGraphExecKernelNodeSetParams(theirs, their_node, &parameters));
            return launch_theirs();
        },
        {20});
    CUL_CHECK(cul_download(rig.stream, &counted, rig.counter));
    expect(counted == launches * nodes, "graph.replay", "not every kernel ran");
    CUL_CHECK(cul_stream_release(stream));
    CUL_CHECK(cul_executable_release(ours));
    CUL_CHECK(cul_graph_release(graph));
    CUL_CHECK(cul_cuGraphExecDestroy(theirs));
    CUL_CHECK(cul_cuGraphDestroy(their_graph));
}

} // namespace

void sweep_graphs() {
    const int sizes[] = {1, 7, 100, 1500};
    for (const int nodes : sizes) {
        compare_making(nodes);
        compare_running(nodes);
    }
}
