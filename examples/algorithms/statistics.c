/* Sums, a running total, a selection and a histogram of a million readings, in one call each. */
#include <culvert/culvert.h>

#include <inttypes.h>
#include <stdio.h>

enum { COUNT = 1000000, BINS = 4 };

static cul_span allocate(cul_stream stream, cul_type type, uint64_t count) {
    cul_buffer buffer;
    CUL_CHECK(cul_buffer_create(stream, count * cul_type_size(type), NULL, &buffer));
    return cul_span_of(buffer, type, 0, count);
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
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));
    const cul_span readings = allocate(stream, CUL_U8, COUNT);
    const cul_span running = allocate(stream, CUL_U64, COUNT);
    const cul_span results = allocate(stream, CUL_U64, 2 + BINS);

    /* 0, 1, ... 255, 0, 1, ... */
    CUL_CHECK(cul_sequence(stream, readings, NULL, NULL));

    /* The output's type says how wide a sum is. */
    CUL_CHECK(cul_reduce(stream, cul_span_part(results, 0, 1), readings, CUL_OP_SUM, NULL));
    CUL_CHECK(cul_inclusive_scan(stream, running, readings, CUL_OP_SUM, NULL));
    CUL_CHECK(cul_histogram_even(stream, cul_span_part(results, 2, BINS), readings, 0, 256, NULL));

    const uint8_t limit = 250;
    const cul_condition high = {.size = sizeof high, .test = CUL_TEST_GREATER, .value = &limit};
    CUL_CHECK(cul_select(stream, readings, cul_span_part(results, 1, 1), readings, &high, NULL));

    /* Nothing has waited for the GPU until now. */
    uint64_t host[2 + BINS];
    uint64_t last;
    CUL_CHECK(cul_download(stream, host, results));
    CUL_CHECK(cul_download(stream, &last, cul_span_part(running, COUNT - 1, 1)));
    printf("sum %" PRIu64 ", %" PRIu64 " above %d, %" PRIu64 " in the first bin\n", host[0],
           host[1], limit, host[2]);
    CUL_CHECK(cul_device_close(gpu));
    return host[0] == 127493856 && last == host[0] && host[1] == 19530 && host[2] == 250048 ? 0 : 1;
}
