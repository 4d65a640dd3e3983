/* Wrappers in a program that nvcc compiles, beside its own runtime calls and launches. */
#include "support/test.h"

#include <culvert/cuda.h>
#include <culvert/cudart.h>

#include <cstring>

__device__ int variable;

__global__ void add(int *value, int amount) {
    *value += amount;
}

static int read_back(const int *device) {
    int value = 0;
    CUL_CHECK(cul_cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

static void share_memory_and_streams(int *device) {
    cudaStream_t stream;
    TEST_ASSERT(cudaStreamCreate(&stream) == cudaSuccess);
    CUL_CHECK(cul_cuMemsetD32Async(reinterpret_cast<CUdeviceptr>(device), 40, 1, stream));
    add<<<1, 1, 0, stream>>>(device, 2);
    CUL_CHECK(cul_cudaGetLastError());
    CUL_CHECK(cul_cudaStreamSynchronize(stream));
    CUL_CHECK(cul_cudaStreamDestroy(stream));
    TEST_ASSERT(read_back(device) == 42);
}

static void see_a_failed_launch(int *device) {
    add<<<1, 1 << 20>>>(device, 1);
    const cul_status peeked = cul_cudaPeekAtLastError();
    TEST_ASSERT(peeked != CUL_OK && cul_cudaGetLastError() == peeked);
    TEST_ASSERT(strstr(test_message(), "cudaGetLastError"));
    CUL_CHECK(cul_cudaGetLastError());
}

static void use_the_same_default_stream() {
    unsigned long long native = 0;
    unsigned long long runtime = 1;
    unsigned long long driver = 2;
    unsigned long long legacy = 3;
    TEST_ASSERT(cudaStreamGetId(nullptr, &native) == cudaSuccess);
    CUL_CHECK(cul_cudaStreamGetId(nullptr, &runtime));
    CUL_CHECK(cul_cuStreamGetId(nullptr, &driver));
    CUL_CHECK(cul_cuStreamGetId(CU_STREAM_LEGACY, &legacy));
    TEST_ASSERT(runtime == native && driver == native);
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    TEST_ASSERT(native != legacy);
#else
    TEST_ASSERT(native == legacy);
#endif
}

/* A call that names one of the program's kernels or variables. */
static bool needs_one_runtime(cul_status status) {
#ifdef STATIC_RUNTIME
    puts(status == CUL_OK ? "no failure" : test_message());
    return status != CUL_OK && strstr(test_message(), "-cudart shared");
#else
    return status == CUL_OK;
#endif
}

static void name_kernels_and_variables(int *device) {
    const void *kernel = reinterpret_cast<const void *>(add);
    int amount = 1;
    void *arguments[] = {static_cast<void *>(&device), &amount};
    cudaKernelNodeParams node_parameters = {
        const_cast<void *>(kernel), 1, 1, 0, arguments, nullptr};
    cudaFuncAttributes attributes;
    cudaFunction_t function;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    void *address;
    int blocks;
    CUL_CHECK(cul_cudaGraphCreate(&graph, 0));

    int wrong = !needs_one_runtime(
        cul_cudaMemcpyToSymbol(&variable, &amount, sizeof amount, 0, cudaMemcpyHostToDevice));
    wrong += !needs_one_runtime(cul_cudaGetSymbolAddress(&address, &variable));
    wrong += !needs_one_runtime(cul_cudaLaunchKernel(kernel, 1, 1, arguments, 0, nullptr));
    wrong += !needs_one_runtime(cul_cudaFuncGetAttributes(&attributes, kernel));
    wrong += !needs_one_runtime(cul_cudaGetFuncBySymbol(&function, kernel));
    wrong += !needs_one_runtime(
        cul_cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 32, 0));
    wrong +=
        !needs_one_runtime(cul_cudaGraphAddKernelNode(&node, graph, nullptr, 0, &node_parameters));
    TEST_ASSERT(wrong == 0);
    CUL_CHECK(cul_cudaGraphDestroy(graph));
#ifndef STATIC_RUNTIME
    TEST_ASSERT(read_back(device) == 43);
#endif
}

int main() {
    test_exit_without_driver();
    setvbuf(stdout, nullptr, _IOLBF, 0);
    int *device;
    CUL_CHECK(cul_cudaMalloc(reinterpret_cast<void **>(&device), sizeof *device));
    share_memory_and_streams(device);
    see_a_failed_launch(device);
    use_the_same_default_stream();
    name_kernels_and_variables(device);
    TEST_ASSERT(cudaFree(device) == cudaSuccess);
    return 0;
}
