/* The toolkit's real libraries, as far as they work without a GPU. */
#include "support/check.h"

#include <culvert/config.h>

#if CULVERT_WRAPS_CUDART
#include <culvert/cudart.h>

Test(toolkit, a_result_that_is_no_status_comes_through_a_parameter) {
    const char *name;
    struct cudaChannelFormatDesc format;
    ASSERT_OK(cul_cudaGetErrorName(cudaErrorInvalidValue, &name));
    cr_assert_str_eq(name, "cudaErrorInvalidValue");
    ASSERT_OK(cul_cudaCreateChannelDesc(8, 16, 0, 0, cudaChannelFormatKindSigned, &format));
    cr_assert(format.x == 8 && format.y == 16);
    ASSERT_STATUS(cul_cudaGetErrorName(cudaSuccess, NULL), CUL_ERROR_INVALID_ARGUMENT);
    cr_assert_str_eq(test_message(), "cudaGetErrorName: the result pointer is NULL");
}

Test(toolkit, status_names_are_the_runtimes_own) {
    int compared = 0;
    for (int code = 1; code < 1000; code++) {
        const char *ours = cul_status_name(cul_status_make(CUL_DOMAIN_CUDART, code));
        const char *theirs;
        ASSERT_OK(cul_cudaGetErrorName((cudaError_t)code, &theirs));
        if (strncmp(theirs, "cuda", 4) == 0 && strcmp(ours, "CUL_UNKNOWN_STATUS") != 0) {
            cr_assert_str_eq(ours, theirs);
            compared++;
        }
    }
    cr_assert_gt(compared, 100);
}
#endif

#if CULVERT_WRAPS_NVRTC && CULVERT_WRAPS_NVJITLINK
#include <culvert/nvjitlink.h>
#include <culvert/nvrtc.h>

static cul_status compile(const char *source, nvrtcProgram *program) {
    const char *options[] = {"-arch=compute_80"};
    CUL_TRY(cul_nvrtcCreateProgram(program, source, "test.cu", 0, NULL, NULL));
    return cul_nvrtcCompileProgram(*program, 1, options);
}

Test(toolkit, a_compile_error_points_to_the_log) {
    nvrtcProgram program = NULL;
    cr_assert_eq(cul_status_kind(compile("no program", &program)), CUL_KIND_COMPILE);
    ASSERT_MESSAGE("NVRTC_ERROR_COMPILATION; nvrtcGetProgramLog");
    ASSERT_OK(cul_nvrtcDestroyProgram(&program));
}

Test(toolkit, nvrtc_and_nvjitlink_make_a_cubin) {
    static char ptx[1 << 16];
    nvrtcProgram program = NULL;
    size_t size;
    ASSERT_OK(compile("__global__ void one(int *p) { *p = 1; }", &program));
    ASSERT_OK(cul_nvrtcGetPTXSize(program, &size));
    cr_assert_leq(size, sizeof ptx);
    ASSERT_OK(cul_nvrtcGetPTX(program, ptx));
    ASSERT_OK(cul_nvrtcDestroyProgram(&program));

    static char cubin[1 << 16];
    const char *options[] = {"-arch=sm_80"};
    nvJitLinkHandle link;
    ASSERT_OK(cul_nvJitLinkCreate(&link, 1, options));
    ASSERT_OK(cul_nvJitLinkAddData(link, NVJITLINK_INPUT_PTX, ptx, size, "one"));
    ASSERT_OK(cul_nvJitLinkComplete(link));
    ASSERT_OK(cul_nvJitLinkGetLinkedCubinSize(link, &size));
    cr_assert_leq(size, sizeof cubin);
    ASSERT_OK(cul_nvJitLinkGetLinkedCubin(link, cubin));
    ASSERT_OK(cul_nvJitLinkDestroy(&link));
    cr_assert_eq(memcmp(cubin, "\177ELF", 4), 0);
}
#endif
