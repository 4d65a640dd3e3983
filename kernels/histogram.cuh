// Histograms in one launch. Reads each sample once.
//
// Each multiprocessor counts in its shared memory and adds its counts to the output at the end.
// Packing two counters into a word doubles the bins that fit; beyond that, counting is global,
// except for a few bins that a block meets first, among which any that dominate are sure to be.
// Bytes are counted by value, each lane in a bank of its own, and get their bins at the end.
#ifndef CULVERT_KERNELS_HISTOGRAM_CUH
#define CULVERT_KERNELS_HISTOGRAM_CUH

#include "indices.cuh"
#include "mail.cuh"

namespace culi {

// A binner gives each sample its bin, or a number that is not below `bins`.
constexpr u32 no_bin = ~0u;

// Fixed-point arithmetic with 128 binary places, rounded up by the host, gives the exact bin.
template <class T>
struct integer_bins {
    using item = T;
    const culi_histogram_arguments &a;

    CUL_FN explicit integer_bins(const culi_histogram_arguments &arguments) : a(arguments) {}

    CUL_FN u32 bin_of(T sample) const {
        const T distance = T(sample - T(a.first));
        const u32 low = u32(distance);
        u32 sums[4];
        u64 carry = 0;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            carry += u64(low) * a.slope.places[i] + a.offset.places[i];
            sums[i] = u32(carry);
            carry >>= 32;
        }
        u32 bin = u32(carry) + low * a.slope.whole + a.offset.whole;
        if constexpr (sizeof(T) == 8) {
            const u32 high = u32(distance >> 32);
            carry = 0;
#pragma unroll
            for (int i = 0; i < 3; ++i) {
                carry = (carry + u64(high) * a.slope.places[i] + sums[i + 1]) >> 32;
            }
            bin += u32(carry) + high * a.slope.places[3];
        }
        return distance <= T(a.extent) ? cul::min(bin, a.bins - 1) : no_bin;
    }

    template <int Size>
    CUL_FN void find(u32 (&bins)[Size], const array<T, Size> &samples) const {
#pragma unroll
        for (int i = 0; i < Size; ++i) {
            bins[i] = bin_of(samples[i]);
        }
    }
};

// The quotient in f64 can be off by one next to an edge; comparing the products settles it.
CUL_FN u32 exact_bin(const culi_histogram_arguments &a, f64 sample) {
    if (!(sample >= a.lower && (sample < a.upper || (a.include_upper != 0 && sample == a.upper)))) {
        return no_bin;
    }
    const f64 distance = sample * a.shrink - a.lower * a.shrink;
    const f64 nearest = rint(distance * a.scale);
    const f64 scaled = distance * a.bins;
    const f64 excess = fma(-nearest, a.width, scaled) + fma(distance, f64(a.bins), -scaled);
    return cul::min(u32(nearest) - (excess < 0), a.bins - 1);
}

template <class T>
struct float_bins {
    using item = T;
    const culi_histogram_arguments &a;

    CUL_FN explicit float_bins(const culi_histogram_arguments &arguments) : a(arguments) {}

    template <int Size>
    CUL_FN void find(u32 (&bins)[Size], const array<T, Size> &samples) const {
        // Adding this rounds to a whole number, and leaves that in the low bits.
        constexpr f32 rounder = 12582912.0f;
        bool sure = sizeof(T) <= 4;
        if (sizeof(T) <= 4 && a.edge_step != 0) {
            // The estimate finds the nearest edge, and an exact comparison the side of it.
#pragma unroll
            for (int i = 0; i < Size; ++i) {
                const f32 sample = f32(samples[i]);
                const f32 rounded = fmaf(sample, a.quick_scale, a.quick_offset + 0.5f) + rounder;
                const f32 edge = fmaf(rounded - rounder, a.edge_step, a.edge_base) + a.zero_edge;
                const bool below =
                    fmaf(sample, f32(a.bins), -edge) < 0 || sample == a.closing_sample;
                bins[i] = bit_cast<u32>(rounded) - bit_cast<u32>(rounder) - below;
            }
        } else if constexpr (sizeof(T) <= 4) {
#pragma unroll
            for (int i = 0; i < Size; ++i) {
                const f32 estimate = fmaf(samples[i], a.quick_scale, a.quick_offset);
                const f32 rounded = estimate + rounder;
                bins[i] = bit_cast<u32>(rounded) - bit_cast<u32>(rounder);
                sure &= fabsf(estimate - (rounded - rounder)) < a.quick_margin;
            }
        }
        if (!sure) {
#pragma unroll
            for (int i = 0; i < Size; ++i) {
                bins[i] = exact_bin(a, f64(samples[i]));
            }
        }
    }
};

template <class T>
struct edge_bins {
    using item = T;
    const culi_histogram_arguments &a;
    extreme<T> order;
    const T *edges;

    // A barrier must follow.
    CUL_FN explicit edge_bins(const culi_histogram_arguments &arguments)
        : a(arguments), order(&a.sign_bit, nullptr), edges(reinterpret_cast<const T *>(a.edges)) {
        if (a.shared_edges != 0) {
            T *copy = reinterpret_cast<T *>(dynamic_shared() + a.counter_bytes);
            for (u32 i = threadIdx.x; i <= a.bins; i += blockDim.x) {
                copy[i] = edges[i];
            }
            edges = copy;
        }
    }

    template <int Size>
    CUL_FN void find(u32 (&bins)[Size], const array<T, Size> &samples) const {
#pragma unroll
        for (int i = 0; i < Size; ++i) {
            bins[i] = 0;
        }
#pragma unroll 1
        for (u32 left = a.bins; left > 1; left -= left / 2) {
#pragma unroll
            for (int i = 0; i < Size; ++i) {
                const u32 probe = bins[i] + left / 2;
                bins[i] = order.lift(edges[probe]) <= order.lift(samples[i]) ? probe : bins[i];
            }
        }
        const auto lower = order.lift(edges[0]);
        const auto upper = order.lift(edges[a.bins]);
#pragma unroll
        for (int i = 0; i < Size; ++i) {
            const auto x = order.lift(samples[i]);
            const bool inside = x >= lower && (x < upper || (a.include_upper != 0 && x == upper));
            bins[i] = inside ? bins[i] : no_bin;
        }
    }
};

template <class Binner>
struct histogram {
    using arguments = culi_histogram_arguments;
    using item = typename Binner::item;
    static constexpr int threads = CULI_HISTOGRAM_THREADS;
    static constexpr int blocks = 1;
    static constexpr int width = vector_size<item>;
    static constexpr bool by_value = sizeof(item) == 1;
    static constexpr u32 hot_bins = 1 << CULI_HOT_BIN_BITS;
    static constexpr int in_flight = width == 8 ? 2 : 4;

    // The first block to start zeroes the output, and the others wait for that before they add.
    CUL_FN static void await_output(const arguments &a) {
        while (a.clear != 0 && load_acquire(pointer<u32>(a.counters) + output_ready) == 0) {
            __nanosleep(100);
        }
    }

    CUL_FN static void clear_output(const arguments &a) {
        if (__syncthreads_or(threadIdx.x == 0 && count_block(a.counters, tickets_drawn) == 0)) {
            for (u32 bin = threadIdx.x; bin < a.bins; bin += threads) {
                write_index(a.counts, bin, 0);
            }
            __syncthreads();
            if (threadIdx.x == 0) {
                store_release(pointer<u32>(a.counters) + output_ready, 1);
            }
        }
    }

    // A 16-bit counter wrapped. The lower of a pair also carried into the upper. The host
    // has cleared the output, as it does wherever there are many bins.
    __device__ __noinline__ static void settle_wrap(const arguments &a, u32 bin, u32 old) {
        add_to_index(a.counts, bin, 0x10000);
        if (bin % 2 == 0 && bin + 1 < a.bins) {
            add_to_index(a.counts, bin + 1, old == ~0u ? 0xffffull : ~0ull);
        }
    }

    // Shared memory has a table of owners, each a bin's number plus one, and then their counts.
    CUL_FN static void count_hot_or_global(const arguments &a, u32 bin) {
        u32 *slot = dynamic_shared<u32>() + (bin * 0x9e3779b1u >> (32 - CULI_HOT_BIN_BITS));
        const u32 owner = atomic_compare_exchange(slot, 0, bin + 1);
        if (owner == 0 || owner == bin + 1) {
            atomic_add(slot + hot_bins, 1);
        } else {
            add_to_index(a.counts, bin, 1);
        }
    }

    template <int Size>
    CUL_FN static void count(const arguments &a, const Binner &binner,
                             const array<item, Size> &samples) {
        u32 *counters = dynamic_shared<u32>();
        if constexpr (by_value) {
#pragma unroll
            for (const u8 sample : samples) {
                atomic_add(counters + sample * warp_size + lane_index(), 1);
            }
        } else {
            count_in_bins(a, binner, samples);
        }
    }

    template <int Size>
    CUL_FN static void count_in_bins(const arguments &a, const Binner &binner,
                                     const array<item, Size> &samples) {
        u32 *counters = dynamic_shared<u32>();
        u32 bins[Size];
        binner.find(bins, samples);
        if (a.storage == CULI_COUNT_SHARED) {
#pragma unroll
            for (const u32 bin : bins) {
                atomic_add(counters + cul::min(bin, a.bins), 1);
            }
        } else if (a.storage == CULI_COUNT_PACKED) {
#pragma unroll
            for (const u32 bin : bins) {
                if (bin < a.bins) {
                    const u32 shift = bin % 2 * 16;
                    const u32 old = atomic_add(counters + bin / 2, 1u << shift);
                    if (u16(old >> shift) == 0xffff) {
                        settle_wrap(a, bin, old);
                    }
                }
            }
        } else {
#pragma unroll
            for (const u32 bin : bins) {
                if (bin < a.bins) {
                    count_hot_or_global(a, bin);
                }
            }
        }
    }

    CUL_FN static void count_all(const arguments &a, const Binner &binner) {
        const item *samples = pointer<const item>(a.input.address);
        const u64 head = cul::min(-a.input.address % 16 / sizeof(item), a.input.count);
        const u64 vectors = (a.input.count - head) / width;
        const u64 stride = u64(gridDim.x) * threads;
        const u64 first = u64(blockIdx.x) * threads + threadIdx.x;
        // Each register is refilled as soon as it is read, so the loads never pause. As words,
        // narrow samples stay packed while they wait.
        uint4 loaded[in_flight];
        const auto refill = [&](int i, u64 at) {
            if (at < vectors) {
                loaded[i] = reinterpret_cast<const uint4 *>(samples + head)[at];
            }
        };
#pragma unroll
        for (int i = 0; i < in_flight; ++i) {
            refill(i, first + i * stride);
        }
#pragma unroll 1
        for (u64 at = first; at < vectors;) {
#pragma unroll
            for (int i = 0; i < in_flight; ++i, at += stride) {
                const uint4 current = loaded[i];
                refill(i, at + in_flight * stride);
                if (at < vectors) {
                    count(a, binner, bit_cast<array<item, width>>(current));
                }
            }
        }
        const u64 odd = first < head ? first : first + vectors * width;
        if (odd < a.input.count) {
            count(a, binner, array<item, 1>{samples[odd]});
        }
    }

    CUL_FN static void flush(const arguments &a, const Binner &binner) {
        const u32 *counters = dynamic_shared<u32>();
        if constexpr (by_value) {
            constexpr int per_warp = 256 * warp_size / threads;
            const u32 first = threadIdx.x / warp_size * per_warp;
            u32 total = 0;
#pragma unroll
            for (int i = 0; i < per_warp; ++i) {
                const u32 sum =
                    warp_all_reduce(counters[(first + i) * warp_size + lane_index()], plus{});
                total = lane_index() == i ? sum : total;
            }
            u32 bin[1];
            binner.find(bin, array<u8, 1>{u8(first + lane_index())});
            if (total != 0 && bin[0] < a.bins) {
                add_to_index(a.counts, bin[0], total);
            }
        } else if (a.storage == CULI_COUNT_GLOBAL) {
            for (u32 slot = threadIdx.x; slot < hot_bins; slot += threads) {
                if (counters[slot] != 0) {
                    add_to_index(a.counts, counters[slot] - 1, counters[slot + hot_bins]);
                }
            }
        } else {
            const bool packed = a.storage == CULI_COUNT_PACKED;
#pragma unroll 4
            for (u32 bin = threadIdx.x; bin < a.bins; bin += threads) {
                const u32 total = packed ? u16(counters[bin / 2] >> bin % 2 * 16) : counters[bin];
                if (total != 0) {
                    add_to_index(a.counts, bin, total);
                }
            }
        }
    }

    CUL_FN static void run(const arguments &a, user_state) {
        for (u32 i = threadIdx.x; i < a.counter_bytes / 16; i += threads) {
            dynamic_shared<uint4>()[i] = {};
        }
        const Binner binner(a);
        if (a.clear != 0) {
            clear_output(a);
        } else {
            __syncthreads();
        }
        count_all(a, binner);
        if (threadIdx.x == 0) {
            await_output(a);
        }
        __syncthreads();
        const bool last = threadIdx.x == 0 && a.clear != 0 &&
                          count_block(a.counters, blocks_done) + 1 == gridDim.x;
        flush(a, binner);
        if (last) {
            store_relaxed(pointer<u32>(a.counters) + output_ready, 0);
        }
    }
};

} // namespace culi

#endif
