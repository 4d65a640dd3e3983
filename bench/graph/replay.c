/* Launching a graph, beside the driver's own call on the same graph. */
#include "support/bench.h"

#include <culvert/cuda.h>
#include <culvert/culvert.h>

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 5 };

typedef struct replay {
    cul_stream stream;
    cul_executable executable;
    CUstream native_stream;
    CUgraphExec native;
    uint32_t launches;
} replay;

static void ours(void *data) {
    replay *run = data;
    CUL_CHECK(cul_executable_launch(run->stream, run->executable));
    run->launches++;
}

static void theirs(void *data) {
    replay *run = data;
    CUL_CHECK(cul_cuGraphLaunch(run->native, run->native_stream));
    run->launches++;
}

static void wait(void *data) {
    CUL_CHECK(cul_stream_wait(((replay *)data)->stream));
}

static void compare(replay run, cul_kernel kernel, uint32_t nodes) {
    char cell[32];
    (void)snprintf(cell, sizeof cell, "graph.replay.%u", nodes);
    if (!bench_wanted(cell)) {
        return;
    }
    cul_buffer buffer;
    cul_graph graph;
    CUgraph native;
    CUL_CHECK(cul_buffer_create(run.stream, sizeof(uint32_t), NULL, &buffer));
    const cul_span counter = cul_span_of(buffer, CUL_U32, 0, 1);
    CUL_CHECK(cul_memset(run.stream, counter, 0));
    CUL_CHECK(cul_capture_begin(run.stream));
    for (uint32_t node = 0; node < nodes; node++) {
        CUL_CHECK(CUL_LAUNCH(run.stream, kernel, cul_grid(1, 1), counter));
    }
    CUL_CHECK(cul_capture_end(run.stream, NULL, &graph));
    CUL_CHECK(cul_graph_instantiate(graph, &run.executable));
    CUL_CHECK(cul_graph_native(graph, &native));
    CUL_CHECK(cul_cuGraphInstantiateWithFlags(&run.native, native, 0));

    double our_us[ROUNDS];
    double their_us[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        our_us[round] = bench_time(ours, wait, &run);
        their_us[round] = bench_time(theirs, wait, &run);
    }
    uint32_t counted = 0;
    CUL_CHECK(cul_download(run.stream, &counted, counter));
    if (counted != run.launches * nodes) {
        (void)fprintf(stderr, "%s: %u kernels ran, of %u\n", cell, counted, run.launches * nodes);
        exit(1);
    }
    bench_report(cell, bench_median(our_us, ROUNDS), bench_median(their_us, ROUNDS),
                 "cuGraphLaunch");
    CUL_CHECK(cul_cuGraphExecDestroy(run.native));
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    cul_device gpu;
    cul_device_scope scope;
    cul_module module;
    cul_kernel kernel;
    replay run = {0};
    CUL_CHECK(cul_device_open(0, &gpu));
    CUL_CHECK(cul_device_enter(gpu, &scope));
    CUL_CHECK(cul_stream_create(gpu, NULL, &run.stream));
    CUL_CHECK(cul_stream_native(run.stream, &run.native_stream));
    CUL_CHECK(cul_module_compile(gpu, "extern \"C\" __global__ void count(unsigned *n) { ++*n; }",
                                 NULL, &module, NULL));
    CUL_CHECK(cul_module_get_kernel(module, "count", &kernel));
    compare(run, kernel, 100);
    compare(run, kernel, 1);
    CUL_CHECK(cul_device_leave(scope));
    CUL_CHECK(cul_device_close(gpu));
    return 0;
}
