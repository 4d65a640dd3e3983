/* The runtime API from plain C, with no nvcc and no link to libcudart: records two copies as a
 * graph, replays it, and shows what a failure looks like. */
#include <culvert/cudart.h>

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 16, EXIT_NO_GPU = 77 };

static void print_last_message(const char *title) {
    char message[CUL_MESSAGE_SIZE];
    cul_last_message(message, sizeof message);
    printf("%s:\n  %s\n", title, message);
}

int main(void) {
    struct cudaDeviceProp properties;
    if (cul_cudaGetDeviceProperties(&properties, 0) != CUL_OK) {
        print_last_message("there is no GPU to use");
        return EXIT_NO_GPU;
    }

    const size_t bytes = COUNT * sizeof(int);
    int *host;
    int *device;
    cudaStream_t stream;
    CUL_CHECK(cul_cudaMallocHost((void **)&host, 2 * bytes));
    CUL_CHECK(cul_cudaMalloc((void **)&device, bytes));
    CUL_CHECK(cul_cudaStreamCreate(&stream));

    cudaGraph_t graph;
    cudaGraphExec_t round_trip;
    CUL_CHECK(cul_cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    CUL_CHECK(cul_cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream));
    CUL_CHECK(cul_cudaMemcpyAsync(host + COUNT, device, bytes, cudaMemcpyDeviceToHost, stream));
    CUL_CHECK(cul_cudaStreamEndCapture(stream, &graph));
    CUL_CHECK(cul_cudaGraphInstantiate(&round_trip, graph, 0));

    int wrong = 0;
    for (int round = 1; round <= 3; round++) {
        for (int i = 0; i < COUNT; i++) {
            host[i] = i * round;
        }
        CUL_CHECK(cul_cudaGraphLaunch(round_trip, stream));
        CUL_CHECK(cul_cudaStreamSynchronize(stream));
        for (int i = 0; i < COUNT; i++) {
            wrong += host[COUNT + i] != i * round;
        }
    }
    printf("replayed a graph three times on %s: %d wrong values\n", properties.name, wrong);

    CUL_CHECK(cul_cudaGraphExecDestroy(round_trip));
    CUL_CHECK(cul_cudaGraphDestroy(graph));
    CUL_CHECK(cul_cudaStreamDestroy(stream));
    CUL_CHECK(cul_cudaFree(device));
    CUL_CHECK(cul_cudaFreeHost(host));

    int value;
    if (cul_cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99) != CUL_OK) {
        print_last_message("asking about device 99 fails");
    }
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
