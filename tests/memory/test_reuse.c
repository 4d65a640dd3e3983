/* Released memory is not handed out while work can still touch it. */
#include "rig/case.h"

SUITE(reuse)

enum { CLAIMS = 6, DELAY_MILLISECONDS = 30 };

/* Takes and fills more than the pool had, lets the delayed work run, and checks that nothing was
 * overwritten. The claims' writes also spoil whatever the delayed work reads too late. */
static bool claims_stay_intact(cul_stream on, test_gate gate) {
    test_gate_open_after(gate, DELAY_MILLISECONDS);
    cul_span claims[CLAIMS];
    for (int i = 0; i < CLAIMS; ++i) {
        claims[i] = new_filled(on, 2 * MIB, 0xaa);
    }
    CUL_CHECK(cul_stream_wait(on));
    CUL_CHECK(cul_device_wait(gpu));
    bool intact = true;
    for (int i = 0; i < CLAIMS; ++i) {
        intact &= holds(on, claims[i], 0xaa);
        CUL_CHECK(cul_buffer_release(claims[i].buffer));
    }
    return intact;
}

static void set_raw(CUstream native, CUdeviceptr address, size_t bytes) {
    const cul_device_scope scope = enter(gpu);
    CUL_CHECK(cul_cuMemsetD8Async(address, 1, bytes, native));
    CUL_CHECK(cul_device_leave(scope));
}

CASE(reuse, on_one_stream_is_at_once) {
    test_gate_close(stream);
    const cul_span first = new_filled(stream, MIB, 1);
    const CUdeviceptr address = address_of(first);
    ASSERT_OK(cul_buffer_release(first.buffer));
    ASSERT_EQUAL(address_of(new_bytes(stream, MIB)), address);
}

ALLOCATOR_CASE(reuse, waits_for_a_reader_on_another_stream) {
    const cul_stream reader = new_stream(gpu);
    const cul_span source = new_filled(stream, 2 * MIB, 1), copy = new_bytes(reader, 2 * MIB);
    ASSERT_OK(cul_stream_wait(stream));
    const test_gate gate = test_gate_close(reader);
    ASSERT_OK(cul_copy(reader, copy, source));
    ASSERT_OK(cul_buffer_release(source.buffer));
    cr_assert(claims_stay_intact(stream, gate));
    cr_assert(holds(reader, copy, 1));
}

CASE(reuse, under_a_limit_waits_for_the_home_stream) {
    ASSERT_OK(cul_pool_set_limit(gpu, CUL_MEMORY_DEVICE, 2 * MIB * CLAIMS));
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_buffer_release(new_filled(stream, 2 * MIB * CLAIMS, 1).buffer));
    cr_assert(claims_stay_intact(new_stream(gpu), gate));
}

CASE(reuse, a_second_stream_waits_for_the_last_owner) {
    const cul_stream second = new_stream(gpu);
    test_gate_open_after(test_gate_close(stream), DELAY_MILLISECONDS);
    ASSERT_OK(cul_buffer_release(new_filled(stream, MIB, 1).buffer));
    const cul_span span = new_bytes(stream, MIB);
    ASSERT_OK(cul_memset(second, span, 2));
    ASSERT_OK(cul_stream_wait(second));
    cr_assert(holds(stream, span, 2));
}

CASE(reuse, a_busy_stream_is_destroyed_and_its_handle_recycled) {
    ASSERT_OK(cul_pool_set_limit(gpu, CUL_MEMORY_DEVICE, 2 * MIB * CLAIMS));
    CUstream native = new_native_stream(gpu);
    const cul_stream loan = borrowed(gpu, native);
    const test_gate gate = test_gate_close_native(native);
    ASSERT_OK(cul_buffer_release(new_filled(loan, 4 * MIB, 1).buffer));
    ASSERT_OK(cul_stream_release(loan));
    ASSERT_OK(cul_cuStreamDestroy(native));

    CUstream recycled = new_native_stream(gpu);
    cr_assert(recycled == native || !test_on_fake());
    const cul_stream successor = borrowed(gpu, recycled);
    cr_assert(claims_stay_intact(successor, gate));
    ASSERT_OK(cul_stream_release(successor));
    ASSERT_OK(cul_cuStreamDestroy(recycled));
}

CASE(reuse, a_busy_stream_is_released_before_its_buffer) {
    const cul_stream brief = new_stream(gpu);
    const test_gate gate = test_gate_close(brief);
    const cul_span span = new_filled(brief, 4 * MIB, 1);
    ASSERT_OK(cul_stream_release(brief));
    ASSERT_OK(cul_buffer_release(span.buffer));
    cr_assert(claims_stay_intact(new_stream(gpu), gate));
}

static test_gate thread_gate;

static void *leave_work_on_own_stream(void *shared) {
    const cul_device_scope scope = enter(gpu);
    thread_gate = test_gate_close_native(CU_STREAM_PER_THREAD);
    CUL_CHECK(cul_device_leave(scope));
    CUL_CHECK(cul_buffer_release(new_filled(*(cul_stream *)shared, 4 * MIB, 1).buffer));
    return NULL;
}

CASE(reuse, two_threads_on_the_per_thread_stream_share_no_busy_block) {
    cul_stream shared = borrowed(gpu, CU_STREAM_PER_THREAD);
    on_another_thread(leave_work_on_own_stream, &shared);
    cr_assert(claims_stay_intact(shared, thread_gate));
}

ALLOCATOR_CASE(reuse, waits_for_raw_work_on_the_buffers_own_stream) {
    const cul_span span = new_bytes(stream, 4 * MIB);
    ASSERT_OK(cul_stream_wait(stream));
    const test_gate gate = test_gate_close_native(test_native(stream));
    set_raw(test_native(stream), address_of(span), span.count);
    ASSERT_OK(cul_buffer_release(span.buffer));
    ASSERT_OK(cul_pool_set_limit(gpu, CUL_MEMORY_DEVICE, 2 * MIB * CLAIMS));
    cr_assert(claims_stay_intact(new_stream(gpu), gate));
}

ALLOCATOR_CASE(reuse, waits_for_declared_raw_work) {
    CUstream native = new_native_stream(gpu);
    const cul_stream loan = borrowed(gpu, native);
    const cul_span span = new_bytes(stream, 4 * MIB);
    ASSERT_OK(cul_buffer_use(loan, span.buffer));
    ASSERT_OK(cul_stream_wait(loan));
    const test_gate gate = test_gate_close_native(native);
    set_raw(native, address_of(span), span.count);
    ASSERT_OK(cul_stream_release(loan));
    ASSERT_OK(cul_cuStreamDestroy(native));
    ASSERT_OK(cul_buffer_release(span.buffer));
    cr_assert(claims_stay_intact(stream, gate));
}

CASE(reuse, the_host_may_write_a_new_pinned_buffer_at_once) {
    const cul_span target = new_bytes(stream, MIB);
    const cul_span first = new_memory(stream, CUL_MEMORY_PINNED, MIB);
    memset(pointer_to(first), 1, MIB);
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_copy(stream, target, first));
    ASSERT_OK(cul_buffer_release(first.buffer));
    for (int i = 0; i < 3; ++i) {
        memset(pointer_to(new_memory(stream, CUL_MEMORY_PINNED, MIB)), 2, MIB);
    }
    test_gate_open(gate);
    cr_assert(holds(stream, target, 1));
}

FAKE_CASE(reuse, two_streams_share_a_buffers_halves_without_waiting) {
    const cul_stream second = new_stream(gpu);
    const cul_span span = new_bytes(stream, 2 * KIB);
    test_gate_close(stream);
    ASSERT_OK(cul_memset(stream, cul_span_part(span, 0, KIB), 1));
    ASSERT_OK(cul_memset(second, cul_span_part(span, KIB, KIB), 2));
    ASSERT_OK(cul_stream_wait_timeout(second, 2000 * MILLISECOND));
}
