/* Compiles a kernel at run time and launches it, with nothing but a C compiler. */
#include <culvert/culvert.h>
#include <stdio.h>

static const char source[] = "__global__ void square(float *x, int n) {\n"
                             "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                             "    if (i < n) x[i] *= x[i];\n"
                             "}";

int main(void) {
    float values[4] = {1, 2, 3, 4};
    cul_device gpu;
    cul_stream stream;
    cul_module module;
    cul_kernel square;
    cul_buffer buffer;
    const cul_status opened = cul_device_open(0, &gpu);
    if (cul_status_kind(opened) == CUL_KIND_UNAVAILABLE) {
        puts("This example needs a GPU.");
        return 77;
    }
    CUL_CHECK(opened);
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));
    CUL_CHECK(cul_module_compile(gpu, source, NULL, &module, NULL));
    CUL_CHECK(cul_module_get_kernel(module, "square", &square));
    CUL_CHECK(cul_buffer_create(stream, sizeof values, NULL, &buffer));
    const cul_span x = cul_span_of(buffer, CUL_F32, 0, 4);
    CUL_CHECK(cul_upload(stream, x, values));
    CUL_CHECK(CUL_LAUNCH(stream, square, cul_items(4), x, 4));
    CUL_CHECK(cul_download(stream, values, x));
    CUL_CHECK(cul_device_close(gpu));
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
    return values[3] == 16 ? 0 : 1;
}
