#include "libraries/setting.h"

#include <culvert/cublas.h>

Test(cublas, has_its_own_domain_without_being_loaded) {
    const cul_status status = CUL_STATUS(CUL_DOMAIN_CUBLAS, CUBLAS_STATUS_ALLOC_FAILED);
    cr_assert_str_eq(cul_status_name(status), "CUBLAS_STATUS_ALLOC_FAILED");
    cr_assert_eq(cul_status_kind(status), CUL_KIND_OUT_OF_MEMORY);
    cr_assert_eq(cul_nvidia_library_built_version("cublas"), CUL_CUBLAS_HEADER_VERSION);
    cr_assert_not(is_loaded("libcublas", CUBLAS_VER_MAJOR));
}

Test(cublas, is_loaded_by_its_first_call) {
    REQUIRE_LIBRARY("cublas");
    int major = 0;
    ASSERT_OK(cul_cublasGetProperty(MAJOR_VERSION, &major));
    cr_assert_eq(major, CUBLAS_VER_MAJOR);
    cr_assert(is_loaded("libcublas", CUBLAS_VER_MAJOR));
    ASSERT_STATUS(cul_cublasSetPointerMode(NULL, CUBLAS_POINTER_MODE_DEVICE),
                  CUL_STATUS(CUL_DOMAIN_CUBLAS, CUBLAS_STATUS_NOT_INITIALIZED));
    ASSERT_MESSAGE("mode=CUBLAS_POINTER_MODE_DEVICE): CUBLAS_STATUS_NOT_INITIALIZED; the handle");
}

Test(cublas, multiplies_our_buffers_on_our_stream) {
    REQUIRE_GPU();
    enum { M = 37, N = 21, K = 53 };
    float a[K][M];
    float b[N][K];
    float c[N][M];
    /* Small integers, so that every sum is exact. */
    for (int k = 0; k < K; k++) {
        for (int m = 0; m < M; m++) {
            a[k][m] = (float)((3 * m + k) % 7 - 3);
        }
        for (int n = 0; n < N; n++) {
            b[n][k] = (float)((n + 5 * k) % 11 - 4);
        }
    }
    const setting at = setting_open(0);
    cublasHandle_t handle;
    ASSERT_OK(cul_cublasCreate(&handle));
    ASSERT_OK(cul_cublasSetStream(handle, at.native));
    const cul_span product = new_floats(at, (size_t)M * N);
    const float one = 1;
    const float zero = 0;
    /* The first turn loads the kernel, which may wait for the GPU. */
    for (int turn = 0; turn < 2; turn++) {
        const float *left = address_of(late_floats(at, *a, (size_t)M * K));
        const float *right = address_of(late_floats(at, *b, (size_t)K * N));
        ASSERT_OK(cul_cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, M, N, K, &one, left, M, right,
                                  K, &zero, address_of(product), M));
        ASSERT_OK(cul_download(at.stream, c, product));
        for (int i = 0; i < M * N; i++) {
            float sum = 0;
            for (int k = 0; k < K; k++) {
                sum += a[k][i % M] * b[i / M][k];
            }
            cr_assert_eq(c[i / M][i % M], sum, "element %d", i);
        }
    }
    ASSERT_STATUS(cul_cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, -1, N, K, &one, NULL, M, NULL,
                                  N, &zero, NULL, M),
                  CUL_STATUS(CUL_DOMAIN_CUBLAS, CUBLAS_STATUS_INVALID_VALUE));
    ASSERT_MESSAGE("transb=CUBLAS_OP_T, m=-1");
    ASSERT_OK(cul_cublasDestroy(handle));
    setting_close(at);
}
