/* The pool's statistics, limit, trimming and pressure hook. */
#include "rig/case.h"

SUITE(pool)

#define ASSERT_SHORT(bytes)                                                                        \
    ASSERT_STATUS(cul_buffer_create(stream, bytes, NULL, &(cul_buffer){0}), CUL_ERROR_OUT_OF_MEMORY)

static uint64_t reserved(void) {
    return statistics_of(gpu, CUL_MEMORY_DEVICE).reserved_bytes;
}

static void limit(uint64_t bytes) {
    CUL_CHECK(cul_pool_set_limit(gpu, CUL_MEMORY_DEVICE, bytes));
}

ALLOCATOR_CASE(pool, statistics_count_what_is_live) {
    for (int kind = CUL_MEMORY_DEVICE; kind <= CUL_MEMORY_PINNED; ++kind) {
        cul_pool_statistics now = statistics_of(gpu, kind);
        cr_assert(now.reserved_bytes == 0 && now.allocations == 0 && now.limit_bytes == UINT64_MAX);
        const cul_span small = new_memory(stream, kind, 1),
                       large = new_memory(stream, kind, 3 * MIB);
        now = statistics_of(gpu, kind);
        cr_assert(now.live_bytes == 3 * MIB + 256 && now.live_buffers == 2 && now.allocations == 2);
        cr_assert(now.reserved_bytes > 3 * MIB && now.reserved_bytes <= 6 * MIB &&
                  now.growths == 2);
        const uint64_t peak = now.reserved_bytes;

        ASSERT_OK(cul_buffer_release(small.buffer));
        ASSERT_OK(cul_buffer_release(large.buffer));
        ASSERT_OK(cul_pool_trim(gpu, kind, 0));
        now = statistics_of(gpu, kind);
        cr_assert(now.live_bytes == 0 && now.live_buffers == 0 && now.reserved_bytes == 0);
        ASSERT_EQUAL(now.peak_reserved_bytes, peak);
    }
}

CASE(pool, splits_and_merges) {
    enum { PARTS = 64 };
    ASSERT_OK(cul_buffer_release(new_bytes(stream, 8 * MIB).buffer));
    cul_buffer parts[PARTS];
    for (int i = 0; i < PARTS; ++i) {
        parts[i] = new_bytes(stream, 8 * MIB / PARTS).buffer;
    }
    for (int i = 0; i < PARTS; ++i) {
        ASSERT_OK(cul_buffer_release(parts[i * 37 % PARTS]));
    }
    new_bytes(stream, 8 * MIB);
    ASSERT_EQUAL(statistics_of(gpu, CUL_MEMORY_DEVICE).growths, 1);
}

CASE(pool, pinned_memory_is_pooled) {
    const cul_span target = new_bytes(stream, MIB);
    for (int i = 0; i < 50; ++i) {
        const cul_span pinned = new_memory(stream, CUL_MEMORY_PINNED, MIB);
        ASSERT_OK(cul_copy(stream, target, pinned));
        ASSERT_OK(cul_buffer_release(pinned.buffer));
        ASSERT_OK(cul_stream_wait(stream));
    }
    ASSERT_EQUAL(statistics_of(gpu, CUL_MEMORY_PINNED).growths, 1);
}

CASE(pool, trimming_keeps_what_is_asked_and_what_is_live) {
    const cul_span kept = new_filled(stream, KIB, 1);
    test_gate_open_after(test_gate_close(stream), 10);
    ASSERT_OK(cul_buffer_release(new_filled(stream, 30 * MIB, 2).buffer));
    const uint64_t before = reserved();
    ASSERT_OK(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, UINT64_MAX));
    ASSERT_EQUAL(reserved(), before);
    ASSERT_OK(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, 11 * MIB));
    ASSERT_EQUAL(reserved(), 10 * MIB);
    ASSERT_OK(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, 0));
    ASSERT_EQUAL(reserved(), 2 * MIB);
    cr_assert(!test_on_fake() || fake()->counts(0).device_bytes == 2 * MIB);
    cr_assert(holds(stream, kept, 1) && holds(stream, new_filled(stream, 9 * MIB, 3), 3));
}

ALLOCATOR_CASE(pool, the_limit_binds_and_can_be_moved) {
    limit(8 * MIB);
    const cul_span first = new_filled(stream, 6 * MIB, 1);
    ASSERT_SHORT(4 * MIB);
    ASSERT_MESSAGE("limit of 8388608");
    const cul_span second = new_bytes(stream, 2 * MIB);
    ASSERT_SHORT(1);
    ASSERT_OK(cul_buffer_release(second.buffer));
    limit(0);
    cr_assert(reserved() == 6 * MIB && holds(stream, first, 1));
    limit(UINT64_MAX);
    new_bytes(stream, 10 * MIB);
}

CASE(pool, a_large_buffer_can_fill_the_limit) {
    limit(258 * MIB);
    ASSERT_OK(cul_buffer_release(new_bytes(stream, 258 * MIB).buffer));
    ASSERT_OK(cul_buffer_release(new_bytes(stream, 256 * MIB).buffer));
    ASSERT_OK(cul_buffer_release(new_bytes(stream, 200 * MIB).buffer));
    cr_assert(statistics_of(gpu, CUL_MEMORY_DEVICE).peak_reserved_bytes <= 258 * MIB);
}

ALLOCATOR_CASE(pool, fragmented_memory_serves_one_large_request) {
    enum { PARTS = 32 };
    const cul_stream streams[] = {stream, new_stream(gpu), new_stream(gpu)};
    cul_span parts[PARTS];
    limit(2 * MIB * PARTS);
    for (int i = 0; i < PARTS; ++i) {
        parts[i] = new_filled(streams[i % 3], 2 * MIB, (uint8_t)i);
    }
    for (int i = 1; i < PARTS; i += 2) {
        ASSERT_OK(cul_buffer_release(parts[i].buffer));
    }
    cr_assert(holds(stream, new_filled(stream, MIB * PARTS, 0xee), 0xee));
    for (int i = 0; i < PARTS; i += 2) {
        cr_assert(holds(streams[i % 3], parts[i], (uint8_t)i));
    }
}

CASE(pool, a_small_request_finds_room_in_another_streams_page) {
    limit(2 * MIB);
    const cul_span first = new_filled(stream, KIB, 1);
    const cul_stream other = new_stream(gpu);
    cr_assert(holds(other, new_filled(other, MIB, 2), 2) && holds(stream, first, 1));
}

CASE(pool, copies_work_with_no_pinned_memory_to_be_had) {
    const cul_buffer_options pinned = {.size = sizeof pinned, .memory = CUL_MEMORY_PINNED};
    ASSERT_OK(cul_pool_set_limit(gpu, CUL_MEMORY_PINNED, 0));
    ASSERT_STATUS(cul_buffer_create(stream, 1, &pinned, &(cul_buffer){0}), CUL_ERROR_OUT_OF_MEMORY);
    cr_assert(holds(stream, new_filled(stream, 5 * MIB, 1), 1));
}

typedef struct collector {
    tally told;
    size_t asked;
    cul_buffer garbage;
    int release_on_call;
    bool again;
} collector;

static bool collect(size_t bytes, void *data) {
    collector *its = data;
    its->asked = bytes;
    /* No lock is held, and the hook is not called from within itself. */
    TEST_ASSERT(cul_buffer_create(stream, bytes, NULL, &(cul_buffer){0}) ==
                CUL_ERROR_OUT_OF_MEMORY);
    if (++its->told.calls == its->release_on_call) {
        CUL_CHECK(cul_buffer_release(its->garbage));
    }
    return its->again;
}

ALLOCATOR_CASE(pool, the_pressure_hook_is_the_last_resort) {
    static collector first, second;
    limit(4 * MIB);
    first = (collector){.release_on_call = 3, .again = true};
    ASSERT_OK(cul_pool_set_pressure_hook(gpu, collect, &first, count_release));
    ASSERT_OK(cul_buffer_release(new_filled(new_stream(gpu), 4 * MIB, 1).buffer));
    first.garbage = new_filled(stream, 4 * MIB, 1).buffer;
    ASSERT_EQUAL(first.told.calls, 0);
    new_bytes(stream, 3 * MIB);
    cr_assert(first.told.calls == 3 && first.asked == 3 * MIB);
    ASSERT_SHORT(2 * MIB);
    ASSERT_EQUAL(first.told.calls, 3 + 8);

    second = (collector){0};
    ASSERT_OK(cul_pool_set_pressure_hook(gpu, collect, &second, count_release));
    ASSERT_SHORT(2 * MIB);
    ASSERT_MESSAGE("2097152 bytes");
    ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
    cr_assert(second.told.calls == 1 && first.told.releases == 1 && second.told.releases == 0);
    ASSERT_OK(cul_pool_set_pressure_hook(gpu, NULL, NULL, NULL));
    ASSERT_SHORT(2 * MIB);
    ASSERT_OK(cul_device_close(gpu));
    cr_assert(second.told.calls == 1 && second.told.releases == 1);
}

static bool close_the_device(size_t bytes, void *data) {
    ++((tally *)data)->calls;
    return bytes > 0 && cul_device_close(gpu) == CUL_OK;
}

ALLOCATOR_CASE(pool, the_pressure_hook_may_close_the_device) {
    static tally told;
    told = (tally){0};
    limit(2 * MIB);
    new_bytes(stream, 2 * MIB);
    ASSERT_OK(cul_pool_set_pressure_hook(gpu, close_the_device, &told, count_release));
    ASSERT_STATUS(cul_buffer_create(stream, MIB, NULL, &(cul_buffer){0}), CUL_ERROR_DEVICE_CLOSED);
    ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
    cr_assert(told.calls == 1 && told.releases == 1);
}

CASE(pool, bad_input_is_refused) {
    cul_pool_statistics statistics = {.size = sizeof statistics};
    ASSERT_INVALID(cul_pool_get_statistics(gpu, CUL_MEMORY_MANAGED, &statistics));
    ASSERT_INVALID(cul_pool_get_statistics(gpu, CUL_MEMORY_DEVICE, NULL));
    ASSERT_INVALID(cul_pool_get_statistics(gpu, CUL_MEMORY_DEVICE, &(cul_pool_statistics){0}));
    ASSERT_DEAD(cul_pool_get_statistics((cul_device){0}, CUL_MEMORY_DEVICE, &statistics));
    ASSERT_INVALID(cul_pool_set_limit(gpu, CUL_MEMORY_MANAGED, 0));
    ASSERT_INVALID(cul_pool_trim(gpu, CUL_MEMORY_MANAGED, 0));
}

FAKE_CASE(pool, one_stream_records_no_event_and_asks_the_driver_for_nothing) {
    ASSERT_OK(cul_buffer_release(new_bytes(stream, 8 * MIB).buffer));
    const uint64_t creations = fake()->calls("cuMemCreate");
    uint64_t seed = 1;
    for (int i = 0; i < 1000; ++i) {
        const cul_span span = new_bytes(stream, 1 + test_random(&seed) % (8 * MIB));
        ASSERT_OK(cul_memset(stream, cul_span_part(span, 0, 1), 1));
        ASSERT_OK(cul_buffer_release(span.buffer));
    }
    ASSERT_EQUAL(fake()->calls("cuEventRecord"), 0);
    ASSERT_EQUAL(fake()->calls("cuMemCreate"), creations);
}

FAKE_CASE(pool, pages_that_the_gpu_cannot_map_are_allocated_plainly) {
    fake()->set_granularity(0, 4 * MIB);
    cr_assert(holds(stream, new_filled(stream, KIB, 1), 1));
    ASSERT_EQUAL(fake()->calls("cuMemCreate"), 0);
    new_bytes(stream, 300 * MIB);
    cr_assert_gt(fake()->calls("cuMemCreate"), 0);
}

FAKE_CASE(pool, off_means_one_exact_allocation_for_each_buffer) {
    setenv("CULVERT_POOL", "off", 1);
    const cul_device device = new_device(0);
    const cul_stream its = new_stream(device);
    new_bytes(its, 100);
    const cul_span second = new_bytes(its, 1000);
    cr_assert(fake()->calls("cuMemAlloc") == 2 && fake()->counts(0).device_bytes == 1100);
    ASSERT_OK(cul_buffer_release(second.buffer));
    ASSERT_OK(cul_device_wait(device));
    ASSERT_EQUAL(fake()->counts(0).device_bytes, 100);
    ASSERT_OK(cul_device_close(device));
}

FAKE_CASE(pool, a_full_gpu_is_reported_and_another_handles_spare_memory_is_used) {
    fake()->set_memory(0, 512 * MIB);
    const cul_device second = new_device(0);
    const cul_span hoard = new_bytes(new_stream(second), 480 * MIB);
    ASSERT_SHORT(40 * MIB);
    ASSERT_SHORT(300 * MIB);
    ASSERT_EQUAL(fake()->counts(0).device_bytes, 480 * MIB);
    ASSERT_OK(cul_buffer_release(hoard.buffer));
    new_bytes(stream, 512 * MIB);
    ASSERT_OK(cul_device_close(second));
}

FAKE_CASE(pool, growing_pinned_requests_stay_bounded) {
    for (size_t bytes = 8 * MIB; bytes <= 256 * MIB; bytes += 8 * MIB) {
        ASSERT_OK(cul_buffer_release(new_memory(stream, CUL_MEMORY_PINNED, bytes).buffer));
        cr_assert(fake()->counts(0).pinned_bytes <= 2 * bytes + 64 * MIB);
    }
}

FAKE_CASE(pool, churn_reserves_little_more_than_is_live) {
    enum { LIVE = 300 };
    const cul_stream streams[] = {stream, new_stream(gpu), new_stream(gpu), new_stream(gpu)};
    cul_span spans[LIVE] = {0};
    uint64_t seed = 1, live = 0, peak = 0;
    for (int i = 0; i < 30000; ++i) {
        cul_span *span = &spans[test_random(&seed) % LIVE];
        cr_assert(span->count == 0 || cul_buffer_release(span->buffer) == CUL_OK);
        live -= span->count;
        const size_t scale = (size_t)256 << test_random(&seed) % 17;
        *span = new_bytes(streams[test_random(&seed) % 4], scale + test_random(&seed) % scale);
        live += span->count;
        peak = live > peak ? live : peak;
    }
    const uint64_t most = statistics_of(gpu, CUL_MEMORY_DEVICE).peak_reserved_bytes;
    cr_assert(most <= peak * 13 / 10 + 64 * MIB, "%zu MiB for %zu", (size_t)most / MIB,
              (size_t)peak / MIB);
}
