/* Copies to and from pageable memory, beside the runtime's. */
#include "support/bench.h"

#include <culvert/cudart.h>
#include <culvert/culvert.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST = 1 << 30, MISALIGNMENT = 3 };

typedef struct job {
    cul_stream stream;
    cudaStream_t native;
    bool up;
    char *host;
    /* The host's rows have no gaps. */
    cul_pitched array;
    void *address;
} job;

static void ours(void *data) {
    const job *copy = data;
    CUL_CHECK(copy->up ? cul_upload_pitched(copy->stream, copy->array, copy->host, 0, 0)
                       : cul_download_pitched(copy->stream, copy->host, 0, 0, copy->array));
}

static void ours_flat(void *data) {
    const job *copy = data;
    CUL_CHECK(copy->up ? cul_upload(copy->stream, copy->array.row, copy->host)
                       : cul_download(copy->stream, copy->host, copy->array.row));
}

static void theirs(void *data) {
    const job *copy = data;
    const size_t width = copy->array.row.count;
    void *to = copy->up ? copy->address : copy->host;
    const void *from = copy->up ? copy->host : copy->address;
    const enum cudaMemcpyKind kind = copy->up ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    CUL_CHECK(copy->array.rows == 1
                  ? cul_cudaMemcpyAsync(to, from, width, kind, copy->native)
                  : cul_cudaMemcpy2DAsync(to, copy->up ? copy->array.row_pitch : width, from,
                                          copy->up ? width : copy->array.row_pitch, width,
                                          copy->array.rows, kind, copy->native));
    CUL_CHECK(cul_cudaStreamSynchronize(copy->native));
}

/* Sends a pattern through our copy one way, and the runtime's the other. */
static void verify(job copy, bench_fn our_copy) {
    const size_t bytes = copy.array.row.count * copy.array.rows;
    const bool ours_goes_up = copy.up;
    const size_t stride = 4093;
    for (size_t at = 0; at < bytes; at += stride) {
        copy.host[at] = (char)(at / stride + bytes + ours_goes_up);
    }
    copy.up = true;
    (ours_goes_up ? our_copy : theirs)(&copy);
    for (size_t at = 0; at < bytes; at += stride) {
        copy.host[at] = (char)~copy.host[at];
    }
    copy.up = false;
    (ours_goes_up ? theirs : our_copy)(&copy);
    for (size_t at = 0; at < bytes; at += stride) {
        if (copy.host[at] != (char)(at / stride + bytes + ours_goes_up)) {
            (void)fprintf(stderr, "byte %zu of %zu is wrong\n", at, bytes);
            exit(1);
        }
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        size_t width;
        size_t rows;
    } shapes[] = {{"64KiB", 64 << 10, 1}, {"16MiB", 16 << 20, 1},     {"1GiB", LARGEST, 1},
                  {"4B", 4, 1},           {"5000B", 5000, 1},         {"300kB", 300001, 1},
                  {"1MB", 1000001, 1},    {"3MB", 3000001, 1},        {"90MB", 90000001, 1},
                  {"100x100B", 100, 100}, {"1080x5760B", 5760, 1080}, {"9000x9001B", 9001, 9000}};
    bench_init(argc, argv);
    cul_device gpu;
    cul_buffer buffer;
    job copy = {0};
    char *host = malloc(LARGEST + MISALIGNMENT);
    if (host == NULL) {
        return 1;
    }
    memset(host, 1, LARGEST + MISALIGNMENT);
    CUL_CHECK(cul_device_open(0, &gpu));
    CUL_CHECK(cul_stream_create(gpu, NULL, &copy.stream));
    CUL_CHECK(cul_cudaStreamCreateWithFlags(&copy.native, cudaStreamNonBlocking));
    CUL_CHECK(cul_buffer_create(copy.stream, LARGEST, NULL, &buffer));
    CUL_CHECK(cul_buffer_address(buffer, &copy.address));

    for (size_t at = 0; at < 2 * sizeof shapes / sizeof *shapes; at++) {
        const size_t width = shapes[at / 2].width;
        char cell[64];
        copy.up = at % 2 == 0;
        copy.host = host + (width % 2 != 0 ? MISALIGNMENT : 0);
        copy.array = (cul_pitched){.row = cul_span_of(buffer, CUL_U8, 0, width),
                                   .rows = shapes[at / 2].rows,
                                   .slices = 1,
                                   .row_pitch = (width + 511) / 512 * 512};
        (void)snprintf(cell, sizeof cell, "%s.pageable.%s", copy.up ? "upload" : "download",
                       shapes[at / 2].name);
        if (bench_wanted(cell)) {
            const bench_fn our_copy = copy.array.rows == 1 ? ours_flat : ours;
            const double our_us = bench_time(our_copy, NULL, &copy);
            bench_report(cell, our_us, bench_time(theirs, NULL, &copy),
                         "cudaMemcpyAsync and a wait");
            verify(copy, our_copy);
        }
    }
    CUL_CHECK(cul_device_close(gpu));
    free(host);
    return 0;
}
