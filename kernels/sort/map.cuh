// How a range's keys are sent to bins, and how a sample decides that.
//
// From the sample's least code to its greatest, the map is a straight line if the sample is even.
// Otherwise it is a curve of straight steps that follows the sample's distribution, for one more
// table look-up per key. If there are few enough codes in between, each gets a bin.
#ifndef CULVERT_KERNELS_SORT_MAP_CUH
#define CULVERT_KERNELS_SORT_MAP_CUH

#include "sort/rows.cuh"

namespace culi::sorting {

constexpr int sample_rows = 8;
constexpr u32 sample_size = sample_rows * block_size;
constexpr u32 steps_per_thread = CULI_SORT_CURVE_STEPS / block_size;
// A step has its start above this many bits, and its height in them.
constexpr int height_bits = 17;
// Each step is 1 high, and this much more for each sample in it. That eighth of a straight line
// makes every bin's span narrower than its range's, whatever the sample was.
constexpr u32 sample_weight = 7;
static_assert(sample_size * sample_weight + CULI_SORT_CURVE_STEPS == 1 << (32 - height_bits));

// What a task has of one range. It lies in shared memory, and is read again after each barrier, so
// that the loops over tiles have all the registers to themselves.
struct piece_state {
    culi_sort_range range;
    // The range's number, and the tasks that share it.
    u32 number, first_task, end_task;
    u32 length;
    u64 first;
    // The elements in a task's slice, and what is left of this one's, counted through the level.
    u64 slice, at, end;
    // Names the range whose curve is in shared memory.
    u32 fitted;
    // For scattering: the place to write, a tile's elements, and where its parts lie.
    u32 to, tile, carried_at, staged_at, bins_at;
};

// Follows the common memory. The curve, if there is one, and a tile follow it.
struct split_memory {
    // The bins past the last are for padding.
    u32 counts[CULI_SORT_BINS + warp_size];
    u32 starts[CULI_SORT_BINS + warp_size];
    u32 limits[CULI_SORT_BINS];
    u64 targets[CULI_SORT_BINS];
    // Where each bin's next element goes, and how many it has had, up to a sector's worth.
    u64 cursors[CULI_SORT_BINS];
    u8 written[CULI_SORT_BINS];
    piece_state piece;
};
static_assert(sizeof(split_memory) <= CULI_SORT_SPLIT_BYTES);

CUL_FN split_memory &split_shared() {
    return *shared_at<split_memory>(CULI_SORT_COMMON_BYTES);
}

constexpr u32 room_at = CULI_SORT_COMMON_BYTES + CULI_SORT_SPLIT_BYTES;

CUL_FN u32 *curve_steps() {
    return shared_at<u32>(room_at);
}

CUL_FN piece_state &piece() {
    return split_shared().piece;
}

CUL_FN u32 step_of(u32 stretched) {
    return stretched / u32((1ULL << 32) / CULI_SORT_CURVE_STEPS);
}

template <class Code>
struct binner {
    Code low, span;
    ruler<Code> stretch;
    u32 scale, bins;

    CUL_FN explicit binner(const culi_sort_map &map)
        : low(Code(map.low)), span(Code(map.span)), stretch(span), scale(map.scale),
          bins(map.bins) {}

    template <bool Curved>
    CUL_FN u32 bin(Code code) const {
        constexpr bool clamps = sizeof(Code) == 4;
        const Code distance = code - low;
        u32 at = stretch(clamps ? cul::min(cul::max(code, low) - low, span) : distance);
        if constexpr (Curved) {
            constexpr u32 mask = low_bits(height_bits);
            const u32 step = curve_steps()[step_of(at)];
            at = (step & ~mask) + (step & mask) * (at >> 3 & mask);
        }
        const u32 inner = __umulhi(at, scale);
        const u32 outer = code < low ? 0 : bins - 1;
        return !clamps && distance > span ? outer : inner;
    }
};

// Every block that works on a range draws the same sample, and so makes the same map.
template <class Key, bool Pairs>
class mapper {
    using code = code_of<Key>;
    const culi_sort_arguments &a;
    const culi_sort_range &range;
    u32 level;

    CUL_FN const Key *keys() const {
        return pointer<const Key>(a.columns[0].places[range.place]) + range.start;
    }

    // A random place in each equal part. Smaller ranges take four neighbours, which cost no more
    // than one.
    CUL_FN void draw(code (&sample)[sample_rows]) const {
        const u32 together = range.count >= 1 << 23 ? 1 : 4;
        const u32 leader = threadIdx.x & -together;
        const u64 part = range.count * together / sample_size;
        const u64 first =
            range.count * leader / sample_size + threadIdx.x - leader +
            random_below(part - cul::min(part, together - 1), a.seed + range.start + leader);
        const u64 stride = range.count / sample_rows;
        const Key *mine = keys() + cul::min(first, stride - 1);
#pragma unroll
        for (int row = 0; row < sample_rows; ++row) {
            sample[row] = mine[row * stride];
        }
        coder<Key, Pairs>{a.order}.encode_all(sample);
    }

    // Leaves the curve in shared memory, and says whether it is far from straight.
    CUL_FN static bool fit_curve(const code (&sample)[sample_rows], code low, code span) {
        u32 *curve = curve_steps();
        auto *mine = reinterpret_cast<vector<u32, steps_per_thread> *>(curve) + threadIdx.x;
        *mine = {};
        __syncthreads();
        const ruler<code> stretch(span);
#pragma unroll
        for (const code value : sample) {
            atomic_add(curve + step_of(stretch(value - low)), 1);
        }
        __syncthreads();
        vector<u32, steps_per_thread> steps = *mine;
        const u32 samples = thread_reduce(steps.items, plus{});
        u32 start = sum_before(samples * sample_weight + steps_per_thread);
#pragma unroll
        for (u32 &step : steps) {
            const u32 height = step * sample_weight + 1;
            step = start << height_bits | height;
            start += height;
        }
        *mine = steps;
        // A warp's steps would have 256 to 512 even samples. 1.3 times that is beyond chance.
        const u32 even = sample_size * steps_per_thread * warp_size / (step_of(stretch(span)) + 1);
        return block_any(across_warp(samples, plus{}) * 10 > even * 13);
    }

    // As few levels as can bring the range down to buckets, with as few bins each as they need.
    CUL_FN u32 bins_wanted(code span, bool curved) const {
        const f32 most = f32(a.most_bins);
        const f32 buckets = __fdividef(f32(range.count), f32(a.aim));
        f32 bins = buckets;
        if (f32(range.count) > most * 0.85F * f32(a.capacity)) {
            bins = buckets * rsqrtf(buckets);
            bins = bins > most * 1.1F ? __powf(buckets, 1.0F / 3) : bins;
            // If the next level can give each code a bin, no buckets are left to sort.
            const f32 for_exact = __fdividef(f32(span), 0.6F * most);
            bins = for_exact < most * 0.6F ? cul::max(bins, for_exact) : bins;
        } else if (curved) {
            // A curve carries the sample's noise, but many bins leave little room for a tile.
            bins = cul::max(bins, cul::min(2 * bins, 0.6F * most));
        }
        // With fewer than a warp's worth, lanes would queue for the same counters.
        return cul::clamp(u32(bins) + 1, warp_size, a.most_bins);
    }

    // The keys agree above the bits that this level takes.
    CUL_FN culi_sort_map next_bits() const {
        const int left = bit_count<Key> - CULI_SORT_PLAIN_BITS * int(level - a.sampled_levels);
        const code span = low_bits<code>(left);
        const code first = coder<Key, Pairs>{a.order}.encode(keys()[0]);
        const u32 bins = 1U << cul::min(left, CULI_SORT_PLAIN_BITS);
        return {
            first & ~span, span, bins, bins, 0, 0, u16(left <= CULI_SORT_PLAIN_BITS ? bins : 0)};
    }

    // Spare bins catch the rare codes that the sample has just missed, and the outermost all
    // others.
    CUL_FN culi_sort_map one_bin_each(code low, code high) const {
        const code spare = cul::min(code(a.most_bins - 1 - (high - low)) / 2, 16);
        low -= cul::min(spare, low);
        high += cul::min(spare, highest<Key>() - high);
        const code span = high - low;
        const u32 bins = u32(span) + 1;
        return {low,
                span,
                ruler<code>(span).exact_scale(),
                bins,
                0,
                low != 0,
                u16(high != highest<Key>() ? bins - 1 : bins)};
    }

  public:
    CUL_FN mapper(const culi_sort_arguments &a, const culi_sort_range &range, u32 level)
        : a(a), range(range), level(level) {}

    CUL_FN culi_sort_map make() const {
        if (level >= a.sampled_levels) {
            return next_bits();
        }
        code sample[sample_rows];
        draw(sample);
        code low = thread_reduce(sample, minimum{});
        code high = thread_reduce(sample, maximum{});
        share_bounds(low, high);
        if (high - low < a.most_bins - 2) {
            return one_bin_each(low, high);
        }
        const code span = high - low;
        const bool curved = fit_curve(sample, low, span);
        const u32 bins = bins_wanted(span, curved);
        if (!curved) {
            return {low, span, ruler<code>(span).scale(span, bins), bins, 0, 0, 0};
        }
        return {low, span, bins, bins, 1, 0, 0};
    }
};

} // namespace culi::sorting

#endif
