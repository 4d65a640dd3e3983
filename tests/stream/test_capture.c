/* Living with the stream captures that other code makes, in CUDA's strictest mode. */
#include "rig/case.h"

SUITE(capture)

static CUstream begin(cul_stream on) {
    CUstream native = test_native(on);
    CUL_CHECK(cul_cuStreamBeginCapture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return native;
}

static cul_status end(CUstream native, CUgraphExec *executable) {
    CUgraph graph;
    CUL_TRY(cul_cuStreamEndCapture(native, &graph));
    const cul_device_scope scope = enter(gpu);
    if (executable) {
        CUL_CHECK(cul_cuGraphInstantiateWithFlags(executable, graph, 0));
    }
    CUL_CHECK(cul_cuGraphDestroy(graph));
    return cul_device_leave(scope);
}

static void launch_once(CUgraphExec executable, CUstream native) {
    const cul_device_scope scope = enter(gpu);
    CUL_CHECK(cul_cuGraphLaunch(executable, native));
    CUL_CHECK(cul_cuGraphExecDestroy(executable));
    CUL_CHECK(cul_device_leave(scope));
}

typedef struct garbage {
    cul_device device;
    cul_stream streams[2];
    cul_event event;
    cul_buffer buffers[7];
} garbage;

static void *collect_garbage(void *data) {
    const garbage *all = data;
    for (size_t i = 0; i < COUNT_OF(all->buffers); ++i) {
        CUL_CHECK(cul_buffer_release(all->buffers[i]));
    }
    CUL_CHECK(cul_event_release(all->event));
    CUL_CHECK(cul_stream_release(all->streams[0]));
    CUL_CHECK(cul_stream_release(all->streams[1]));
    CUL_CHECK(cul_device_close(all->device));
    CUL_CHECK(cul_device_wait(gpu));
    CUL_CHECK(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, 0));
    CUL_CHECK(cul_pool_trim(gpu, CUL_MEMORY_PINNED, 0));
    return NULL;
}

ALLOCATOR_CASE(capture, survives_a_collector_that_releases_everything) {
    static _Alignas(4096) char host[4096];
    static tally told;
    CUstream foreign = new_native_stream(gpu);
    garbage all = {.device = new_device(0),
                   .streams = {new_stream(gpu), borrowed(gpu, foreign)},
                   .event = new_event(gpu, true)};
    const cul_span target = new_filled(stream, KIB, 0);
    const cul_buffer_options shareable = {.size = sizeof shareable, .shareable = true};
    for (int kind = 0; kind <= CUL_MEMORY_MANAGED; ++kind) {
        all.buffers[kind] = new_memory(all.streams[0], kind, MIB).buffer;
    }
    all.buffers[3] = new_filled(stream, 4 * MIB, 1).buffer;
    ASSERT_OK(cul_buffer_create(stream, KIB, &shareable, &all.buffers[4]));
    ASSERT_OK(cul_buffer_register(gpu, host, sizeof host, NULL, NULL, &all.buffers[5]));
    ASSERT_OK(
        cul_buffer_adopt(gpu, pointer_to(target), KIB, &told, count_release, &all.buffers[6]));
    for (size_t i = 0; i < COUNT_OF(all.buffers); ++i) {
        ASSERT_OK(cul_memset(all.streams[i % 2], cul_span_of(all.buffers[i], CUL_U8, 0, KIB), 1));
    }
    ASSERT_OK(cul_event_record(all.streams[0], all.event));
    const cul_stream its = new_stream(all.device);
    cr_assert(holds(its, new_filled(its, MIB, 1), 1));

    CUgraphExec executable;
    CUstream native = begin(stream);
    ASSERT_OK(cul_memset(stream, target, 2));
    on_another_thread(collect_garbage, &all);
    ASSERT_OK(end(native, &executable));
    launch_once(executable, native);
    cr_assert(holds(stream, target, 2));
    ASSERT_OK(cul_cuStreamDestroy(foreign));
}

CASE(capture, a_call_that_cannot_be_captured_leaves_it_usable) {
    const cul_span span = new_filled(stream, KIB, 0);
    const cul_span managed = new_memory(stream, CUL_MEMORY_MANAGED, KIB);
    const cul_stream outsider = new_stream(gpu);
    const cul_event event = new_event(gpu, false);
    char host[KIB] = {0};
    CUgraphExec executable;
    CUstream native = begin(stream);
    ASSERT_OK(cul_memset(stream, span, 3));
    ASSERT_OK(cul_event_record(stream, event));
    const cul_status refusals[] = {
        cul_stream_wait(stream),
        cul_stream_query(stream),
        cul_stream_wait_timeout(stream, 1),
        cul_stream_wait_stream(stream, outsider),
        cul_stream_callback(stream, count_call, NULL, NULL),
        cul_stream_completion_fd(stream, &(int32_t){0}),
        cul_event_wait(event),
        cul_event_query(event),
        cul_upload(stream, span, host),
        cul_download(stream, host, span),
        cul_prefetch(stream, managed, CUL_LOCATION_HOST),
    };
    for (size_t i = 0; i < COUNT_OF(refusals); ++i) {
        cr_expect(refusals[i] == CUL_ERROR_CAPTURE, "%zu: %s", i, cul_status_name(refusals[i]));
    }
    cr_assert(holds(outsider, new_filled(outsider, 3 * MIB, 1), 1));
    ASSERT_OK(cul_device_check(gpu));
    ASSERT_OK(cul_device_wait(gpu));
    ASSERT_OK(end(native, &executable));
    launch_once(executable, native);
    cr_assert(holds(stream, span, 3));
}

ALLOCATOR_CASE(capture, the_graph_keeps_its_buffers) {
    const cul_stream helper = new_stream(gpu);
    const cul_span source = new_filled(stream, MIB, 4), result = new_filled(stream, MIB, 0);
    CUgraphExec executable;
    CUstream native = begin(stream);
    const cul_span between = new_bytes(stream, MIB);
    ASSERT_OK(cul_stream_wait_stream(helper, stream));
    ASSERT_OK(cul_copy(helper, between, source));
    ASSERT_OK(cul_stream_wait_stream(stream, helper));
    ASSERT_OK(cul_copy(stream, result, between));
    ASSERT_OK(cul_buffer_release(between.buffer));
    ASSERT_OK(end(native, &executable));
    ASSERT_OK(cul_buffer_release(source.buffer));
    ASSERT_OK(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, 0));

    const cul_span newcomers[] = {new_filled(stream, MIB, 9), new_filled(stream, MIB, 9)};
    launch_once(executable, native);
    cr_assert(holds(stream, result, 4));
    cr_assert(holds(stream, newcomers[0], 9) && holds(stream, newcomers[1], 9));
}

/* A new buffer is "usable by work queued from now on", on any stream. */
CASE(capture, a_graph_does_not_race_with_its_buffers_last_owner) {
    const cul_stream capturing = new_stream(gpu);
    test_gate_open_after(test_gate_close(stream), 50);
    ASSERT_OK(cul_buffer_release(new_filled(stream, MIB, 1).buffer));
    const cul_span span = new_bytes(stream, MIB);
    CUgraphExec executable;
    CUstream native = begin(capturing);
    ASSERT_OK(cul_memset(capturing, span, 2));
    ASSERT_OK(end(native, &executable));
    launch_once(executable, native);
    ASSERT_OK(cul_stream_wait(capturing));
    cr_assert(holds(stream, span, 2));
}

CASE(capture, survives_the_release_of_a_loan_of_its_stream) {
    CUstream native = new_native_stream(gpu);
    const cul_stream loan = borrowed(gpu, native);
    new_filled(loan, KIB, 1);
    begin(loan);
    ASSERT_OK(cul_stream_release(loan));
    ASSERT_OK(cul_device_wait(gpu));
    ASSERT_OK(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, 0));
    ASSERT_OK(end(native, NULL));
    ASSERT_OK(cul_cuStreamDestroy(native));
}

CASE(capture, a_buffer_outlives_a_loan_that_ended_during_it) {
    CUstream native = new_native_stream(gpu);
    const cul_stream loan = borrowed(gpu, native);
    test_gate_open_after(test_gate_close_native(native), 50);
    ASSERT_OK(cul_buffer_release(new_filled(loan, KIB, 1).buffer));
    const cul_span span = new_bytes(loan, KIB);
    begin(loan);
    ASSERT_OK(cul_stream_release(loan));
    ASSERT_OK(end(native, NULL));
    ASSERT_OK(cul_cuStreamDestroy(native));
    ASSERT_OK(cul_memset(stream, span, 2));
    ASSERT_OK(cul_stream_wait(stream));
    const cul_device_scope scope = enter(gpu);
    ASSERT_OK(cul_cuCtxSynchronize());
    ASSERT_OK(cul_device_leave(scope));
    cr_assert(holds(stream, span, 2));
}

FAKE_CASE(capture, releasing_an_owned_stream_drops_its_capture) {
    new_filled(stream, KIB, 1);
    begin(stream);
    ASSERT_OK(cul_stream_release(stream));
}

FAKE_CASE(capture, a_registered_buffer_is_unlocked_when_its_release_returns) {
    static char host[KIB];
    cul_buffer locked;
    ASSERT_OK(cul_buffer_register(gpu, host, KIB, NULL, NULL, &locked));
    test_gate_open_after(test_gate_close_native(test_native(stream)), 50);
    ASSERT_OK(cul_memset(stream, cul_span_of(locked, CUL_U8, 0, KIB), 1));
    CUstream native = begin(stream);
    ASSERT_OK(cul_buffer_release(locked));
    const bool busy = fake()->busy((uintptr_t)host, KIB);
    ASSERT_OK(end(native, NULL));
    cr_assert(!busy, "the caller may now free memory that the GPU has yet to write");
}

CASE(capture, a_registered_buffer_that_a_graph_holds_cannot_be_given_back) {
    static _Alignas(4096) char host[4096];
    cul_buffer locked;
    CUgraphExec executable;
    ASSERT_OK(cul_buffer_register(gpu, host, sizeof host, NULL, NULL, &locked));
    CUstream native = begin(stream);
    ASSERT_OK(cul_memset(stream, cul_span_of(locked, CUL_U8, 0, sizeof host), 1));
    ASSERT_OK(end(native, &executable));
    ASSERT_STATUS(cul_buffer_release(locked), CUL_ERROR_INVALID_STATE);
    launch_once(executable, native);
    ASSERT_OK(cul_stream_wait(stream));
    cr_assert(all_are(host, sizeof host, 1));
}
