#include "libraries/setting.h"

#include <culvert/cufft.h>

#include <complex.h>
#include <math.h>

Test(cufft, has_its_own_domain_without_being_loaded) {
    const cul_status status = CUL_STATUS(CUL_DOMAIN_CUFFT, CUFFT_INVALID_PLAN);
    cr_assert_str_eq(cul_status_name(status), "CUFFT_INVALID_PLAN");
    cr_assert_eq(cul_status_kind(status), CUL_KIND_INVALID_HANDLE);
    cr_assert_eq(cul_nvidia_library_built_version("cufft"), CUL_CUFFT_HEADER_VERSION);
    cr_assert_not(is_loaded("libcufft", CUFFT_VER_MAJOR));
}

Test(cufft, is_loaded_under_its_own_major_and_not_cudas) {
    REQUIRE_LIBRARY("cufft");
    int major = 0;
    ASSERT_OK(cul_cufftGetProperty(MAJOR_VERSION, &major));
    cr_assert_eq(major, CUFFT_VER_MAJOR);
    cr_assert(is_loaded("libcufft", CUFFT_VER_MAJOR));
}

Test(cufft, transforms_our_buffers_on_our_stream) {
    REQUIRE_GPU();
    enum { N = 360, BINS = N / 2 + 1 };
    float signal[N];
    float spectrum[BINS][2];
    for (int i = 0; i < N; i++) {
        signal[i] = (float)(i * i % 17) / 8 - 1;
    }
    const setting at = setting_open(0);
    cufftHandle plan;
    ASSERT_OK(cul_cufftPlan1d(&plan, N, CUFFT_R2C, 1));
    ASSERT_OK(cul_cufftSetStream(plan, at.native));
    const cul_span output = new_floats(at, (size_t)2 * BINS);
    /* The first turn loads the kernel, which may wait for the GPU. */
    for (int turn = 0; turn < 2; turn++) {
        cufftReal *input = address_of(late_floats(at, signal, N));
        ASSERT_OK(cul_cufftExecR2C(plan, input, address_of(output)));
        ASSERT_OK(cul_download(at.stream, spectrum, output));
        for (int bin = 0; bin < BINS; bin++) {
            double complex sum = 0;
            for (int i = 0; i < N; i++) {
                sum += signal[i] * cexp(-2 * M_PI * I * bin * i / N);
            }
            cr_assert_lt(cabs(sum - (spectrum[bin][0] + I * spectrum[bin][1])), 1e-3, "%d", bin);
        }
    }
    ASSERT_OK(cul_cufftDestroy(plan));
    ASSERT_STATUS(cul_cufftPlan1d(&plan, -4, CUFFT_R2C, 1),
                  CUL_STATUS(CUL_DOMAIN_CUFFT, CUFFT_INVALID_SIZE));
    ASSERT_MESSAGE("cufftPlan1d(nx=-4, type=CUFFT_R2C, batch=1): CUFFT_INVALID_SIZE");
    setting_close(at);
}
