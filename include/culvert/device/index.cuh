// Where a thread stands in its warp, block and grid, and loops that stride by each of them.
// Indices are linear over all three dimensions, x first.
#ifndef CULVERT_DEVICE_INDEX_CUH
#define CULVERT_DEVICE_INDEX_CUH

#include <culvert/device/math.cuh>
#include <culvert/device/ptx.cuh>

namespace cul {

constexpr int warp_size = 32;
constexpr u32 all_lanes = 0xffffffffu;

CUL_FN int lane_index() {
    const u32 lane = detail::lane_register();
    __builtin_assume(lane < warp_size);
    return int(lane);
}

/** This thread within its block. */
CUL_FN int thread_index() {
    return int(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z));
}

/** The threads of a block. */
CUL_FN int thread_count() {
    return int(blockDim.x * blockDim.y * blockDim.z);
}

/** This warp within its block. */
CUL_FN int warp_index() {
    return int(u32(thread_index()) / warp_size);
}

/** The warps of a block, a partial one included. */
CUL_FN int warp_count() {
    return div_up(thread_count(), warp_size);
}

/** The lanes that this warp has: fewer than 32 in the last warp of an odd block. */
CUL_FN int lane_count() {
    return cul::min(thread_count() - warp_index() * warp_size, warp_size);
}

CUL_FN u64 block_index() {
    return blockIdx.x + u64(gridDim.x) * (blockIdx.y + gridDim.y * blockIdx.z);
}

CUL_FN u64 block_count() {
    return u64(gridDim.x) * (gridDim.y * gridDim.z);
}

CUL_FN u64 grid_thread_index() {
    return block_index() * thread_count() + thread_index();
}

CUL_FN u64 grid_thread_count() {
    return block_count() * thread_count();
}

/** `first`, `first + step`, ... below `limit`, for a range-based for loop. It steps in 64 bits,
 *  so a limit near the top of a narrower type ends too. */
template <class Index>
struct strided_range {
    u64 first, limit, step;

    struct iterator {
        u64 at, step;

        CUL_FN Index operator*() const {
            return Index(at);
        }
        CUL_FN void operator++() {
            at += step;
        }
        CUL_FN bool operator!=(u64 end) const {
            return at < end;
        }
    };
    CUL_FN iterator begin() const {
        return {first, step};
    }
    CUL_FN u64 end() const {
        return limit;
    }
};

/** This thread's share of [0, count) when the whole grid works on it. */
template <class Index>
CUL_FN strided_range<Index> grid_stride(Index count) {
    return {grid_thread_index(), u64(cul::max(count, 0)), grid_thread_count()};
}

template <class Index>
CUL_FN strided_range<Index> block_stride(Index count) {
    return {u64(thread_index()), u64(cul::max(count, 0)), u64(thread_count())};
}

template <class Index>
CUL_FN strided_range<Index> warp_stride(Index count) {
    return {u64(lane_index()), u64(cul::max(count, 0)), u64(lane_count())};
}

/** Suspends this thread for at least `nanoseconds` by the device's clock. */
CUL_FN void sleep_for(u64 nanoseconds) {
    const u64 start = clock_nanoseconds();
    for (u64 passed = 0; passed < nanoseconds; passed = clock_nanoseconds() - start) {
        __nanosleep(u32(cul::min((nanoseconds - passed) / 2, 100000)));
    }
}

} // namespace cul

#endif
