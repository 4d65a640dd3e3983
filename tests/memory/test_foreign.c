/* Memory that other code owns: adopted, or registered. */
#include "rig/case.h"

#include <sys/mman.h>

SUITE(foreign)

static void *allocate(cul_memory_kind kind, size_t bytes) {
    CUdeviceptr address = 0;
    void *host = NULL;
    const cul_device_scope scope = enter(gpu);
    CUL_CHECK(kind == CUL_MEMORY_DEVICE ? cul_cuMemAlloc(&address, bytes)
              : kind == CUL_MEMORY_PINNED
                  ? cul_cuMemAllocHost(&host, bytes)
                  : cul_cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
    CUL_CHECK(cul_device_leave(scope));
    return host ? host : (void *)address;
}

typedef struct owner {
    cul_memory_kind kind;
    void *address;
    atomic_int deletions;
} owner;

/* A deleter may call CUDA. */
static void delete(void *data) {
    owner *its = data;
    const cul_device_scope scope = enter(gpu);
    CUL_CHECK(its->kind == CUL_MEMORY_PINNED ? cul_cuMemFreeHost(its->address)
                                             : cul_cuMemFree((uintptr_t)its->address));
    CUL_CHECK(cul_device_leave(scope));
    ++its->deletions;
}

static void run_deleters(void) {
    CUL_CHECK(cul_device_wait(gpu));
    CUL_CHECK(cul_callbacks_wait(CUL_FOREVER));
}

CASE(foreign, the_deleter_runs_once_after_all_work) {
    static owner owners[CUL_MEMORY_MANAGED + 1];
    const cul_stream other = new_stream(gpu);
    for (int kind = 0; kind <= CUL_MEMORY_MANAGED; ++kind) {
        owner *its = &owners[kind];
        its->kind = kind;
        its->address = allocate(kind, 2 * KIB);
        cul_buffer buffer;
        cul_buffer_info info = {.size = sizeof info};
        ASSERT_OK(cul_buffer_adopt(gpu, (char *)its->address + KIB, KIB, its, delete, &buffer));
        ASSERT_OK(cul_buffer_get_info(buffer, &info));
        cr_assert((int)info.memory == kind && info.address == (char *)its->address + KIB);
        cr_assert(!info.host_address == (kind == CUL_MEMORY_DEVICE));
        ASSERT_OUT_OF_RANGE(cul_memset(stream, cul_span_of(buffer, CUL_U8, 1, KIB), 0));

        const cul_span span = cul_span_of(buffer, CUL_U8, 0, KIB), copy = new_bytes(other, KIB);
        ASSERT_OK(cul_memset(stream, span, 7));
        ASSERT_OK(cul_stream_wait(stream));
        const test_gate gate = test_gate_close(other);
        ASSERT_OK(cul_copy(other, copy, span));
        ASSERT_OK(cul_buffer_release(buffer));
        ASSERT_OK(cul_stream_wait(stream));
        ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
        ASSERT_EQUAL(its->deletions, 0);
        test_gate_open(gate);
        run_deleters();
        cr_assert(its->deletions == 1 && holds(other, copy, 7));
    }
}

CASE(foreign, a_refused_call_takes_nothing_over) {
    static tally told;
    static _Alignas(4096) char host[4096];
    owner its = {.address = allocate(CUL_MEMORY_DEVICE, 2 * MIB)};
    cul_buffer buffer;
    ASSERT_INVALID(cul_buffer_adopt(gpu, host, KIB, &told, count_release, &buffer));
    ASSERT_MESSAGE("cul_buffer_register");
    ASSERT_INVALID(cul_buffer_adopt(gpu, NULL, KIB, &told, count_release, &buffer));
    ASSERT_INVALID(cul_buffer_adopt(gpu, its.address, KIB, &told, count_release, NULL));
    ASSERT_OUT_OF_RANGE(
        cul_buffer_adopt(gpu, its.address, 2 * MIB + 1, &told, count_release, &buffer));
    ASSERT_OUT_OF_RANGE(
        cul_buffer_adopt(gpu, its.address, SIZE_MAX, &told, count_release, &buffer));
    ASSERT_INVALID(cul_buffer_register(gpu, NULL, KIB, &told, count_release, &buffer));
    ASSERT_OUT_OF_RANGE(cul_buffer_register(gpu, host, SIZE_MAX, &told, count_release, &buffer));

    ASSERT_OK(cul_buffer_register(gpu, host, sizeof host, NULL, NULL, &buffer));
    cr_assert(cul_buffer_register(gpu, host, KIB, &told, count_release, &(cul_buffer){0}) !=
              CUL_OK);
    ASSERT_MESSAGE("ALREADY_REGISTERED");
    ASSERT_OK(cul_memset(stream, cul_span_of(buffer, CUL_U8, 0, KIB), 1));
    delete(&its);
    ASSERT_OK(cul_device_close(gpu));
    cr_assert(told.releases == 0 && all_are(host, KIB, 1));
}

CASE(foreign, registered_memory_with_no_deleter_is_free_after_release) {
    uint8_t *host = random_bytes(MIB + 3, 1);
    for (uint8_t round = 0; round < 2; ++round) {
        cul_buffer buffer;
        ASSERT_OK(cul_buffer_register(gpu, host + 3, MIB, NULL, NULL, &buffer));
        const cul_span source = new_filled(stream, MIB, round);
        test_gate_open_after(test_gate_close(stream), 10);
        ASSERT_OK(cul_copy(stream, cul_span_of(buffer, CUL_U8, 0, MIB), source));
        ASSERT_OK(cul_buffer_release(buffer));
        cr_assert(all_are(host + 3, MIB, round));
    }
    free(host);
}

CASE(foreign, empty_and_unreleased_buffers_run_their_deleters_too) {
    static tally told;
    static _Alignas(4096) char host[4096];
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_adopt(gpu, NULL, 0, &told, count_release, &buffer));
    ASSERT_OK(cul_buffer_release(buffer));
    ASSERT_OK(cul_buffer_register(gpu, NULL, 0, &told, count_release, &buffer));
    ASSERT_OK(cul_buffer_release(buffer));
    run_deleters();
    ASSERT_EQUAL(told.releases, 2);
    ASSERT_OK(cul_buffer_register(gpu, host, sizeof host, &told, count_release, &buffer));
    ASSERT_OK(cul_device_close(gpu));
    ASSERT_EQUAL(told.releases, 3);
}

CASE(foreign, raw_spans_work_without_adoption) {
    owner its = {.address = allocate(CUL_MEMORY_DEVICE, KIB)};
    const cul_span raw = cul_span_at(its.address, CUL_U8, KIB), copy = new_bytes(stream, KIB);
    ASSERT_OK(cul_memset(stream, raw, 3));
    ASSERT_OK(cul_copy(stream, copy, raw));
    cr_assert(holds(stream, raw, 3) && holds(stream, copy, 3));
    delete(&its);
}

CASE(foreign, memory_that_cannot_be_registered_says_why) {
    void *host = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cul_buffer buffer;
    if (test_on_fake()) {
        fake()->fail("cuMemHostRegister", 1, CUDA_ERROR_INVALID_VALUE);
    }
    /* A GPU that shares the host's page tables takes it. */
    if (cul_buffer_register(gpu, host, 4096, NULL, NULL, &buffer) == CUL_OK) {
        cr_assert(!test_on_fake());
        ASSERT_OK(cul_buffer_release(buffer));
    } else {
        ASSERT_MESSAGE("writable");
    }
    munmap(host, 4096);
}
