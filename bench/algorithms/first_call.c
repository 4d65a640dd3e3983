/* The first call with a new operator, compilation and loading included, beside NVRTC compiling a
 * kernel that uses CUB's block reduction. Both find NVRTC loaded and warm, and no cache. */
#include "support/bench.h"

#include <culvert/culvert.h>
#include <culvert/nvrtc.h>

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 3, COUNT = 1 << 16 };

static double time_ours(cul_stream stream, cul_buffer buffer, int round) {
    char source[128];
    snprintf(source, sizeof source, "float f(float a, float b) { return fmaxf(a + b, -%d.f); }",
             round);
    const cul_operator custom = {sizeof custom, "f", .source = source};
    const cul_fold_options options = {.size = sizeof options, .custom = &custom};
    const cul_span total = cul_span_of(buffer, CUL_F32, COUNT, 1);
    float result;
    const double start = bench_now_us();
    CUL_CHECK(
        cul_reduce(stream, total, cul_span_of(buffer, CUL_F32, 0, COUNT), CUL_OP_CUSTOM, &options));
    CUL_CHECK(cul_download(stream, &result, total));
    if (result != COUNT) {
        abort();
    }
    return bench_now_us() - start;
}

static double time_cub(int capability, int round) {
    char source[512];
    snprintf(source, sizeof source,
             "#include <cub/block/block_reduce.cuh>\n"
             "extern \"C\" __global__ void k(float *p) {\n"
             "    using reduce = cub::BlockReduce<float, 256>;\n"
             "    __shared__ reduce::TempStorage storage;\n"
             "    p[%d] = reduce(storage).Sum(p[threadIdx.x]);\n"
             "}\n",
             round);
    char architecture[32];
    snprintf(architecture, sizeof architecture, "-arch=sm_%d", capability);
    const char *flags[] = {architecture, "-Ishare/cccl"};
    nvrtcProgram program;
    const double start = bench_now_us();
    CUL_CHECK(cul_nvrtcCreateProgram(&program, source, "k.cu", 0, NULL, NULL));
    CUL_CHECK(cul_nvrtcCompileProgram(program, 2, flags));
    const double time = bench_now_us() - start;
    CUL_CHECK(cul_nvrtcDestroyProgram(&program));
    return time;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    if (!bench_wanted("custom_reduce.first_call")) {
        return 0;
    }
    /* NVRTC has a cache of its own. */
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    const cul_cache_options cache = {.size = sizeof cache, .no_disk = true};
    cul_device_properties properties = {.size = sizeof properties};
    cul_device gpu;
    cul_stream stream;
    cul_buffer buffer;
    CUL_CHECK(cul_cache_configure(&cache));
    CUL_CHECK(cul_device_open(0, &gpu));
    CUL_CHECK(cul_device_get_properties(gpu, &properties));
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));
    CUL_CHECK(cul_buffer_create(stream, (COUNT + 1) * sizeof(float), NULL, &buffer));
    CUL_CHECK(cul_fill(stream, cul_span_of(buffer, CUL_F32, 0, COUNT), &(float){1}));
    time_ours(stream, buffer, ROUNDS);
    double ours[ROUNDS];
    double theirs[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = time_ours(stream, buffer, round);
        theirs[round] = time_cub(properties.capability, round);
    }
    bench_report("custom_reduce.first_call", bench_median(ours, ROUNDS),
                 bench_median(theirs, ROUNDS), "NVRTC on a CUB block reduce");
    CUL_CHECK(cul_device_close(gpu));
    return 0;
}
