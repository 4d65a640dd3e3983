// Gather and scatter. Reads each index, and moves each element as words of the widest type that
// its size and addresses allow, neighbouring threads taking neighbouring words.
#ifndef CULVERT_KERNELS_PERMUTE_CUH
#define CULVERT_KERNELS_PERMUTE_CUH

#include "indices.cuh"
#include "inputs.cuh"

#include <culvert/device/warp.cuh>

namespace culi {

template <int WordSize>
struct permute {
    using arguments = culi_permute_arguments;
    using word = word_of<WordSize>;
    static constexpr int threads = CULI_PERMUTE_THREADS;
    static constexpr int blocks = 12;
    static constexpr int rows = CULI_PERMUTE_ROWS(WordSize);
    static constexpr int tile = threads * rows;

    // Nothing else can start before the indices are there, so they are fetched well ahead.
    CUL_FN static void prepare(const arguments &a) {
        constexpr u32 lead = 512;
        if (threadIdx.x == warp_size) {
            const auto element = [&](u64 block) {
                return a.words == 1 ? block * tile : multiply_high(block * tile, a.inverse);
            };
            prefetch_elements({a.indices.address, a.count, a.indices.size},
                              element(blockIdx.x + lead), element(blockIdx.x + lead + 1));
        }
    }

    // No branch stands between the loads, which keeps them all in flight. With Single, an element
    // is one word.
    template <class Index, bool Scatter, bool Single>
    CUL_FN static void move(const arguments &a) {
        // This leaves the cache to the elements that a gather picks from.
        constexpr cache near_hint = Single && !Scatter ? cache::streaming : cache::normal;
        const u64 start = u64(blockIdx.x) * tile;
        const u32 left = u32(cul::min(a.count * a.words - start, tile));
        const u64 first_element = Single ? start : start / a.words;
        const u32 first_word =
            Single ? threadIdx.x : u32(start - first_element * a.words) + threadIdx.x;
        const Index *indices = pointer<const Index>(a.indices.address) + first_element;
        word *near = pointer<word>(Scatter ? a.input : a.output) + start + threadIdx.x;
        word *far = pointer<word>(Scatter ? a.output : a.input);
        // A tile has at most one end of a long element. For short ones 32 bits divide exactly.
        const u32 short_inverse = a.words <= tile ? u32(a.inverse >> 32) + 1 : 0;
        const u32 long_words = a.words <= tile ? ~0u : u32(a.words);
        const auto exists = [&](int row) { return threadIdx.x + row * threads < left; };
        const auto element = [&](int row) {
            const u32 at = first_word + row * threads;
            return Single ? at : multiply_high(at, short_inverse) + (at >= long_words);
        };
        const auto within = [&](int row) {
            return Single ? 0 : first_word + row * threads - element(row) * u32(a.words);
        };
        Index index[rows] = {};
        word words[rows] = {};
        const auto valid = [&](int row) { return exists(row) && index[row] < a.limit; };
        const auto far_word = [&](int row) {
            return far + (Single ? index[row] : u64(index[row]) * u32(a.words) + within(row));
        };
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (exists(row)) {
                index[row] = load<near_hint>(indices + element(row));
                if constexpr (Scatter) {
                    words[row] = near[row * threads];
                }
            }
        }
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (!Scatter && valid(row)) {
                words[row] = *far_word(row);
            }
        }
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (Scatter && valid(row)) {
                *far_word(row) = words[row];
            } else if (valid(row)) {
                store<near_hint>(near + row * threads, words[row]);
            }
        }
        if (a.skipped.address != 0) {
            u32 skipped = 0;
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                skipped += exists(row) && !valid(row) && within(row) == 0;
            }
            skipped = warp_reduce(skipped, plus{});
            if (lane_index() == 0 && skipped != 0) {
                add_to_index(a.skipped, 0, skipped);
            }
        }
    }

    template <class Index>
    CUL_FN static void run_with(const arguments &a) {
        if (a.scatter != 0) {
            a.words == 1 ? move<Index, true, true>(a) : move<Index, true, false>(a);
        } else {
            a.words == 1 ? move<Index, false, true>(a) : move<Index, false, false>(a);
        }
    }

    CUL_FN static void run(const arguments &a, user_state) {
        a.indices.size == 8 ? run_with<u64>(a) : run_with<u32>(a);
    }
};

} // namespace culi

#endif
