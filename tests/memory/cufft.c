/* cuFFT on our buffers and streams, against the definition of the transform. */
#include "rig/make.h"

#include <complex.h>
#include <cufft.h>
#include <math.h>

enum { POINTS = 360 };

int main(void) {
    test_exit_without_driver();
    static float complex signal[POINTS], spectrum[POINTS];
    uint64_t seed = 1;
    for (int i = 0; i < POINTS; ++i) {
        signal[i] = (float)(test_random(&seed) % 1000) / 1000;
        signal[i] += I * (float)(test_random(&seed) % 1000) / 1000;
    }
    const cul_device gpu = new_device(0);
    const cul_stream stream = new_stream(gpu);
    const cul_span input = new_bytes(stream, sizeof signal),
                   output = new_bytes(stream, sizeof signal);
    CUL_CHECK(cul_upload(stream, input, signal));

    const cul_device_scope scope = enter(gpu);
    cufftHandle plan;
    TEST_ASSERT(cufftPlan1d(&plan, POINTS, CUFFT_C2C, 1) == CUFFT_SUCCESS);
    TEST_ASSERT(cufftSetStream(plan, test_native(stream)) == CUFFT_SUCCESS);
    TEST_ASSERT(cufftExecC2C(plan, pointer_to(input), pointer_to(output), CUFFT_FORWARD) ==
                CUFFT_SUCCESS);
    CUL_CHECK(cul_buffer_release(input.buffer));
    new_filled(stream, sizeof signal, 0xff);
    CUL_CHECK(cul_download(stream, spectrum, output));
    TEST_ASSERT(cufftDestroy(plan) == CUFFT_SUCCESS);
    CUL_CHECK(cul_device_leave(scope));
    CUL_CHECK(cul_device_close(gpu));

    for (int k = 0; k < POINTS; ++k) {
        double complex sum = 0;
        for (int i = 0; i < POINTS; ++i) {
            sum += signal[i] * cexp(-2 * M_PI * I * i * k / POINTS);
        }
        TEST_ASSERT(cabs(sum - spectrum[k]) < 1e-3);
    }
    return 0;
}
