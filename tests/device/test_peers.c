/* Several GPUs in one process. */
#include "rig/case.h"

LONE_FAKE_CASE(peers, using_one_gpu_makes_no_context_on_another) {
    const cul_device device = new_device(FAKE_PEER);
    const cul_stream its = new_stream(device);
    new_memory(its, CUL_MEMORY_PINNED, KIB);
    cr_assert(holds(its, new_filled(its, 8 * MIB, 1), 1));
    ASSERT_EQUAL(fake()->counts(FAKE_ALL_DEVICES).contexts, 1);
    ASSERT_OK(cul_device_close(device));
    ASSERT_EQUAL(fake()->calls("cuDevicePrimaryCtxRetain"), 1);
}

FAKE_CASE(peers, one_thread_alternates_between_devices) {
    const cul_device devices[] = {gpu, new_device(FAKE_PEER), new_device(FAKE_OLD)};
    const cul_device_scope scope = enter(devices[1]);
    CUcontext before = current_context();
    for (int turn = 0; turn < 12; ++turn) {
        const int ordinal = turn % 3;
        const size_t events = fake()->counts(ordinal).events;
        const cul_event event = new_event(devices[ordinal], true);
        ASSERT_EQUAL(fake()->counts(ordinal).events, events + 1);
        const cul_stream its = new_stream(devices[ordinal]);
        const cul_span span = new_filled(its, MIB, (uint8_t)turn);
        ASSERT_OK(cul_event_record(its, event));
        int found;
        ASSERT_OK(cul_cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                            address_of(span)));
        ASSERT_EQUAL(found, ordinal);
        cr_assert(holds(its, span, (uint8_t)turn));
        ASSERT_OK(cul_buffer_release(span.buffer));
        ASSERT_OK(cul_stream_release(its));
        cr_assert(current_context() == before);
    }
    ASSERT_OK(cul_device_close(devices[2]));
    cr_assert(current_context() == before);
    ASSERT_OK(cul_device_leave(scope));
    ASSERT_OK(cul_device_close(devices[1]));
}

FAKE_CASE(peers, another_gpus_objects_are_refused) {
    const cul_device other = new_device(FAKE_PEER);
    const cul_stream its = new_stream(other);
    const cul_span far = new_filled(its, KIB, 3);
    ASSERT_STATUS(cul_memset(stream, far, 0), CUL_ERROR_WRONG_DEVICE);
    ASSERT_MESSAGE("cul_device_enable_peer");
    ASSERT_STATUS(cul_event_record(stream, new_event(other, false)), CUL_ERROR_WRONG_DEVICE);
    ASSERT_STATUS(cul_stream_borrow(gpu, test_native(its), &(cul_stream){0}),
                  CUL_ERROR_WRONG_DEVICE);
    ASSERT_STATUS(cul_buffer_adopt(gpu, pointer_to(far), KIB, NULL, NULL, &(cul_buffer){0}),
                  CUL_ERROR_WRONG_DEVICE);
    ASSERT_STATUS(cul_event_elapsed(new_event(gpu, true), new_event(other, true), &(double){0}),
                  CUL_ERROR_WRONG_DEVICE);
    cr_assert(holds(its, far, 3));
    ASSERT_OK(cul_device_close(other));
}

FAKE_CASE(peers, access_covers_present_and_future_buffers) {
    const cul_device peer = new_device(FAKE_PEER), stranger = new_device(FAKE_BEST);
    bool possible;
    ASSERT_OK(cul_device_can_access_peer(gpu, stranger, &possible));
    cr_assert(!possible);
    ASSERT_STATUS(cul_device_enable_peer(gpu, stranger), CUL_ERROR_UNSUPPORTED);
    ASSERT_OK(cul_device_can_access_peer(gpu, peer, &possible));
    cr_assert(possible);

    const cul_stream its = new_stream(peer);
    const cul_buffer_options options = {.size = sizeof options, .shareable = true};
    cul_buffer direct;
    ASSERT_OK(cul_buffer_create(its, KIB, &options, &direct));
    cul_span spans[5] = {new_bytes(its, KIB), new_bytes(its, 300 * MIB),
                         cul_span_of(direct, CUL_U8, 0, KIB)};
    ASSERT_OK(cul_device_enable_peer(gpu, peer));
    ASSERT_OK(cul_device_enable_peer(gpu, peer));
    spans[3] = new_bytes(its, 9 * MIB);
    spans[4] = new_bytes(its, 400 * MIB);
    for (size_t i = 0; i < COUNT_OF(spans); ++i) {
        const cul_span end = cul_span_part(spans[i], spans[i].count - KIB, KIB);
        ASSERT_OK(cul_memset(stream, end, 9));
        ASSERT_OK(cul_stream_wait_stream(its, stream));
        cr_assert(holds(its, end, 9));
    }
    ASSERT_STATUS(cul_memset(its, new_bytes(stream, KIB), 0), CUL_ERROR_WRONG_DEVICE);
    ASSERT_OK(cul_device_close(peer));
    ASSERT_OK(cul_device_close(stranger));
}

FAKE_CASE(peers, copies_need_no_access_and_keep_their_source) {
    for (int ordinal = FAKE_PEER; ordinal < FAKE_DEVICES; ++ordinal) {
        const cul_device other = new_device(ordinal);
        const cul_stream its = new_stream(other);
        const cul_span far = new_filled(its, MIB, 4), near = new_bytes(stream, MIB);
        ASSERT_OK(cul_stream_wait_stream(stream, its));
        const test_gate gate = test_gate_close(stream);
        ASSERT_OK(cul_copy(stream, near, far));
        ASSERT_OK(cul_buffer_release(far.buffer));
        cr_assert(holds(its, new_filled(its, MIB, 5), 5));
        test_gate_open(gate);
        cr_assert(holds(stream, near, 4));

        const cul_extent extent = {100, 7, 3};
        cul_pitched here, there;
        uint8_t *sent = random_bytes(2100, 1), back[2100];
        ASSERT_OK(cul_buffer_create_pitched(stream, CUL_U8, extent, NULL, &here));
        ASSERT_OK(cul_buffer_create_pitched(its, CUL_U8, extent, NULL, &there));
        ASSERT_OK(cul_upload_pitched(stream, here, sent, 0, 0));
        ASSERT_OK(cul_copy_pitched(stream, there, here));
        ASSERT_OK(cul_stream_wait(stream));
        ASSERT_OK(cul_download_pitched(its, back, 0, 0, there));
        cr_assert(memcmp(sent, back, sizeof back) == 0);
        free(sent);
        ASSERT_OK(cul_device_close(other));
    }
}

FAKE_CASE(peers, copies_between_the_host_and_another_gpu_keep_the_streams_order) {
    for (int ordinal = FAKE_PEER; ordinal < FAKE_DEVICES; ++ordinal) {
        const cul_device other = new_device(ordinal);
        const cul_stream its = new_stream(other);
        const cul_span far = new_bytes(its, KIB);
        const cul_span sent = new_memory(stream, CUL_MEMORY_PINNED, KIB);
        const cul_span back = new_memory(stream, CUL_MEMORY_MANAGED, KIB);
        const size_t handles = handles_of(other);
        const test_gate gate = test_gate_close(stream);
        ASSERT_OK(cul_memset(stream, sent, 6));
        ASSERT_OK(cul_copy(stream, far, sent));
        ASSERT_OK(cul_copy(stream, back, far));
        test_gate_open(gate);
        ASSERT_OK(cul_stream_wait(stream));
        cr_assert(all_are(pointer_to(back), KIB, 6));

        uint8_t host[KIB];
        ASSERT_OK(cul_upload(stream, far, memset(host, 7, KIB)));
        cr_assert(holds(its, far, 7) && holds(stream, far, 7));
        ASSERT_EQUAL(handles_of(other), handles);
        ASSERT_OK(cul_capture_begin(stream));
        ASSERT_STATUS(cul_copy(stream, back, far), CUL_ERROR_CAPTURE);
        ASSERT_MESSAGE("cul_device_enable_peer");
        ASSERT_OK(cul_capture_end(stream, NULL, &(cul_graph){0}));
        ASSERT_OK(cul_device_close(other));
    }
}

FAKE_CASE(peers, with_access_a_copy_to_the_host_can_be_captured) {
    const cul_device other = new_device(FAKE_PEER);
    const cul_span far = new_bytes(new_stream(other), KIB);
    const cul_span pinned = new_memory(stream, CUL_MEMORY_PINNED, KIB);
    cul_graph graph;
    ASSERT_OK(cul_device_enable_peer(gpu, other));
    ASSERT_OK(cul_capture_begin(stream));
    ASSERT_OK(cul_copy(stream, pinned, far));
    ASSERT_OK(cul_capture_end(stream, NULL, &graph));
    ASSERT_OK(cul_graph_release(graph));
    ASSERT_OK(cul_device_close(other));
}

FAKE_CASE(peers, streams_wait_across_gpus) {
    const cul_device other = new_device(FAKE_OLD);
    const cul_stream by_stream = new_stream(other), by_event = new_stream(other);
    const cul_event event = new_event(gpu, false);
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_event_record(stream, event));
    ASSERT_OK(cul_stream_wait_stream(by_stream, stream));
    ASSERT_OK(cul_stream_wait_event(by_event, event));
    fake()->settle();
    ASSERT_STATUS(cul_stream_query(by_stream), CUL_NOT_READY);
    ASSERT_STATUS(cul_stream_query(by_event), CUL_NOT_READY);
    test_gate_open(gate);
    ASSERT_OK(cul_device_close(other));
}

FAKE_CASE(peers, a_reset_of_one_gpu_leaves_the_other_working) {
    const cul_device other = new_device(FAKE_PEER);
    const cul_stream its = new_stream(other);
    const cul_span near = new_filled(stream, KIB, 7), far = new_bytes(its, KIB);
    const cul_span far_pinned = new_memory(its, CUL_MEMORY_PINNED, KIB);
    const cul_event event = new_event(other, false);
    ASSERT_OK(cul_stream_wait(stream));
    ASSERT_OK(cul_copy(its, far, near));
    test_reset(FAKE_PEER);
    ASSERT_STATUS(cul_copy(stream, near, far), CUL_ERROR_DEVICE_RESET);
    ASSERT_STATUS(cul_copy(stream, near, far_pinned), CUL_ERROR_DEVICE_RESET);
    ASSERT_STATUS(cul_stream_wait_event(stream, event), CUL_ERROR_DEVICE_RESET);
    ASSERT_STATUS(cul_stream_wait_stream(stream, its), CUL_ERROR_DEVICE_RESET);
    cr_assert(holds(stream, near, 7));
    ASSERT_OK(cul_buffer_release(near.buffer));
    ASSERT_OK(cul_device_wait(gpu));
    ASSERT_EQUAL(statistics_of(gpu, CUL_MEMORY_DEVICE).live_buffers, 0);
    ASSERT_OK(cul_device_close(other));
}
