/* Sixteen threads mix everything that the library does, and check their results. Some share one
 * device handle, and the rest keep closing and opening their own. Memory must stay flat.
 *
 * An argument multiplies the length. */
#include "rig/make.h"

#include <malloc.h>

enum { THREADS = 16, PHASES = 4, STEPS = 150, LARGEST = 1 << 18 };

static const char ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry poke(.param .u64 at, .param .u32 value)\n"
    "{ .reg .b64 d; .reg .b32 r; ld.param.u64 d, [at]; ld.param.u32 r, [value];\n"
    "  st.u8 [d], r; ret; }\n";

static cul_device shared;
static long steps = STEPS;
static tally callbacks;
static atomic_int callbacks_queued;

/* Buffers left for whichever thread comes next to release. */
static _Atomic uint64_t garbage[THREADS];

typedef struct worker {
    uint64_t seed;
    bool private_device;
    cul_device device;
    cul_stream stream;
    cul_kernel poke;
} worker;

static uint64_t below(worker *self, uint64_t bound) {
    return test_random(&self->seed) % bound;
}

static void begin(worker *self) {
    cul_module module;
    self->device = self->private_device ? new_device(0) : shared;
    self->stream = new_stream(self->device);
    CUL_CHECK(cul_module_load(self->device, ptx, sizeof ptx, NULL, &module));
    CUL_CHECK(cul_module_get_kernel(module, "poke", &self->poke));
    CUL_CHECK(cul_module_release(module));
}

static void end(const worker *self) {
    if (self->private_device) {
        CUL_CHECK(cul_device_close(self->device));
    } else {
        CUL_CHECK(cul_kernel_release(self->poke));
        CUL_CHECK(cul_stream_release(self->stream));
    }
}

/* Its device may have been closed since. */
static void release_garbage(uint64_t id) {
    const cul_status status = cul_buffer_release((cul_buffer){id});
    TEST_ASSERT(status == CUL_OK || status == CUL_ERROR_INVALID_HANDLE);
}

static void discard(worker *self, cul_span span) {
    release_garbage(atomic_exchange(&garbage[below(self, THREADS)], span.buffer.id));
}

static void copy_on_a_second_stream(worker *self, cul_span from, cul_span to) {
    const cul_stream second = new_stream(self->device);
    if (below(self, 2)) {
        test_native(second);
    }
    CUL_CHECK(cul_stream_wait_stream(second, self->stream));
    CUL_CHECK(cul_copy(second, to, from));
    CUL_CHECK(cul_stream_wait_stream(self->stream, second));
    CUL_CHECK(cul_stream_release(second));
}

static void copy_through_pinned_memory(worker *self, cul_span from, cul_span to) {
    const cul_span pinned = new_memory(self->stream, CUL_MEMORY_PINNED, from.count);
    CUL_CHECK(cul_copy(self->stream, pinned, from));
    CUL_CHECK(cul_copy(self->stream, to, pinned));
    discard(self, pinned);
}

static void copy_through_the_host(worker *self, cul_span from, cul_span to) {
    void *host = malloc(from.count);
    CUL_CHECK(cul_download(self->stream, host, from));
    CUL_CHECK(cul_upload(self->stream, to, host));
    free(host);
}

static void copy_in_a_graph(worker *self, cul_span from, cul_span to) {
    cul_graph graph;
    cul_executable executable;
    CUL_CHECK(cul_capture_begin(self->stream));
    const cul_span between = new_bytes(self->stream, from.count);
    CUL_CHECK(cul_copy(self->stream, between, from));
    CUL_CHECK(cul_copy(self->stream, to, between));
    discard(self, between);
    CUL_CHECK(cul_capture_end(self->stream, NULL, &graph));
    CUL_CHECK(cul_graph_instantiate(graph, &executable));
    CUL_CHECK(cul_graph_release(graph));
    CUL_CHECK(cul_executable_launch(self->stream, executable));
    CUL_CHECK(cul_executable_release(executable));
}

/* The running maximum of equal bytes is a copy, and takes scratch. The fake runs no kernels. */
static void copy_by_scanning(worker *self, cul_span from, cul_span to) {
    CUL_CHECK(test_on_fake() ? cul_copy(self->stream, to, from)
                             : cul_inclusive_scan(self->stream, to, from, CUL_OP_MAX, NULL));
}

static void step(worker *self) {
    static void (*const ways[])(worker *, cul_span, cul_span) = {
        copy_on_a_second_stream, copy_through_pinned_memory, copy_through_the_host, copy_in_a_graph,
        copy_by_scanning};
    const size_t bytes = 1 + below(self, LARGEST >> below(self, 12));
    const uint8_t value = (uint8_t)below(self, 256);
    cul_span span = new_filled(self->stream, bytes, value);
    if (!test_on_fake()) {
        CUL_CHECK(cul_memset(self->stream, cul_span_part(span, 0, 1), (uint8_t)~value));
    }
    CUL_CHECK(CUL_LAUNCH(self->stream, self->poke, cul_grid(1, 1), span, (uint32_t)value));
    for (uint64_t hops = below(self, 4); hops > 0; hops--) {
        const cul_span next = new_bytes(self->stream, bytes);
        ways[below(self, COUNT_OF(ways))](self, span, next);
        discard(self, span);
        span = next;
    }
    CUL_CHECK(cul_stream_callback(self->stream, count_call, &callbacks, count_release));
    callbacks_queued++;
    TEST_ASSERT(holds(self->stream, span, value));
    discard(self, span);
}

static void *work(void *data) {
    worker *self = data;
    begin(self);
    for (long done = 0; done < steps; done++) {
        step(self);
        if (below(self, STEPS) == 0) {
            end(self);
            begin(self);
        }
    }
    end(self);
    return NULL;
}

static void run_phase(int phase) {
    worker workers[THREADS];
    pthread_t threads[THREADS];
    for (int at = 0; at < THREADS; at++) {
        workers[at] = (worker){.seed = (uint64_t)(phase * THREADS + at), .private_device = at < 4};
        threads[at] = start_thread(work, &workers[at]);
    }
    for (int at = 0; at < THREADS; at++) {
        pthread_join(threads[at], NULL);
    }
    for (int at = 0; at < THREADS; at++) {
        release_garbage(atomic_exchange(&garbage[at], 0));
    }
    CUL_CHECK(cul_device_wait(shared));
    CUL_CHECK(cul_callbacks_wait(CUL_FOREVER));
    TEST_ASSERT(callbacks.calls == callbacks_queued && callbacks.releases == callbacks_queued);
    TEST_ASSERT(handles_of((cul_device){0}) == 1);
}

int main(int argc, char **argv) {
    test_exit_without_driver();
    steps *= argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    shared = new_device(0);
    size_t first_heap = 0;
    for (int phase = 0; phase < PHASES; phase++) {
        run_phase(phase);
        const cul_pool_statistics device = statistics_of(shared, CUL_MEMORY_DEVICE);
        const cul_pool_statistics pinned = statistics_of(shared, CUL_MEMORY_PINNED);
        const size_t heap = mallinfo2().uordblks;
        printf("%d steps: heap %zu KiB, device %zu MiB, pinned %zu MiB\n", callbacks_queued,
               heap / KIB, device.reserved_bytes / MIB, pinned.reserved_bytes / MIB);
        TEST_ASSERT(device.live_bytes == 0 && pinned.live_bytes == 0);
        TEST_ASSERT(device.reserved_bytes + pinned.reserved_bytes <= THREADS * 8 * MIB);
        /* The first phase fills the caches, ours and the driver's. */
        first_heap = phase == 0 ? heap : first_heap;
        TEST_ASSERT(heap <= first_heap + first_heap / 4 + MIB);
    }
    CUL_CHECK(cul_device_close(shared));
    TEST_ASSERT(!test_on_fake() || driver_is_clean());
    return 0;
}
