/* Graphs that are captured, by the library and by other code. */
#include "fixture.h"

SUITE(capture)

static void launch_add(cul_stream on, cul_span out, cul_span in, int32_t amount) {
    ASSERT_OK(CUL_LAUNCH(on, add, cul_items(out.count), out, in, amount, (uint32_t)out.count));
}

static void *end_elsewhere(void *graph) {
    *(cul_graph *)graph = end_capture();
    return NULL;
}

CASE(capture, a_fork_is_captured_and_ends_on_another_thread) {
    set_up();
    tally counted = {0};
    const cul_span data = ints(filled(0));
    const cul_span out = ints(filled(0));
    const cul_span low = cul_span_part(data, 0, COUNT / 2);
    const cul_span high = cul_span_part(data, COUNT / 2, COUNT / 2);
    cul_event joined;
    bool capturing;
    ASSERT_OK(cul_event_create(gpu, NULL, &joined));
    ASSERT_OK(cul_capture_begin(stream));
    ASSERT_OK(cul_launch_host(stream, count_run, &counted, count_release));
    ASSERT_OK(cul_stream_wait_stream(other, stream));
    ASSERT_OK(cul_capture_query(other, &capturing));
    cr_assert(capturing);
    ASSERT_OK(cul_memset(stream, low, 1));
    ASSERT_OK(cul_memset(other, high, 1));
    ASSERT_OK(cul_event_record(other, joined));
    ASSERT_OK(cul_stream_wait_event(stream, joined));
    launch_add(stream, out, data, 7);
    cul_graph graph;
    on_another_thread(end_elsewhere, &graph);
    ASSERT_OK(cul_capture_query(other, &capturing));
    cr_assert_not(capturing);
    expect_all(data, 0);

    cul_node nodes[4];
    size_t count;
    cul_argument got;
    ASSERT_OK(cul_graph_nodes(graph, nodes, 4, &count));
    cr_assert_eq(count, 4);
    ASSERT_OK(cul_graph_dependencies(graph, nodes[3], NULL, 0, &count));
    cr_assert_eq(count, 2);
    ASSERT_OK(cul_graph_get_argument(graph, nodes[3], 0, &got));
    cr_assert_arr_eq(got.value, &out, sizeof out);
    ASSERT_STATUS(cul_graph_get_argument(graph, nodes[0], 0, &got), CUL_ERROR_INVALID_ARGUMENT);

    const cul_executable executable = finish(graph);
    ASSERT_OK(cul_executable_launch(stream, executable));
    expect_added(out, 7, 0x01010108);
    const cul_argument arguments[] = {CUL_ARGUMENT(out), CUL_ARGUMENT(data), CUL_ARGUMENT(8),
                                      CUL_ARGUMENT(COUNT)};
    ASSERT_OK(cul_executable_set_arguments(executable, nodes[3], arguments, 4));
    ASSERT_OK(cul_executable_launch(stream, executable));
    expect_added(out, 8, 0x01010109);
    ASSERT_OK(cul_executable_release(executable));
    settle();
    cr_assert(counted.calls == 2 && counted.releases == 1);
}

CASE(capture, refused_calls_leave_the_capture_usable) {
    tally counted = {0};
    const cul_span data = ints(filled(0));
    int32_t host[COUNT] = {0};
    int32_t fd;
    cul_graph graph;
    cul_event event;
    cul_stream outside;
    ASSERT_OK(cul_graph_create(gpu, NULL, &graph));
    const cul_executable executable = finish(graph);
    ASSERT_OK(cul_event_create(gpu, NULL, &event));
    ASSERT_OK(cul_stream_create(gpu, NULL, &outside));
    ASSERT_STATUS(cul_capture_end(stream, NULL, &graph), CUL_ERROR_INVALID_STATE);

    ASSERT_OK(cul_capture_begin(stream));
    ASSERT_OK(cul_event_record(stream, event));
    ASSERT_STATUS(cul_upload(stream, data, host), CUL_ERROR_CAPTURE);
    ASSERT_MESSAGE("cul_upload: this call cannot be captured");
    ASSERT_STATUS(cul_download(stream, host, data), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_stream_wait(stream), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_stream_query(stream), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_stream_callback(stream, count_call, &counted, NULL), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_stream_completion_fd(stream, &fd), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_stream_wait_stream(stream, outside), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_event_wait(event), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_prefetch(stream, data, CUL_LOCATION_HOST), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_executable_launch(stream, executable), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_capture_begin(stream), CUL_ERROR_CAPTURE);
    ASSERT_STATUS(cul_capture_end(stream, NULL, NULL), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_OK(cul_device_wait(gpu));
    ASSERT_OK(cul_device_check(gpu));
    ASSERT_OK(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, 0));
    ASSERT_OK(cul_upload(outside, data, host));
    ASSERT_OK(cul_memset(stream, data, 6));
    ASSERT_OK(cul_executable_launch(stream, finish(end_capture())));
    expect_all(data, 0x06060606);
}

CASE(capture, buffers_made_during_a_capture) {
    set_up();
    const uint64_t before = live_buffers();
    cul_buffer temporary;
    cul_buffer result;
    ASSERT_OK(cul_capture_begin(stream));
    /* Large enough to make the pool grow. */
    ASSERT_OK(cul_buffer_create(stream, 50 << 20, NULL, &temporary));
    ASSERT_OK(cul_buffer_create(stream, BYTES, NULL, &result));
    ASSERT_OK(cul_memset(stream, ints(temporary), 5));
    ASSERT_OK(cul_copy(stream, ints(result), ints(temporary)));
    ASSERT_OK(cul_buffer_release(temporary));
    const cul_executable executable = finish(end_capture());
    churn();
    ASSERT_OK(cul_executable_launch(stream, executable));
    ASSERT_OK(cul_executable_release(executable));
    settle();
    cr_assert_eq(live_buffers(), before + 1);

    /* The result has outlived its graph. */
    const cul_buffer neighbour = filled(8);
    churn();
    expect_all(ints(result), 0x05050505);
    ASSERT_OK(cul_buffer_release(result));
    churn();
    expect_all(ints(neighbour), 0x08080808);
    cr_assert_eq(live_buffers(), before + 1);
}

CASE(capture, a_graph_waits_for_the_last_owner_of_its_memory) {
    set_up();
    cul_stream home;
    cul_buffer old;
    cul_buffer reused;
    cul_graph graph;
    ASSERT_OK(cul_stream_create(gpu, NULL, &home));
    ASSERT_OK(cul_buffer_create(home, BYTES, NULL, &old));
    const test_gate gate = test_gate_close(home);
    ASSERT_OK(cul_memset(home, ints(old), 1));
    ASSERT_OK(cul_buffer_release(old));
    ASSERT_OK(cul_capture_begin(home));
    ASSERT_OK(cul_buffer_create(home, BYTES, NULL, &reused));
    ASSERT_OK(cul_memset(home, ints(reused), 2));
    ASSERT_OK(cul_capture_end(home, NULL, &graph));
    ASSERT_OK(cul_executable_launch(stream, finish(graph)));
    test_gate_open_after(gate, 50);
    ASSERT_OK(cul_stream_wait(stream));
    ASSERT_OK(cul_stream_wait(home));
    expect_all(ints(reused), 0x02020202);
}

CASE(capture, a_lost_capture_frees_the_streams) {
    set_up();
    const cul_span data = ints(filled(0));
    cul_graph graph;
    ASSERT_OK(cul_capture_begin(stream));
    ASSERT_OK(cul_stream_wait_stream(other, stream));
    ASSERT_OK(cul_memset(other, data, 1));
    ASSERT_STATUS(cul_capture_end(stream, NULL, &graph),
                  CUL_STATUS_CUDA(CUDA_ERROR_STREAM_CAPTURE_UNJOINED));
    ASSERT_OK(cul_stream_wait(other));

    /* A stream that is released in mid-capture does not come back from the cache capturing. */
    cul_stream dropped;
    ASSERT_OK(cul_stream_create(gpu, NULL, &dropped));
    ASSERT_OK(cul_capture_begin(dropped));
    ASSERT_OK(cul_memset(dropped, data, 2));
    ASSERT_OK(cul_stream_release(dropped));
    expect_all(data, 0);
    ASSERT_OK(cul_stream_create(gpu, NULL, &dropped));
    ASSERT_OK(cul_memset(dropped, data, 3));
    ASSERT_OK(cul_stream_wait(dropped));
    expect_all(data, 0x03030303);

    /* Closing the device ends a capture too. */
    ASSERT_OK(cul_capture_begin(stream));
    launch_add(stream, data, data, 1);
}

CASE(capture, other_codes_graph_keeps_what_it_uses) {
    set_up();
    tally counted = {0};
    const cul_span out = ints(filled(0));
    cul_device_scope scope;
    CUstream native;
    CUgraph graph;
    CUgraphExec executable;
    cul_stream loan;
    cul_buffer temporary;
    ASSERT_OK(cul_device_enter(gpu, &scope));
    ASSERT_OK(cul_cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
    ASSERT_OK(cul_cuStreamBeginCapture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    ASSERT_OK(cul_stream_borrow(gpu, native, &loan));
    ASSERT_OK(cul_buffer_create(loan, BYTES, NULL, &temporary));
    ASSERT_OK(cul_memset(loan, ints(temporary), 4));
    launch_add(loan, out, ints(temporary), 1);
    ASSERT_OK(cul_launch_host(loan, count_run, &counted, count_release));
    ASSERT_OK(cul_buffer_release(temporary));
    ASSERT_OK(cul_kernel_release(add));
    ASSERT_OK(cul_stream_release(loan));
    ASSERT_OK(cul_cuStreamEndCapture(native, &graph));
    ASSERT_OK(cul_cuGraphInstantiateWithFlags(&executable, graph, 0));
    ASSERT_OK(cul_cuGraphDestroy(graph));
    churn();
    settle();
    cr_assert_eq(live_buffers(), 2);
    ASSERT_OK(cul_cuGraphLaunch(executable, native));
    ASSERT_OK(cul_cuStreamSynchronize(native));
    expect_added(out, 1, 0x04040405);
    cr_assert(counted.calls == 1 && counted.releases == 0);
    ASSERT_OK(cul_cuGraphExecDestroy(executable));
    ASSERT_OK(cul_cuStreamDestroy(native));
    ASSERT_OK(cul_device_leave(scope));
    for (int tries = 0; tries < 5000 && counted.releases == 0; tries++) {
        test_sleep(1);
    }
    settle();
    cr_assert_eq(counted.releases, 1);
    cr_assert_eq(live_buffers(), 1);
}

typedef struct garbage {
    cul_graph graph;
    cul_executable executable;
    cul_kernel kernel;
    cul_buffer buffer;
} garbage;

static void *collect(void *data) {
    const garbage *all = data;
    ASSERT_OK(cul_executable_release(all->executable));
    ASSERT_OK(cul_graph_release(all->graph));
    ASSERT_OK(cul_kernel_release(all->kernel));
    ASSERT_OK(cul_buffer_release(all->buffer));
    ASSERT_OK(cul_device_wait(gpu));
    return NULL;
}

CASE(capture, a_collector_releases_graphs_and_modules_during_a_strict_capture) {
    set_up();
    garbage all = {.kernel = add, .buffer = filled(0)};
    const cul_span out = ints(filled(0));
    ASSERT_OK(cul_capture_begin(other));
    launch_add(other, ints(all.buffer), ints(all.buffer), 1);
    ASSERT_OK(cul_capture_end(other, NULL, &all.graph));
    ASSERT_OK(cul_graph_instantiate(all.graph, &all.executable));
    ASSERT_OK(cul_executable_launch(other, all.executable));

    CUgraph graph;
    cul_device_scope scope;
    ASSERT_OK(cul_device_enter(gpu, &scope));
    ASSERT_OK(cul_cuStreamBeginCapture(test_native(stream), CU_STREAM_CAPTURE_MODE_GLOBAL));
    ASSERT_OK(cul_memset(stream, out, 1));
    on_another_thread(collect, &all);
    ASSERT_OK(cul_cuStreamEndCapture(test_native(stream), &graph));
    ASSERT_OK(cul_cuGraphDestroy(graph));
    ASSERT_OK(cul_device_leave(scope));
}

LONE_CASE(capture, a_reset_leaves_graphs_stale_and_releases_their_functions) {
    gpu = new_device(0);
    stream = new_stream(gpu);
    set_up();
    tally counted = {0};
    cul_executable executable;
    const cul_span data = ints(filled(0));
    ASSERT_OK(cul_capture_begin(stream));
    launch_add(stream, data, data, 1);
    ASSERT_OK(cul_launch_host(stream, count_run, &counted, count_release));
    const cul_graph graph = end_capture();
    ASSERT_OK(cul_graph_instantiate(graph, &executable));
    ASSERT_OK(cul_executable_launch(stream, executable));
    ASSERT_OK(cul_stream_wait(stream));
    test_reset(0);
    ASSERT_STATUS(cul_executable_launch(stream, executable), CUL_ERROR_DEVICE_RESET);
    ASSERT_STATUS(cul_graph_add_empty(graph, NULL, 0, NULL), CUL_ERROR_DEVICE_RESET);
    ASSERT_OK(cul_device_close(gpu));
    cr_assert(counted.calls == 1 && counted.releases == 1);
}

/* Gives the first failure of a capture, a build, an update and a launch. */
static cul_status use_graphs(cul_span data, tally *counted, int *accepted) {
    cul_graph captured;
    cul_graph graph;
    cul_executable executable;
    cul_node node;
    const cul_launch_config config = cul_items(COUNT);
    const cul_argument arguments[] = {CUL_ARGUMENT(data), CUL_ARGUMENT(data), CUL_ARGUMENT(1),
                                      CUL_ARGUMENT(COUNT)};
    CUL_TRY(cul_capture_begin(stream));
    CUL_TRY(cul_memset(stream, data, 1));
    CUL_TRY(cul_launch(stream, add, &config, arguments, 4));
    CUL_TRY(cul_capture_end(stream, NULL, &captured));
    CUL_TRY(cul_graph_create(gpu, NULL, &graph));
    CUL_TRY(cul_graph_add_child(graph, NULL, 0, captured, &node));
    CUL_TRY(cul_graph_add_host(graph, &node, 1, count_run, counted, count_release, &node));
    *accepted = 1;
    CUL_TRY(cul_graph_add_kernel(graph, &node, 1, add, &config, arguments, 4, &node));
    CUL_TRY(cul_graph_instantiate(graph, &executable));
    CUL_TRY(cul_executable_set_arguments(executable, node, arguments, 4));
    CUL_TRY(cul_executable_launch(stream, executable));
    return cul_stream_wait(stream);
}

LONE_FAKE_CASE(capture, each_driver_call_fails_in_turn) {
    int failures = 0;
    test_retain(0);
    for (uint64_t nth = 1;; nth++) {
        gpu = new_device(0);
        stream = new_stream(gpu);
        set_up();
        tally counted = {0};
        int accepted = 0;
        const cul_span data = ints(filled(0));
        fake()->fail(NULL, nth, CUDA_ERROR_UNKNOWN);
        failures += use_graphs(data, &counted, &accepted) != CUL_OK;
        const char *hit = fake()->failed();
        fake()->fail(NULL, 0, CUDA_SUCCESS);
        if (hit != NULL && strcmp(hit, "cuCtxPopCurrent") == 0) {
            CUcontext popped;
            ASSERT_OK(cul_cuCtxPopCurrent(&popped));
        }
        ASSERT_OK(cul_device_close(gpu));
        cr_assert(driver_is_clean(), "after %s failed", hit);
        cr_assert_eq(counted.releases, accepted, "after %s failed", hit);
        if (hit == NULL) {
            break;
        }
    }
    cr_assert_gt(failures, 30);
}
