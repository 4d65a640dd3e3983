/* Fails each driver call of one long program in turn. */
#include "rig/case.h"

static tally releases;
static int releases_owed;
static uint64_t nth;
static char to_register[KIB];

/* A failure must explain itself, and the same call must then work. */
#define STEP(call)                                                                                 \
    do {                                                                                           \
        const size_t before_ = handles_of((cul_device){0});                                        \
        if ((call) != CUL_OK) {                                                                    \
            cr_assert(fake()->failed() && strstr(test_message(), "cul_"), "%s: %s", #call,         \
                      test_message());                                                             \
            cr_assert(handles_of((cul_device){0}) == before_, "%s made a handle", #call);          \
            cr_assert((call) == CUL_OK, "after call %d (%s) failed, %s failed again: %s",          \
                      (int)nth, fake()->failed(), #call, test_message());                          \
        }                                                                                          \
    } while (0)

static cul_span create(cul_stream on, cul_memory_kind memory, size_t bytes) {
    const cul_buffer_options options = {.size = sizeof options, .memory = memory, .label = "x"};
    cul_buffer buffer;
    STEP(cul_buffer_create(on, bytes, &options, &buffer));
    return cul_span_of(buffer, CUL_U8, 0, bytes);
}

static void use_foreign_memory(cul_span source) {
    cul_buffer locked, view;
    void *address;
    STEP(cul_buffer_register(gpu, to_register, KIB, &releases, count_release, &locked));
    STEP(cul_span_address(source, &address));
    STEP(cul_buffer_adopt(gpu, address, KIB, &releases, count_release, &view));
    releases_owed += 2;
    STEP(cul_copy(stream, cul_span_of(locked, CUL_U8, 0, KIB), cul_span_of(view, CUL_U8, 0, KIB)));
    ASSERT_OK(cul_buffer_release(view));
    ASSERT_OK(cul_buffer_release(locked));
    STEP(cul_device_wait(gpu));
}

static void program(int ordinal, CUstream native) {
    enum { BYTES = 300 << 10 };
    static uint8_t host[BYTES];
    cul_stream other;
    cul_event start, end;
    cul_pitched array;
    const cul_event_options timing = {.size = sizeof timing, .timing = true};
    STEP(cul_device_open(ordinal, &gpu));
    STEP(cul_stream_create(gpu, NULL, &stream));
    STEP(cul_stream_borrow(gpu, native, &other));
    STEP(cul_event_create(gpu, &timing, &start));
    STEP(cul_event_create(gpu, &timing, &end));
    STEP(cul_event_record(stream, start));

    const cul_span first = create(stream, CUL_MEMORY_DEVICE, 3 * MIB);
    STEP(cul_memset(stream, cul_span_part(first, 0, KIB), 1));
    ASSERT_OK(cul_buffer_release(first.buffer));
    const cul_span reused = create(stream, CUL_MEMORY_DEVICE, BYTES);
    const cul_span managed = create(other, CUL_MEMORY_MANAGED, BYTES);
    STEP(cul_memset(other, reused, 2));
    STEP(cul_copy(other, managed, reused));
    STEP(cul_stream_wait_stream(stream, other));
    ASSERT_OK(cul_stream_release(other));
    STEP(cul_stream_callback(stream, count_call, &releases, count_release));
    ++releases_owed;
    memset(host, 0, BYTES);
    STEP(cul_download(stream, host, reused));
    cr_assert(all_are(host, BYTES, 2), "after call %d (%s) failed", (int)nth, fake()->failed());
    use_foreign_memory(reused);

    STEP(cul_buffer_create_pitched(stream, CUL_F32, (cul_extent){5, 4, 1}, NULL, &array));
    STEP(cul_upload_pitched(stream, array, host, 0, 0));
    STEP(cul_event_record(stream, end));
    STEP(cul_event_elapsed(start, end, &(double){0}));
    ASSERT_OK(cul_buffer_release(managed.buffer));
    ASSERT_OK(cul_buffer_release(reused.buffer));
    STEP(cul_pool_trim(gpu, CUL_MEMORY_DEVICE, 0));
    STEP(cul_memset_pitched(stream, array, 3));
    ASSERT_OK(cul_device_close(gpu));
}

/* When the very call that gives something back fails, that thing is lost. */
static bool may_leak(const char *call) {
    static const char *const words[] = {"Destroy", "Free", "Release", "Unmap", "Unregister"};
    for (size_t i = 0; i < COUNT_OF(words); ++i) {
        if (strstr(call, words[i])) {
            return true;
        }
    }
    return false;
}

/* With the context current, clean-up does not depend on a call to make it so. */
static void sweep(int ordinal, CUresult failure) {
    ASSERT_OK(cul_cuCtxSetCurrent(test_retain(ordinal)));
    CUstream native;
    ASSERT_OK(cul_cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
    fake()->pause(true);
    const char *hit;
    do {
        const fake_counts before = fake()->counts(FAKE_ALL_DEVICES);
        fake()->seed(1);
        fake()->fail(NULL, ++nth, failure);
        program(ordinal, native);
        hit = fake()->failed();
        fake()->fail(NULL, 0, CUDA_SUCCESS);
        ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
        const fake_counts after = fake()->counts(FAKE_ALL_DEVICES);
        cr_assert(memcmp(&before, &after, sizeof after) == 0 || (hit && may_leak(hit)),
                  "a leak after call %d (%s) failed", (int)nth, hit);
        cr_assert(releases.releases == releases_owed, "after call %d (%s) failed", (int)nth, hit);
        ASSERT_EQUAL(handles_of((cul_device){0}), 0);
        if (hit && strcmp(hit, "cuMemHostUnregister") == 0) {
            ASSERT_OK(cul_cuMemHostUnregister(to_register));
        }
    } while (hit);
    cr_assert(nth > 200);
}

LONE_FAKE_CASE(sweep, out_of_memory) {
    sweep(FAKE_MAIN, CUDA_ERROR_OUT_OF_MEMORY);
}

LONE_FAKE_CASE(sweep, other_errors) {
    sweep(FAKE_MAIN, CUDA_ERROR_OPERATING_SYSTEM);
}

LONE_FAKE_CASE(sweep, without_virtual_memory) {
    sweep(FAKE_OLD, CUDA_ERROR_OPERATING_SYSTEM);
}

LONE_FAKE_CASE(sweep, without_the_pool) {
    setenv("CULVERT_POOL", "off", 1);
    sweep(FAKE_MAIN, CUDA_ERROR_OUT_OF_MEMORY);
}

FAKE_CASE(sweep, a_context_that_cannot_be_entered) {
    const cul_span span = new_filled(stream, KIB, 1);
    fake()->fail("cuCtxPushCurrent", 1, CUDA_ERROR_OUT_OF_MEMORY);
    ASSERT_STATUS(cul_memset(stream, span, 2), CUL_STATUS_CUDA(CUDA_ERROR_OUT_OF_MEMORY));
    ASSERT_MESSAGE("cuCtxPushCurrent");
    cr_assert(current_context() == NULL && holds(stream, span, 1));
}
