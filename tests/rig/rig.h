/* Ways to hold up, break and reset a device that work on the fake driver and on NVIDIA's. Link
 * culvert_test_rig. They abort if they fail. */
#ifndef CULVERT_TESTS_RIG_RIG_H
#define CULVERT_TESTS_RIG_RIG_H

#include "support/test.h"

#include <culvert/cuda.h>
#include <culvert/culvert.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct test_gate {
    unsigned index;
} test_gate;

/* Blocks the stream's later work until the gate is opened; on a real GPU, for three seconds at
 * most. Meanwhile call nothing that waits for the whole GPU, as cuMemFree and loading a module do.
 *
 * The stream's native handle is not asked for, so the library goes on treating it as its own. */
test_gate test_gate_close(cul_stream stream);

/* A default stream's handle needs a current context. */
test_gate test_gate_close_native(CUstream stream);

/* May be called again, and after a reset. */
void test_gate_open(test_gate gate);

/* Opens it from another thread, so that this one can wait behind it. */
void test_gate_open_after(test_gate gate, int milliseconds);

void test_gates_open_all(void);

/* Queues a kernel that traps, after which this process cannot use the GPU. */
void test_fault(cul_stream stream);

/* What cudaDeviceReset() does. It waits for running work. */
void test_reset(int ordinal);

/* Takes a hold on the primary context as other code in the process would, and keeps it. */
CUcontext test_retain(int ordinal);

bool test_context_is_active(int ordinal);

CUstream test_native(cul_stream stream);

bool test_is_readable(int fd, int milliseconds);

void test_sleep(int milliseconds);

double test_seconds(void);

#ifdef __cplusplus
}
#endif

#endif
