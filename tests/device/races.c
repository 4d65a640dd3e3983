/* Threads that use, release and close the same objects at once. Each call must succeed or say that
 * its object is gone. It is worth most under ThreadSanitizer and AddressSanitizer. */
#include "rig/make.h"

enum { THREADS = 4, SLOTS = 8, BYTES = 4096 };

static _Atomic uint64_t devices[2], streams[SLOTS], events[SLOTS], buffers[SLOTS];
static atomic_int callbacks_queued, releases_owed;
static tally callbacks, foreign;
static int steps;

static bool went_well(cul_status status) {
    if (status != CUL_OK && status != CUL_ERROR_INVALID_HANDLE &&
        status != CUL_ERROR_DEVICE_CLOSED && status != CUL_ERROR_WRONG_DEVICE &&
        !cul_status_is_answer(status)) {
        CUL_CHECK(status);
    }
    return status == CUL_OK;
}

static void replace_stream(cul_device device, uint64_t bits) {
    CUstream defaults[] = {CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    cul_stream made = {0};
    went_well(bits & 6 ? cul_stream_create(device, NULL, &made)
                       : cul_stream_borrow(device, defaults[bits & 1], &made));
    went_well(
        cul_stream_release((cul_stream){atomic_exchange(&streams[bits / 8 % SLOTS], made.id)}));
}

static void replace_buffer(cul_stream stream, uint64_t bits) {
    const cul_buffer_options options = {
        .size = sizeof options, .memory = bits % 8 < 3 ? bits % 8 : 0, .label = "shared"};
    cul_buffer made = {0};
    went_well(cul_buffer_create(stream, BYTES << (bits >> 8) % 10, &options, &made));
    went_well(
        cul_buffer_release((cul_buffer){atomic_exchange(&buffers[bits / 8 % SLOTS], made.id)}));
}

static void reopen(uint64_t bits) {
    const cul_device opened = new_device(test_on_fake() ? (int)(bits / 2 % 3) : 0);
    CUL_CHECK(cul_device_close((cul_device){atomic_exchange(&devices[bits % 2], opened.id)}));
}

static void step(uint64_t *seed) {
    const cul_device device = {devices[test_random(seed) % 2]};
    const cul_stream stream = {streams[test_random(seed) % SLOTS]};
    const cul_event event = {events[test_random(seed) % SLOTS]};
    const cul_span one =
        cul_span_of((cul_buffer){buffers[test_random(seed) % SLOTS]}, CUL_U8, 0, BYTES);
    const cul_span two =
        cul_span_of((cul_buffer){buffers[test_random(seed) % SLOTS]}, CUL_U8, 0, BYTES);
    const uint64_t bits = test_random(seed);
    char host[BYTES];
    cul_event made = {0};
    switch (test_random(seed) % 20) {
    case 0:
    case 1:
        replace_stream(device, bits);
        break;
    case 2:
        went_well(cul_event_create(device, NULL, &made));
        went_well(cul_event_release((cul_event){atomic_exchange(&events[bits % SLOTS], made.id)}));
        break;
    case 3:
        went_well(cul_buffer_release(one.buffer));
        break;
    case 4:
        went_well(cul_memset(stream, one, (uint8_t)bits));
        break;
    case 5:
    case 6:
        went_well(cul_copy(stream, one, two));
        break;
    case 7:
        went_well(cul_download(stream, host, one));
        break;
    case 8:
        went_well(cul_event_record(stream, event));
        break;
    case 9:
        went_well(cul_stream_wait_event(stream, event));
        went_well(cul_event_query(event));
        break;
    case 10:
        went_well(cul_stream_wait_stream(stream, (cul_stream){streams[bits % SLOTS]}));
        break;
    case 11:
        went_well(bits & 1 ? cul_stream_wait(stream) : cul_stream_query(stream));
        break;
    case 12:
        callbacks_queued +=
            went_well(cul_stream_callback(stream, count_call, &callbacks, count_release));
        break;
    case 13:
        went_well(cul_leak_report((cul_device){0}, host, sizeof host, NULL, NULL));
        releases_owed +=
            went_well(cul_pool_set_pressure_hook(device, NULL, &foreign, count_release));
        break;
    case 14:
        went_well(bits & 2 ? cul_pool_trim(device, bits & 1, 0) : cul_device_wait(device));
        break;
    case 15:
        if (bits >> 60 < 3) {
            reopen(bits);
        }
        break;
    default:
        replace_buffer(stream, bits);
    }
}

static void *use_everything(void *number) {
    uint64_t seed = (uintptr_t)number;
    for (int i = 0; i < steps; ++i) {
        step(&seed);
    }
    TEST_ASSERT(current_context() == NULL);
    return NULL;
}

/* No one else knows this thread's buffers, so they must hold what it wrote. */
static void *keep_own_data(void *number) {
    uint64_t seed = (uintptr_t)number;
    const uint8_t mark = (uint8_t)seed;
    const cul_stream stream = {streams[mark % 2]};
    for (int i = 0; i < steps / 8; ++i) {
        const size_t bytes = 1 + test_random(&seed) % (i % 32 ? 64 * KIB : 3 * MIB);
        const cul_span span = new_filled(stream, bytes, mark);
        TEST_ASSERT(i % 4 || holds(stream, span, mark));
        CUL_CHECK(cul_buffer_release(span.buffer));
    }
    return NULL;
}

/* Together the threads want more than the limit allows. */
static void *fight_for_pinned_memory(void *number) {
    uint64_t seed = (uintptr_t)number;
    const cul_buffer_options options = {.size = sizeof options, .memory = CUL_MEMORY_PINNED};
    for (int i = 0; i < steps / 2; ++i) {
        cul_buffer buffer;
        const cul_status status = cul_buffer_create(
            (cul_stream){streams[0]}, MIB / 2 + test_random(&seed) % MIB, &options, &buffer);
        if (status != CUL_ERROR_OUT_OF_MEMORY) {
            CUL_CHECK(status);
            sched_yield();
            CUL_CHECK(cul_buffer_release(buffer));
        }
    }
    return NULL;
}

/* Each release must have unlocked its memory, whichever thread did the unlocking. */
static void *register_own_memory(void *number) {
    const cul_stream stream = {streams[0]};
    uint8_t *host = aligned_alloc(BYTES, BYTES);
    for (int i = 0; i < steps / 50; ++i) {
        const uint8_t mark = (uint8_t)((uintptr_t)number + i);
        cul_buffer buffer;
        CUL_CHECK(cul_buffer_register((cul_device){devices[0]}, host, BYTES, NULL, NULL, &buffer));
        CUL_CHECK(cul_memset(stream, cul_span_of(buffer, CUL_U8, 0, BYTES), mark));
        CUL_CHECK(cul_buffer_release(buffer));
        TEST_ASSERT(all_are(host, BYTES, mark));
    }
    free(host);
    return NULL;
}

static void run_threads(void *(*body)(void *), uintptr_t seed) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; ++i) {
        threads[i] = start_thread(body, (void *)(seed * THREADS + i));
    }
    for (int i = 0; i < THREADS; ++i) {
        pthread_join(threads[i], NULL);
    }
}

/* An argument changes the seed. */
int main(int count, char **arguments) {
    test_exit_without_driver();
    const uintptr_t seed = count > 1 ? strtoul(arguments[1], NULL, 10) : 0;
    const int gpus = test_on_fake() ? 3 : 1;
    steps = test_on_fake() ? 6000 : 1000;
    for (int ordinal = 0; ordinal < gpus; ++ordinal) {
        test_retain(ordinal);
    }
    const cul_device first = new_device(0);
    streams[0] = new_stream(first).id;
    streams[1] = borrowed(first, CU_STREAM_PER_THREAD).id;
    devices[0] = first.id;
    run_threads(keep_own_data, seed);
    run_threads(register_own_memory, seed);
    CUL_CHECK(cul_pool_set_limit(first, CUL_MEMORY_PINNED, 2 * MIB));
    run_threads(fight_for_pinned_memory, seed);
    CUL_CHECK(cul_device_close(first));

    devices[0] = new_device(0).id;
    devices[1] = new_device(0).id;
    run_threads(use_everything, seed);
    CUL_CHECK(cul_device_close((cul_device){devices[0]}));
    CUL_CHECK(cul_device_close((cul_device){devices[1]}));
    CUL_CHECK(cul_callbacks_wait(CUL_FOREVER));

    TEST_ASSERT(callbacks_queued > 0 && callbacks.calls == callbacks_queued);
    TEST_ASSERT(callbacks.releases == callbacks_queued && foreign.releases == releases_owed);
    TEST_ASSERT(handles_of((cul_device){0}) == 0);
    if (test_on_fake()) {
        TEST_ASSERT(driver_is_clean());
        TEST_ASSERT(fake()->counts(FAKE_ALL_DEVICES).retains == (size_t)gpus);
    }
    return 0;
}
