/* Threads export, import and delete tensors of shared and private buffers, across a close. */
#include "rig/rig.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 100, BYTES = 256 };

static cul_device device;
static cul_buffer common;
static pthread_barrier_t closing;

static struct DLManagedTensorVersioned *export_buffer(cul_stream stream, cul_buffer buffer) {
    cul_tensor tensor = {.size = sizeof tensor};
    struct DLManagedTensorVersioned *managed;
    CUL_CHECK(cul_tensor_from_span(cul_span_of(buffer, CUL_U8, 0, BYTES), &tensor));
    CUL_CHECK(cul_dlpack_export(stream, &tensor, CUL_DLPACK_LEGACY, &managed));
    return managed;
}

static void *work(void *unused) {
    cul_stream stream;
    struct DLManagedTensorVersioned *late[ROUNDS];
    CUL_CHECK(cul_stream_create(device, NULL, &stream));
    for (int round = 0; round < ROUNDS; round++) {
        cul_buffer own;
        cul_tensor back = {.size = sizeof back};
        CUL_CHECK(cul_buffer_create(stream, BYTES, NULL, &own));
        cul_dlpack_delete(export_buffer(stream, common));
        CUL_CHECK(cul_dlpack_import(stream, export_buffer(stream, own), &back));
        late[round] = export_buffer(stream, round % 2 ? own : common);
        CUL_CHECK(cul_buffer_release(own));
        CUL_CHECK(cul_buffer_release(back.span.buffer));
        CUL_CHECK(round % 16 == 0 ? cul_device_wait(device) : CUL_OK);
    }
    pthread_barrier_wait(&closing);
    for (int round = 0; round < ROUNDS; round++) {
        cul_dlpack_delete(late[round]);
    }
    return unused;
}

int main(void) {
    test_exit_without_driver();
    cul_stream stream;
    CUL_CHECK(cul_device_open(0, &device));
    CUL_CHECK(cul_stream_create(device, NULL, &stream));
    CUL_CHECK(cul_buffer_create(stream, BYTES, NULL, &common));
    pthread_t threads[THREADS];
    pthread_barrier_init(&closing, NULL, THREADS + 1);
    for (int at = 0; at < THREADS; at++) {
        TEST_ASSERT(pthread_create(&threads[at], NULL, work, NULL) == 0);
    }
    pthread_barrier_wait(&closing);
    CUL_CHECK(cul_device_close(device));
    for (int at = 0; at < THREADS; at++) {
        pthread_join(threads[at], NULL);
    }
    CUL_CHECK(cul_callbacks_wait(CUL_FOREVER));
    TEST_ASSERT(!test_context_is_active(0));
    return 0;
}
