#include "module/shape.h"

#include <inttypes.h>

enum { PORTABLE_CLUSTER = 8, LARGEST_CLUSTER_SIDE = 1024 };

static const cul_device_properties *gpu_of(const culi_function *function) {
    return &function->module->resource.device->properties;
}

static uint64_t volume(const uint32_t sizes[3]) {
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

static bool is_given(cul_dim3 sizes) {
    return (sizes.x | sizes.y | sizes.z) != 0;
}

static inline cul_status narrow(cul_dim3 given, const int32_t limits[3], const char *name,
                                uint32_t sizes[3]) {
    const uint64_t wide[3] = {given.x, culi_or_one(given.y), culi_or_one(given.z)};
    for (int axis = 0; axis < 3; axis++) {
        if (CULI_UNLIKELY(wide[axis] > (uint64_t)limits[axis])) {
            return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                             "%s.%c is %" PRIu64 ", but the GPU's limit is %" PRId32, name,
                             'x' + axis, wide[axis], limits[axis]);
        }
        sizes[axis] = (uint32_t)wide[axis];
    }
    return CUL_OK;
}

cul_status culi_function_occupancy(const culi_function *function, int32_t threads,
                                   uint64_t shared_bytes, int32_t *blocks) {
    *blocks = 0;
    if (threads > function->info.max_threads_per_block ||
        shared_bytes > (uint64_t)function->info.max_dynamic_shared_bytes) {
        return CUL_OK;
    }
    return cul_cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function->native, threads,
                                                           shared_bytes);
}

static cul_status choose_block(culi_function *function, uint32_t shared_bytes, uint32_t *threads) {
    /* Among equals the first wins: 256 is large enough to hide the cost of starting a block, and
     * small enough to spread a short launch over the GPU. */
    static const int32_t candidates[] = {256, 128, 512, 1024, 64, 32, 16, 8, 4, 2, 1};
    if ((*threads = culi_known_block(function, shared_bytes)) != 0) {
        return CUL_OK;
    }
    int32_t most = 0;
    *threads = 1;
    for (size_t at = 0; at < sizeof candidates / sizeof *candidates &&
                        most < gpu_of(function)->max_threads_per_multiprocessor;
         at++) {
        int32_t blocks;
        CUL_TRY(culi_function_occupancy(function, candidates[at], shared_bytes, &blocks));
        if (blocks * candidates[at] > most) {
            most = blocks * candidates[at];
            *threads = (uint32_t)candidates[at];
        }
    }
    atomic_store_explicit(&function->best_block, (uint64_t)shared_bytes << 32 | *threads,
                          memory_order_relaxed);
    return CUL_OK;
}

static cul_status resolve_block(culi_function *function, const cul_launch_config *config,
                                culi_shape *shape) {
    const cul_device_properties *gpu = gpu_of(function);
    CUL_TRY(narrow(config->block, gpu->max_block, "block", shape->block));
    if (!is_given(config->block) && config->grid.x == 0) {
        return choose_block(function, shape->shared_bytes, &shape->block[0]);
    }
    const uint64_t threads = volume(shape->block);
    if (CULI_LIKELY(threads != 0 && threads <= (uint64_t)function->info.max_threads_per_block)) {
        return CUL_OK;
    }
    if (threads == 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "block.x is zero; give a block, or `items` in place of a grid");
    }
    if (threads > (uint64_t)gpu->max_threads_per_block) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "a block has %" PRIu64 " threads, but the GPU's limit is %" PRId32,
                         threads, gpu->max_threads_per_block);
    }
    return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                     "a block has %" PRIu64 " threads, but the kernel's limit is %" PRId32
                     ", from its launch bounds or its %" PRId32 " registers a thread",
                     threads, function->info.max_threads_per_block,
                     function->info.registers_per_thread);
}

static cul_status resolve_cluster(const culi_function *function, cul_dim3 given,
                                  culi_shape *shape) {
    static const int32_t limits[3] = {LARGEST_CLUSTER_SIDE, LARGEST_CLUSTER_SIDE,
                                      LARGEST_CLUSTER_SIDE};
    const int32_t *required = function->info.required_cluster;
    const cul_dim3 demanded = {(uint64_t)required[0], culi_or_one((uint64_t)required[1]),
                               culi_or_one((uint64_t)required[2])};
    if (!gpu_of(function)->cluster_launch) {
        return culi_fail(CUL_ERROR_UNSUPPORTED, "clusters need capability 90, and the %s has %d",
                         gpu_of(function)->name, (int)gpu_of(function)->capability);
    }
    CUL_TRY(narrow(is_given(given) ? given : demanded, limits, "cluster", shape->cluster));
    if (shape->cluster[0] == 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "cluster.x is zero, but y or z is not");
    }
    if (demanded.x != 0 && (shape->cluster[0] != demanded.x || shape->cluster[1] != demanded.y ||
                            shape->cluster[2] != demanded.z)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the kernel's source demands a cluster of %" PRIu64 " by %" PRIu64
                         " by %" PRIu64 " blocks",
                         demanded.x, demanded.y, demanded.z);
    }
    return CUL_OK;
}

static cul_status cover_items(const culi_function *function, const cul_launch_config *config,
                              culi_shape *shape) {
    if (shape->block[1] * shape->block[2] != 1 || shape->cluster[1] * shape->cluster[2] > 1) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "with `items`, the block and the cluster can extend only along x");
    }
    uint64_t blocks = (config->items - 1) / shape->block[0] + 1;
    const uint64_t limit = (uint64_t)gpu_of(function)->max_grid[0];
    if (shape->cluster[0] > 1 && blocks <= limit) {
        blocks = (blocks + shape->cluster[0] - 1) / shape->cluster[0] * shape->cluster[0];
    }
    if (blocks > limit) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "%" PRIu64 " items need %" PRIu64 " blocks of %" PRIu32
                         " threads, but the GPU's limit is %" PRIu64,
                         config->items, blocks, shape->block[0], limit);
    }
    shape->grid[0] = (uint32_t)blocks;
    return CUL_OK;
}

static cul_status check_cluster(const culi_function *function, const culi_shape *shape) {
    for (int axis = 0; axis < 3; axis++) {
        if (shape->grid[axis] % shape->cluster[axis] != 0) {
            return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                             "grid.%c is %" PRIu32 ", which is no multiple of cluster.%c, %" PRIu32,
                             'x' + axis, shape->grid[axis], 'x' + axis, shape->cluster[axis]);
        }
    }
    if (volume(shape->cluster) <= PORTABLE_CLUSTER) {
        return CUL_OK;
    }
    CUlaunchConfig native;
    CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES];
    culi_shape_to_native(shape, &native, attributes);
    native.numAttrs = 0;
    int limit;
    CUL_TRY(cul_cuOccupancyMaxPotentialClusterSize(&limit, function->native, &native));
    if (volume(shape->cluster) > (uint64_t)limit) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "a cluster has %" PRIu64 " blocks, but the GPU's limit for these is %d",
                         volume(shape->cluster), limit);
    }
    return CUL_OK;
}

static cul_status check_cooperative(const culi_function *function, const culi_shape *shape) {
    const cul_device_properties *gpu = gpu_of(function);
    if (!gpu->cooperative_launch) {
        return culi_fail(CUL_ERROR_UNSUPPORTED, "the %s has no cooperative launches", gpu->name);
    }
    int32_t each;
    CUL_TRY(culi_function_occupancy(function, (int32_t)volume(shape->block), shape->shared_bytes,
                                    &each));
    const uint64_t limit = (uint64_t)each * (uint64_t)gpu->multiprocessors;
    if (volume(shape->grid) > limit) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "a cooperative launch has %" PRIu64 " blocks, but only %" PRIu64
                         " fit at once: %" PRId32 " on each of %" PRId32 " multiprocessors",
                         volume(shape->grid), limit, each, gpu->multiprocessors);
    }
    return CUL_OK;
}

cul_status culi_shape_resolve(culi_function *function, const cul_launch_config *config,
                              culi_shape *shape) {
    CULI_REQUIRE(config);
    cul_launch_config ours;
    if (CULI_UNLIKELY(config->size != sizeof ours)) {
        CUL_TRY(culi_read_options(&ours, sizeof ours, config));
        config = &ours;
    }
    if (config->items != 0 && is_given(config->grid)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "give `items` or `grid`, and not both");
    }
    const cul_kernel_info *info = &function->info;
    if (config->shared_bytes > (uint64_t)info->max_dynamic_shared_bytes) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                         "shared_bytes is %" PRIu64 ", but the limit is %" PRId32
                         ": the GPU's %" PRId32 " less the kernel's static %" PRId32,
                         config->shared_bytes, info->max_dynamic_shared_bytes,
                         gpu_of(function)->max_shared_per_block, info->static_shared_bytes);
    }
    *shape = (culi_shape){.shared_bytes = (uint32_t)config->shared_bytes,
                          .cooperative = config->cooperative};
    CUL_TRY(narrow(config->grid, gpu_of(function)->max_grid, "grid", shape->grid));
    CUL_TRY(resolve_block(function, config, shape));
    if (is_given(config->cluster) || info->required_cluster[0] != 0) {
        CUL_TRY(resolve_cluster(function, config->cluster, shape));
    }
    if (config->items != 0) {
        CUL_TRY(cover_items(function, config, shape));
    }
    if (shape->grid[0] != 0 && shape->cluster[0] != 0) {
        CUL_TRY(check_cluster(function, shape));
    }
    return shape->cooperative ? check_cooperative(function, shape) : CUL_OK;
}

unsigned culi_shape_attributes(const culi_shape *shape,
                               CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES]) {
    unsigned count = 0;
    if (shape->cluster[0] != 0) {
        attributes[count++] = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {shape->cluster[0], culi_or_one(shape->cluster[1]),
                                 culi_or_one(shape->cluster[2])}};
    }
    if (shape->cooperative) {
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    }
    if (shape->overlap) {
        attributes[count++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    }
    return count;
}
