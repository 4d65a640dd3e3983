/* The threaded path for large pageable copies. */
#include "rig/case.h"

#include <glob.h>
#include <sched.h>

SUITE(staging)

enum { GUARD = 64 };

static bool trip_works(cul_stream on, size_t bytes, size_t host_offset, size_t device_offset) {
    uint8_t *sent = random_bytes(bytes + host_offset, bytes);
    uint8_t *back = memset(random_bytes(bytes + 2 * GUARD, 0), 7, bytes + 2 * GUARD);
    const cul_span whole = new_filled(on, bytes + GUARD, 9);
    const cul_span span = cul_span_part(whole, device_offset, bytes);
    const size_t back_offset = GUARD - host_offset;
    CUL_CHECK(cul_upload(on, span, sent + host_offset));
    CUL_CHECK(cul_download(on, back + back_offset, span));
    const bool right =
        memcmp(back + back_offset, sent + host_offset, bytes) == 0 &&
        all_are(back, back_offset, 7) && all_are(back + back_offset + bytes, GUARD, 7) &&
        holds(on, cul_span_part(whole, 0, device_offset), 9) &&
        holds(on, cul_span_part(whole, device_offset + bytes, GUARD - device_offset), 9);
    CUL_CHECK(cul_buffer_release(whole.buffer));
    free(sent);
    free(back);
    return right;
}

/* After this, no copy is left to the driver for want of pinned memory. */
static void pin_a_ring(void) {
    const cul_buffer_options pinned = {.size = sizeof pinned, .memory = CUL_MEMORY_PINNED};
    cul_buffer ring;
    CUL_CHECK(cul_buffer_create(stream, 32 * MIB, &pinned, &ring));
    CUL_CHECK(cul_buffer_release(ring));
}

static uint64_t pinned_bytes(void) {
    return statistics_of(gpu, CUL_MEMORY_PINNED).reserved_bytes;
}

CASE(staging, nothing_is_pinned_until_the_copies_have_paid_for_it) {
    cr_assert(trip_works(stream, 5000, 1, 2) && trip_works(stream, 7 * MIB + 1, 3, 4));
    ASSERT_EQUAL(pinned_bytes(), 0);
    cr_assert(trip_works(stream, 7 * MIB + 1, 5, 6) && trip_works(stream, 7 * MIB + 1, 7, 8));
    ASSERT_EQUAL(pinned_bytes(), 8 * MIB);
}

CASE(staging, many_short_downloads_pay_too) {
    const cul_span span = new_filled(stream, 4, 3);
    for (int i = 0; i < 256; ++i) {
        ASSERT_EQUAL(pinned_bytes(), 0);
        uint8_t back[4] = {0};
        ASSERT_OK(cul_download(stream, back, span));
        cr_assert(all_are(back, sizeof back, 3));
    }
    ASSERT_EQUAL(pinned_bytes(), 2 * MIB);
}

CASE(staging, the_first_copies_may_run_into_registered_memory) {
    uint8_t *host = memset(aligned_alloc(MIB, 3 * MIB), 5, 3 * MIB);
    const cul_span span = new_bytes(stream, 3 * MIB);
    cul_buffer locked;
    ASSERT_OK(cul_buffer_register(gpu, host + MIB, MIB, NULL, NULL, &locked));
    for (size_t bytes = 3 * MIB; bytes > MIB; bytes -= 3 * MIB / 2) {
        ASSERT_OK(cul_upload(stream, cul_span_part(span, 0, bytes), host));
        memset(host, 0, bytes);
        ASSERT_OK(cul_download(stream, host, cul_span_part(span, 0, bytes)));
        cr_assert(all_are(host, 3 * MIB, 5));
    }
    ASSERT_OK(cul_buffer_release(locked));
    free(host);
}

CASE(staging, odd_sizes_and_alignments_arrive_whole) {
    pin_a_ring();
    const size_t sizes[] = {1,
                            63,
                            4 * KIB + 1,
                            32 * KIB,
                            32 * KIB + 1,
                            256 * KIB - 1,
                            256 * KIB,
                            256 * KIB + 1,
                            MIB,
                            2 * MIB + 1,
                            4 * MIB - 1,
                            9 * MIB + 77,
                            70 * MIB + 3};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(sizes); ++i) {
        const size_t host_offset = test_random(&seed) % GUARD;
        cr_assert(trip_works(stream, sizes[i], host_offset, test_random(&seed) % GUARD),
                  "%zu bytes", sizes[i]);
    }
    ASSERT_EQUAL(statistics_of(gpu, CUL_MEMORY_PINNED).live_buffers, 0);
}

ALLOCATOR_CASE(staging, another_stream_sees_a_whole_upload_at_once) {
    pin_a_ring();
    const size_t bytes = 12 * MIB;
    const cul_stream other = new_stream(gpu);
    const cul_span span = new_filled(stream, bytes, 0), tail = new_bytes(other, KIB);
    uint8_t *host = memset(random_bytes(bytes, 0), 1, bytes);
    ASSERT_OK(cul_upload(stream, span, host));
    ASSERT_OK(cul_copy(other, tail, cul_span_part(span, bytes - KIB, KIB)));
    memset(host, 2, bytes);
    free(host);
    cr_assert(holds(other, tail, 1) && holds(other, span, 1));
}

CASE(staging, host_memory_may_be_partly_registered) {
    pin_a_ring();
    const size_t bytes = 4 * MIB;
    uint8_t *host = aligned_alloc(MIB, bytes);
    const cul_span span = new_bytes(stream, bytes);
    for (size_t start = 0; start <= MIB; start += MIB) {
        const size_t sizes[] = {bytes, MIB + KIB};
        cul_buffer locked;
        ASSERT_OK(cul_buffer_register(gpu, host + start, MIB, NULL, NULL, &locked));
        for (size_t i = 0; i < COUNT_OF(sizes); ++i) {
            const uint8_t value = (uint8_t)(1 + i + 2 * start / MIB);
            memset(host, value, bytes);
            ASSERT_OK(cul_upload(stream, cul_span_part(span, 0, sizes[i]), host));
            memset(host, 0, bytes);
            ASSERT_OK(cul_download(stream, host, cul_span_part(span, 0, sizes[i])));
            cr_assert(all_are(host, sizes[i], value));
        }
        ASSERT_OK(cul_buffer_release(locked));
    }
    free(host);
}

CASE(staging, a_short_upload_may_enter_or_leave_registered_memory) {
    uint8_t *host = memset(aligned_alloc(MIB, 3 * MIB), 5, 3 * MIB);
    cul_buffer locked;
    ASSERT_OK(cul_buffer_register(gpu, host + MIB, MIB, NULL, NULL, &locked));
    for (size_t edge = MIB; edge <= 2 * MIB; edge += MIB) {
        const cul_span span = new_filled(stream, KIB, 0);
        ASSERT_OK(cul_upload(stream, span, host + edge - 100));
        cr_assert(holds(stream, span, 5));
    }
    ASSERT_OK(cul_buffer_release(locked));
    free(host);
}

static atomic_int good_trips;

static void *make_trips(void *shared) {
    for (size_t i = 0; i < 3; ++i) {
        good_trips += trip_works(shared ? stream : new_stream(gpu), (3 + i) * MIB + i, i, 0);
    }
    return NULL;
}

CASE(staging, several_threads_copy_at_once) {
    pthread_t threads[4];
    for (uintptr_t i = 0; i < COUNT_OF(threads); ++i) {
        threads[i] = start_thread(make_trips, (void *)(i % 2));
    }
    for (size_t i = 0; i < COUNT_OF(threads); ++i) {
        pthread_join(threads[i], NULL);
    }
    ASSERT_EQUAL(good_trips, 3 * COUNT_OF(threads));
}

typedef struct helpers {
    int count;
    int awake;
    /* The processors that any of them may run on. */
    cpu_set_t processors;
} helpers;

static helpers find_helpers(void) {
    helpers found = {0};
    glob_t tasks;
    TEST_ASSERT(glob("/proc/self/task/*/stat", 0, NULL, &tasks) == 0);
    for (size_t i = 0; i < tasks.gl_pathc; ++i) {
        char line[128] = "";
        FILE *file = fopen(tasks.gl_pathv[i], "r");
        if (file && fgets(line, sizeof line, file) && strstr(line, "(culvert-copy)")) {
            cpu_set_t its;
            TEST_ASSERT(sched_getaffinity((pid_t)strtol(line, NULL, 10), sizeof its, &its) == 0);
            CPU_OR(&found.processors, &found.processors, &its);
            ++found.count;
            found.awake += !strstr(line, "(culvert-copy) S");
        }
        if (file) {
            fclose(file);
        }
    }
    globfree(&tasks);
    return found;
}

static cpu_set_t allow_only(const cpu_set_t *all, int count) {
    cpu_set_t some;
    CPU_ZERO(&some);
    for (int processor = 0; CPU_COUNT(&some) < count; ++processor) {
        if (CPU_ISSET(processor, all)) {
            CPU_SET(processor, &some);
        }
    }
    TEST_ASSERT(sched_setaffinity(0, sizeof some, &some) == 0);
    return some;
}

FAKE_CASE(staging, threads_start_on_need_keep_to_the_affinity_and_sleep) {
    pin_a_ring();
    cpu_set_t all;
    cr_assert(sched_getaffinity(0, sizeof all, &all) == 0);
    SKIP_UNLESS(CPU_COUNT(&all) >= 2, "needs two processors");
    cr_assert(trip_works(stream, 64 * KIB, 0, 0));
    allow_only(&all, 1);
    cr_assert(trip_works(stream, 8 * MIB, 0, 0));
    ASSERT_EQUAL(find_helpers().count, 0);

    for (int count = 2; count >= 1; --count) {
        const cpu_set_t some = allow_only(&all, count);
        cr_assert(trip_works(stream, 8 * MIB, 0, 0));
        const helpers found = find_helpers();
        cr_assert(found.count == 1 && CPU_EQUAL(&found.processors, &some));
    }
    for (int i = 0; i < 1000 && find_helpers().awake; ++i) {
        test_sleep(1);
    }
    for (int i = 0; i < 10; ++i) {
        test_sleep(2);
        ASSERT_EQUAL(find_helpers().awake, 0);
    }
}

FAKE_CASE(staging, a_failure_halfway_leaves_the_callers_memory_alone) {
    pin_a_ring();
    const char *const calls[] = {"cuMemcpyAsync", "cuEventRecord", "cuEventQuery"};
    const size_t bytes = 64 * MIB;
    const cul_span span = new_filled(stream, bytes, 1);
    for (size_t i = 0; i < 2 * COUNT_OF(calls); ++i) {
        uint8_t *host = calloc(bytes, 1);
        fake()->fail(calls[i / 2], 5, CUDA_ERROR_OPERATING_SYSTEM);
        ASSERT_STATUS(i % 2 ? cul_upload(stream, span, host) : cul_download(stream, host, span),
                      CUL_STATUS_CUDA(CUDA_ERROR_OPERATING_SYSTEM));
        free(host);
        cr_assert(trip_works(stream, bytes / 8, 0, 0));
    }
}
