/* Making, borrowing and waiting for streams. */
#include "rig/case.h"

SUITE(stream)

static int priority_of(int32_t wanted) {
    const cul_stream_options options = {.size = sizeof options, .priority = wanted};
    cul_stream made;
    int priority;
    CUL_CHECK(cul_stream_create(gpu, &options, &made));
    CUL_CHECK(cul_cuStreamGetPriority(test_native(made), &priority));
    return priority;
}

CASE(stream, priorities_are_clamped_and_never_mixed_up_by_the_cache) {
    int least, greatest;
    const cul_device_scope scope = enter(gpu);
    ASSERT_OK(cul_cuCtxGetStreamPriorityRange(&least, &greatest));
    ASSERT_OK(cul_device_leave(scope));
    const cul_stream_options urgent = {.size = sizeof urgent, .priority = -2};
    cul_stream spare;
    ASSERT_OK(cul_stream_create(gpu, &urgent, &spare));
    ASSERT_OK(cul_stream_release(spare));
    ASSERT_EQUAL(priority_of(0), 0);
    ASSERT_EQUAL(priority_of(-1), -1);
    ASSERT_EQUAL(priority_of(-2), -2);
    ASSERT_EQUAL(priority_of(INT32_MIN), greatest);
    ASSERT_EQUAL(priority_of(INT32_MAX), least);
}

CASE(stream, knows_its_device_and_ignores_the_legacy_stream) {
    cul_device device;
    unsigned flags;
    ASSERT_OK(cul_stream_device(stream, &device));
    ASSERT_EQUAL(device.id, gpu.id);
    ASSERT_OK(cul_cuStreamGetFlags(test_native(stream), &flags));
    ASSERT_EQUAL(flags, CU_STREAM_NON_BLOCKING);
}

CASE(stream, not_ready_and_timed_out_are_answers) {
    ASSERT_OK(cul_stream_query(stream));
    ASSERT_OK(cul_stream_wait_timeout(stream, 0));
    ASSERT_INVALID(cul_stream_native(stream, NULL));
    const test_gate gate = test_gate_close(stream);
    ASSERT_STATUS(cul_stream_query(stream), CUL_NOT_READY);
    ASSERT_STATUS(cul_stream_wait_timeout(stream, 0), CUL_TIMED_OUT);
    const double start = test_seconds();
    ASSERT_STATUS(cul_stream_wait_timeout(stream, 20 * MILLISECOND), CUL_TIMED_OUT);
    cr_assert(test_seconds() - start >= 0.02);
    ASSERT_MESSAGE("cul_stream_native");
    test_gate_open_after(gate, 5);
    ASSERT_OK(cul_stream_wait_timeout(stream, INT64_MAX));
    ASSERT_OK(cul_stream_query(stream));
    test_gate_open_after(test_gate_close(stream), 5);
    ASSERT_OK(cul_stream_wait_timeout(stream, -7));
    ASSERT_OK(cul_stream_query(stream));
}

CASE(stream, waits_for_anothers_work_so_far) {
    const cul_stream reader = new_stream(gpu);
    const cul_span source = new_filled(stream, MIB, 1), copy = new_bytes(reader, MIB);
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_memset(stream, source, 2));
    ASSERT_OK(cul_stream_wait_stream(reader, stream));
    ASSERT_OK(cul_stream_wait_stream(reader, reader));
    ASSERT_OK(cul_copy(reader, copy, source));
    ASSERT_STATUS(cul_stream_wait_timeout(reader, 5 * MILLISECOND), CUL_TIMED_OUT);
    test_gate_open(gate);
    cr_assert(holds(reader, copy, 2));
}

CASE(stream, work_and_buffers_outlive_its_release) {
    const cul_stream brief = new_stream(gpu);
    const cul_event done = new_event(gpu, false);
    const test_gate gate = test_gate_close(brief);
    const cul_span span = new_filled(brief, MIB, 3);
    ASSERT_OK(cul_event_record(brief, done));
    ASSERT_OK(cul_stream_release(brief));
    ASSERT_STATUS(cul_event_query(done), CUL_NOT_READY);
    ASSERT_OK(cul_stream_query(new_stream(gpu)));
    test_gate_open(gate);
    ASSERT_OK(cul_event_wait(done));
    cr_assert(holds(stream, span, 3));
}

CASE(stream, a_borrowed_one_stays_its_owners) {
    CUstream native = new_native_stream(gpu);
    const cul_stream loan = borrowed(gpu, native);
    cr_assert(test_native(loan) == native);
    const cul_span span = new_bytes(loan, MIB);
    const cul_device_scope scope = enter(gpu);
    test_gate_open_after(test_gate_close_native(native), 5);
    ASSERT_OK(cul_cuMemsetD8Async(address_of(span), 4, MIB, native));
    ASSERT_OK(cul_device_leave(scope));
    cr_assert(holds(loan, span, 4));
    ASSERT_OK(cul_device_close(gpu));
    ASSERT_OK(cul_cuStreamSynchronize(native));
    ASSERT_OK(cul_cuStreamDestroy(native));
}

CASE(stream, the_default_streams_can_be_borrowed) {
    CUstream handles[] = {NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < COUNT_OF(handles); ++i) {
        const cul_stream loan = borrowed(gpu, handles[i]);
        const cul_device_scope scope = enter(gpu);
        const test_gate gate = test_gate_close_native(handles[i]);
        ASSERT_OK(cul_device_leave(scope));
        const cul_span span = new_filled(loan, KIB, 5);
        ASSERT_STATUS(cul_stream_query(loan), CUL_NOT_READY);
        ASSERT_OK(cul_stream_query(stream));
        test_gate_open(gate);
        cr_assert(holds(loan, span, 5));
        ASSERT_OK(cul_stream_release(loan));
    }
}

CASE(stream, bad_input_changes_nothing) {
    const cul_stream released = new_stream(gpu);
    const cul_event event = new_event(gpu, false);
    const cul_span span = new_bytes(stream, KIB);
    ASSERT_OK(cul_stream_release(released));
    const cul_stream successor = new_stream(gpu);
    const cul_stream bad[] = {{0}, released, {gpu.id}, {span.buffer.id}, {12345}};
    for (size_t i = 0; i < COUNT_OF(bad); ++i) {
        ASSERT_DEAD(cul_stream_release(bad[i]));
        ASSERT_MESSAGE("stream");
        ASSERT_DEAD(cul_stream_native(bad[i], &(CUstream){0}));
        ASSERT_DEAD(cul_stream_device(bad[i], &(cul_device){0}));
        ASSERT_DEAD(cul_stream_query(bad[i]));
        ASSERT_DEAD(cul_stream_wait(bad[i]));
        ASSERT_DEAD(cul_stream_wait_timeout(bad[i], 1));
        ASSERT_DEAD(cul_stream_wait_stream(stream, bad[i]));
        ASSERT_DEAD(cul_stream_wait_stream(bad[i], stream));
        ASSERT_DEAD(cul_stream_wait_event(bad[i], event));
        ASSERT_DEAD(cul_event_record(bad[i], event));
        ASSERT_DEAD(cul_stream_completion_fd(bad[i], &(int32_t){0}));
        ASSERT_DEAD(cul_buffer_create(bad[i], 1, NULL, &(cul_buffer){0}));
        ASSERT_DEAD(cul_buffer_use(bad[i], span.buffer));
        ASSERT_DEAD(cul_memset(bad[i], span, 0));
    }
    ASSERT_INVALID(cul_stream_create(gpu, NULL, NULL));
    ASSERT_INVALID(cul_stream_create(gpu, &(cul_stream_options){0}, &(cul_stream){0}));
    ASSERT_INVALID(cul_stream_borrow(gpu, NULL, NULL));
    ASSERT_INVALID(cul_stream_device(stream, NULL));
    ASSERT_OK(cul_stream_wait(successor));
    ASSERT_EQUAL(handles_of(gpu), 4);
}

FAKE_CASE(stream, native_streams_are_cached) {
    for (int i = 0; i < 1000; ++i) {
        const cul_stream brief = new_stream(gpu);
        ASSERT_OK(cul_buffer_release(new_filled(brief, KIB, 1).buffer));
        ASSERT_OK(cul_stream_wait(brief));
        ASSERT_OK(cul_stream_release(brief));
    }
    ASSERT_EQUAL(fake()->calls("cuStreamCreateWithPriority"), 2);
    ASSERT_EQUAL(statistics_of(gpu, CUL_MEMORY_DEVICE).reserved_bytes, 2 * MIB);
}

FAKE_CASE(stream, released_busy_ones_do_not_pile_up) {
    for (int i = 0; i < 2000; ++i) {
        const cul_stream brief = new_stream(gpu);
        ASSERT_OK(cul_buffer_release(new_filled(brief, KIB, 1).buffer));
        ASSERT_OK(cul_stream_release(brief));
        fake()->settle();
    }
    const fake_counts counts = fake()->counts(0);
    cr_assert(counts.streams < 500 && counts.events < 500, "%zu streams", counts.streams);
    cr_assert(counts.device_bytes <= 64 * MIB, "%zu MiB", counts.device_bytes / MIB);
}

FAKE_CASE(stream, queuing_and_releasing_never_wait) {
    static tally told;
    static char host[KIB];
    cul_buffer locked, view;
    ASSERT_OK(cul_buffer_register(gpu, host, KIB, &told, count_release, &locked));
    const cul_span managed = new_memory(stream, CUL_MEMORY_MANAGED, KIB);
    const uint64_t waits = fake()->waits();
    const cul_stream other = new_stream(gpu);
    test_gate_close(stream);
    test_gate_close(other);

    const cul_span span = new_filled(stream, 5 * MIB, 1), part = cul_span_part(span, 0, KIB);
    const cul_span pinned = new_memory(stream, CUL_MEMORY_PINNED, KIB);
    const cul_event event = new_event(gpu, true);
    ASSERT_OK(cul_buffer_adopt(gpu, pointer_to(span), KIB, &told, count_release, &view));
    ASSERT_OK(cul_copy(other, pinned, part));
    ASSERT_OK(cul_copy(other, part, cul_span_of(locked, CUL_U8, 0, KIB)));
    ASSERT_OK(cul_copy(stream, managed, cul_span_of(view, CUL_U8, 0, KIB)));
    ASSERT_OK(cul_prefetch(stream, managed, CUL_LOCATION_HOST));
    ASSERT_OK(cul_event_record(other, event));
    ASSERT_OK(cul_stream_callback(stream, count_call, &told, NULL));
    const cul_buffer buffers[] = {span.buffer, pinned.buffer, managed.buffer, locked, view};
    for (size_t i = 0; i < COUNT_OF(buffers); ++i) {
        ASSERT_OK(cul_buffer_release(buffers[i]));
    }
    ASSERT_OK(cul_event_release(event));
    ASSERT_OK(cul_stream_release(other));
    ASSERT_OK(cul_stream_release(stream));
    ASSERT_OK(cul_device_check(gpu));
    ASSERT_EQUAL(fake()->waits(), waits);
    ASSERT_EQUAL(told.releases, 0);
}
