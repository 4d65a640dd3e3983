#include "exchange/tensor.h"
#include "fake/fake.h"
#include "rig/rig.h"
#include "support/check.h"

#include <pthread.h>
#include <stdatomic.h>

enum { BYTES = 4096 };

static cul_device device;
static cul_stream stream;

static void open_device(void) {
    REQUIRE_DRIVER();
    ASSERT_OK(cul_device_open(0, &device));
    ASSERT_OK(cul_stream_create(device, NULL, &stream));
}

static void close_device(void) {
    (void)cul_device_close(device);
}

TestSuite(dlpack, .init = open_device, .fini = close_device);

/* A new buffer of bytes, each set to `value`, with the work for that queued. */
static cul_tensor filled(cul_memory_kind memory, size_t bytes, uint8_t value) {
    cul_buffer buffer;
    cul_tensor tensor = {.size = sizeof tensor};
    const cul_buffer_options options = {.size = sizeof options, .memory = memory};
    ASSERT_OK(cul_buffer_create(stream, bytes, &options, &buffer));
    ASSERT_OK(cul_tensor_from_span(cul_span_of(buffer, CUL_U8, 0, bytes), &tensor));
    ASSERT_OK(cul_memset(stream, tensor.span, value));
    return tensor;
}

static culi_dl_versioned *export_to(const cul_tensor *tensor, int64_t consumer) {
    struct DLManagedTensorVersioned *managed;
    ASSERT_OK(cul_dlpack_export(stream, tensor, consumer, &managed));
    return (culi_dl_versioned *)managed;
}

static void *delete_export(void *managed) {
    cul_dlpack_delete(managed);
    return NULL;
}

/* From here on the test is the other library too, and makes raw calls. */
static CUstream become_consumer(void) {
    CUstream native;
    ASSERT_OK(cul_cuCtxSetCurrent(test_retain(0)));
    ASSERT_OK(cul_cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
    return native;
}

static uint8_t *pinned_byte(void) {
    uint8_t *byte;
    ASSERT_OK(cul_cuMemHostAlloc((void **)&byte, 1, 0));
    return byte;
}

static void queue_read(CUstream consumer, const culi_dl_versioned *managed, uint8_t *byte) {
    ASSERT_OK(
        cul_cuMemcpyDtoHAsync(byte, (CUdeviceptr)managed->tensor.data + BYTES - 1, 1, consumer));
}

Test(dlpack, a_consumer_on_any_stream_sees_a_slow_producers_data) {
    CUstream own = become_consumer();
    uint8_t *byte = pinned_byte();
    const int64_t values[] = {CUL_DLPACK_DEFAULT, CUL_DLPACK_LEGACY, CUL_DLPACK_PER_THREAD,
                              (intptr_t)own};
    const CUstream natives[] = {CU_STREAM_LEGACY, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, own};
    for (uint8_t at = 0; at < 4; at++) {
        const cul_tensor tensor = filled(CUL_MEMORY_DEVICE, BYTES, 0);
        const test_gate gate = test_gate_close(stream);
        ASSERT_OK(cul_memset(stream, tensor.span, 1 + at));
        culi_dl_versioned *managed = export_to(&tensor, values[at]);
        queue_read(natives[at], managed, byte);
        cr_assert_eq(cul_stream_query(stream), CUL_NOT_READY, "the export waited on the host");
        test_gate_open_after(gate, 30);
        ASSERT_OK(cul_cuStreamSynchronize(natives[at]));
        cr_assert_eq(*byte, 1 + at);
        delete_export(managed);
    }
}

Test(dlpack, the_host_sees_finished_pinned_memory) {
    const cul_tensor tensor = filled(CUL_MEMORY_PINNED, BYTES, 0);
    const cul_tensor source = filled(CUL_MEMORY_DEVICE, BYTES, 9);
    test_gate_open_after(test_gate_close(stream), 30);
    ASSERT_OK(cul_copy(stream, tensor.span, source.span));
    culi_dl_versioned *managed = export_to(&tensor, CUL_DLPACK_DEFAULT);
    cr_assert_eq(((const uint8_t *)managed->tensor.data)[BYTES - 1], 9);
    int32_t where[2];
    ASSERT_OK(cul_dlpack_device(tensor.span.buffer, &where[0], &where[1]));
    cr_assert(where[0] == CULI_DL_PINNED && managed->tensor.device_type == CULI_DL_PINNED);
    delete_export(managed);
}

Test(dlpack, memory_is_not_reused_under_a_slow_consumer) {
    CUstream consumer = become_consumer();
    uint8_t *byte = pinned_byte();
    const cul_tensor tensor = filled(CUL_MEMORY_DEVICE, BYTES, 5);
    culi_dl_versioned *managed = export_to(&tensor, (intptr_t)consumer);
    const test_gate gate = test_gate_close_native(consumer);
    queue_read(consumer, managed, byte);
    ASSERT_OK(cul_cuStreamDestroy(consumer));
    ASSERT_OK(cul_buffer_release(tensor.span.buffer));
    pthread_t collector;
    cr_assert(pthread_create(&collector, NULL, delete_export, managed) == 0);
    pthread_join(collector, NULL);

    test_gate_open_after(gate, 100);
    for (int round = 0; round < 40; round++) {
        if (round == 20) {
            ASSERT_OK(cul_device_wait(device));
        }
        ASSERT_OK(cul_buffer_release(filled(CUL_MEMORY_DEVICE, BYTES, 6).span.buffer));
        ASSERT_OK(cul_stream_wait(stream));
    }
    cul_pool_statistics pool = {.size = sizeof pool};
    ASSERT_OK(cul_pool_get_statistics(device, CUL_MEMORY_DEVICE, &pool));
    cr_assert_eq(pool.live_buffers, 0);
    ASSERT_OK(cul_cuCtxSynchronize());
    cr_assert_eq(*byte, 5);
}

Test(dlpack, an_export_outlives_its_device_handle_and_then_frees_the_gpu) {
    const cul_tensor tensor = filled(CUL_MEMORY_DEVICE, BYTES, 7);
    culi_dl_versioned *managed = export_to(&tensor, CUL_DLPACK_UNORDERED);
    ASSERT_OK(cul_device_close(device));
    cr_assert(test_context_is_active(0));

    open_device();
    uint8_t byte;
    ASSERT_OK(cul_download(stream, &byte, cul_span_at(managed->tensor.data, CUL_U8, 1)));
    cr_assert_eq(byte, 7);
    ASSERT_OK(cul_device_close(device));
    delete_export(managed);
    cr_assert(!test_context_is_active(0));
    cr_assert(!test_on_fake() || fake()->counts(FAKE_ALL_DEVICES).device_bytes == 0);
}

Test(dlpack, a_deleter_is_safe_after_a_reset) {
    const cul_tensor tensor = filled(CUL_MEMORY_DEVICE, BYTES, 7);
    culi_dl_versioned *managed = export_to(&tensor, CUL_DLPACK_LEGACY);
    test_reset(0);
    ASSERT_OK(cul_device_close(device));
    delete_export(managed);
    cr_assert(!test_on_fake() || fake()->counts(FAKE_ALL_DEVICES).device_bytes == 0);
    open_device();
    ASSERT_OK(cul_buffer_release(filled(CUL_MEMORY_DEVICE, BYTES, 1).span.buffer));
    ASSERT_OK(cul_stream_wait(stream));
}

Test(dlpack, deleting_and_reclaiming_leave_a_capture_alone) {
    CUstream capturing = become_consumer();
    const cul_tensor tensor = filled(CUL_MEMORY_DEVICE, BYTES, 7);
    culi_dl_versioned *managed = export_to(&tensor, CUL_DLPACK_LEGACY);
    ASSERT_OK(cul_cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL));
    struct DLManagedTensorVersioned *refused;
    ASSERT_STATUS(cul_dlpack_export(stream, &tensor, (intptr_t)capturing, &refused),
                  CUL_ERROR_CAPTURE);
    delete_export(managed);
    ASSERT_OK(cul_device_wait(device));
    CUgraph graph;
    ASSERT_OK(cul_cuStreamEndCapture(capturing, &graph));
    ASSERT_OK(cul_cuGraphDestroy(graph));
}

Test(dlpack, a_loop_of_exports_holds_bounded_memory_and_seldom_waits) {
    REQUIRE_FAKE();
    enum { LARGE = 64 << 20, ROUNDS = 64 };
    cul_tensor tensor = filled(CUL_MEMORY_DEVICE, BYTES, 0);
    uint64_t waits = fake()->waits();
    for (int round = 0; round < 3000; round++) {
        delete_export(export_to(&tensor, CUL_DLPACK_LEGACY));
    }
    cr_assert_eq(fake()->waits(), waits);

    waits = fake()->calls("cuMemFree");
    for (int round = 0; round < ROUNDS; round++) {
        ASSERT_OK(cul_buffer_create(stream, LARGE, NULL, &tensor.span.buffer));
        delete_export(export_to(&tensor, CUL_DLPACK_LEGACY));
        ASSERT_OK(cul_buffer_release(tensor.span.buffer));
    }
    cul_pool_statistics pool = {.size = sizeof pool};
    ASSERT_OK(cul_pool_get_statistics(device, CUL_MEMORY_DEVICE, &pool));
    cr_assert_leq(pool.peak_reserved_bytes, 12 * (uint64_t)LARGE);
    cr_assert_leq(fake()->calls("cuMemFree") - waits, ROUNDS / 8);
}

Test(dlpack, a_full_pool_takes_deleted_exports_back) {
    ASSERT_OK(cul_pool_set_limit(device, CUL_MEMORY_DEVICE, 4 << 20));
    for (int round = 0; round < 5; round++) {
        const cul_tensor tensor = filled(CUL_MEMORY_DEVICE, 3 << 20, 0);
        delete_export(export_to(&tensor, CUL_DLPACK_LEGACY));
        ASSERT_OK(cul_buffer_release(tensor.span.buffer));
    }
}

Test(dlpack, both_forms_go_out_and_come_back_without_a_copy) {
    cul_tensor tensor = filled(CUL_MEMORY_DEVICE, BYTES, 0);
    tensor = (cul_tensor){.size = sizeof tensor,
                          .span = cul_span_of(tensor.span.buffer, CUL_BF16, 100, 12),
                          .first = 8,
                          .rank = 2,
                          .strided = true,
                          .shape = {3, 4},
                          .strides = {-4, 1}};
    void *address;
    ASSERT_OK(cul_span_address(tensor.span, &address));
    int64_t value;
    ASSERT_OK(cul_dlpack_stream(stream, &value));
    cr_assert_eq(value, (intptr_t)test_native(stream));

    struct DLManagedTensor *legacy;
    cul_tensor back[2] = {{.size = sizeof *back}, {.size = sizeof *back}};
    ASSERT_OK(cul_dlpack_export_legacy(stream, &tensor, value, &legacy));
    ASSERT_OK(cul_dlpack_import_legacy(stream, legacy, &back[0]));
    tensor.read_only = true;
    ASSERT_STATUS(cul_dlpack_export_legacy(stream, &tensor, value, &legacy), CUL_ERROR_UNSUPPORTED);
    culi_dl_versioned *managed = export_to(&tensor, value);
    cr_assert(managed->major == 1 && managed->tensor.data == (char *)address + 16);
    ASSERT_OK(cul_dlpack_import(stream, (void *)managed, &back[1]));
    for (int at = 0; at < 2; at++) {
        void *same;
        ASSERT_OK(cul_span_address(back[at].span, &same));
        cr_assert(same == address && back[at].span.type == CUL_BF16 && back[at].span.count == 12);
        cr_assert(back[at].first == 8 && back[at].strided && back[at].read_only == at);
        cr_assert_arr_eq(back[at].strides, tensor.strides, sizeof tensor.strides);
    }
    ASSERT_OK(cul_device_close(device));
    ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
    cr_assert(!test_context_is_active(0));
}

Test(dlpack, a_bad_export_names_its_fault) {
    const cul_tensor good = filled(CUL_MEMORY_DEVICE, BYTES, 0);
    struct DLManagedTensorVersioned *managed;
    const char *const texts[] = {"reaches from 0 to 4096", "rank is 65",
                                 "shape[0] is -1",         "no structs",
                                 "not the span's u8",      "in no buffer"};
    cul_tensor bad[6] = {good, good, good, good, good, good};
    bad[0].shape[0]++;
    bad[1].rank = CUL_MAX_RANK + 1;
    bad[2].shape[0] = -1;
    bad[3].span.type = CUL_STRUCT;
    bad[4].dlpack_type = (cul_dlpack_type){6, 8, 1};
    bad[5].span = cul_span_at((void *)4096, CUL_U8, BYTES);
    for (size_t at = 0; at < 6; at++) {
        cr_assert_neq(cul_dlpack_export(stream, &bad[at], CUL_DLPACK_LEGACY, &managed), CUL_OK);
        ASSERT_MESSAGE(texts[at]);
        cr_assert_null(managed);
    }
    ASSERT_STATUS(cul_dlpack_export(stream, &good, 3, &managed), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_STATUS(cul_dlpack_export(stream, &good, -2, &managed), CUL_ERROR_INVALID_ARGUMENT);
}

static atomic_int deletions;

static void count_deletion(struct DLManagedTensorVersioned *self) {
    (void)self;
    deletions++;
}

static culi_dl_versioned produce(int64_t *length) {
    CUdeviceptr address;
    ASSERT_OK(cul_cuMemAlloc(&address, BYTES));
    return (culi_dl_versioned){
        1,    9,
        NULL, count_deletion,
        0,    {(void *)address, CULI_DL_CUDA, 0, 1, {1, 8, 1}, length, NULL, 0}};
}

Test(dlpack, an_import_is_deleted_once_and_after_the_streams_work) {
    become_consumer();
    culi_dl_versioned theirs = produce(&(int64_t){BYTES});
    cul_tensor tensor = {.size = sizeof tensor};
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_dlpack_import(stream, (void *)&theirs, &tensor));
    cr_assert(!tensor.strided && tensor.strides[0] == 1 && tensor.span.count == BYTES);
    ASSERT_OK(cul_buffer_release(tensor.span.buffer));
    ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
    cr_assert_eq(deletions, 0);
    test_gate_open(gate);
    ASSERT_OK(cul_device_wait(device));
    ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
    cr_assert_eq(deletions, 1);
}

Test(dlpack, a_refused_import_is_left_to_the_caller) {
    become_consumer();
    const culi_dl_versioned good = produce(&(int64_t){BYTES});
    const char *const texts[] = {"DLPack 2.9",  "cul_upload",   "type is 10",  "on GPU 1",
                                 "whole bytes", "data is NULL", "past the end"};
    culi_dl_versioned bad[7] = {good, good, good, good, good, good, good};
    bad[0].major = 2;
    bad[1].tensor.device_type = CULI_DL_CPU;
    bad[2].tensor.device_type = 10;
    bad[3].tensor.device_id = 1;
    bad[4].tensor.type.bits = 4;
    bad[5].tensor.data = NULL;
    bad[6].tensor.shape = &(int64_t){INT64_C(1) << 40};
    cul_tensor tensor = {.size = sizeof tensor};
    for (size_t at = 0; at < 7; at++) {
        cr_assert_neq(cul_dlpack_import(stream, (void *)&bad[at], &tensor), CUL_OK);
        ASSERT_MESSAGE(texts[at]);
    }
    bad[4].tensor.type.lanes = 2;
    bad[4].flags = CULI_DL_PADDED;
    ASSERT_STATUS(cul_dlpack_import(stream, (void *)&bad[4], &tensor), CUL_ERROR_UNSUPPORTED);
    ASSERT_MESSAGE("padded");
    bad[5].tensor.shape = &(int64_t){0};
    bad[5].deleter = NULL;
    ASSERT_OK(cul_dlpack_import(stream, (void *)&bad[5], &tensor));
    cr_assert_eq(tensor.span.count, 0);
    ASSERT_OK(cul_device_close(device));
    cr_assert_eq(deletions, 0);
}
