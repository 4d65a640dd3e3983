/* The wrappers against NVIDIA's own driver. */
#include "support/check.h"

#include <culvert/cuda.h>
#if CULVERT_WRAPS_NVML
#include <culvert/nvml.h>
#endif

#include <sys/wait.h>
#include <unistd.h>

static void make_context_current(void) {
    CUcontext context;
    ASSERT_OK(cul_cuInit(0));
    ASSERT_OK(cul_cuDevicePrimaryCtxRetain(&context, 0));
    ASSERT_OK(cul_cuCtxSetCurrent(context));
}

Test(driver, status_names_are_the_drivers_own) {
    REQUIRE_GPU();
    int compared = 0;
    for (int code = 1; code < 1000; code++) {
        const char *ours = cul_status_name(cul_status_make(CUL_DOMAIN_CUDA, code));
        const char *theirs;
        if (strcmp(ours, "CUL_UNKNOWN_STATUS") != 0 &&
            cul_cuGetErrorName((CUresult)code, &theirs) == CUL_OK) {
            cr_expect_str_eq(ours, theirs);
            compared++;
        }
    }
    cr_assert_gt(compared, 80);
}

Test(driver, a_missing_context_is_explained) {
    REQUIRE_GPU();
    CUdeviceptr pointer;
    ASSERT_OK(cul_cuInit(0));
    ASSERT_STATUS(cul_cuMemAlloc(&pointer, 16), CUL_STATUS_CUDA(CUDA_ERROR_INVALID_CONTEXT));
    ASSERT_MESSAGE("cuMemAlloc(bytesize=16): CUDA_ERROR_INVALID_CONTEXT; this thread");
}

Test(driver, a_trap_needs_a_restart) {
    REQUIRE_GPU();
    make_context_current();
    CUmodule module;
    CUfunction kernel;
    ASSERT_OK(cul_cuModuleLoadData(
        &module,
        ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry stop() { trap; }"));
    ASSERT_OK(cul_cuModuleGetFunction(&kernel, module, "stop"));
    ASSERT_OK(cul_cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    const cul_status status = cul_cuCtxSynchronize();
    cr_assert(cul_status_needs_restart(status), "%s", test_message());
    cr_assert_eq(cul_status_kind(status), CUL_KIND_DEVICE_FAULT);
}

Test(driver, a_child_of_fork_is_refused) {
    REQUIRE_GPU();
    make_context_current();
    ASSERT_OK(cul_cuCtxSynchronize());
    const pid_t child = fork();
    if (child == 0) {
        _exit(cul_cuCtxSynchronize() != CUL_ERROR_FORKED);
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
    ASSERT_OK(cul_cuCtxSynchronize());
}

#if CULVERT_WRAPS_NVML
Test(driver, nvml_sees_a_device) {
    REQUIRE_GPU();
    unsigned count = 0;
    ASSERT_STATUS(cul_nvmlDeviceGetCount(&count),
                  CUL_STATUS(CUL_DOMAIN_NVML, NVML_ERROR_UNINITIALIZED));
    ASSERT_OK(cul_nvmlInit());
    ASSERT_OK(cul_nvmlDeviceGetCount(&count));
    cr_assert_gt(count, 0);
    ASSERT_OK(cul_nvmlShutdown());
}
#endif
