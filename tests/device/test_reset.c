/* Resets by other code, and faults. */
#include "rig/case.h"

SUITE(reset)

#define ASSERT_STALE(call) ASSERT_STATUS(call, CUL_ERROR_DEVICE_RESET)

static void assert_all_stale(cul_event event, cul_span span) {
    ASSERT_STALE(cul_stream_query(stream));
    ASSERT_MESSAGE("reset");
    ASSERT_STALE(cul_buffer_create(stream, KIB, NULL, &(cul_buffer){0}));
    ASSERT_STALE(cul_buffer_address(span.buffer, &(void *){0}));
    ASSERT_STALE(cul_span_address(span, &(void *){0}));
    ASSERT_STALE(cul_memset(stream, span, 0));
    ASSERT_STALE(cul_stream_create(gpu, NULL, &(cul_stream){0}));
    ASSERT_STALE(cul_stream_native(stream, &(CUstream){0}));
    ASSERT_STALE(cul_stream_callback(stream, count_call, NULL, NULL));
    ASSERT_STALE(cul_event_create(gpu, NULL, &(cul_event){0}));
    ASSERT_STALE(cul_event_wait(event));
    ASSERT_STALE(cul_event_native(event, &(CUevent){0}));
    ASSERT_STALE(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, 0));
    ASSERT_STALE(cul_device_enter(gpu, &(cul_device_scope){0}));
    ASSERT_STALE(cul_device_wait(gpu));
    ASSERT_STALE(cul_device_check(gpu));
}

CASE(reset, warm_caches_turn_stale_and_a_new_device_works) {
    static tally callback, registered;
    static _Alignas(4096) char host[4096];
    cul_buffer locked;
    ASSERT_OK(cul_buffer_register(gpu, host, sizeof host, &registered, count_release, &locked));
    const cul_event event = new_event(gpu, false);
    const cul_span span = new_filled(stream, 4 * MIB, 1);
    const cul_span pinned = new_memory(stream, CUL_MEMORY_PINNED, KIB);
    const cul_stream spare = new_stream(gpu);
    cr_assert(holds(stream, span, 1) && holds(spare, span, 1));
    ASSERT_OK(cul_stream_release(spare));
    ASSERT_OK(cul_buffer_release(new_filled(stream, 4 * MIB, 2).buffer));
    ASSERT_OK(cul_event_record(stream, event));
    test_gate_open_after(test_gate_close(stream), 10);
    ASSERT_OK(cul_stream_callback(stream, count_call, &callback, count_release));

    test_reset(0);
    assert_all_stale(event, span);
    const cul_device fresh = new_device(0);
    const cul_stream its = new_stream(fresh);
    const cul_span data = new_filled(its, 4 * MIB, 3);
    assert_all_stale(event, span);
    ASSERT_STALE(cul_copy(its, data, span));
    ASSERT_STALE(cul_copy(its, cul_span_part(data, 0, KIB), pinned));
    ASSERT_STALE(cul_buffer_use(its, span.buffer));
    ASSERT_STALE(cul_event_record(its, event));
    ASSERT_STALE(cul_stream_wait_event(its, event));

    ASSERT_OK(cul_event_release(event));
    ASSERT_OK(cul_buffer_release(locked));
    ASSERT_OK(cul_stream_release(stream));
    ASSERT_OK(cul_device_close(gpu));
    cr_assert(holds(its, data, 3));
    ASSERT_OK(cul_device_close(fresh));
    cr_assert(callback.calls == 1 && callback.releases == 1 && registered.releases == 1);
}

ALLOCATOR_CASE(reset, releasing_an_old_buffer_spares_the_new_one_at_its_address) {
    enum { KINDS = CUL_MEMORY_MANAGED + 1 };
    cul_device_properties properties = {.size = sizeof properties};
    ASSERT_OK(cul_device_get_properties(gpu, &properties));
    cul_span old[KINDS], young[KINDS];
    for (int kind = 0; kind < KINDS; ++kind) {
        old[kind] = new_memory(stream, kind, MIB);
    }
    test_reset(properties.ordinal);

    const cul_device fresh = new_device(properties.ordinal);
    const cul_stream its = new_stream(fresh);
    for (int kind = 0; kind < KINDS; ++kind) {
        young[kind] = new_memory(its, kind, MIB);
        ASSERT_OK(cul_memset(its, young[kind], 8));
    }
    for (int kind = 0; kind < KINDS; ++kind) {
        ASSERT_OK(cul_buffer_release(old[kind].buffer));
    }
    ASSERT_OK(cul_device_close(gpu));
    for (int kind = 0; kind < KINDS; ++kind) {
        cr_assert(holds(its, young[kind], 8));
    }
    ASSERT_OK(cul_device_close(fresh));
}

FAKE_CASE(reset, opening_again_gives_back_the_mappings_that_survived) {
    new_bytes(stream, 64 * MIB);
    test_reset(0);
    const cul_device fresh = new_device(0);
    ASSERT_EQUAL(fake()->counts(0).device_bytes, 0);
    ASSERT_OK(cul_device_close(fresh));
}

FAKE_CASE(reset, an_old_registration_is_released_after_a_new_one_is_made) {
    static char host[KIB];
    cul_buffer old, young;
    ASSERT_OK(cul_buffer_register(gpu, host, KIB, NULL, NULL, &old));
    test_reset(0);
    const cul_device fresh = new_device(0);
    ASSERT_OK(cul_buffer_register(fresh, host, KIB, NULL, NULL, &young));
    ASSERT_OK(cul_buffer_release(old));
    ASSERT_OK(cul_memset(new_stream(fresh), cul_span_of(young, CUL_U8, 0, KIB), 1));
    ASSERT_OK(cul_device_close(fresh));
    cr_assert(all_are(host, KIB, 1));
}

FAKE_CASE(reset, closing_is_the_first_call_after_it) {
    cr_assert(holds(stream, new_filled(stream, 8 * MIB, 1), 1));
    new_event(gpu, true);
    test_reset(0);
    ASSERT_OK(cul_device_close(gpu));
}

LONE_CASE(fault, is_sticky_and_each_callback_hears_of_it_once) {
    enum { CALLBACKS = 5 };
    static tally callbacks[CALLBACKS], adopted;
    gpu = new_device(0);
    stream = new_stream(gpu);
    const cul_span span = new_filled(stream, MIB, 1);
    const cul_event event = new_event(gpu, false);
    cul_buffer view;
    ASSERT_OK(cul_buffer_adopt(gpu, pointer_to(span), MIB, &adopted, count_release, &view));
    const test_gate gate = test_gate_close(stream);
    test_fault(stream);
    for (int i = 0; i < CALLBACKS; ++i) {
        ASSERT_OK(cul_stream_callback(stream, count_call, &callbacks[i], count_release));
    }
    int32_t fd;
    ASSERT_OK(cul_stream_completion_fd(stream, &fd));
    ASSERT_OK(cul_memset(stream, cul_span_of(view, CUL_U8, 0, MIB), 2));
    ASSERT_OK(cul_event_record(stream, event));
    test_gate_open(gate);

    const cul_status fault = cul_stream_wait(stream);
    ASSERT_EQUAL(cul_status_kind(fault), CUL_KIND_DEVICE_FAULT);
    cr_assert(cul_status_needs_restart(fault));
    cr_assert(test_is_readable(fd, 2000));
    ASSERT_OK(cul_callbacks_wait(2000 * MILLISECOND));
    for (int i = 0; i < CALLBACKS; ++i) {
        ASSERT_STATUS(callbacks[i].status, fault);
    }
    ASSERT_STATUS(cul_device_check(gpu), fault);
    ASSERT_STATUS(cul_device_wait(gpu), fault);
    ASSERT_STATUS(cul_event_wait(event), fault);
    ASSERT_STATUS(cul_stream_wait_timeout(stream, MILLISECOND), fault);
    ASSERT_STATUS(cul_download(stream, &(char){0}, cul_span_part(span, 0, 1)), fault);
    cr_assert(cul_status_needs_restart(cul_device_open(0, &(cul_device){0})));

    ASSERT_OK(cul_buffer_release(span.buffer));
    ASSERT_OK(cul_device_close(gpu));
    for (int i = 0; i < CALLBACKS; ++i) {
        cr_assert(callbacks[i].calls == 1 && callbacks[i].releases == 1);
    }
    ASSERT_EQUAL(adopted.releases, 1);
    cr_assert(!test_context_is_active(0));
    cr_assert(!test_on_fake() || driver_is_clean());
}

LONE_CASE(fault, is_found_by_a_check_with_no_wait_before_it) {
    gpu = new_device(0);
    test_fault(new_stream(gpu));
    cul_status status = CUL_OK;
    for (int turn = 0; turn < 5000 && (status = cul_device_check(gpu)) == CUL_OK; ++turn) {
        test_sleep(1);
    }
    ASSERT_EQUAL(cul_status_kind(status), CUL_KIND_DEVICE_FAULT);
    ASSERT_OK(cul_device_close(gpu));
}

LONE_CASE(fault, reaches_an_event_loop_that_makes_no_call) {
    int32_t fd;
    gpu = new_device(0);
    stream = new_stream(gpu);
    const test_gate gate = test_gate_close(stream);
    test_fault(stream);
    ASSERT_OK(cul_stream_completion_fd(stream, &fd));
    test_gate_open(gate);
    cr_assert(test_is_readable(fd, 10000));
    ASSERT_EQUAL(cul_status_kind(cul_device_check(gpu)), CUL_KIND_DEVICE_FAULT);
    ASSERT_OK(cul_device_close(gpu));
}
