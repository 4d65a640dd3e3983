/* A pipeline on three streams: while one batch is squared, the next goes up and the last comes
 * down. Each device buffer is released as soon as its work is queued, and the pool waits for all
 * three streams before it uses the memory again. */
#include <culvert/culvert.h>

#include <stdatomic.h>
#include <stdio.h>

enum { BATCHES = 32, COUNT = 1 << 20, IN_FLIGHT = 3 };

static const char source[] = "extern \"C\" __global__ void square(unsigned *x, int n) {\n"
                             "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                             "    if (i < n) x[i] *= x[i];\n"
                             "}\n";

static cul_stream up;
static cul_stream compute;
static cul_stream down;
static cul_kernel square;

static struct batch {
    uint32_t first;
    cul_buffer pinned;
    cul_event done;
} batches[BATCHES];

static atomic_int right_batches;

/* Runs on Culvert's callback thread, and so may call the library. */
static void consume(cul_status status, void *data) {
    const struct batch *batch = data;
    void *values;
    CUL_CHECK(cul_buffer_address(batch->pinned, &values));
    bool right = status == CUL_OK;
    for (uint32_t i = 0; i < COUNT; i++) {
        right &= ((uint32_t *)values)[i] == (batch->first + i) * (batch->first + i);
    }
    right_batches += right;
    CUL_CHECK(cul_buffer_release(batch->pinned));
}

static void produce(struct batch *batch) {
    const cul_buffer_options pinned = {.size = sizeof pinned, .memory = CUL_MEMORY_PINNED};
    cul_buffer buffer;
    void *values;
    CUL_CHECK(cul_buffer_create(up, sizeof(uint32_t[COUNT]), &pinned, &batch->pinned));
    CUL_CHECK(cul_buffer_create(up, sizeof(uint32_t[COUNT]), NULL, &buffer));
    CUL_CHECK(cul_buffer_address(batch->pinned, &values));
    for (uint32_t i = 0; i < COUNT; i++) {
        ((uint32_t *)values)[i] = batch->first + i;
    }
    const cul_span on_host = cul_span_of(batch->pinned, CUL_U32, 0, COUNT);
    const cul_span on_device = cul_span_of(buffer, CUL_U32, 0, COUNT);

    CUL_CHECK(cul_copy(up, on_device, on_host));
    CUL_CHECK(cul_stream_wait_stream(compute, up));
    CUL_CHECK(CUL_LAUNCH(compute, square, cul_items(COUNT), on_device, COUNT));
    CUL_CHECK(cul_stream_wait_stream(down, compute));
    CUL_CHECK(cul_copy(down, on_host, on_device));
    CUL_CHECK(cul_buffer_release(buffer));
    CUL_CHECK(cul_stream_callback(down, consume, batch, NULL));
    CUL_CHECK(cul_event_record(down, batch->done));
}

int main(void) {
    cul_device gpu;
    const cul_status opened = cul_device_open(0, &gpu);
    if (cul_status_kind(opened) == CUL_KIND_UNAVAILABLE) {
        printf("This example needs a GPU: %s\n", cul_status_name(opened));
        return 77;
    }
    CUL_CHECK(opened);
    cul_module module;
    CUL_CHECK(cul_stream_create(gpu, NULL, &up));
    CUL_CHECK(cul_stream_create(gpu, NULL, &compute));
    CUL_CHECK(cul_stream_create(gpu, NULL, &down));
    CUL_CHECK(cul_module_compile(gpu, source, NULL, &module, NULL));
    CUL_CHECK(cul_module_get_kernel(module, "square", &square));

    for (int at = 0; at < BATCHES; at++) {
        /* A host that runs far ahead of the GPU would need memory for every batch. */
        if (at >= IN_FLIGHT) {
            CUL_CHECK(cul_event_wait(batches[at - IN_FLIGHT].done));
        }
        batches[at].first = (uint32_t)at * COUNT;
        CUL_CHECK(cul_event_create(gpu, NULL, &batches[at].done));
        produce(&batches[at]);
    }
    CUL_CHECK(cul_stream_wait(down));
    CUL_CHECK(cul_callbacks_wait(CUL_FOREVER));

    cul_pool_statistics pool = {.size = sizeof pool};
    CUL_CHECK(cul_pool_get_statistics(gpu, CUL_MEMORY_DEVICE, &pool));
    printf("%d of %d batches of 4 MiB are right; the pool reserved %d MiB\n", right_batches,
           BATCHES, (int)(pool.peak_reserved_bytes >> 20));
    CUL_CHECK(cul_device_close(gpu));
    return right_batches == BATCHES ? 0 : 1;
}
