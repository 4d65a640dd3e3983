#include "fake/fake.h"
#include "module/sample.h"
#include "rig/rig.h"
#include "support/check.h"

#include <unistd.h>

Test(module, finds_kernels_by_symbol_and_by_cpp_name) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    const char *const names[][2] = {
        {"store", "store"}, {"lone", "_Z4lonev"}, {"_ZN2ns4twinEf", "_ZN2ns4twinEf"}};
    for (size_t index = 0; index < 3; index++) {
        cul_kernel_info info = {.size = sizeof info};
        ASSERT_OK(cul_kernel_get_info(sample_kernel(at.module, names[index][0]), &info));
        cr_assert_str_eq(info.symbol, names[index][1]);
        cr_assert_eq(info.device.id, at.device.id);
    }
    const cul_kernel store = sample_kernel(at.module, "store");
    size_t bytes;
    ASSERT_OK(cul_kernel_parameter_size(store, 1, &bytes));
    cr_assert_eq(bytes, 4);
    ASSERT_STATUS(cul_kernel_parameter_size(store, 2, &bytes), CUL_ERROR_OUT_OF_RANGE);
    struct CUfunc_st *native = NULL;
    ASSERT_OK(cul_kernel_native(store, &native));
    cr_assert_not_null(native);
    ASSERT_OK(cul_device_close(at.device));
}

Test(module, a_wrong_name_lists_the_right_ones) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    cul_kernel kernel;
    cul_buffer buffer;
    ASSERT_STATUS(cul_module_get_kernel(at.module, "stor", &kernel), CUL_ERROR_NOT_FOUND);
    ASSERT_MESSAGE("no kernel \"stor\"");
    ASSERT_MESSAGE("lone (_Z4lonev)");
    ASSERT_MESSAGE("narrow, nothing, store, wide");
    cr_assert_eq(kernel.id, 0);
    ASSERT_STATUS(cul_module_get_kernel(at.module, "", &kernel), CUL_ERROR_NOT_FOUND);
    ASSERT_STATUS(cul_module_get_kernel(at.module, "table", &kernel), CUL_ERROR_NOT_FOUND);
    ASSERT_STATUS(cul_module_get_kernel(at.module, "ns::twin", &kernel),
                  CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("ns::twin (_ZN2ns4twinEf), ns::twin (_ZN2ns4twinEi)");
    ASSERT_STATUS(cul_module_get_global(at.module, "store", &buffer), CUL_ERROR_NOT_FOUND);
    ASSERT_MESSAGE("it has ns::counter (_ZN2ns7counterE), table");
    ASSERT_OK(cul_device_close(at.device));
}

Test(module, a_global_is_a_buffer_that_keeps_its_module) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    cul_module second;
    cul_buffer table;
    cul_buffer other_table;
    cul_buffer counter;
    ASSERT_OK(cul_module_load(at.device, sample_ptx, sizeof sample_ptx, NULL, &second));
    ASSERT_OK(cul_module_get_global(at.module, "table", &table));
    ASSERT_OK(cul_module_get_global(at.module, "ns::counter", &counter));
    ASSERT_OK(cul_module_get_global(second, "table", &other_table));
    ASSERT_OK(cul_module_release(at.module));
    ASSERT_OK(cul_device_wait(at.device));
    const uint32_t values[4] = {1, 2, 3, 4};
    ASSERT_OK(cul_upload(at.stream, cul_span_of(table, CUL_U32, 0, 4), values));
    ASSERT_OK(cul_memset(at.stream, cul_span_of(other_table, CUL_U32, 0, 4), 0));
    cr_assert_eq(sample_word(at.stream, table, 3), 4);
    ASSERT_STATUS(cul_upload(at.stream, cul_span_of(counter, CUL_U32, 0, 2), values),
                  CUL_ERROR_OUT_OF_RANGE);
    ASSERT_OK(cul_device_close(at.device));
}

Test(module, loads_a_file_as_an_editor_saves_it) {
    REQUIRE_DRIVER();
    char path[] = "/tmp/culvert módulo XXXXXX";
    const int descriptor = mkstemp(path);
    TEST_ASSERT(descriptor >= 0);
    FILE *file = fdopen(descriptor, "w");
    TEST_ASSERT(file != NULL);
    fputs("\xEF\xBB\xBF", file);
    for (const char *at = sample_ptx; at[1] != '\0'; at++) {
        fputs(*at == '\n' ? "\r\n" : (char[]){*at, '\0'}, file);
    }
    fclose(file);
    const sample at = sample_open();
    cul_module module;
    cul_kernel kernel;
    ASSERT_OK(cul_module_load_file(at.device, path, NULL, &module));
    ASSERT_OK(cul_module_get_kernel(module, "wide", &kernel));

    cr_assert_eq(truncate(path, 260), 0);
    ASSERT_STATUS(cul_module_load_file(at.device, path, NULL, &module), CUL_ERROR_INVALID_IMAGE);
    ASSERT_MESSAGE("truncated");
    ASSERT_MESSAGE(path);
    unlink(path);
    ASSERT_STATUS(cul_module_load_file(at.device, path, NULL, &module), CUL_ERROR_NOT_FOUND);
    ASSERT_STATUS(cul_module_load_file(at.device, "/tmp", NULL, &module),
                  CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_OK(cul_device_close(at.device));
}

Test(module, code_for_a_newer_gpu_names_both) {
    REQUIRE_DRIVER();
    const char code[] = ".version 8.8\n.target sm_121\n.address_size 64\n"
                        ".visible .entry nothing() { ret; }\n";
    const sample at = sample_open();
    cul_device_properties gpu = {.size = sizeof gpu};
    ASSERT_OK(cul_device_get_properties(at.device, &gpu));
    SKIP_UNLESS(gpu.capability < 121, "needs an older GPU");
    cul_module module;
    ASSERT_STATUS(cul_module_load(at.device, code, sizeof code, NULL, &module),
                  CUL_ERROR_INVALID_IMAGE);
    ASSERT_MESSAGE("compute_121");
    ASSERT_MESSAGE(gpu.name);
    ASSERT_OK(cul_device_close(at.device));
}

Test(module, is_unloaded_only_after_its_kernels_and_their_work) {
    REQUIRE_FAKE();
    const sample at = sample_open();
    const cul_kernel kernel = sample_kernel(at.module, "nothing");
    ASSERT_OK(cul_module_release(at.module));
    ASSERT_OK(cul_device_wait(at.device));
    const test_gate gate = test_gate_close(at.stream);
    const uint64_t waits = fake()->waits();
    ASSERT_OK(CUL_LAUNCH(at.stream, kernel, cul_grid(1, 1)));
    ASSERT_OK(cul_kernel_release(kernel));
    cr_assert_eq(fake()->waits(), waits);
    cr_assert_eq(fake()->counts(FAKE_ALL_DEVICES).modules, 1);
    test_gate_open(gate);
    ASSERT_OK(cul_device_wait(at.device));
    cr_assert_eq(fake()->counts(FAKE_ALL_DEVICES).modules, 0);
    cr_assert_eq(fake()->launches(NULL), 1);
    ASSERT_OK(cul_device_close(at.device));
}

Test(module, loading_in_a_loop_keeps_few_and_touches_one_gpu) {
    REQUIRE_FAKE();
    const sample at = sample_open();
    for (int round = 0; round < 50; round++) {
        cul_module module;
        ASSERT_OK(cul_module_load(at.device, sample_ptx, sizeof sample_ptx, NULL, &module));
        ASSERT_OK(cul_module_release(module));
    }
    cr_assert_leq(fake()->counts(FAKE_ALL_DEVICES).modules, 2);
    cr_assert_eq(fake()->counts(FAKE_ALL_DEVICES).contexts, 1);
    ASSERT_OK(cul_device_close(at.device));
    cr_assert_eq(fake()->counts(FAKE_ALL_DEVICES).modules, 0);
    cr_assert_eq(fake()->counts(FAKE_ALL_DEVICES).contexts, 0);
}

Test(module, turns_stale_on_a_reset_and_is_still_freed) {
    REQUIRE_DRIVER();
    const sample old = sample_open();
    const cul_kernel stale = sample_kernel(old.module, "nothing");
    ASSERT_OK(CUL_LAUNCH(old.stream, stale, cul_grid(1, 1)));
    test_reset(0);
    const sample fresh = sample_open();
    cul_kernel kernel;
    ASSERT_STATUS(cul_module_get_kernel(old.module, "store", &kernel), CUL_ERROR_DEVICE_RESET);
    ASSERT_STATUS(CUL_LAUNCH(fresh.stream, stale, cul_grid(1, 1)), CUL_ERROR_DEVICE_RESET);
    ASSERT_OK(cul_device_close(old.device));
    ASSERT_OK(CUL_LAUNCH(fresh.stream, sample_kernel(fresh.module, "nothing"), cul_grid(1, 1)));
    ASSERT_OK(cul_stream_wait(fresh.stream));
    ASSERT_OK(cul_device_close(fresh.device));
    cr_assert(!test_context_is_active(0));
    cr_assert(!test_on_fake() || fake()->counts(FAKE_ALL_DEVICES).modules == 0);
}

static cul_status use_a_module(const sample *at) {
    cul_module module;
    cul_kernel kernel;
    cul_buffer table;
    CUL_TRY(cul_module_load(at->device, sample_ptx, sizeof sample_ptx, NULL, &module));
    CUL_TRY(cul_module_get_kernel(module, "store", &kernel));
    CUL_TRY(cul_module_get_global(module, "table", &table));
    return CUL_LAUNCH(at->stream, kernel, cul_items(1), table, 7U);
}

Test(module, a_failure_of_any_driver_call_leaks_no_module) {
    REQUIRE_FAKE();
    int failures = 0;
    for (uint64_t nth = 1, reached = true; reached; nth++) {
        const sample at = sample_open();
        const uint64_t before = fake()->calls(NULL);
        fake()->fail(NULL, nth, CUDA_ERROR_OUT_OF_MEMORY);
        const cul_status status = use_a_module(&at);
        reached = fake()->calls(NULL) - before >= nth;
        fake()->fail(NULL, 0, CUDA_SUCCESS);
        cr_assert(status == CUL_OK || cul_status_kind(status) == CUL_KIND_OUT_OF_MEMORY, "%s",
                  test_message());
        failures += status != CUL_OK;
        ASSERT_OK(cul_device_close(at.device));
        cr_assert_eq(fake()->counts(FAKE_ALL_DEVICES).modules, 0);
    }
    cr_assert_gt(failures, 20);
}

Test(module, unloading_after_a_reset_leaves_other_codes_capture_alone) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    CUstream native;
    CUgraph graph;
    test_reset(0);
    ASSERT_OK(cul_cuCtxSetCurrent(test_retain(0)));
    ASSERT_OK(cul_cuStreamCreate(&native, CU_STREAM_NON_BLOCKING));
    ASSERT_OK(cul_cuStreamBeginCapture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    ASSERT_OK(cul_device_close(at.device));
    ASSERT_OK(cul_cuStreamEndCapture(native, &graph));
}
