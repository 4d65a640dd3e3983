/* Launches, which are checked, queued and remembered, and run nothing. */
#include "fake/driver.h"

#include <limits.h>

static CUresult check_shape(const fake_launch *launch, CUfunction function) {
    const unsigned *grid = launch->grid, *block = launch->block;
    const uint64_t threads = (uint64_t)block[0] * block[1] * block[2];
    FAKE_REQUIRE(grid[0] && grid[1] && grid[2] && threads);
    FAKE_REQUIRE(grid[0] <= INT_MAX && grid[1] <= 65535 && grid[2] <= 65535 && block[2] <= 64);
    FAKE_REQUIRE(threads <=
                 (uint64_t)function->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK]);
    FAKE_REQUIRE(launch->shared_bytes <=
                 (unsigned)function->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES]);
    return CUDA_SUCCESS;
}

static CUresult copy_arguments(fake_launch *launch, CUfunction function,
                               const CUDA_KERNEL_NODE_PARAMS *kernel) {
    const char *packed = NULL;
    for (void **extra = kernel->extra; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        packed = extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER ? extra[1] : packed;
    }
    FAKE_REQUIRE(!packed || !kernel->kernelParams);
    for (int i = 0; i < function->parameter_count; ++i) {
        FAKE_REQUIRE(packed || (kernel->kernelParams && kernel->kernelParams[i]));
        const size_t offset = function->offsets[i];
        memcpy(launch->arguments + offset, packed ? packed + offset : kernel->kernelParams[i],
               function->sizes[i]);
        launch->argument_bytes = offset + function->sizes[i];
    }
    return CUDA_SUCCESS;
}

CUresult fake_describe_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel, CUcontext context,
                              fake_work *work) {
    FAKE_REQUIRE(kernel);
    CUfunction function = kernel->func ? kernel->func : (CUfunction)kernel->kern;
    FAKE_REQUIRE(function);
    FAKE_TRY(fake_check(function, FAKE_FUNCTION));
    FAKE_TRY(fake_module_check_runs(function->module, context));
    fake_launch launch = {.grid = {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
                          .block = {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ},
                          .shared_bytes = kernel->sharedMemBytes};
    memcpy(launch.name, function->name, sizeof launch.name);
    FAKE_TRY(check_shape(&launch, function));
    FAKE_TRY(copy_arguments(&launch, function, kernel));
    fake_work described = {.kind = FAKE_KERNEL,
                           .launch = &launch,
                           .kernel = function,
                           .serial = function->object.serial};
    FAKE_TRY(fake_work_check(&described, context));
    *work = fake_work_clone(&described);
    return CUDA_SUCCESS;
}

static int blocks_per_multiprocessor(unsigned threads, size_t shared_bytes) {
    const size_t shared = (size_t)(fake_current()->hardware.shared_kibibytes + 1) << 10;
    const size_t by_threads = 2048 / ((threads + 31) / 32 * 32);
    const size_t by_shared = shared / (shared_bytes + 1024);
    const size_t blocks = by_threads < by_shared ? by_threads : by_shared;
    return blocks < 32 ? (int)blocks : 32;
}

static CUresult apply(const CUlaunchAttribute *attribute, fake_launch *launch) {
    const fake_hardware *hardware = &fake_current()->hardware;
    const unsigned *grid = launch->grid, *block = launch->block;
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attribute->value.cooperative) {
        launch->cooperative = true;
        const int most =
            hardware->multiprocessors *
            blocks_per_multiprocessor(block[0] * block[1] * block[2], launch->shared_bytes);
        if ((uint64_t)grid[0] * grid[1] * grid[2] > (uint64_t)most) {
            return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
        }
    } else if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
        launch->overlaps = attribute->value.programmaticStreamSerializationAllowed;
    } else if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
        memcpy(launch->cluster, &attribute->value.clusterDim, sizeof launch->cluster);
        for (int i = 0; i < 3; ++i) {
            if (hardware->capability < 90 || !launch->cluster[i] || grid[i] % launch->cluster[i]) {
                return CUDA_ERROR_INVALID_CLUSTER_SIZE;
            }
        }
    }
    return CUDA_SUCCESS;
}

static CUresult start(const CUlaunchConfig *config, CUfunction function, void **arguments,
                      void **extra) {
    FAKE_REQUIRE(config);
    CUstream stream = config->hStream;
    FAKE_TRY(fake_stream_resolve_current(&stream));
    const CUDA_KERNEL_NODE_PARAMS kernel = {.func = function,
                                            .gridDimX = config->gridDimX,
                                            .gridDimY = config->gridDimY,
                                            .gridDimZ = config->gridDimZ,
                                            .blockDimX = config->blockDimX,
                                            .blockDimY = config->blockDimY,
                                            .blockDimZ = config->blockDimZ,
                                            .sharedMemBytes = config->sharedMemBytes,
                                            .kernelParams = arguments,
                                            .extra = extra};
    fake_work work;
    FAKE_TRY(fake_describe_kernel(&kernel, fake_current(), &work));
    for (unsigned i = 0; i < config->numAttrs; ++i) {
        const CUresult result = apply(&config->attrs[i], work.launch);
        if (result != CUDA_SUCCESS) {
            fake_work_clear(&work);
            return result;
        }
    }
    return fake_submit(stream, work);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    FAKE_ENTER(FAKE_CONTEXT);
    return start(config, function, arguments, extra);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
    FAKE_ENTER(FAKE_CONTEXT);
    const CUlaunchConfig config = {grid_x,  grid_y,       grid_z, block_x, block_y,
                                   block_z, shared_bytes, stream, NULL,    0};
    return start(&config, function, arguments, extra);
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *kernel) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(node, FAKE_NODE));
    FAKE_REQUIRE(kernel && node->work.kind == FAKE_KERNEL);
    fake_launch *launch = node->work.launch;
    for (int i = 0; i < node->work.kernel->parameter_count; ++i) {
        node->arguments[i] = launch->arguments + node->work.kernel->offsets[i];
    }
    *kernel = (CUDA_KERNEL_NODE_PARAMS){.func = node->work.kernel,
                                        .gridDimX = launch->grid[0],
                                        .gridDimY = launch->grid[1],
                                        .gridDimZ = launch->grid[2],
                                        .blockDimX = launch->block[0],
                                        .blockDimY = launch->block[1],
                                        .blockDimZ = launch->block[2],
                                        .sharedMemBytes = launch->shared_bytes,
                                        .kernelParams = node->arguments};
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue *value) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(node, FAKE_NODE));
    FAKE_REQUIRE(value && node->work.kind == FAKE_KERNEL);
    return apply(&(CUlaunchAttribute){.id = id, .value = *value}, node->work.launch);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(function, FAKE_FUNCTION));
    FAKE_REQUIRE(blocks && threads > 0);
    const bool fits = threads <= function->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK];
    *blocks = fits ? blocks_per_multiprocessor((unsigned)threads, shared_bytes) : 0;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function,
                                            const CUlaunchConfig *config) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(function, FAKE_FUNCTION));
    FAKE_REQUIRE(size && config);
    *size = function->attributes[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] ? 16 : 8;
    return fake_current()->hardware.capability >= 90 ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}
