#include "base/status.h"
#include "support/check.h"

#include <cuda.h>

_Static_assert(CUL_STATUS_CUDA(CUDA_SUCCESS) == CUL_OK, "success is one status");
_Static_assert(CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY) == (2 << 16 | 600), "the layout is fixed");

Test(status, each_own_status_has_a_name_and_a_kind) {
    cr_assert_str_eq(cul_status_name(CUL_OK), "CUL_OK");
    cr_assert_eq(cul_status_kind(CUL_OK), CUL_KIND_OK);
    for (cul_status status = CUL_NOT_READY; status <= CUL_ERROR_FUNCTION_NOT_FOUND; status++) {
        cr_assert_str_neq(cul_status_name(status), "CUL_UNKNOWN_STATUS");
        cr_assert_gt(cul_status_kind(status), CUL_KIND_OTHER);
        cr_assert_eq(cul_status_is_answer(status), status <= CUL_TIMED_OUT);
    }
}

Test(status, each_native_status_is_found_and_taken_apart) {
    cr_assert_gt(culi_status_count, 200);
    for (size_t i = 0; i < culi_status_count; i++) {
        const cul_status status = culi_statuses[i].status;
        cr_assert_eq(cul_status_name(status), culi_statuses[i].name);
        cr_assert_eq(cul_status_make(cul_status_domain(status), cul_status_code(status)), status);
    }
}

Test(status, one_code_keeps_each_librarys_name_and_shares_a_kind) {
    const cul_status statuses[] = {CUL_STATUS(CUL_DOMAIN_CUDA, 2), CUL_STATUS(CUL_DOMAIN_CUDART, 2),
                                   CUL_STATUS(CUL_DOMAIN_NVRTC, 1), CUL_ERROR_OUT_OF_MEMORY};
    cr_assert_str_eq(cul_status_name(statuses[0]), "CUDA_ERROR_OUT_OF_MEMORY");
    cr_assert_str_eq(cul_status_name(statuses[1]), "cudaErrorMemoryAllocation");
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) {
        cr_assert_eq(cul_status_kind(statuses[i]), CUL_KIND_OUT_OF_MEMORY);
        cr_assert_not(cul_status_needs_restart(statuses[i]));
    }
}

Test(status, faults_need_a_restart_in_both_apis) {
    const int codes[] = {CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_ASSERT, CUDA_ERROR_LAUNCH_FAILED,
                         CUDA_ERROR_ILLEGAL_INSTRUCTION, CUDA_ERROR_MISALIGNED_ADDRESS};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        cr_assert(cul_status_needs_restart(cul_status_make(CUL_DOMAIN_CUDA, codes[i])));
        cr_assert(cul_status_needs_restart(cul_status_make(CUL_DOMAIN_CUDART, codes[i])));
    }
    cr_assert_not(cul_status_needs_restart(CUL_STATUS_CUDA(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES)));
}

Test(status, any_number_is_safe_to_ask_about) {
    uint64_t seed = 1;
    for (int i = 0; i < 10000; i++) {
        const cul_status status = (cul_status)(test_random(&seed) | 0x8000);
        cr_assert_str_eq(cul_status_name(status), "CUL_UNKNOWN_STATUS");
        cr_assert_eq(cul_status_kind(status), CUL_KIND_OTHER);
        cr_assert_eq(cul_status_domain(cul_status_make(CUL_DOMAIN_NVML, status)), CUL_DOMAIN_NVML);
    }
}

Test(status, a_raw_result_can_be_reported) {
    ASSERT_OK(cul_status_report(CUL_OK, "cufftPlan1d"));
    cr_assert_str_eq(test_message(), "");
    cul_status_report(CUL_STATUS_CUDA(CUDA_ERROR_NOT_INITIALIZED), "cuMemAlloc");
    cr_assert_str_eq(test_message(), "cuMemAlloc: CUDA_ERROR_NOT_INITIALIZED; call cuInit first");
}
