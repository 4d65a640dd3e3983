#include "mock.h"
#include "support/check.h"

#include <culvert/cuda.h>

#include <fnmatch.h>
#include <unistd.h>

static void set_up(void) {
    use_old_driver();
}

TestSuite(messages, .init = set_up);

Test(messages, the_first_and_later_failures_show_the_call) {
    CUdeviceptr pointer;
    for (int i = 0; i < 2; i++) {
        ASSERT_STATUS(cul_cuMemAlloc(&pointer, (size_t)160 << 30),
                      CUL_STATUS_CUDA(CUDA_ERROR_OUT_OF_MEMORY));
        cr_assert_str_eq(test_message(),
                         "cuMemAlloc(bytesize=171798691840): CUDA_ERROR_OUT_OF_MEMORY");
        cul_cuMemAlloc(NULL, 8);
        cr_assert_str_eq(test_message(),
                         "cuMemAlloc(dptr=NULL, bytesize=8): CUDA_ERROR_INVALID_VALUE");
    }
}

Test(messages, enums_show_by_name_or_else_by_number) {
    int value;
    cul_cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, -1);
    ASSERT_MESSAGE("(attrib=CU_DEVICE_ATTRIBUTE_WARP_SIZE, dev=-1)");
    cul_cuDeviceGetAttribute(&value, (CUdevice_attribute)9999, 1);
    ASSERT_MESSAGE("(attrib=9999, dev=1)");
}

Test(messages, strings_stay_text) {
    CUmodule module;
    cul_cuModuleLoad(&module, "é %s%n|\"a\"\\\n\033");
    ASSERT_MESSAGE("(fname=\"é %s%n|\\\"a\\\"\\\\\\n\\033\")");
    cul_cuModuleLoad(&module, NULL);
    ASSERT_MESSAGE("(fname=NULL)");

    static char huge[1 << 20];
    memset(huge, 'x', sizeof huge - 1);
    cul_cuModuleLoad(&module, huge);
    ASSERT_MESSAGE("xxx\"...): CUDA_ERROR_FILE_NOT_FOUND");
}

Test(messages, known_cures_follow_and_unknown_codes_are_kept) {
    cul_cuInit(CUDA_ERROR_ILLEGAL_ADDRESS);
    ASSERT_MESSAGE("CUDA_ERROR_ILLEGAL_ADDRESS; the process must restart");
    cr_assert_eq(cul_status_code(cul_cuInit(4321)), 4321);
    ASSERT_MESSAGE("unknown code 4321");
    cr_assert_neq(cul_cuInit(1 << 16), CUL_OK);
}

static void count(cul_status status, const char *message, void *data) {
    (void)status;
    (void)message;
    ++*(int *)data;
}

Test(messages, not_ready_is_an_answer) {
    int calls = 0;
    ASSERT_OK(cul_set_failure_hook(count, &calls, NULL));
    ASSERT_STATUS(cul_cuStreamQuery(NULL), CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY));
    cr_assert_str_eq(test_message(), "");
    cr_assert_eq(calls, 0);
    cul_cuInit(CUDA_ERROR_NO_DEVICE);
    cr_assert_eq(calls, 1);
}

/* What three calls write to standard error. */
static const char *printed_by_calls(void) {
    static char text[1024];
    FILE *file = tmpfile();
    const int saved = dup(STDERR_FILENO);
    TEST_ASSERT(file && saved >= 0);
    dup2(fileno(file), STDERR_FILENO);
    CUdeviceptr pointer;
    cul_cuInit(0);
    cul_cuInit(0);
    cul_cuMemAlloc(&pointer, (size_t)1 << 31);
    dup2(saved, STDERR_FILENO);
    TEST_ASSERT(pread(fileno(file), text, sizeof text - 1, 0) >= 0);
    fclose(file);
    return text;
}

Test(messages, the_trace_has_every_call) {
    setenv("CULVERT_TRACE", "1", 1);
    const char *text = printed_by_calls();
    cr_assert_eq(fnmatch("culvert?*] cuInit(Flags=0) = CUL_OK (*.* us)\n"
                         "culvert?*] cuInit(Flags=0) = CUL_OK (*.* us)\n"
                         "culvert?*] cuMemAlloc(dptr=0x*, bytesize=2147483648) = "
                         "CUDA_ERROR_OUT_OF_MEMORY (*.* us)\n",
                         text, 0),
                 0, "%s", text);
    ASSERT_MESSAGE("cuMemAlloc(bytesize=2147483648)");
}

Test(messages, nothing_is_printed_without_the_trace) {
    setenv("CULVERT_TRACE", "0", 1);
    cr_assert_str_eq(printed_by_calls(), "");
}
