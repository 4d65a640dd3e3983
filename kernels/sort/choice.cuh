// Chooses a range's map from a sample of its keys.
//
// If there are few enough codes from the sample's least to its greatest, each gets a bin. Otherwise
// a line between those two is taken if the sample is even enough on it, since it costs least. For
// all else there is the tree, whose splitters are the sample's quantiles: it balances any
// distribution, and gives each frequent key a bin of its own.
#ifndef CULVERT_KERNELS_SORT_CHOICE_CUH
#define CULVERT_KERNELS_SORT_CHOICE_CUH

#include "sort/map.cuh"
#include "sort/relocate.cuh"

#include <culvert/device/sort.cuh>

namespace culi::sorting {

constexpr int sample_rows = CULI_SORT_SAMPLE_ROWS;
constexpr u32 sample_size = sample_rows * block_size;

template <class Key, bool Pairs>
class map_chooser {
    using code = code_of<Key>;
    using binning = binner<Key, Pairs>;
    static constexpr u32 most_bins = binning::bins - 1;
    // The buckets that one level can make of a range: with ease, and if it is even.
    static constexpr f32 easy_reach = 0.4F * most_bins;
    static constexpr f32 full_reach = 0.75F * most_bins;
    static constexpr f32 tree_reach = sample_size / f32(CULI_SORT_BUCKET_SAMPLES);

    const culi_sort_arguments &a;
    coder<Key, Pairs> codec;
    u32 level;
    code keys[sample_rows];
    code codes[sample_rows];

    CUL_FN static culi_sort_range &range() {
        return common().range;
    }

    CUL_FN f32 buckets() const {
        return __fdividef(f32(range().part.count), f32(a.capacity));
    }

    // The keys agree above the bits that this level takes.
    CUL_FN culi_sort_map next_bits() const {
        const int left = bit_count<Key> - CULI_SORT_PLAIN_BITS * int(level - a.sampled_levels);
        const code span = low_bits<code>(left);
        const u16 bins = u16(1U << cul::min(left, CULI_SORT_PLAIN_BITS));
        const u16 exact = left <= CULI_SORT_PLAIN_BITS ? bins : 0;
        return {codes[0] & ~span, span, 0, bins, bins, 0, exact, CULI_SORT_CODE_LINE, 0, 0};
    }

    // Spare bins catch the rare codes that the sample has just missed, and the outermost all
    // others.
    CUL_FN static culi_sort_map one_bin_each(code low, code high) {
        const code spare = cul::min(code(most_bins - 1 - (high - low)) / 2, 16);
        low -= cul::min(spare, low);
        high += cul::min(spare, highest<Key>() - high);
        const code span = high - low;
        const u16 bins = u16(span + 1);
        const u16 exact_end = high != highest<Key>() ? bins - 1 : bins;
        return {low,  span,     0,         ruler<code>(span).exact_scale(),
                bins, low != 0, exact_end, CULI_SORT_CODE_LINE,
                0,    0};
    }

    // As many as can be had if the range is to be split again. Otherwise as many that a whole
    // number of them, if they are even, nearly fills a bucket.
    CUL_FN u32 line_bins(bool last) const {
        const f32 wanted = __fdividef(f32(range().part.count), 0.955F * f32(a.aim));
        const f32 each = cul::min(floorf(__fdividef(most_bins, wanted)), 8);
        return last && each >= 2 ? cul::max(u32(each * wanted), 4 * warp_size) : most_bins;
    }

    // Makes a line, and counts the sample along it.
    CUL_FN culi_sort_map try_line(code low, code high, u32 bins, u32 *counts) const {
        const u32 scale = ruler<code>(high - low).scale(high - low, bins);
        culi_sort_map map = {low, high - low, 0, scale, u16(bins), 0, 0, CULI_SORT_CODE_LINE, 0, 0};
        const code_line<code> by_code(map);
        const auto by_value = value_line<code>::between(codec.decode(low), codec.decode(high), bins,
                                                        a.order.flip != 0);
        if (sizeof(Key) >= 4 && codec.is_floating() && by_value.is_usable()) {
            map.low = bit_cast<code>(by_value.greatest);
            map.span = bit_cast<code>(by_value.inverse);
            map.kind = CULI_SORT_VALUE_LINE;
        }
#pragma unroll
        for (int row = 0; row < sample_rows; ++row) {
            const bool on_codes = map.kind == CULI_SORT_CODE_LINE;
            atomic_add(counts + (on_codes ? by_code(codes[row]) : by_value(keys[row])), 1);
        }
        __syncthreads();
        return map;
    }

    // The samples in the bins that seem to hold more than `most` buckets' worth, beyond chance.
    CUL_FN u32 crowded_samples(const u32 *counts, u32 bins, f32 most) const {
        const u32 limit = cul::max(u32(__fdividef(0.8F * most * sample_size, buckets())),
                                   u32(__fdividef(2 * sample_size, f32(bins))) + 10);
        const auto mine = load_vector<2>(counts + 2 * me());
        u32 total = 0;
        __syncthreads();
        sum_before((mine[0] > limit ? mine[0] : 0) + (mine[1] > limit ? mine[1] : 0), &total);
        return total;
    }

    // A quantile that repeats the one before is replaced by the next code, which closes a bin for
    // that key alone. Says in `settles` whether nearly all keys are of that kind.
    CUL_FN culi_sort_map grow_tree(bool *settles) {
        using sorter_type = block_sorter<code, block_size, sample_rows>;
        __syncthreads();
        spare<Key, Pairs, sorter_type>().sort(codes, [](code x, code y) { return x < y; });
        code *sorted = &spare<Key, Pairs, code>();
#pragma unroll
        for (int row = 0; row < sample_rows; ++row) {
            sorted[me() * sample_rows + row] = codes[row];
        }
        __syncthreads();
        const u32 room = cul::min(range().tiles, binning::bins) * CULI_SORT_TILE_SPLITTERS;
        const u32 wanted = cul::min((1U << log2_floor(room)) - 1, most_bins - 1);
        code quantiles[5];
#pragma unroll
        for (int i = 0; i < 5; ++i) {
            const u32 number = cul::clamp(int(2 * me()) + i - 2, 0, int(wanted) - 1);
            quantiles[i] = sorted[number * sample_size / wanted];
        }
        code splitters[3];
        u32 marks = 0;
        bool kept[3];
#pragma unroll
        for (int i = 0; i < 3; ++i) {
            const int number = int(2 * me()) + i - 1;
            const code here = quantiles[i + 1];
            const bool repeats = number > 0 && here == quantiles[i];
            splitters[i] = here + (repeats && here != highest<Key>());
            const bool exists = i > 0 && number < int(wanted);
            kept[i] = exists && (number == 0 || splitters[i] != splitters[i - (i > 0)]);
            marks += kept[i] + (exists && (repeats || here == quantiles[i + 2]) ? 1 << 16 : 0);
        }
        u32 total = 0;
        u32 bin = (sum_before(marks, &total) & 0xffff) + 1;
        const u32 bins = (total & 0xffff) + 1;
        *settles = 8 * (total >> 16) >= 7 * wanted;
        const splitter_tree<code> tree{binning::tree().nodes, u32(log2_ceil(bins)), bins};
#pragma unroll
        for (int i = 1; i < 3; ++i) {
            if (kept[i]) {
                tree.edge(int(bin++)) = splitters[i];
            }
        }
        if (me() < tree.leaves() - bins) {
            tree.edge(-int(me())) = 0;
        }
        return {0, 0, 0, 0, u16(bins), 0, 0, CULI_SORT_TREE, u8(tree.depth), 0};
    }

    // Says in `last` whether the bins should fit in buckets.
    CUL_FN culi_sort_map from_sample(bool *last) {
        u32 *counts = spare<Key, Pairs, vector<u32, CULI_SORT_MOST_BINS>>().items;
        __syncthreads();
        store_vector(counts + 2 * me(), vector<u32, 2>{});
        code low = thread_reduce(codes, minimum{});
        code high = thread_reduce(codes, maximum{});
        share_bounds(low, high);
        if (high - low < most_bins - 2) {
            return one_bin_each(low, high);
        }
        // Buckets that are read from the output need another copy, so it pays to end before that.
        const bool urged = range().part.from == CULI_SORT_OUTPUT;
        const f32 size = uniform(buckets());
        *last = warp_any(size <= (urged ? full_reach : easy_reach));
        const culi_sort_map line = try_line(low, high, line_bins(*last), counts);
        if (*last && crowded_samples(counts, line.bins, 1) == 0) {
            return line;
        }
        *last = warp_any(size <= (urged ? full_reach : tree_reach));
        if (!*last && crowded_samples(counts, line.bins, easy_reach) < sample_size / 8) {
            return line;
        }
        bool settles = false;
        const culi_sort_map tree = grow_tree(&settles);
        *last = *last || settles;
        return tree;
    }

  public:
    CUL_FN map_chooser(const culi_sort_arguments &a, u32 level, const u64 (&indices)[sample_rows])
        : a(a), codec{a.order}, level(level) {
        const Key *column = pointer<const Key>(a.columns[0].places[range().part.from]);
#pragma unroll
        for (int row = 0; row < sample_rows; ++row) {
            keys[row] = codes[row] = column[indices[row]];
        }
        codec.encode_all(codes);
    }

    // Gives the block's range its map. One that starts in the input also gets the place from which
    // its last level writes the output.
    CUL_FN void run() {
        bool last = true;
        culi_sort_map map = level >= a.sampled_levels ? next_bits() : from_sample(&last);
        const u64 count = range().part.count;
        const f32 size = buckets();
        const bool two_levels = !last && size <= full_reach * full_reach;
        // Fewer groups give the next level longer runs. Those of the buckets matter less, since
        // neighbouring buckets are read at the same time.
        const f32 root = size * rsqrtf(size);
        const f32 fewer = cul::clamp(size * (1 / (0.3F * most_bins)), 0.7F * root, root);
        const f32 groups = two_levels ? fewer : __powf(size, 1.0F / 3);
        map.limit = last ? a.aim : cul::max(u64(__fdividef(f32(count), groups)), a.aim);
        map.counted = !Pairs && u64(map.bins) * (a.capacity / CULI_SORT_LONE_SHARE) <= count;
        // A root's tiles must not overwrite keys that a late task has yet to sample.
        const culi_u64 *places = a.columns[0].places;
        const bool may_write_output =
            !common().state.root || places[CULI_SORT_INPUT] != places[CULI_SORT_OUTPUT];
        __syncthreads();
        if (me() == 0) {
            range().map = map;
            if (range().part.from == CULI_SORT_INPUT) {
                range().part.to =
                    two_levels && may_write_output ? CULI_SORT_OUTPUT : CULI_SORT_SCRATCH;
            }
        }
        __syncthreads();
    }
};

} // namespace culi::sorting

#endif
