/* A diamond: an upload feeds two kernels, one on each half of a buffer, and a fourth node adds the
 * halves. The graph is launched twice, with an argument changed in between. */
#include <culvert/culvert.h>

#include <stdio.h>

enum { HALF = 1 << 16 };

static const char source[] =
    "extern \"C\" __global__ void scale(float *x, float factor, int n) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) x[i] *= factor;\n"
    "}\n"
    "extern \"C\" __global__ void combine(float *x, const float *y, int n) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) x[i] += y[i];\n"
    "}\n";

static bool run(cul_stream stream, cul_executable diamond, cul_span result, float expected) {
    static float sums[HALF];
    CUL_CHECK(cul_executable_launch(stream, diamond));
    CUL_CHECK(cul_download(stream, sums, result));
    bool right = true;
    for (int i = 0; i < HALF; i++) {
        right &= sums[i] == expected * (float)i;
    }
    printf("each sum is %s%g times its index\n", right ? "" : "not ", expected);
    return right;
}

int main(void) {
    cul_device gpu;
    const cul_status opened = cul_device_open(0, &gpu);
    if (cul_status_kind(opened) == CUL_KIND_UNAVAILABLE) {
        printf("This example needs a GPU: %s\n", cul_status_name(opened));
        return 77;
    }
    CUL_CHECK(opened);

    cul_stream stream;
    cul_module module;
    cul_kernel scale;
    cul_kernel combine;
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));
    CUL_CHECK(cul_module_compile(gpu, source, NULL, &module, NULL));
    CUL_CHECK(cul_module_get_kernel(module, "scale", &scale));
    CUL_CHECK(cul_module_get_kernel(module, "combine", &combine));

    const cul_buffer_options pinned = {.size = sizeof pinned, .memory = CUL_MEMORY_PINNED};
    cul_buffer input;
    cul_buffer work;
    void *values;
    CUL_CHECK(cul_buffer_create(stream, sizeof(float[2 * HALF]), &pinned, &input));
    CUL_CHECK(cul_buffer_create(stream, sizeof(float[2 * HALF]), NULL, &work));
    CUL_CHECK(cul_buffer_address(input, &values));
    for (int i = 0; i < 2 * HALF; i++) {
        ((float *)values)[i] = (float)(i % HALF);
    }
    const cul_span whole = cul_span_of(work, CUL_F32, 0, 2 * HALF);
    const cul_span low = cul_span_part(whole, 0, HALF);
    const cul_span high = cul_span_part(whole, HALF, HALF);

    const cul_launch_config config = cul_items(HALF);
    const cul_argument twice[] = {CUL_ARGUMENT(low), CUL_ARGUMENT(2.0F), CUL_ARGUMENT(HALF)};
    const cul_argument thrice[] = {CUL_ARGUMENT(high), CUL_ARGUMENT(3.0F), CUL_ARGUMENT(HALF)};
    const cul_argument both[] = {CUL_ARGUMENT(low), CUL_ARGUMENT(high), CUL_ARGUMENT(HALF)};
    cul_graph graph;
    cul_node upload;
    cul_node sides[2];
    CUL_CHECK(cul_graph_create(gpu, NULL, &graph));
    CUL_CHECK(cul_graph_add_copy(graph, NULL, 0, whole, cul_span_of(input, CUL_F32, 0, 2 * HALF),
                                 &upload));
    CUL_CHECK(cul_graph_add_kernel(graph, &upload, 1, scale, &config, twice, 3, &sides[0]));
    CUL_CHECK(cul_graph_add_kernel(graph, &upload, 1, scale, &config, thrice, 3, &sides[1]));
    CUL_CHECK(cul_graph_add_kernel(graph, sides, 2, combine, &config, both, 3, NULL));

    char dot[1024];
    cul_executable diamond;
    CUL_CHECK(cul_graph_write_dot(graph, dot, sizeof dot, NULL));
    CUL_CHECK(cul_graph_instantiate(graph, &diamond));
    printf("%s", dot);

    /* The executable owns all that it uses. */
    CUL_CHECK(cul_graph_release(graph));
    CUL_CHECK(cul_buffer_release(input));
    CUL_CHECK(cul_kernel_release(scale));
    CUL_CHECK(cul_kernel_release(combine));
    CUL_CHECK(cul_module_release(module));

    bool right = run(stream, diamond, low, 5);
    const cul_argument tenfold[] = {CUL_ARGUMENT(high), CUL_ARGUMENT(10.0F), CUL_ARGUMENT(HALF)};
    CUL_CHECK(cul_executable_set_arguments(diamond, sides[1], tenfold, 3));
    right &= run(stream, diamond, low, 12);
    CUL_CHECK(cul_device_close(gpu));
    return right ? 0 : 1;
}
