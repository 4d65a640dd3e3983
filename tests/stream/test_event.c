/* Events. */
#include "rig/case.h"

SUITE(event)

CASE(event, counts_as_finished_until_it_is_recorded) {
    const cul_event event = new_event(gpu, false);
    ASSERT_OK(cul_event_query(event));
    ASSERT_OK(cul_event_wait(event));
    ASSERT_OK(cul_stream_wait_event(stream, event));
    ASSERT_OK(cul_stream_wait(stream));

    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_event_record(stream, event));
    CUevent native;
    ASSERT_OK(cul_event_native(event, &native));
    ASSERT_STATUS(cul_cuEventQuery(native), CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY));
    ASSERT_STATUS(cul_event_query(event), CUL_NOT_READY);
    ASSERT_STATUS(cul_event_wait_timeout(event, 0), CUL_TIMED_OUT);
    ASSERT_STATUS(cul_event_wait_timeout(event, 2 * MILLISECOND), CUL_TIMED_OUT);
    test_gate_open_after(gate, 5);
    ASSERT_OK(cul_event_wait_timeout(event, INT64_MAX));
    ASSERT_OK(cul_event_query(event));
}

CASE(event, a_wait_keeps_the_record_that_it_saw) {
    const cul_stream waiter = new_stream(gpu), idle = new_stream(gpu);
    const cul_event event = new_event(gpu, false);
    const cul_span span = new_filled(stream, KIB, 1);
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_memset(stream, span, 2));
    ASSERT_OK(cul_event_record(stream, event));
    ASSERT_OK(cul_stream_wait_event(waiter, event));
    ASSERT_OK(cul_event_record(idle, event));
    ASSERT_OK(cul_event_release(event));
    ASSERT_STATUS(cul_stream_wait_timeout(waiter, 5 * MILLISECOND), CUL_TIMED_OUT);
    test_gate_open(gate);
    cr_assert(holds(waiter, span, 2));
}

CASE(event, measures_seconds) {
    const cul_event start = new_event(gpu, true), end = new_event(gpu, true);
    double seconds = -1;
    ASSERT_STATUS(cul_event_elapsed(start, end, &seconds), CUL_ERROR_INVALID_STATE);
    ASSERT_INVALID(cul_event_elapsed(start, new_event(gpu, false), &seconds));
    ASSERT_MESSAGE("timing");
    cr_assert(seconds == -1);

    const double before = test_seconds();
    ASSERT_OK(cul_event_record(stream, start));
    ASSERT_OK(cul_event_wait(start));
    test_gate_open_after(test_gate_close(stream), 30);
    ASSERT_OK(cul_event_record(stream, end));
    ASSERT_OK(cul_event_elapsed(start, end, &seconds));
    cr_assert(seconds > 0.025 && seconds < test_seconds() - before + 0.005, "%f", seconds);
}

CASE(event, works_with_another_handle_of_its_gpu) {
    const cul_device second = new_device(0);
    const cul_event event = new_event(second, false);
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_event_record(stream, event));
    ASSERT_STATUS(cul_event_query(event), CUL_NOT_READY);
    test_gate_open(gate);
    ASSERT_OK(cul_event_wait(event));
    ASSERT_OK(cul_device_close(second));
}

CASE(event, bad_input_changes_nothing) {
    const cul_event released = new_event(gpu, true);
    ASSERT_OK(cul_event_release(released));
    const cul_event good = new_event(gpu, true);
    const cul_event bad[] = {{0}, released, {stream.id}};
    for (size_t i = 0; i < COUNT_OF(bad); ++i) {
        ASSERT_DEAD(cul_event_release(bad[i]));
        ASSERT_MESSAGE("event");
        ASSERT_DEAD(cul_event_record(stream, bad[i]));
        ASSERT_DEAD(cul_event_query(bad[i]));
        ASSERT_DEAD(cul_event_wait(bad[i]));
        ASSERT_DEAD(cul_event_wait_timeout(bad[i], 1));
        ASSERT_DEAD(cul_event_elapsed(good, bad[i], &(double){0}));
        ASSERT_DEAD(cul_event_elapsed(bad[i], good, &(double){0}));
        ASSERT_DEAD(cul_event_native(bad[i], &(CUevent){0}));
        ASSERT_DEAD(cul_stream_wait_event(stream, bad[i]));
    }
    const cul_event_options both = {.size = sizeof both, .timing = true, .shareable = true};
    ASSERT_INVALID(cul_event_create(gpu, &both, &(cul_event){0}));
    ASSERT_INVALID(cul_event_create(gpu, NULL, NULL));
    ASSERT_INVALID(cul_event_elapsed(good, good, NULL));
    ASSERT_INVALID(cul_event_native(good, NULL));
    ASSERT_EQUAL(handles_of(gpu), 2);
}
