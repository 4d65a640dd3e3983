// The sets of threads that a collective runs on.
#ifndef CULVERT_DEVICE_GROUP_CUH
#define CULVERT_DEVICE_GROUP_CUH

#include <culvert/device/index.cuh>

namespace cul {

/** Lanes of a warp. A power of two cuts each warp into independent groups of `Width`; any other
 *  width means the first `Width` lanes. */
template <int Width = warp_size>
struct warp {
    static_assert(Width >= 1 && Width <= warp_size, "a warp has 1 to 32 lanes");
    static constexpr int size = Width;
    /** The width that shuffle instructions need. */
    static constexpr int shuffle_width = is_power_of_two(Width) ? Width : warp_size;

    CUL_FN static int rank() {
        return lane_index() & (shuffle_width - 1);
    }
    CUL_FN static int first_lane() {
        return shuffle_width == warp_size ? 0 : lane_index() - rank();
    }
    /** The group's first `lanes` lanes, as a mask over the whole warp. */
    CUL_FN static u32 mask(int lanes = Width) {
        return shuffle_width == warp_size ? low_bits(lanes) : low_bits(lanes) << first_lane();
    }
    CUL_FN static void sync() {
        __syncwarp(mask());
    }
};

/** A whole block, which has exactly `Threads` threads in any shape. */
template <int Threads>
struct block {
    static_assert(Threads >= 1 && Threads <= 1024, "a block has 1 to 1024 threads");
    static constexpr int size = Threads;
    static constexpr int warps = div_up(Threads, warp_size);

    CUL_FN static int rank() {
        const u32 index = u32(thread_index());
        __builtin_assume(index < Threads);
        return int(index);
    }
    /** The lanes that the calling warp has. */
    CUL_FN static int lanes() {
        return Threads % warp_size == 0 ? warp_size
                                        : cul::min(Threads - (rank() & -warp_size), warp_size);
    }
    CUL_FN static void sync() {
        __syncthreads();
    }
};

} // namespace cul

#endif
