/* Users' kernels, compiled and run. */
#include "module/folder.h"
#include "module/sample.h"

#include <culvert/cuda.h>

#define COMPILE(...) (&(cul_compile_options){.size = sizeof(cul_compile_options), __VA_ARGS__})

static sample at;
static cul_device_properties gpu = {.size = sizeof gpu};

static void open_gpu(void) {
    REQUIRE_GPU();
    at = sample_open();
    ASSERT_OK(cul_device_get_properties(at.device, &gpu));
}

static void close_gpu(void) {
    if (at.device.id != 0) {
        CUL_CHECK(cul_device_close(at.device));
    }
}

TestSuite(kernels, .init = open_gpu, .fini = close_gpu);

static cul_module compile(const char *source, const cul_compile_options *options) {
    cul_module module;
    ASSERT_OK(cul_module_compile(at.device, source, options, &module, NULL));
    return module;
}

static cul_buffer zeros(size_t words) {
    const cul_buffer buffer = sample_buffer(at.stream, 4 * words);
    ASSERT_OK(cul_memset(at.stream, cul_span_of(buffer, CUL_U32, 0, words), 0));
    return buffer;
}

Test(kernels, run_a_thread_for_the_last_of_any_number_of_items) {
    const cul_module module =
        compile("__global__ void ends(unsigned *hits, unsigned long long count) {\n"
                "    const auto i = blockIdx.x * (unsigned long long)blockDim.x + threadIdx.x;\n"
                "    if (i < count && count - i <= 3) atomicAdd(hits, 1);\n"
                "}",
                NULL);
    const uint64_t counts[] = {0, 1, 257, INT32_MAX, UINT64_C(1) << 31, (UINT64_C(1) << 32) + 1};
    for (size_t index = 0; index < sizeof counts / sizeof *counts; index++) {
        const uint64_t count = counts[index];
        const cul_buffer hits = zeros(1);
        ASSERT_OK(
            CUL_LAUNCH(at.stream, sample_kernel(module, "ends"), cul_items(count), hits, count));
        cr_assert_eq(sample_word(at.stream, hits, 0), count < 3 ? count : 3);
    }
}

Test(kernels, use_instantiations_and_every_kind_of_global) {
    const cul_module module = compile(
        "__constant__ int factor; __managed__ int total; namespace n { __device__ int seen; }\n"
        "template <int N> __device__ int bias = N;\n"
        "struct pair { char c; double d; };\n"
        "template <class T> __global__ void mix(char a, pair p, T b) {\n"
        "    total = n::seen = factor * (a + p.c + p.d + b) + bias<5>;\n"
        "}",
        COMPILE(.instantiations = STRINGS("mix<short>", "mix<float>", "&bias<5>")));
    cul_buffer globals[4];
    const char *const names[4] = {"factor", "total", "n::seen", "bias<5>"};
    for (int index = 0; index < 4; index++) {
        ASSERT_OK(cul_module_get_global(module, names[index], &globals[index]));
    }
    ASSERT_OK(cul_upload(at.stream, cul_span_of(globals[0], CUL_I32, 0, 1), &(int){10}));
    const struct {
        char c;
        double d;
    } pair = {2, 3};
    ASSERT_OK(CUL_LAUNCH(at.stream, sample_kernel(module, "mix<short>"), cul_grid(1, 1), (char)1,
                         pair, (short)4));
    cr_assert_eq(sample_word(at.stream, globals[2], 0), 105);
    cr_assert_eq(sample_word(at.stream, globals[3], 0), 5);
    cul_buffer_info total = {.size = sizeof total};
    ASSERT_OK(cul_buffer_get_info(globals[1], &total));
    cr_assert(total.memory == CUL_MEMORY_MANAGED && *(int *)total.host_address == 105);

    cul_kernel kernel;
    ASSERT_STATUS(cul_module_get_kernel(module, "mix<int>", &kernel), CUL_ERROR_NOT_FOUND);
    ASSERT_MESSAGE("it has mix<float>, mix<short>");
    ASSERT_STATUS(cul_module_get_global(module, "nope", globals), CUL_ERROR_NOT_FOUND);
    ASSERT_MESSAGE("factor, total");
}

Test(kernels, get_all_the_shared_memory) {
    const cul_kernel kernel =
        sample_kernel(compile("__global__ void far(unsigned *out, int words) {\n"
                              "    __shared__ volatile unsigned fixed[100];\n"
                              "    extern __shared__ volatile unsigned rest[];\n"
                              "    fixed[words % 100] = 1, rest[words - 1] = words;\n"
                              "    *out = rest[words - 1] + fixed[words % 100];\n"
                              "}",
                              NULL),
                      "far");
    cul_kernel_info info = {.size = sizeof info};
    ASSERT_OK(cul_kernel_get_info(kernel, &info));
    cr_assert_eq(info.static_shared_bytes + info.max_dynamic_shared_bytes,
                 gpu.max_shared_per_block);
    cul_launch_config config = cul_items(1);
    config.shared_bytes = (uint64_t)info.max_dynamic_shared_bytes;
    const int words = info.max_dynamic_shared_bytes / 4;
    const cul_buffer out = zeros(1);
    ASSERT_OK(CUL_LAUNCH(at.stream, kernel, config, out, words));
    cr_assert_eq(sample_word(at.stream, out, 0), (uint32_t)words + 1);
    config.shared_bytes++;
    ASSERT_STATUS(CUL_LAUNCH(at.stream, kernel, config, out, words), CUL_ERROR_OUT_OF_RANGE);
}

Test(kernels, run_in_clusters) {
    SKIP_UNLESS(gpu.cluster_launch, "needs clusters");
    const cul_module module =
        compile("__global__ void any(unsigned *out) { *out = __clusterSizeInBlocks(); }\n"
                "__global__ void __cluster_dims__(4, 1, 1) four(unsigned *out) {\n"
                "    *out = 100 * gridDim.x + __clusterSizeInBlocks();\n"
                "}",
                NULL);
    const cul_buffer out = zeros(1);
    cul_launch_config config = cul_grid(32, 32);
    for (config.cluster.x = 1; config.cluster.x <= (gpu.capability == 90 ? 16 : 8);
         config.cluster.x *= 2) {
        ASSERT_OK(CUL_LAUNCH(at.stream, sample_kernel(module, "any"), config, out));
        cr_assert_eq(sample_word(at.stream, out, 0), config.cluster.x);
    }
    config.cluster.x = 32;
    ASSERT_STATUS(CUL_LAUNCH(at.stream, sample_kernel(module, "any"), config, out),
                  CUL_ERROR_OUT_OF_RANGE);
    ASSERT_MESSAGE("a cluster has 32 blocks");

    const cul_kernel four = sample_kernel(module, "four");
    ASSERT_OK(CUL_LAUNCH(at.stream, four, cul_items(1), out));
    cr_assert_eq(sample_word(at.stream, out, 0), 404);
    config.cluster.x = 2;
    ASSERT_STATUS(CUL_LAUNCH(at.stream, four, config, out), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("demands a cluster of 4 by 1 by 1");
}

Test(kernels, synchronise_the_largest_cooperative_grid) {
    const cul_kernel kernel = sample_kernel(
        compile("#include <cooperative_groups.h>\n"
                "__global__ void meet(unsigned *words) {\n"
                "    if (threadIdx.x == 0) atomicAdd(words, 1);\n"
                "    cooperative_groups::this_grid().sync();\n"
                "    if (threadIdx.x == 0 && *words == gridDim.x) atomicAdd(words + 1, 1);\n"
                "}",
                NULL),
        "meet");
    int32_t each;
    ASSERT_OK(cul_kernel_occupancy(kernel, 128, 0, &each));
    cul_launch_config config = cul_grid((uint64_t)each * (uint64_t)gpu.multiprocessors, 128);
    config.cooperative = true;
    const cul_buffer words = zeros(2);
    ASSERT_OK(CUL_LAUNCH(at.stream, kernel, config, words));
    cr_assert_eq(sample_word(at.stream, words, 1), config.grid.x);
    config.grid.x++;
    ASSERT_STATUS(CUL_LAUNCH(at.stream, kernel, config, words), CUL_ERROR_OUT_OF_RANGE);
}

Test(kernels, run_linked_with_lto_ir) {
    cul_image part;
    ASSERT_OK(cul_image_compile("__device__ int twice(int x) { return 2 * x; }",
                                COMPILE(.capability = 75, .output = CUL_CODE_LTO_IR), &part, NULL));
    const char source[] = "extern __device__ int twice(int);\n"
                          "template <int N> __global__ void use(int *out) { *out = twice(N); }";
    cul_compile_options *options =
        COMPILE(.instantiations = STRINGS("use<21>"), .link = &part, .link_count = 1);
    for (int round = 0; round < 2; round++) {
        const cul_buffer out = zeros(1);
        ASSERT_OK(CUL_LAUNCH(at.stream, sample_kernel(compile(source, options), "use<21>"),
                             cul_items(1), out));
        cr_assert_eq(sample_word(at.stream, out, 0), 42);
        options->capability = 75;
        options->output = CUL_CODE_PTX;
    }
    cul_module module;
    ASSERT_STATUS(cul_module_load_image(at.device, part, NULL, &module), CUL_ERROR_INVALID_IMAGE);
    ASSERT_MESSAGE("cul_image_link");
}

Test(kernels, bad_images_say_what_is_wrong) {
    cul_image image;
    cul_module module;
    const int32_t other = gpu.capability / 10 == 8 ? 90 : 80;
    ASSERT_OK(
        cul_image_compile("__global__ void k() {}", COMPILE(.capability = other), &image, NULL));
    ASSERT_STATUS(cul_module_load_image(at.device, image, NULL, &module), CUL_ERROR_INVALID_IMAGE);
    ASSERT_MESSAGE(other == 90 ? "code for sm_90" : "code for sm_80");
    ASSERT_MESSAGE("compile it for this GPU");

    const char wrong[] =
        ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { frobnicate; }";
    ASSERT_STATUS(cul_module_load(at.device, wrong, sizeof wrong, NULL, &module),
                  CUL_ERROR_INVALID_IMAGE);
    ASSERT_MESSAGE("frobnicate");
}

#ifdef HAVE_FATBINS
Test(kernels, load_from_nvccs_fatbins) {
    const char *const paths[] = {"share/sample_plain.fatbin", "share/sample_packed.fatbin"};
    for (int index = 0; index < 2; index++) {
        cul_module module;
        cul_buffer last;
        cul_kernel kernel;
        ASSERT_OK(cul_module_load_file(at.device, paths[index], NULL, &module));
        ASSERT_OK(cul_module_get_global(module, "last_value", &last));
        ASSERT_OK(CUL_LAUNCH(at.stream, sample_kernel(module, "sample::store"), cul_items(1),
                             zeros(1), 8));
        cr_assert_eq(sample_word(at.stream, last, 0), 8);
        ASSERT_STATUS(cul_module_get_kernel(module, "store", &kernel), CUL_ERROR_NOT_FOUND);
        ASSERT_MESSAGE("it has sample::store");
    }
}
#endif

/* A launch leaves the thread's capture mode alone, though the driver may allocate for it. */
Test(kernels, first_launches_do_not_break_other_codes_capture) {
    const cul_module module = compile("__global__ void deep(unsigned *out, int at) {\n"
                                      "    volatile unsigned local[512];\n"
                                      "    for (int i = 0; i < 512; i++) local[i] = i;\n"
                                      "    *out = local[at];\n"
                                      "}\n"
                                      "__global__ void heap() { printf(\"%.0s\", malloc(0)); }",
                                      NULL);
    const cul_kernel deep = sample_kernel(module, "deep");
    const cul_kernel heap = sample_kernel(module, "heap");
    const cul_buffer out = zeros(1);
    cul_launch_config together = cul_grid(2, 32);
    together.cooperative = gpu.cooperative_launch;
    cul_launch_config clustered = cul_grid(2, 32);
    clustered.cluster.x = gpu.cluster_launch ? 2 : 0;
    cul_event event;
    cul_device_scope scope;
    CUstream other;
    CUgraph graph;
    ASSERT_OK(cul_event_create(at.device, NULL, &event));
    ASSERT_OK(cul_device_enter(at.device, &scope));
    ASSERT_OK(cul_cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    ASSERT_OK(cul_cuStreamBeginCapture(other, CU_STREAM_CAPTURE_MODE_GLOBAL));
    ASSERT_OK(CUL_LAUNCH(at.stream, heap, cul_grid(1, 1)));
    ASSERT_OK(CUL_LAUNCH(at.stream, deep, cul_items(100), out, 1));
    ASSERT_OK(CUL_LAUNCH(at.stream, deep, together, out, 2));
    ASSERT_OK(CUL_LAUNCH(at.stream, deep, clustered, out, 3));
    ASSERT_OK(cul_event_record(at.stream, event));
    ASSERT_OK(cul_cuStreamEndCapture(other, &graph));
    cr_assert_eq(sample_word(at.stream, out, 0), 3);
    ASSERT_OK(cul_cuGraphDestroy(graph));
    ASSERT_OK(cul_cuStreamDestroy(other));
    ASSERT_OK(cul_device_leave(scope));
}
