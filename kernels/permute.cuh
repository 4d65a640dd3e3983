// Gather and scatter. Reads each index, and moves each element as words of the widest type that
// its size and addresses allow, neighbouring threads taking neighbouring words.
#ifndef CULVERT_KERNELS_PERMUTE_CUH
#define CULVERT_KERNELS_PERMUTE_CUH

#include "indices.cuh"

#include <culvert/device/warp.cuh>

namespace culi {

template <int WordSize>
struct permute {
    using arguments = culi_permute_arguments;
    using word = word_of<WordSize>;
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks = 4;
    static constexpr int rows = CULI_ITEMS_IN_FLIGHT;

    CUL_FN static void run(const arguments &a, user_state) {
        const u64 block_start = u64(blockIdx.x) * threads * rows;
        const u64 block_element = a.words == 1 ? block_start : block_start / a.words;
        const u32 block_word = u32(block_start - block_element * a.words);
        // Where each word is on the side that the indices point into.
        u64 far[rows];
        bool valid[rows];
        u32 skipped = 0;
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            const u32 offset = block_word + row * threads + threadIdx.x;
            const u32 elements = a.words == 1 ? offset : offset / u32(a.words);
            const u32 within = offset - elements * u32(a.words);
            const u64 index =
                read_index(a.indices, cul::min(block_element + elements, a.count - 1));
            const bool exists = block_element + elements < a.count;
            valid[row] = exists && index < a.limit;
            skipped += exists && !valid[row] && within == 0;
            far[row] = index * a.words + within;
        }
        const u64 near = block_start + threadIdx.x;
        word words[rows];
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (valid[row]) {
                words[row] =
                    pointer<const word>(a.input)[a.scatter != 0 ? near + row * threads : far[row]];
            }
        }
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (valid[row]) {
                pointer<word>(a.output)[a.scatter != 0 ? far[row] : near + row * threads] =
                    words[row];
            }
        }
        if (a.skipped.address != 0) {
            skipped = warp_reduce(skipped, plus{});
            if (lane_index() == 0 && skipped != 0) {
                add_to_index(a.skipped, 0, skipped);
            }
        }
    }
};

} // namespace culi

#endif
