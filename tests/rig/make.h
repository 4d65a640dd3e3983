/* Short ways to make what a test needs but is not about. They abort if they fail. */
#ifndef CULVERT_TESTS_RIG_MAKE_H
#define CULVERT_TESTS_RIG_MAKE_H

#include "fake/fake.h"
#include "fake/hardware.h"
#include "rig/rig.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MILLISECOND ((int64_t)1000000)
#define COUNT_OF(array) (sizeof(array) / sizeof(__typeof__((array)[0])))

static inline cul_device new_device(int ordinal) {
    cul_device device;
    CUL_CHECK(cul_device_open(ordinal, &device));
    return device;
}

static inline cul_stream new_stream(cul_device device) {
    cul_stream made;
    CUL_CHECK(cul_stream_create(device, NULL, &made));
    return made;
}

static inline cul_stream borrowed(cul_device device, CUstream native) {
    cul_stream made;
    CUL_CHECK(cul_stream_borrow(device, native, &made));
    return made;
}

static inline cul_event new_event(cul_device device, bool timing) {
    const cul_event_options options = {.size = sizeof options, .timing = timing};
    cul_event event;
    CUL_CHECK(cul_event_create(device, &options, &event));
    return event;
}

/* All the bytes of a new buffer. */
static inline cul_span new_memory(cul_stream on, cul_memory_kind memory, size_t bytes) {
    const cul_buffer_options options = {.size = sizeof options, .memory = memory};
    cul_buffer buffer;
    CUL_CHECK(cul_buffer_create(on, bytes, &options, &buffer));
    return cul_span_of(buffer, CUL_U8, 0, bytes);
}

static inline cul_span new_bytes(cul_stream on, size_t bytes) {
    return new_memory(on, CUL_MEMORY_DEVICE, bytes);
}

/* Queues the filling. */
static inline cul_span new_filled(cul_stream on, size_t bytes, uint8_t value) {
    const cul_span span = new_bytes(on, bytes);
    CUL_CHECK(cul_memset(on, span, value));
    return span;
}

static inline void *pointer_to(cul_span span) {
    void *address;
    CUL_CHECK(cul_span_address(span, &address));
    return address;
}

static inline CUdeviceptr address_of(cul_span span) {
    return (uintptr_t)pointer_to(span);
}

static inline bool all_are(const void *host, size_t bytes, uint8_t value) {
    const uint8_t *first = host;
    return bytes == 0 || (first[0] == value && memcmp(first, first + 1, bytes - 1) == 0);
}

/* Downloads the span, and so waits for the stream. */
static inline bool holds(cul_stream on, cul_span span, uint8_t value) {
    const size_t bytes = span.count * span.element_size;
    void *host = malloc(bytes + 1);
    CUL_CHECK(cul_download(on, host, span));
    const bool same = all_are(host, bytes, value);
    free(host);
    return same;
}

/* End it with free(). */
static inline uint8_t *random_bytes(size_t bytes, uint64_t seed) {
    uint8_t *host = malloc(bytes + sizeof seed);
    TEST_ASSERT(host);
    for (size_t at = 0; at < bytes; at += sizeof seed) {
        const uint64_t word = test_random(&seed);
        memcpy(host + at, &word, sizeof word);
    }
    return host;
}

static inline cul_pool_statistics statistics_of(cul_device device, cul_memory_kind memory) {
    cul_pool_statistics statistics = {.size = sizeof statistics};
    CUL_CHECK(cul_pool_get_statistics(device, memory, &statistics));
    return statistics;
}

static inline size_t handles_of(cul_device device) {
    size_t count;
    CUL_CHECK(cul_leak_report(device, NULL, 0, NULL, &count));
    return count;
}

static inline cul_device_scope enter(cul_device device) {
    cul_device_scope scope;
    CUL_CHECK(cul_device_enter(device, &scope));
    return scope;
}

static inline CUcontext current_context(void) {
    CUcontext context;
    CUL_CHECK(cul_cuCtxGetCurrent(&context));
    return context;
}

/* A stream that other code owns. */
static inline CUstream new_native_stream(cul_device device) {
    const cul_device_scope scope = enter(device);
    CUstream native;
    CUL_CHECK(cul_cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
    CUL_CHECK(cul_device_leave(scope));
    return native;
}

static inline pthread_t start_thread(void *(*body)(void *), void *data) {
    pthread_t thread;
    TEST_ASSERT(pthread_create(&thread, NULL, body, data) == 0);
    return thread;
}

static inline void on_another_thread(void *(*body)(void *), void *data) {
    pthread_join(start_thread(body, data), NULL);
}

/* The data of a callback or a release function, which counts their calls. */
typedef struct tally {
    atomic_int calls;
    atomic_int releases;
    _Atomic cul_status status;
} tally;

static inline void count_call(cul_status status, void *data) {
    ((tally *)data)->status = status;
    ++((tally *)data)->calls;
}

static inline void count_release(void *data) {
    ++((tally *)data)->releases;
}

/* On the fake: whether callers have nothing of the driver's but holds on contexts. If they have,
 * says what. */
static inline bool driver_is_clean(void) {
    fake()->settle();
    const fake_counts left = fake()->counts(FAKE_ALL_DEVICES);
    const fake_counts none = {.contexts = left.contexts, .retains = left.retains};
    const bool clean = memcmp(&left, &none, sizeof left) == 0;
    if (!clean) {
        fprintf(stderr,
                "left: %zu streams, %zu events, %zu modules, %zu graphs, %zu executables, %zu user "
                "objects, %zu allocations, %zu reservations, %zu mappings\n",
                left.streams, left.events, left.modules, left.graphs, left.executables,
                left.user_objects, left.allocations, left.reservations, left.mappings);
    }
    return clean;
}

#endif
