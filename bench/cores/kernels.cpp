// Launches, modules and compiling.
#include "rig.h"

#include <culvert/nvrtc.h>

namespace {

constexpr int most_arguments = 192;
constexpr Timing launches = {25};

void compare_launch(const char *cell, const Kernel &kernel, const cul_launch_config &config,
                    const cul_argument *arguments, size_t count, void **parameters) {
    cul_launch_config shape = cul_grid(0, 0);
    CUL_CHECK(cul_launch_resolve(kernel.ours, &config, &shape));
    CUlaunchAttribute cooperative = {};
    cooperative.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    cooperative.value.cooperative = 1;
    const CUlaunchConfig theirs = {static_cast<unsigned>(shape.grid.x),
                                   1,
                                   1,
                                   static_cast<unsigned>(shape.block.x),
                                   1,
                                   1,
                                   static_cast<unsigned>(shape.shared_bytes),
                                   rig.native,
                                   &cooperative,
                                   config.cooperative};
    compare(
        cell, "cuLaunchKernel",
        [&] { return cul_launch(rig.stream, kernel.ours, &config, arguments, count); },
        [&] { return cul_cuLaunchKernelEx(&theirs, kernel.theirs, parameters, nullptr); },
        launches);
}

void sweep_arguments() {
    cul_buffer buffers[most_arguments];
    CUdeviceptr addresses[most_arguments];
    void *parameters[most_arguments];
    cul_argument as_values[most_arguments];
    cul_argument as_buffers[most_arguments];
    for (int at = 0; at < most_arguments; at++) {
        CUL_CHECK(cul_buffer_create(rig.stream, 100, nullptr, &buffers[at]));
        addresses[at] = address_of(buffers[at]);
        parameters[at] = &addresses[at];
        as_values[at] = CUL_ARGUMENT(addresses[at]);
        as_buffers[at] = CUL_ARGUMENT(buffers[at]);
    }
    const int counts[] = {0, 4, 17, 64, most_arguments};
    for (const int count : counts) {
        const Kernel kernel = kernel_named(Name("take%d", count));
        compare_launch(Name("launch.values.%d", count), kernel, cul_grid(1, 1), as_values, count,
                       parameters);
        if (count > 0) {
            compare_launch(Name("launch.buffers.%d", count), kernel, cul_grid(1, 1), as_buffers,
                           count, parameters);
        }
    }
    static char large[3001];
    const cul_argument argument = CUL_ARGUMENT(large);
    parameters[0] = large;
    compare_launch("launch.struct.3001B", kernel_named("take_large"), cul_grid(1, 1), &argument, 1,
                   parameters);
    for (const cul_buffer buffer : buffers) {
        CUL_CHECK(cul_buffer_release(buffer));
    }
}

void sweep_shapes() {
    const Kernel kernel = kernel_named("take0");
    cul_launch_config config = cul_grid(7, 96);
    compare_launch("launch.items.100003", kernel, cul_items(100003), nullptr, 0, nullptr);
    config.shared_bytes = 30001;
    compare_launch("launch.shared.30001B", kernel, config, nullptr, 0, nullptr);
    config.cooperative = true;
    compare_launch("launch.cooperative", kernel, config, nullptr, 0, nullptr);
}

void sweep_modules() {
    cul_image_info info = {};
    info.size = sizeof info;
    CUL_CHECK(cul_image_get_info(rig.image, &info));
    cul_kernel kernel;
    CUfunction function;
    compare(
        "module.load_find_release", "cuModuleLoadData, GetFunction and Unload",
        [&] {
            cul_module module;
            CUL_TRY(cul_module_load(rig.gpu, info.code, info.bytes, nullptr, &module));
            CUL_TRY(cul_module_get_kernel(module, "count", &kernel));
            CUL_TRY(cul_kernel_release(kernel));
            return cul_module_release(module);
        },
        [&] {
            CUmodule module;
            CUL_TRY(cul_cuModuleLoadData(&module, info.code));
            CUL_TRY(cul_cuModuleGetFunction(&function, module, "count"));
            return cul_cuModuleUnload(module);
        },
        {40});
    CUmodule module;
    CUL_CHECK(cul_cuModuleLoadData(&module, info.code));
    compare(
        "module.get_kernel", "cuModuleGetFunction",
        [&] {
            CUL_TRY(cul_module_get_kernel(rig.module, "take17", &kernel));
            return cul_kernel_release(kernel);
        },
        [&] { return cul_cuModuleGetFunction(&function, module, "take17"); });
    compare(
        "module.get_global", "cuModuleGetGlobal",
        [&] {
            cul_buffer buffer;
            CUL_TRY(cul_module_get_global(rig.module, "table", &buffer));
            return cul_buffer_release(buffer);
        },
        [&] {
            CUdeviceptr address;
            size_t bytes;
            return cul_cuModuleGetGlobal(&address, &bytes, module, "table");
        });
    int32_t blocks;
    compare(
        "module.occupancy", "cuOccupancyMaxActiveBlocksPerMultiprocessor",
        [&] { return cul_kernel_occupancy(rig.count.ours, 96, 0, &blocks); },
        [&] {
            return cul_cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rig.count.theirs, 96,
                                                                   0);
        });
    CUL_CHECK(cul_cuModuleUnload(module));
}

// Each source differs, so that no cache serves either side.
void compare_compile() {
    int serial = static_cast<int>(static_cast<int64_t>(bench_now_us()) % 1000000000);
    const auto source = [&] { return Name("__global__ void set(int *x) { *x = %d; }", serial++); };
    compare(
        "compile.uncached", "NVRTC on the same source",
        [&] {
            cul_compile_options options = {};
            options.size = sizeof options;
            options.capability = 90;
            options.uncached = true;
            cul_image image;
            CUL_TRY(cul_image_compile(source(), &options, &image, nullptr));
            return cul_image_release(image);
        },
        [&] {
            const char *flag = "-arch=sm_90";
            nvrtcProgram program;
            CUL_TRY(cul_nvrtcCreateProgram(&program, source(), "source.cu", 0, nullptr, nullptr));
            CUL_TRY(cul_nvrtcCompileProgram(program, 1, &flag));
            return cul_nvrtcDestroyProgram(&program);
        },
        {200});
}

} // namespace

void sweep_kernels() {
    sweep_arguments();
    sweep_shapes();
    sweep_modules();
    compare_compile();
}
