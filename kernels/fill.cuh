// Fill, sequence and sleep: kernels that read nothing.
#ifndef CULVERT_KERNELS_FILL_CUH
#define CULVERT_KERNELS_FILL_CUH

#include "arguments.h"
#include "entry.cuh"

#include <culvert/device/index.cuh>
#include <culvert/device/memory.cuh>

namespace culi {

// Writes `make(i)` to each output[i]. A thread writes vectors that start on a cache line, and those
// of the first block also what is left over at both ends.
template <class T, class Make>
CUL_FN void generate(T *output, u64 count, Make make) {
    constexpr int width = vector_size<T>;
    const u64 head = cul::min(-reinterpret_cast<u64>(output) % 128 / sizeof(T), count);
    const u64 vectors = (count - head) / width;
    const u64 first = u64(blockIdx.x) * CULI_THREADS * CULI_ITEMS_IN_FLIGHT + threadIdx.x;
#pragma unroll
    for (int row = 0; row < CULI_ITEMS_IN_FLIGHT; ++row) {
        const u64 at = first + row * CULI_THREADS;
        if (at < vectors) {
            // The hint keeps the compiler from cutting the store into pieces.
            store_vector<cache::l2_only>(output + head + at * width,
                                         make(head + at * width, vector<T, width>{}));
        }
    }
    const u64 odd = first < head ? first : first + vectors * width;
    if (odd < count) {
        output[odd] = make(odd, vector<T, 1>{})[0];
    }
}

// Repeats a pattern of bytes.
struct fill {
    using arguments = culi_fill_arguments;
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks = 8;

    template <class Bytes>
    CUL_FN static Bytes bytes_at(const u32 *pattern, u32 phase) {
        array<u32, div_up(Bytes::size(), 4)> words;
#pragma unroll
        for (int i = 0; i < words.size(); ++i) {
            words[i] = funnel_right(pattern[phase / 4 + i], pattern[phase / 4 + i + 1], 8 * phase);
        }
        return copy_bits<Bytes>(words);
    }

    CUL_FN static void run(const arguments &a, user_state) {
        if (a.period <= 16 && is_power_of_two(a.period)) {
            // Every vector is the same.
            const u32 phase = u32(-a.output) & (a.period - 1);
            const auto whole = bytes_at<vector<u8, 16>>(a.pattern, phase);
            generate(pointer<u8>(a.output), a.bytes, [&](u64 index, auto bytes) {
                if constexpr (sizeof bytes == 16) {
                    return whole;
                } else {
                    return bytes_at<decltype(bytes)>(a.pattern, u32(index) & (a.period - 1));
                }
            });
            return;
        }
        __shared__ u32 pattern[sizeof a.pattern / 4];
        if (threadIdx.x < sizeof a.pattern / 4) {
            pattern[threadIdx.x] = a.pattern[threadIdx.x];
        }
        __syncthreads();
        const u64 block_start = u64(blockIdx.x) * threads * CULI_ITEMS_IN_FLIGHT * 16;
        const u32 block_phase = u32(block_start % a.period);
        generate(pointer<u8>(a.output), a.bytes, [&](u64 index, auto bytes) {
            const u32 phase = bytes.size() == 1
                                  ? u32(index % a.period)
                                  : (block_phase + u32(index - block_start)) % a.period;
            return bytes_at<decltype(bytes)>(pattern, phase);
        });
    }
};

// Integers wrap around. Floats are computed in f64, and rounded once they are made.
template <class T>
struct sequence {
    using arguments = culi_sequence_arguments;
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks = 8;

    CUL_FN static void run(const arguments &a, user_state) {
        generate(pointer<T>(a.output), a.count, [&](u64 index, auto items) {
#pragma unroll
            for (int i = 0; i < items.size(); ++i) {
                if constexpr (is_float<T>) {
                    items[i] = T(
                        fma(f64(index) + i, f64(copy_bits<T>(a.step)), f64(copy_bits<T>(a.start))));
                } else {
                    items[i] = T(a.start + (index + i) * a.step);
                }
            }
            return items;
        });
    }
};

struct sleep {
    using arguments = culi_sleep_arguments;
    static constexpr int threads = 1;
    static constexpr int blocks = 1;

    CUL_FN static void run(const arguments &a, user_state) {
        sleep_for(a.nanoseconds);
    }
};

} // namespace culi

#endif
