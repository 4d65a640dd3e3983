/* A kernel may start early only if its code can wait for the one before it. PTX for an older GPU
 * cannot, even on a GPU that could. */
#include "fake/fake.h"
#include "module/launch.h"
#include "module/sample.h"
#include "support/test.h"

static cul_status launch_early(culi_op *op, cul_kernel handle) {
    culi_kernel *kernel;
    CUL_TRY(culi_kernel_get(handle, &kernel));
    const culi_shape shape = {.grid = {1}, .block = {1}, .overlap = true};
    const cul_status status = culi_op_launch(op, kernel->function, &shape, NULL);
    culi_kernel_unref(kernel);
    return status;
}

static bool overlaps(sample at, int capability) {
    char ptx[128];
    cul_module module;
    fake_launch last;
    snprintf(ptx, sizeof ptx, ".version 8.0 .target sm_%d .entry early() { ret; }", capability);
    CUL_CHECK(cul_module_load(at.device, ptx, strlen(ptx), NULL, &module));
    CUL_CHECK(CULI_IN_OP(at.stream, launch_early(&scope, sample_kernel(module, "early"))));
    CUL_CHECK(cul_stream_wait(at.stream));
    fake()->launches(&last);
    return last.overlaps;
}

int main(void) {
    const sample at = sample_open();
    TEST_ASSERT(overlaps(at, 90) && !overlaps(at, 80));
    CUL_CHECK(cul_device_close(at.device));
    return 0;
}
