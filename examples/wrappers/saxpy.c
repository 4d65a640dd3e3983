/* Compiles a saxpy kernel with NVRTC, launches it and checks the result, with wrappers alone. */
#include <culvert/cuda.h>
#include <culvert/nvrtc.h>

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000003, BLOCK = 256, EXIT_NO_GPU = 77 };

static const char source[] =
    "extern \"C\" __global__ void saxpy(float a, const float *x, float *y, int count) {\n"
    "    const int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < count) {\n"
    "        y[i] += a * x[i];\n"
    "    }\n"
    "}\n";

static float x[COUNT];
static float y[COUNT];

/* Returns a cubin, to be freed. */
static char *compile(int architecture) {
    char option[32];
    snprintf(option, sizeof option, "-arch=sm_%d", architecture);
    const char *options[] = {option};

    nvrtcProgram program;
    size_t size;
    CUL_CHECK(cul_nvrtcCreateProgram(&program, source, "saxpy.cu", 0, NULL, NULL));
    CUL_CHECK(cul_nvrtcCompileProgram(program, 1, options));
    CUL_CHECK(cul_nvrtcGetCUBINSize(program, &size));
    char *cubin = malloc(size);
    CUL_CHECK(cul_nvrtcGetCUBIN(program, cubin));
    CUL_CHECK(cul_nvrtcDestroyProgram(&program));
    printf("compiled saxpy for sm_%d: a cubin of %zu bytes\n", architecture, size);
    return cubin;
}

static void launch(const char *cubin, float a) {
    CUmodule module;
    CUfunction saxpy;
    CUL_CHECK(cul_cuModuleLoadData(&module, cubin));
    CUL_CHECK(cul_cuModuleGetFunction(&saxpy, module, "saxpy"));

    CUdeviceptr device_x;
    CUdeviceptr device_y;
    CUL_CHECK(cul_cuMemAlloc(&device_x, sizeof x));
    CUL_CHECK(cul_cuMemAlloc(&device_y, sizeof y));
    CUL_CHECK(cul_cuMemcpyHtoD(device_x, x, sizeof x));
    CUL_CHECK(cul_cuMemcpyHtoD(device_y, y, sizeof y));

    int count = COUNT;
    void *arguments[] = {&a, &device_x, &device_y, &count};
    const unsigned blocks = (COUNT + BLOCK - 1) / BLOCK;
    CUL_CHECK(cul_cuLaunchKernel(saxpy, blocks, 1, 1, BLOCK, 1, 1, 0, NULL, arguments, NULL));
    CUL_CHECK(cul_cuMemcpyDtoH(y, device_y, sizeof y));

    CUL_CHECK(cul_cuMemFree(device_x));
    CUL_CHECK(cul_cuMemFree(device_y));
    CUL_CHECK(cul_cuModuleUnload(module));
}

int main(void) {
    if (cul_cuInit(0) != CUL_OK) {
        char why[CUL_MESSAGE_SIZE];
        cul_last_message(why, sizeof why);
        free(compile(80));
        printf("stopping before the launch, because there is no GPU to use:\n  %s\n", why);
        return EXIT_NO_GPU;
    }

    CUdevice device;
    CUcontext context;
    char name[256];
    int major;
    int minor;
    CUL_CHECK(cul_cuDeviceGet(&device, 0));
    CUL_CHECK(cul_cuDeviceGetName(name, sizeof name, device));
    CUL_CHECK(
        cul_cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CUL_CHECK(
        cul_cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    CUL_CHECK(cul_cuDevicePrimaryCtxRetain(&context, device));
    CUL_CHECK(cul_cuCtxSetCurrent(context));

    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = (float)(i % 7);
    }
    char *cubin = compile(major * 10 + minor);
    launch(cubin, 2);
    free(cubin);
    CUL_CHECK(cul_cuDevicePrimaryCtxRelease(device));

    for (int i = 0; i < COUNT; i++) {
        if (y[i] != (float)(2 * i + i % 7)) {
            printf("y[%d] is %g, which is wrong\n", i, y[i]);
            return EXIT_FAILURE;
        }
    }
    printf("ran saxpy on %s: all %d results are right\n", name, COUNT);
    return EXIT_SUCCESS;
}
