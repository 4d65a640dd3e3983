#include "fake/fake.h"
#include "fake/hardware.h"
#include "module/sample.h"
#include "rig/rig.h"
#include "support/check.h"

#define ASSERT_REFUSED(call, status, text)                                                         \
    do {                                                                                           \
        ASSERT_STATUS(call, status);                                                               \
        ASSERT_MESSAGE(text);                                                                      \
    } while (0)

#define CONFIG(...) ((cul_launch_config){.size = sizeof(cul_launch_config), __VA_ARGS__})

static fake_launch last_launch(cul_stream stream) {
    fake_launch last;
    ASSERT_OK(cul_stream_wait(stream));
    fake()->launches(&last);
    return last;
}

Test(launch, passes_values_buffers_spans_and_pointers) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    const cul_kernel store = sample_kernel(at.module, "store");
    const cul_buffer buffer = sample_buffer(at.stream, 16);
    uint32_t *address;
    ASSERT_OK(cul_buffer_address(buffer, (void **)&address));
    uint32_t next = 10;
    for (uint32_t way = 0; way < 3; way++) {
        const cul_span second = cul_span_of(buffer, CUL_U32, 1, 1);
        ASSERT_OK(way == 0   ? CUL_LAUNCH(at.stream, store, cul_grid(1, 1), buffer, next++)
                  : way == 1 ? CUL_LAUNCH(at.stream, store, cul_grid(1, 1), second, next++)
                             : CUL_LAUNCH(at.stream, store, cul_grid(1, 1), address + 2, next++));
        if (test_on_fake()) {
            const struct {
                uint32_t *out;
                uint32_t value;
            } expected = {address + way, 10 + way};
            const fake_launch last = last_launch(at.stream);
            cr_assert_arr_eq(last.arguments, &expected, 12);
        } else {
            cr_assert_eq(sample_word(at.stream, buffer, way), 10 + way);
        }
    }
    const struct {
        double x[3];
    } record = {{1, 2, 3}};
    ASSERT_OK(CUL_LAUNCH(at.stream, sample_kernel(at.module, "wide"), cul_grid(1, 1), record));
    ASSERT_OK(cul_device_close(at.device));
}

Test(launch, checks_arguments_against_the_kernel) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    const cul_kernel store = sample_kernel(at.module, "store");
    const cul_buffer buffer = sample_buffer(at.stream, 16);
    const cul_launch_config one = cul_grid(1, 1);
    const cul_status invalid = CUL_ERROR_INVALID_ARGUMENT;
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, store, one, buffer, 2.0), invalid,
                   "cul_launch(store): argument 2 is 8 bytes, but the kernel takes 4");
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, store, one, buffer), invalid,
                   "1 argument was given, but the kernel takes 2");
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, store, one, buffer, 1, 2), invalid, "3 arguments");
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, store, one, buffer, buffer), invalid,
                   "argument 2 is a buffer");
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, store, one, cul_span_of(buffer, CUL_U32, 2, 3), 1),
                   CUL_ERROR_OUT_OF_RANGE, "argument 1: the span covers bytes 8 to 20");
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, store, cul_items(0), buffer), invalid, "takes 2");

    cul_argument list[2] = {CUL_ARGUMENT(buffer), {NULL, 4, CUL_ARGUMENT_VALUE}};
    ASSERT_REFUSED(cul_launch(at.stream, store, &one, list, 2), invalid, "argument 2 is NULL");
    list[0].kind = CUL_ARGUMENT_SPAN;
    ASSERT_REFUSED(cul_launch(at.stream, store, &one, list, 2), invalid, "its kind has");
    list[0].kind = (cul_argument_kind)9;
    ASSERT_REFUSED(cul_launch(at.stream, store, &one, list, 2), invalid, "unknown kind");
    ASSERT_REFUSED(cul_launch(at.stream, store, &one, NULL, 2), invalid, "arguments is NULL");
    ASSERT_REFUSED(cul_launch(at.stream, store, NULL, list, 2), invalid, "config is NULL");
    ASSERT_REFUSED(cul_launch(at.stream, store, &(cul_launch_config){0}, list, 2), invalid, "size");
    ASSERT_STATUS(cul_launch(at.stream, store, &one, list, SIZE_MAX), CUL_ERROR_OUT_OF_RANGE);

    ASSERT_OK(cul_buffer_release(buffer));
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, store, one, buffer, 1), CUL_ERROR_INVALID_HANDLE,
                   "argument 1: the buffer was released");
    ASSERT_OK(cul_kernel_release(store));
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, store, one), CUL_ERROR_INVALID_HANDLE, "kernel");
    ASSERT_OK(cul_stream_wait(at.stream));
    cr_assert(!test_on_fake() || fake()->launches(NULL) == 0);
    ASSERT_OK(cul_device_close(at.device));
}

Test(launch, a_bad_shape_names_its_limit) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    const cul_kernel nothing = sample_kernel(at.module, "nothing");
    const cul_status range = CUL_ERROR_OUT_OF_RANGE;
    const cul_status invalid = CUL_ERROR_INVALID_ARGUMENT;
    const struct {
        cul_launch_config config;
        cul_status status;
        const char *text;
    } cases[] = {
        {cul_grid(1, 1025), range, "block.x is 1025, but the GPU's limit is 1024"},
        {CONFIG(.grid = {1, 1, 1}, .block = {1, 1, 65}), range, "block.z is 65"},
        {CONFIG(.grid = {1, 1, 1}, .block = {64, 32, 1}), range, "2048 threads, but the GPU's"},
        {cul_grid((UINT64_C(1) << 32) + 1, 1), range, "grid.x is 4294967297"},
        {CONFIG(.grid = {1, 65536, 1}, .block = {1, 1, 1}), range, "limit is 65535"},
        {cul_grid(1, 0), invalid, "block.x is zero"},
        {cul_items(UINT64_MAX), range, "items need"},
        {CONFIG(.items = 5, .grid = {1, 0, 0}), invalid, "not both"},
        {CONFIG(.items = 5, .block = {8, 8, 0}), invalid, "only along x"},
        {CONFIG(.items = 5, .shared_bytes = 1 << 20), range, "shared_bytes is 1048576"},
        {CONFIG(.items = 1 << 30, .cooperative = true), range, "fit at once"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        ASSERT_REFUSED(CUL_LAUNCH(at.stream, nothing, cases[index].config), cases[index].status,
                       cases[index].text);
    }
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, sample_kernel(at.module, "narrow"), cul_grid(1, 128)),
                   range, "the kernel's limit is 96");
    ASSERT_OK(cul_device_close(at.device));
}

Test(launch, items_are_covered_by_the_fewest_blocks) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    const cul_kernel kernels[2] = {sample_kernel(at.module, "nothing"),
                                   sample_kernel(at.module, "narrow")};
    uint64_t seed = 1;
    for (int round = 0; round < 400; round++) {
        cul_launch_config config = cul_items(1 + (test_random(&seed) >> (30 + round % 34)));
        config.shared_bytes = round % 3 == 0 ? test_random(&seed) % 60000 : 0;
        cul_launch_config shape = {.size = sizeof shape};
        ASSERT_OK(cul_launch_resolve(kernels[round % 2], &config, &shape));
        cr_assert_geq(shape.grid.x * shape.block.x, config.items);
        cr_assert_lt((shape.grid.x - 1) * shape.block.x, config.items);

        int32_t chosen;
        ASSERT_OK(cul_kernel_occupancy(kernels[round % 2], (int32_t)shape.block.x,
                                       config.shared_bytes, &chosen));
        for (int32_t threads = 32; threads <= 1024; threads *= 2) {
            int32_t blocks;
            ASSERT_OK(
                cul_kernel_occupancy(kernels[round % 2], threads, config.shared_bytes, &blocks));
            cr_assert_leq(blocks * threads, chosen * (int32_t)shape.block.x);
        }
    }
    ASSERT_OK(cul_device_close(at.device));
}

/* A launch has a short way for usual shapes, which cul_launch_resolve() does not take. */
Test(launch, runs_the_shape_that_resolving_gives) {
    REQUIRE_FAKE();
    const sample at = sample_open();
    const cul_kernel kernel = sample_kernel(at.module, "narrow");
    const uint64_t sizes[] = {0,
                              0,
                              0,
                              1,
                              96,
                              97,
                              232448,
                              232449,
                              INT32_MAX,
                              UINT64_C(1) << 31,
                              (UINT64_C(1) << 32) + 1,
                              UINT64_MAX};
    uint64_t seed = 4;
    for (int round = 0; round < 4000; round++) {
        cul_launch_config config = cul_items(0);
        uint64_t *fields[] = {&config.items, &config.grid.x, &config.block.x, &config.shared_bytes};
        for (size_t index = 0; index < 4; index++) {
            const uint64_t random = test_random(&seed);
            *fields[index] = random & 1 ? 0 : sizes[(random >> 1) % (sizeof sizes / sizeof *sizes)];
        }
        cul_launch_config shape = {.size = sizeof shape};
        const cul_status status = CUL_LAUNCH(at.stream, kernel, config);
        ASSERT_STATUS(cul_launch_resolve(kernel, &config, &shape), status);
        if (status == CUL_OK && shape.grid.x != 0) {
            const fake_launch last = last_launch(at.stream);
            cr_assert(last.grid[0] == shape.grid.x && last.block[0] == shape.block.x &&
                      last.shared_bytes == shape.shared_bytes);
        }
    }
    ASSERT_OK(cul_device_close(at.device));
}

Test(launch, no_items_run_nothing) {
    REQUIRE_FAKE();
    const sample at = sample_open();
    const cul_kernel nothing = sample_kernel(at.module, "nothing");
    ASSERT_OK(CUL_LAUNCH(at.stream, nothing, cul_items(0)));
    ASSERT_OK(CUL_LAUNCH(at.stream, nothing, cul_grid(0, 128)));
    ASSERT_OK(cul_stream_wait(at.stream));
    cr_assert_eq(fake()->launches(NULL), 0);
    ASSERT_OK(cul_device_close(at.device));
}

Test(launch, the_driver_gets_the_whole_configuration) {
    REQUIRE_FAKE();
    const sample at = sample_open();
    const cul_kernel nothing = sample_kernel(at.module, "nothing");
    ASSERT_OK(CUL_LAUNCH(at.stream, nothing,
                         CONFIG(.grid = {4, 6, 0}, .block = {8, 0, 2}, .cluster = {2, 3, 0},
                                .shared_bytes = 200000, .cooperative = true)));
    fake_launch last = last_launch(at.stream);
    cr_assert_arr_eq(last.grid, ((unsigned[]){4, 6, 1}), sizeof last.grid);
    cr_assert_arr_eq(last.block, ((unsigned[]){8, 1, 2}), sizeof last.block);
    cr_assert_arr_eq(last.cluster, ((unsigned[]){2, 3, 1}), sizeof last.cluster);
    cr_assert(last.shared_bytes == 200000 && last.cooperative);

    ASSERT_OK(CUL_LAUNCH(at.stream, nothing,
                         CONFIG(.items = 500, .block = {100, 0, 0}, .cluster = {4, 0, 0})));
    cr_assert_eq(last_launch(at.stream).grid[0], 8);
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, nothing,
                              CONFIG(.grid = {5, 0, 0}, .block = {1, 0, 0}, .cluster = {2, 0, 0})),
                   CUL_ERROR_INVALID_ARGUMENT, "grid.x is 5, which is no multiple of cluster.x, 2");
    ASSERT_OK(cul_device_close(at.device));
}

Test(launch, keeps_to_the_kernels_gpu) {
    REQUIRE_FAKE();
    const sample at = sample_open();
    const cul_kernel store = sample_kernel(at.module, "store");
    cul_device old;
    cul_stream old_stream;
    cul_module old_module;
    ASSERT_OK(cul_device_open(FAKE_OLD, &old));
    ASSERT_OK(cul_stream_create(old, NULL, &old_stream));
    const cul_buffer far = sample_buffer(old_stream, 4);
    ASSERT_REFUSED(CUL_LAUNCH(old_stream, store, cul_items(1), far, 1), CUL_ERROR_WRONG_DEVICE,
                   "loaded on GPU 0");
    ASSERT_REFUSED(CUL_LAUNCH(at.stream, store, cul_items(1), far, 1), CUL_ERROR_WRONG_DEVICE,
                   "argument 1");
    ASSERT_OK(cul_module_load(old, sample_ptx, sizeof sample_ptx, NULL, &old_module));
    ASSERT_REFUSED(CUL_LAUNCH(old_stream, sample_kernel(old_module, "nothing"),
                              CONFIG(.items = 1, .cluster = {2, 0, 0})),
                   CUL_ERROR_UNSUPPORTED, "clusters need capability 90");

    const sample again = sample_open();
    ASSERT_OK(CUL_LAUNCH(again.stream, store, cul_items(1), sample_buffer(at.stream, 4), 1));
    ASSERT_OK(cul_device_close(at.device));
    ASSERT_OK(cul_device_close(again.device));
    ASSERT_OK(cul_device_close(old));
}

Test(launch, a_buffer_released_at_once_is_not_reused_under_the_kernel) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    const cul_kernel store = sample_kernel(at.module, "store");
    cul_stream other;
    ASSERT_OK(cul_stream_create(at.device, NULL, &other));
    const cul_buffer victim = sample_buffer(at.stream, 256);
    void *busy;
    ASSERT_OK(cul_buffer_address(victim, &busy));
    const test_gate gate = test_gate_close(other);
    ASSERT_OK(CUL_LAUNCH(other, store, cul_items(1), victim, 9));
    ASSERT_OK(cul_buffer_release(victim));
    for (int round = 0; round < 100; round++) {
        void *address;
        ASSERT_OK(cul_buffer_address(sample_buffer(at.stream, 256), &address));
        cr_assert_neq(address, busy);
    }
    test_gate_open(gate);
    ASSERT_OK(cul_device_close(at.device));
}

Test(launch, another_librarys_capture_keeps_the_kernel_and_its_buffers) {
    REQUIRE_DRIVER();
    const sample at = sample_open();
    const cul_kernel store = sample_kernel(at.module, "store");
    const cul_buffer buffer = sample_buffer(at.stream, 4);
    cul_device_scope scope;
    ASSERT_OK(cul_device_enter(at.device, &scope));
    CUstream native = test_native(at.stream);
    CUgraph graph;
    CUgraphExec executable;
    ASSERT_OK(cul_cuStreamBeginCapture(native, CU_STREAM_CAPTURE_MODE_GLOBAL));
    ASSERT_STATUS(CUL_LAUNCH(at.stream, store, cul_items(1), buffer), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_OK(CUL_LAUNCH(at.stream, store, cul_grid(1, 1), buffer, 42));
    ASSERT_OK(cul_cuStreamEndCapture(native, &graph));
    ASSERT_OK(cul_kernel_release(store));
    ASSERT_OK(cul_module_release(at.module));
    ASSERT_OK(cul_device_wait(at.device));

    ASSERT_OK(cul_cuGraphInstantiate(&executable, graph, 0));
    ASSERT_OK(cul_cuGraphLaunch(executable, native));
    if (test_on_fake()) {
        cr_assert_eq(last_launch(at.stream).arguments[8], 42);
    } else {
        cr_assert_eq(sample_word(at.stream, buffer, 0), 42);
    }
    ASSERT_OK(cul_cuGraphExecDestroy(executable));
    ASSERT_OK(cul_cuGraphDestroy(graph));
    ASSERT_OK(cul_device_leave(scope));
    ASSERT_OK(cul_device_close(at.device));
}

Test(launch, takes_hundreds_of_arguments) {
    REQUIRE_DRIVER();
    enum { COUNT = 300 };
    static char code[COUNT * 24 + 200];
    char *end =
        stpcpy(code, ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry many(");
    const sample at = sample_open();
    cul_buffer buffers[COUNT];
    cul_argument arguments[COUNT];
    for (int index = 0; index < COUNT; index++) {
        end += sprintf(end, "%s.param .u64 p%d", index == 0 ? "" : ", ", index);
        buffers[index] = sample_buffer(at.stream, 4);
        arguments[index] = (cul_argument){&buffers[index], sizeof *buffers, CUL_ARGUMENT_BUFFER};
    }
    end = stpcpy(end, ") { ret; }");
    cul_module module;
    ASSERT_OK(cul_module_load(at.device, code, (size_t)(end - code), NULL, &module));
    const cul_launch_config one = cul_items(1);
    ASSERT_OK(cul_launch(at.stream, sample_kernel(module, "many"), &one, arguments, COUNT));
    if (test_on_fake()) {
        void *address;
        ASSERT_OK(cul_buffer_address(buffers[COUNT - 1], &address));
        const fake_launch last = last_launch(at.stream);
        cr_assert_arr_eq(last.arguments + 8 * (COUNT - 1), (void *)&address, 8);
    }
    ASSERT_OK(cul_stream_wait(at.stream));
    ASSERT_OK(cul_device_close(at.device));
}

Test(launch, works_where_the_driver_has_no_parameter_table) {
    REQUIRE_FAKE();
    const sample at = sample_open();
    fake()->fail("cuKernelGetParamInfo", 1, CUDA_ERROR_NOT_SUPPORTED);
    const cul_kernel store = sample_kernel(at.module, "store");
    cul_kernel_info info = {.size = sizeof info};
    ASSERT_OK(cul_kernel_get_info(store, &info));
    cr_assert_eq(info.parameter_count, -1);
    ASSERT_OK(CUL_LAUNCH(at.stream, store, cul_items(1), sample_buffer(at.stream, 4), 5));
    cr_assert_eq(last_launch(at.stream).arguments[8], 5);
    ASSERT_OK(cul_device_close(at.device));
}
