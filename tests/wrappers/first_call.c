/* Sixteen threads make their first calls at once, while the failure hook is being replaced. */
#include "mock.h"
#include "support/test.h"

#include <culvert/cuda.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { THREADS = 16, ROUNDS = 200 };

static pthread_barrier_t start;
static atomic_int hook_calls;
static atomic_int releases;

static void hook(cul_status status, const char *message, void *data) {
    TEST_ASSERT(*(int *)data == 42 && status != CUL_OK && message[0] == 'c');
    hook_calls++;
}

static void release(void *data) {
    free(data);
    releases++;
}

static void replace_hook(void) {
    int *data = malloc(sizeof *data);
    TEST_ASSERT(data);
    *data = 42;
    CUL_CHECK(cul_set_failure_hook(hook, data, release));
}

static void *call(void *argument) {
    const int device = *(int *)argument;
    char expected[32];
    snprintf(expected, sizeof expected, "dev=%d)", device);
    pthread_barrier_wait(&start);
    for (int i = 0; i < ROUNDS; i++) {
        int value;
        CUL_CHECK(cul_cuInit(0));
        TEST_ASSERT(cul_cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device) ==
                    CUL_STATUS_CUDA(CUDA_ERROR_INVALID_DEVICE));
        TEST_ASSERT(strstr(test_message(), expected));
        replace_hook();
    }
    return NULL;
}

int main(void) {
    const char *path = use_old_driver();
    pthread_t threads[THREADS];
    int devices[THREADS];
    replace_hook();
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        devices[i] = i + 1;
        TEST_ASSERT(pthread_create(&threads[i], NULL, call, &devices[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    CUL_CHECK(cul_set_failure_hook(NULL, NULL, NULL));
    TEST_ASSERT(hook_calls == THREADS * ROUNDS);
    TEST_ASSERT(releases == THREADS * ROUNDS + 1);

    void *driver = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    TEST_ASSERT(driver && *(atomic_int *)dlsym(driver, "mock_loads") == 1);
    return 0;
}
