#include "mock.h"
#include "support/check.h"

#include <culvert/cuda.h>
#if CULVERT_WRAPS_CUDART
#include <culvert/cudart.h>
#endif

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

Test(loading, no_driver_is_named_with_its_cure) {
    SKIP_UNLESS(!dlopen("libcuda.so.1", RTLD_NOW), "this machine has a driver");
    setenv("CULVERT_CUDA_LIBRARY", "", 1);
    ASSERT_STATUS(cul_cuInit(0), CUL_ERROR_LIBRARY_NOT_FOUND);
    ASSERT_MESSAGE("cuInit: libcuda.so.1 was not found; install the NVIDIA driver or set "
                   "CULVERT_CUDA_LIBRARY");
    cr_assert_not(cul_function_available("cuInit"));
}

Test(loading, a_chosen_file_has_no_fallback_and_can_be_corrected) {
    setenv("CULVERT_CUDA_LIBRARY", "/no such/libcudá.so", 1);
    ASSERT_STATUS(cul_cuInit(0), CUL_ERROR_LIBRARY_NOT_FOUND);
    ASSERT_MESSAGE("CULVERT_CUDA_LIBRARY");
    ASSERT_MESSAGE("/no such/libcudá.so");
    use_old_driver();
    ASSERT_OK(cul_cuInit(0));
}

Test(loading, nothing_is_loaded_before_the_first_call) {
    const char *path = use_old_driver();
    cr_assert_str_eq(cul_status_name(CUL_STATUS_CUDA(CUDA_ERROR_NO_DEVICE)),
                     "CUDA_ERROR_NO_DEVICE");
    cr_assert_null(dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    ASSERT_OK(cul_cuInit(0));
    cr_assert_not_null(dlopen(path, RTLD_NOW | RTLD_NOLOAD));
}

Test(loading, the_stub_is_named_by_its_path) {
    const char *path = use_mock("CULVERT_CUDA_LIBRARY", "stub_driver");
    ASSERT_STATUS(cul_cuInit(0), CUL_STATUS_CUDA(CUDA_ERROR_STUB_LIBRARY));
    ASSERT_MESSAGE(path);
    ASSERT_MESSAGE("is the toolkit's stub");
}

#if CUDA_VERSION >= 12010
Test(loading, a_missing_function_fails_alone_and_names_its_release) {
    use_old_driver();
    ASSERT_STATUS(cul_cuCtxSetFlags(0), CUL_ERROR_FUNCTION_NOT_FOUND);
    ASSERT_MESSAGE("(CUDA 11.8) lacks cuCtxSetFlags, which came with CUDA 12.1; update");
    ASSERT_OK(cul_cuInit(0));
}
#endif

Test(loading, asking_leaves_no_message) {
    use_old_driver();
    cr_assert(cul_function_available("cuMemAlloc"));
    cr_assert(cul_function_available("cuStreamQuery_ptsz"));
    cr_assert_not(cul_function_available("cuMemFree"));
    cr_assert_not(cul_function_available("cuMem"));
    cr_assert_not(cul_function_available(NULL));
    cr_assert_str_eq(test_message(), "");
}

Test(loading, a_library_tells_its_path_and_version) {
    const char *expected = use_old_driver();
    const char *path;
    int version;
    cr_assert_str_eq(cul_nvidia_library_name(0), "cuda");
    cr_assert_null(cul_nvidia_library_name(SIZE_MAX));
    ASSERT_OK(cul_nvidia_library_load("cuda", &path, &version));
    cr_assert_str_eq(path, expected);
    cr_assert_eq(version, 11080);
    cr_assert_eq(cul_built_cuda_version(), CUDA_VERSION);
    ASSERT_STATUS(cul_nvidia_library_load("opengl", NULL, NULL), CUL_ERROR_NOT_FOUND);
    ASSERT_STATUS(cul_nvidia_library_load(NULL, NULL, NULL), CUL_ERROR_INVALID_ARGUMENT);
}

Test(loading, an_address_is_the_native_entry) {
    use_old_driver();
    cul_function address;
    ASSERT_OK(cul_function_address("cuInit", &address));
    cr_assert_eq(((CUresult (*)(unsigned))address)(100), CUDA_ERROR_NO_DEVICE);
    ASSERT_STATUS(cul_function_address("cuMemFree", &address), CUL_ERROR_FUNCTION_NOT_FOUND);
    ASSERT_MESSAGE("cul_function_address(cuMemFree): ");
    ASSERT_STATUS(cul_function_address("printf", &address), CUL_ERROR_NOT_FOUND);
    ASSERT_STATUS(cul_function_address("cuInit", NULL), CUL_ERROR_INVALID_ARGUMENT);
}

#if CULVERT_WRAPS_CUDART
Test(loading, a_runtime_of_another_major_is_refused) {
    use_mock("CULVERT_CUDART_LIBRARY", "other_runtime");
    ASSERT_STATUS(cul_cudaDeviceSynchronize(), CUL_ERROR_LIBRARY_VERSION);
    char versions[80];
    snprintf(versions, sizeof versions, "CUDA 11.8, but Culvert was built for CUDA %d.%d",
             CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    ASSERT_MESSAGE(versions);
}
#endif

Test(loading, a_constructor_can_call_while_another_thread_loads, .timeout = 30) {
    use_old_driver();
    void *plugin = dlopen("lib/libmock_plugin.so", RTLD_NOW);
    cr_assert_not_null(plugin, "%s", dlerror());
    ((void (*)(void))dlsym(plugin, "plugin_join"))();
    ASSERT_OK(cul_cuInit(0));
}

static void expect_in_child(cul_status expected, const char *text) {
    const pid_t child = fork();
    if (child == 0) {
        _exit(cul_cuInit(0) != expected || !strstr(test_message(), text));
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    cr_assert_eq(status, 0);
}

Test(loading, a_child_of_fork_is_refused_only_once_cuda_was_used) {
    use_old_driver();
    cr_assert(cul_function_available("cuInit"));
    expect_in_child(CUL_OK, "");
    ASSERT_OK(cul_cuInit(0));
    expect_in_child(CUL_ERROR_FORKED, "cuInit: CUDA cannot be used in a child of fork()");
    ASSERT_OK(cul_cuInit(0));
}
