/* A compilation that the cache serves, beside NVRTC on the same source, with its own cache warm. */
#include "support/bench.h"

#include <culvert/culvert.h>
#include <culvert/loader.h>
#include <culvert/nvrtc.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct job {
    const char *cell;
    /* Otherwise each call reads the entry from disk, as a new process does. */
    bool from_memory;
    const char *source;
} job;

static const char saxpy[] = "__global__ void saxpy(float a, const float *x, float *y, int n) {\n"
                            "    const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                            "    if (i < n) y[i] += a * x[i];\n"
                            "}";

static job jobs[] = {
    {"compile.cached", false, saxpy},
    {"compile.cached.memory", true, saxpy},
    {"compile.cached.fp16", false,
     "#include <cuda_fp16.h>\n__global__ void twice(__half *x) { *x = *x + *x; }"},
    {"compile.cached.cub", false,
     "#include <cub/block/block_reduce.cuh>\n"
     "__global__ void total(int *x) { *x = cub::BlockReduce<int, 256>().Sum(x[threadIdx.x]); }"},
};

static char searches[2][PATH_MAX];
static const char *flags[] = {"-arch=sm_90", searches[0], searches[1]};
static cul_origin origin;
static size_t sizes[2];

static void ours(void *data) {
    const cul_compile_options options = {.size = sizeof options, .capability = 90};
    cul_image image;
    cul_image_info info = {.size = sizeof info};
    CUL_CHECK(cul_image_compile(((const job *)data)->source, &options, &image, NULL));
    CUL_CHECK(cul_image_get_info(image, &info));
    origin = info.origin;
    sizes[0] = info.bytes;
    CUL_CHECK(cul_image_release(image));
}

static void theirs(void *data) {
    nvrtcProgram program;
    CUL_CHECK(
        cul_nvrtcCreateProgram(&program, ((const job *)data)->source, "source.cu", 0, NULL, NULL));
    CUL_CHECK(cul_nvrtcCompileProgram(program, 3, flags));
    CUL_CHECK(cul_nvrtcGetCUBINSize(program, &sizes[1]));
    CUL_CHECK(cul_nvrtcDestroyProgram(&program));
}

static void find_headers(void) {
    const char *library;
    CUL_CHECK(cul_nvidia_library_load("nvrtc", &library, NULL));
    char *file = realpath(library, NULL);
    const int length = file == NULL ? 0 : (int)(strrchr(file, '/') - file);
    for (int at = 0; at < 2 && file != NULL; at++) {
        snprintf(searches[at], PATH_MAX, "-I%.*s/../include%s", length, file,
                 at == 0 ? "" : "/cccl");
    }
    free(file);
}

static bool run_job(job *cell, const char *folder) {
    const cul_cache_options cache = {
        .size = sizeof cache, .folder = folder, .no_memory = !cell->from_memory};
    const cul_compile_options options = {.size = sizeof options, .capability = 90};
    CUL_CHECK(cul_cache_configure(&cache));
    cul_image image;
    if (cul_image_compile(cell->source, &options, &image, NULL) == CUL_ERROR_COMPILE) {
        fprintf(stderr, "%s is left out: NVIDIA's headers are not beside NVRTC\n", cell->cell);
        return cell->source != saxpy;
    }
    CUL_CHECK(cul_image_release(image));
    const double ours_us = bench_time(ours, NULL, cell);
    bench_report(cell->cell, ours_us, bench_time(theirs, NULL, cell), "NVRTC on the same source");
    return origin == (cell->from_memory ? CUL_ORIGIN_MEMORY_CACHE : CUL_ORIGIN_DISK_CACHE) &&
           sizes[0] == sizes[1];
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    char folder[] = "/tmp/culvert-bench-XXXXXX";
    bool good = mkdtemp(folder) != NULL && chdir(folder) == 0;
    find_headers();
    for (size_t at = 0; good && at < sizeof jobs / sizeof *jobs; at++) {
        good = !bench_wanted(jobs[at].cell) || run_job(&jobs[at], folder);
    }
    CUL_CHECK(cul_cache_configure(
        &(cul_cache_options){.size = sizeof(cul_cache_options), .folder = folder}));
    CUL_CHECK(cul_cache_clear());
    unlink("kernels/usage");
    rmdir("kernels");
    rmdir(folder);
    return good ? 0 : 1;
}
