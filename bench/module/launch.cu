// cul_launch() beside <<<>>>: the same kernel, shape and arguments, each on a stream of its own.
#include "support/bench.h"

#include <culvert/culvert.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

// One text serves both compilers.
#define KERNELS(...)                                                                               \
    __VA_ARGS__                                                                                    \
    constexpr char source[] = #__VA_ARGS__;

KERNELS(
    __global__ void empty() {}

    __global__ void saxpy(float a, const float *x, float *y, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) {
            y[i] += a * x[i];
        }
    }

    __global__ void sum(float *out, float *a, float *b, float *c, float *d, float *e, float *f,
                        float *g) { *out = *a + *b + *c + *d + *e + *f + *g; })

namespace {

constexpr int count = 1024;
constexpr int threads = 256;
constexpr int buffer_count = 8;

cul_stream stream;
cudaStream_t native;
cul_module module;
cul_buffer buffers[buffer_count];
float *pointers[buffer_count];

void check(bool good, const char *what) {
    if (!good) {
        std::fprintf(stderr, "bench_launch: %s failed\n", what);
        std::exit(1);
    }
}

cul_kernel kernel_named(const char *name) {
    cul_kernel kernel;
    CUL_CHECK(cul_module_get_kernel(module, name, &kernel));
    return kernel;
}

template <class Ours, class Theirs>
void compare(const char *cell, Ours ours, Theirs theirs) {
    // The two differ by a few percent, so they get many turns.
    constexpr double budget_ms = 300;
    bench_compare(
        cell, budget_ms,
        bench_side_of([&] { CUL_CHECK(ours()); }, [] { CUL_CHECK(cul_stream_wait(stream)); }),
        bench_side_of(theirs, [] { cudaStreamSynchronize(native); }), "<<<>>>");
    check(cudaGetLastError() == cudaSuccess, cell);
}

void check_saxpy(cul_kernel kernel) {
    std::vector<float> values(count, 1);
    for (const cul_buffer buffer : buffers) {
        CUL_CHECK(cul_upload(stream, cul_span_of(buffer, CUL_F32, 0, count), values.data()));
    }
    CUL_CHECK(CUL_LAUNCH(stream, kernel, cul_items(count), 2.0F, buffers[0], buffers[1], count));
    CUL_CHECK(cul_download(stream, values.data(), cul_span_of(buffers[1], CUL_F32, 0, count)));
    check(values == std::vector<float>(count, 3), "saxpy");
}

void run_cells() {
    const cul_kernel kernels[] = {kernel_named("saxpy"), kernel_named("empty"),
                                  kernel_named("sum")};
    const cul_buffer *b = buffers;
    float *const *p = pointers;
    check_saxpy(kernels[0]);
    const auto their_saxpy = [&] {
        saxpy<<<count / threads, threads, 0, native>>>(2, p[0], p[1], count);
    };
    compare(
        "launch.checked",
        [&] {
            return CUL_LAUNCH(stream, kernels[0], cul_grid(count / threads, threads), 2.0F, b[0],
                              b[1], count);
        },
        their_saxpy);
    const cul_span x = cul_span_of(b[0], CUL_F32, 0, count);
    const cul_span y = cul_span_of(b[1], CUL_F32, 0, count);
    compare(
        "launch.checked.items_spans",
        [&] { return CUL_LAUNCH(stream, kernels[0], cul_items(count), 2.0F, x, y, count); },
        their_saxpy);
    compare(
        "launch.checked.empty", [&] { return CUL_LAUNCH(stream, kernels[1], cul_grid(1, 1)); },
        [] { empty<<<1, 1, 0, native>>>(); });
    compare(
        "launch.checked.8buffers",
        [&] {
            return CUL_LAUNCH(stream, kernels[2], cul_grid(1, 1), b[0], b[1], b[2], b[3], b[4],
                              b[5], b[6], b[7]);
        },
        [&] { sum<<<1, 1, 0, native>>>(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]); });
}

} // namespace

int main(int argc, char **argv) {
    bench_init(argc, argv);
    cul_device device;
    CUL_CHECK(cul_device_open(0, &device));
    CUL_CHECK(cul_stream_create(device, nullptr, &stream));
    CUL_CHECK(cul_module_compile(device, source, nullptr, &module, nullptr));
    check(cudaStreamCreateWithFlags(&native, cudaStreamNonBlocking) == cudaSuccess, "the stream");
    for (int at = 0; at < buffer_count; at++) {
        CUL_CHECK(cul_buffer_create(stream, count * sizeof(float), nullptr, &buffers[at]));
        CUL_CHECK(cul_buffer_address(buffers[at], reinterpret_cast<void **>(&pointers[at])));
    }
    run_cells();
    CUL_CHECK(cul_device_close(device));
}
