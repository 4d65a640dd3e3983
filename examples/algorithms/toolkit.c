/* A kernel on the device toolkit: each block finds the median and the mean of one row. */
#include <culvert/culvert.h>

#include <stdio.h>

enum { ROWS = 3, COLUMNS = 301, THREADS = 128 };

static const char source[] =
    "#include <culvert/device/block.cuh>\n"
    "#include <culvert/device/sort.cuh>\n"
    "extern \"C\" __global__ void summarise(float *out, const float *rows, int columns) {\n"
    "    __shared__ cul::block_sorter<float, 128, 3> sorter;\n"
    "    __shared__ cul::block_reducer<float, 128> reducer;\n"
    "    float items[3];\n"
    "    cul::load_blocked<cul::block<128>>(items, rows + blockIdx.x * columns, columns);\n"
    "    const float sum = reducer.reduce(items, cul::plus{}, columns);\n"
    "    sorter.sort(items, cul::less{}, columns);\n"
    "    if (cul::thread_index() == columns / 2 / 3) {\n"
    "        out[2 * blockIdx.x] = items[columns / 2 % 3];\n"
    "    }\n"
    "    if (cul::block_is_leader()) {\n"
    "        out[2 * blockIdx.x + 1] = sum / columns;\n"
    "    }\n"
    "}\n";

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
    cul_kernel summarise;
    cul_buffer buffer;
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));
    CUL_CHECK(cul_module_compile(gpu, source, NULL, &module, NULL));
    CUL_CHECK(cul_module_get_kernel(module, "summarise", &summarise));
    CUL_CHECK(cul_buffer_create(stream, sizeof(float) * ROWS * (COLUMNS + 2), NULL, &buffer));
    const cul_span out = cul_span_of(buffer, CUL_F32, 0, 2 * ROWS);
    const cul_span rows = cul_span_of(buffer, CUL_F32, 2 * ROWS, ROWS * COLUMNS);

    float results[ROWS][2];

    CUL_CHECK(cul_sequence(stream, rows, &(float){1000}, &(float){-1}));
    CUL_CHECK(CUL_LAUNCH(stream, summarise, cul_grid(ROWS, THREADS), out, rows, COLUMNS));
    CUL_CHECK(cul_download(stream, results, out));
    CUL_CHECK(cul_device_close(gpu));
    int wrong = 0;
    for (int row = 0; row < ROWS; row++) {
        printf("row %d: median %g, mean %g\n", row, results[row][0], results[row][1]);
        wrong +=
            results[row][0] != (float)(850 - row * COLUMNS) || results[row][1] != results[row][0];
    }
    return wrong;
}
