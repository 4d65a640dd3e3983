/* Callbacks and completion descriptors. */
#include "rig/case.h"

#include <fcntl.h>
#include <unistd.h>

SUITE(callback)

static void finish(cul_stream on) {
    CUL_CHECK(cul_stream_wait(on));
    CUL_CHECK(cul_callbacks_wait(CUL_FOREVER));
}

static void release_after_call(void *data) {
    tally *told = data;
    told->releases += told->calls;
}

CASE(callback, runs_once_when_the_work_is_over) {
    static tally told = {.status = CUL_NOT_READY};
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_stream_callback(stream, count_call, &told, release_after_call));
    test_sleep(5);
    ASSERT_OK(cul_callbacks_wait(0));
    ASSERT_EQUAL(told.calls, 0);
    test_gate_open(gate);
    finish(stream);
    cr_assert(told.calls == 1 && told.releases == 1 && told.status == CUL_OK);
}

enum { ORDERED_STREAMS = 3 };
static uintptr_t next_number[ORDERED_STREAMS];

static void check_order(cul_status status, void *packed) {
    uintptr_t *next = &next_number[(uintptr_t)packed % ORDERED_STREAMS];
    *next += status == CUL_OK && *next == (uintptr_t)packed / ORDERED_STREAMS;
}

CASE(callback, run_in_order_for_each_stream) {
    const cul_stream streams[ORDERED_STREAMS] = {stream, new_stream(gpu), new_stream(gpu)};
    for (uintptr_t i = 0; i < 100 * ORDERED_STREAMS; ++i) {
        ASSERT_OK(cul_stream_callback(streams[i % ORDERED_STREAMS], check_order, (void *)i, NULL));
    }
    for (int i = 0; i < ORDERED_STREAMS; ++i) {
        finish(streams[i]);
        ASSERT_EQUAL(next_number[i], 100);
    }
}

static void use_the_library(cul_status status, void *data) {
    const cul_span span = new_filled(stream, KIB, 1);
    const bool worked = status == CUL_OK && holds(stream, span, 1) &&
                        cul_callbacks_wait(CUL_FOREVER) == CUL_ERROR_INVALID_STATE;
    CUL_CHECK(cul_stream_callback(stream, count_call, data, NULL));
    CUL_CHECK(cul_device_close(gpu));
    ((tally *)data)->releases += worked;
}

CASE(callback, may_call_the_library_and_even_close_the_device) {
    static tally told;
    ASSERT_OK(cul_stream_callback(stream, use_the_library, &told, NULL));
    for (int i = 0; i < 5000 && told.calls == 0; ++i) {
        test_sleep(1);
    }
    cr_assert(told.calls == 1 && told.releases == 1 && told.status == CUL_OK);
    ASSERT_DEAD(cul_stream_wait(stream));
}

static pthread_mutex_t interpreter = PTHREAD_MUTEX_INITIALIZER;

static void call_with_lock(cul_status status, void *data) {
    pthread_mutex_lock(&interpreter);
    count_call(status, data);
    pthread_mutex_unlock(&interpreter);
}

static void queue_work_behind_a_stuck_callback(tally *told) {
    CUL_CHECK(cul_stream_callback(stream, call_with_lock, told, count_release));
    CUL_CHECK(cul_stream_callback(stream, call_with_lock, told, count_release));
    TEST_ASSERT(holds(stream, new_filled(stream, MIB, 1), 1));
    CUL_CHECK(cul_buffer_release(new_memory(stream, CUL_MEMORY_MANAGED, KIB).buffer));
    CUL_CHECK(cul_device_wait(gpu));
    CUL_CHECK(cul_pool_trim(gpu, CUL_MEMORY_PINNED, 0));
    TEST_ASSERT(cul_callbacks_wait(MILLISECOND) == CUL_TIMED_OUT);
}

CASE(callback, may_need_a_lock_that_the_caller_holds) {
    static tally told;
    pthread_mutex_lock(&interpreter);
    queue_work_behind_a_stuck_callback(&told);
    const cul_status closed = cul_device_close(gpu);
    const int calls = told.calls;
    pthread_mutex_unlock(&interpreter);
    ASSERT_OK(closed);
    ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
    cr_assert(calls == 0 && told.calls == 2 && told.releases == 2);
}

CASE(callback, runs_after_a_release_and_before_close_returns) {
    static tally told;
    test_gate_open_after(test_gate_close(stream), 10);
    ASSERT_OK(cul_stream_callback(stream, count_call, &told, count_release));
    ASSERT_OK(cul_stream_release(stream));
    ASSERT_OK(cul_device_close(gpu));
    cr_assert(told.calls == 1 && told.releases == 1 && told.status == CUL_OK);
}

CASE(callback, a_refused_one_is_never_called) {
    static tally told;
    ASSERT_INVALID(cul_stream_callback(stream, NULL, &told, count_release));
    ASSERT_DEAD(cul_stream_callback((cul_stream){0}, count_call, &told, count_release));
    ASSERT_INVALID(cul_stream_completion_fd(stream, NULL));
    if (test_on_fake()) {
        fake()->fail("cuStreamAddCallback", 1, CUDA_ERROR_OUT_OF_MEMORY);
        cr_assert(cul_stream_callback(stream, count_call, &told, count_release) != CUL_OK);
    }
    ASSERT_OK(cul_device_close(gpu));
    cr_assert(told.calls == 0 && told.releases == 0);
}

CASE(callback, a_descriptor_turns_readable) {
    int32_t fd;
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_stream_completion_fd(stream, &fd));
    cr_assert(fcntl(fd, F_GETFL) & O_NONBLOCK && fcntl(fd, F_GETFD) & FD_CLOEXEC);
    cr_assert(!test_is_readable(fd, 5));
    test_gate_open(gate);
    cr_assert(test_is_readable(fd, 5000) && test_is_readable(fd, 0));
    close(fd);
}

CASE(callback, a_descriptor_may_be_closed_early) {
    int32_t fd;
    int ends[2];
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_stream_completion_fd(stream, &fd));
    cr_assert(pipe(ends) == 0 && dup2(ends[1], fd) == fd);
    test_gate_open(gate);
    finish(stream);
    cr_assert(!test_is_readable(ends[0], 0));
    close(fd);
    close(ends[0]);
    close(ends[1]);
}

static int open_descriptors(void) {
    int count = 0;
    for (int fd = 0; fd < 1024; ++fd) {
        count += fcntl(fd, F_GETFD) != -1;
    }
    return count;
}

FAKE_CASE(callback, descriptors_do_not_leak) {
    const int before = open_descriptors();
    int32_t fd;
    fake()->fail("cuStreamAddCallback", 1, CUDA_ERROR_OUT_OF_MEMORY);
    cr_assert(cul_stream_completion_fd(stream, &fd) != CUL_OK);
    ASSERT_OK(cul_stream_completion_fd(stream, &fd));
    close(fd);
    finish(stream);
    ASSERT_EQUAL(open_descriptors(), before);
}

CASE(callback, none_begins_after_a_stop) {
    static tally told;
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_stream_callback(stream, count_call, &told, release_after_call));
    ASSERT_OK(cul_callbacks_stop(CUL_FOREVER));
    test_gate_open(gate);
    finish(stream);
    cr_assert(told.calls == 0 && told.releases == 0);
}
