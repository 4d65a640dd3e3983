/* What a wrapper adds to a call, and whether a kernel launched through wrappers runs at the speed
 * of memory. */
#include "support/bench.h"

#include <culvert/cuda.h>
#include <culvert/nvrtc.h>

#include <stdio.h>
#include <stdlib.h>

/* Calls of nanoseconds are timed in loops, ours and the driver's in turn, so that both see the
 * same clock speed. The driver's is called through its address, which is its best case. */
enum { CALLS = 20000, TURNS = 101 };

#define TIME_LOOP(microseconds, call)                                                              \
    do {                                                                                           \
        int failed = 0;                                                                            \
        const double start = bench_now_us();                                                       \
        for (int i = 0; i < CALLS; i++) {                                                          \
            failed |= (int)(call);                                                                 \
        }                                                                                          \
        (microseconds) = (bench_now_us() - start) / CALLS;                                         \
        CUL_CHECK(failed ? CUL_ERROR_INVALID_STATE : CUL_OK);                                      \
    } while (0)

#define COMPARE_CALLS(name, arguments)                                                             \
    do {                                                                                           \
        if (bench_wanted("call." #name)) {                                                         \
            cul_function address;                                                                  \
            double ours[TURNS];                                                                    \
            double direct[TURNS];                                                                  \
            CUL_CHECK(cul_function_address(#name, &address));                                      \
            __typeof__(&(name)) native = (__typeof__(&(name)))address;                             \
            for (int turn = 0; turn < TURNS; turn++) {                                             \
                TIME_LOOP(ours[turn], cul_##name arguments);                                       \
                TIME_LOOP(direct[turn], native arguments);                                         \
            }                                                                                      \
            bench_report("call." #name, bench_median(ours, TURNS), bench_median(direct, TURNS),    \
                         "direct call");                                                           \
        }                                                                                          \
    } while (0)

static void time_calls(CUdevice device) {
    CUcontext context;
    CUstreamCaptureStatus capture;
    int value;
    COMPARE_CALLS(cuCtxGetCurrent, (&context));
    COMPARE_CALLS(cuDeviceGetAttribute, (&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device));
    COMPARE_CALLS(cuStreamIsCapturing, (NULL, &capture));
}

/* Each thread moves 16 bytes of each array, which keeps enough loads in flight to fill the bus. */
enum { BLOCK = 256, PER_THREAD = 4 };
static const char source[] =
    "extern \"C\" __global__ void saxpy(float a, const float *x, float *y, size_t count) {\n"
    "    size_t i = 4 * (blockIdx.x * (size_t)blockDim.x + threadIdx.x);\n"
    "    if (i + 4 <= count) {\n"
    "        const float4 u = *(const float4 *)(x + i), v = *(float4 *)(y + i);\n"
    "        *(float4 *)(y + i) = {a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w};\n"
    "    } else {\n"
    "        for (; i < count; i++) y[i] += a * x[i];\n"
    "    }\n"
    "}\n";

typedef struct saxpy {
    CUfunction kernel;
    CUdeviceptr x;
    CUdeviceptr y;
    size_t count;
} saxpy;

static CUfunction compile(CUdevice device) {
    static char cubin[1 << 16];
    int major;
    int minor;
    char option[32];
    const char *options[] = {option};
    CUL_CHECK(
        cul_cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CUL_CHECK(
        cul_cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    snprintf(option, sizeof option, "-arch=sm_%d%d", major, minor);

    nvrtcProgram program;
    size_t size;
    CUmodule module;
    CUfunction kernel;
    CUL_CHECK(cul_nvrtcCreateProgram(&program, source, NULL, 0, NULL, NULL));
    CUL_CHECK(cul_nvrtcCompileProgram(program, 1, options));
    CUL_CHECK(cul_nvrtcGetCUBINSize(program, &size));
    CUL_CHECK(size <= sizeof cubin ? cul_nvrtcGetCUBIN(program, cubin) : CUL_ERROR_OUT_OF_RANGE);
    CUL_CHECK(cul_nvrtcDestroyProgram(&program));
    CUL_CHECK(cul_cuModuleLoadData(&module, cubin));
    CUL_CHECK(cul_cuModuleGetFunction(&kernel, module, "saxpy"));
    return kernel;
}

static void launch(void *data) {
    saxpy *job = data;
    float a = 2;
    void *arguments[] = {&a, &job->x, &job->y, &job->count};
    const unsigned blocks = (unsigned)((job->count - 1) / ((size_t)BLOCK * PER_THREAD) + 1);
    CUL_CHECK(cul_cuLaunchKernel(job->kernel, blocks, 1, 1, BLOCK, 1, 1, 0, NULL, arguments, NULL));
}

static void copy(void *data) {
    const saxpy *job = data;
    CUL_CHECK(cul_cuMemcpyDtoDAsync(job->y, job->x, job->count * sizeof(float), NULL));
}

static void wait_for_gpu(void *data) {
    (void)data;
    CUL_CHECK(cul_cuStreamSynchronize(NULL));
}

static void check(saxpy *job) {
    const size_t bytes = job->count * sizeof(float);
    float *values = malloc(bytes);
    CUL_CHECK(values ? CUL_OK : CUL_ERROR_OUT_OF_HOST_MEMORY);
    for (size_t i = 0; i < job->count; i++) {
        values[i] = (float)(i % 1021);
    }
    CUL_CHECK(cul_cuMemcpyHtoD(job->x, values, bytes));
    copy(job);
    launch(job);
    CUL_CHECK(cul_cuMemcpyDtoH(values, job->y, bytes));
    for (size_t i = 0; i < job->count; i++) {
        CUL_CHECK(values[i] == (float)(i % 1021 * 3) ? CUL_OK : CUL_ERROR_INVALID_STATE);
    }
    free(values);
}

static void time_saxpy(const char *cell, CUdevice device, size_t count) {
    if (!bench_wanted(cell)) {
        return;
    }
    saxpy job = {.kernel = compile(device), .count = count};
    CUL_CHECK(cul_cuMemAlloc(&job.x, count * sizeof(float)));
    CUL_CHECK(cul_cuMemAlloc(&job.y, count * sizeof(float)));
    check(&job);
    const double ours = bench_time(launch, wait_for_gpu, &job);
    /* saxpy moves three arrays, and a copy two. */
    bench_report(cell, ours, 1.5 * bench_time(copy, wait_for_gpu, &job), "floor");
    CUL_CHECK(cul_cuMemFree(job.x));
    CUL_CHECK(cul_cuMemFree(job.y));
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    CUdevice device;
    CUcontext context;
    CUL_CHECK(cul_cuInit(0));
    CUL_CHECK(cul_cuDeviceGet(&device, 0));
    CUL_CHECK(cul_cuDevicePrimaryCtxRetain(&context, device));
    CUL_CHECK(cul_cuCtxSetCurrent(context));
    time_calls(device);
    time_saxpy("saxpy.f32.1001", device, 1001);
    time_saxpy("saxpy.f32.30000001", device, 30000001);
    time_saxpy("saxpy.f32.2^28", device, (size_t)1 << 28);
    CUL_CHECK(cul_cuDevicePrimaryCtxRelease(device));
    return 0;
}
