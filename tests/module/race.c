/* Threads look kernels up, launch them and release them while their module is released. */
#include "module/sample.h"
#include "support/test.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 20, LAUNCHES = 30 };

static void *work(void *data) {
    const sample *shared = data;
    cul_stream stream;
    CUL_CHECK(cul_stream_create(shared->device, NULL, &stream));
    for (uint32_t turn = 0; turn < LAUNCHES; turn++) {
        cul_kernel store;
        const cul_status status = cul_module_get_kernel(shared->module, "store", &store);
        TEST_ASSERT(status == CUL_OK || status == CUL_ERROR_INVALID_HANDLE);
        if (status != CUL_OK) {
            break;
        }
        if (turn == LAUNCHES / 2) {
            (void)cul_module_release(shared->module);
        }
        const cul_buffer buffer = sample_buffer(stream, 4);
        cul_launch_config config = cul_items(1);
        config.shared_bytes = turn % 2 * 60000;
        CUL_CHECK(CUL_LAUNCH(stream, store, config, buffer, turn));
        CUL_CHECK(cul_kernel_release(store));
        TEST_ASSERT(sample_word(stream, buffer, 0) == turn || test_on_fake());
        CUL_CHECK(cul_buffer_release(buffer));
    }
    CUL_CHECK(cul_stream_release(stream));
    return NULL;
}

int main(void) {
    test_exit_without_driver();
    sample shared = sample_open();
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        for (int at = 0; at < THREADS; at++) {
            TEST_ASSERT(pthread_create(&threads[at], NULL, work, &shared) == 0);
        }
        for (int at = 0; at < THREADS; at++) {
            pthread_join(threads[at], NULL);
        }
        CUL_CHECK(
            cul_module_load(shared.device, sample_ptx, sizeof sample_ptx, NULL, &shared.module));
    }
    size_t handles;
    CUL_CHECK(cul_leak_report(shared.device, NULL, 0, NULL, &handles));
    TEST_ASSERT(handles == 2);
    CUL_CHECK(cul_device_close(shared.device));
    return 0;
}
