// Sorts what fits in shared memory: a bucket, or a window of whole segments. It reads and writes
// each element once.
//
// Each key gets a 32-bit tag. For keys alone that are close together it is the distance from the
// least. Otherwise it is the key's place on a line from the least to the greatest, above its index.
// A counting sort into cells of about three keys leaves the tags nearly in order, and sorting
// networks finish. Keys at the same place are then compared in full. If places turn out crowded, a
// radix sort takes over, whose time does not depend on the distribution.
#ifndef CULVERT_KERNELS_SORT_BUCKET_CUH
#define CULVERT_KERNELS_SORT_BUCKET_CUH

#include "sort/cursors.cuh"
#include "sort/map.cuh"
#include "sort/networks.cuh"
#include "sort/ranking.cuh"
#include "sort/runs.cuh"

namespace culi::sorting {

struct interval {
    u32 begin, end;
};

// What a bucket has in place of segments.
template <int Rows>
struct undivided {
    static constexpr bool divided = false;
    static constexpr int rows = Rows;
    static constexpr u32 end_at = CULI_SORT_AFTER_RUNS(Rows);

    CUL_FN static u32 column_at(const culi_sort_arguments &a) {
        return a.bucket_column_at;
    }
    CUL_FN void clear() const {}
    CUL_FN interval around(u32) const {
        return {};
    }
};

template <class Key, bool Pairs, class Segments>
class bucket_sorter {
    using code = code_of<Key>;
    static constexpr int rows = Segments::rows;
    static constexpr int group = holding<rows>::group;
    static constexpr u32 cell_count = CULI_SORT_CELLS(rows);
    static constexpr u32 cells_per_thread = cell_count / block_size;
    static constexpr int index_bits = 13;
    static constexpr u32 index_mask = low_bits(index_bits);
    static constexpr u32 place_count = 1 << (32 - index_bits);
    static constexpr u32 places_per_element = place_count >> index_bits;
    static constexpr int digit_bits = 9;
    static_assert(2 * block_warps << digit_bits == CULI_SORT_RANKING_BYTES);
    // One radix pass costs about as much as merging a cell of this size, or as this many rounds of
    // exchanges between keys at the same place.
    static constexpr u32 cell_size_per_pass = 40;
    static constexpr u32 rounds_per_pass = 6;
    // Up to this length, comparing all of a segment's keys is quicker than tags.
    static constexpr u32 short_segment = 20;
    static constexpr bool may_be_bare = !Pairs && !Segments::divided;
    static constexpr bool always_bare = may_be_bare && sizeof(Key) <= 4;
    static_assert(always_bare || rows * block_size <= 1 << index_bits);

    const culi_sort_arguments &a;
    coder<Key, Pairs> codec;
    const Segments &segments;
    const culi_sort_part &part;
    const part_reader<rows, Pairs> &reader;
    const holding<rows> &shape;
    u32 count;
    code low = 0, span = 0;

    // The last cell is for padding. The radix sort has the memory of the cells and the tags.
    CUL_FN static u32 *cells() {
        return shared_at<u32>(Segments::end_at);
    }
    CUL_FN static u32 *tags() {
        return shared_at<u32>(CULI_SORT_AFTER_CELLS(Segments::end_at, rows));
    }
    CUL_FN static u16 *radix_order() {
        return shared_at<u16>(Segments::end_at + CULI_SORT_RANKING_BYTES);
    }
    // Each key's distance from the least, in the input's order.
    CUL_FN Key *distances() const {
        return shared_at<Key>(Segments::column_at(a));
    }

    // Whether the tags are the distances themselves.
    CUL_FN bool is_bare() const {
        return always_bare || (may_be_bare && span <= highest<u32>());
    }

    // Lines see only the top 32 bits of a distance.
    CUL_FN u32 dropped_bits() const {
        return sizeof(Key) == 8 ? bit_width(u32(u64(span) >> 32)) : 0;
    }

    CUL_FN u32 radix_passes() const {
        return div_up(bit_width(span), digit_bits) + (Segments::divided ? 2 : 0);
    }

    CUL_FN static vector<u32, cells_per_thread> &my_cells() {
        return reinterpret_cast<vector<u32, cells_per_thread> *>(cells())[me()];
    }

    // Turns the cells' counts into the bytes at which they start, and returns the greatest count.
    CUL_FN static u32 scan_cells() {
        vector<u32, cells_per_thread> counts = my_cells();
        counts[cells_per_thread - 1] *= me() != block_size - 1;
        const u32 most = across_warp(thread_reduce(counts.items, maximum{}), maximum{});
        if (my_lane() == 0) {
            common().crowds[my_warp()] = most;
        }
        u32 running = 4 * sum_before(thread_reduce(counts.items, plus{}));
#pragma unroll
        for (u32 &cell : counts) {
            running += 4 * cell;
            cell = running - 4 * cell;
        }
        my_cells() = counts;
        const u32 warp_most = common().crowds[me() % block_warps];
        __syncthreads();
        return across_warp(warp_most, maximum{});
    }

    // Calls `body(line)`, where `line(distance)` is below `Parts` and never falls. Keys that no
    // split has evened out get a line of values (for floats) or of logarithms, if that spreads them
    // better. Says whether the line keeps all distances apart.
    template <u32 Parts, class Body>
    CUL_FN bool with_line(u32 first, Body body) const {
        const auto line_of = [&](auto measure, u32 most) {
            const ruler<u32> stretch(most);
            return [=, scale = stretch.scale(most, Parts)](u32 distance) {
                return __umulhi(stretch(measure(distance)), scale);
            };
        };
        const u32 whole = u32(span >> dropped_bits());
        const auto straight = line_of([](u32 distance) { return distance; }, whole);
        const auto take_if_better = [&](auto other) {
            const auto spread = [&](auto line) {
                const u32 seen = 1U << line(first) / div_up(Parts, warp_size) % warp_size;
                return popcount(across_warp(shape.existence()(0) ? seen : 0, bit_or{}));
            };
            const u32 votes = block_votes(2 * spread(other) > 3 * spread(straight));
            if (warp_any(2 * votes * shape.stretch < count * warp_size)) {
                return false;
            }
            body(other);
            return true;
        };
        if (!codec.is_floating()) {
            // The least integers are at the end when the order is descending.
            const u32 flip = u32(a.order.flip);
            const auto logarithm = [](u32 distance) {
                return bit_cast<u32>(f32(distance) + 1) - bit_cast<u32>(1.0F);
            };
            const auto from_least = line_of(
                [=](u32 distance) { return logarithm((distance ^ flip) + (flip & (whole + 1))); },
                logarithm(whole));
            if (warp_any(part.from == CULI_SORT_INPUT && whole >= Parts / 256) &&
                take_if_better(
                    [=](u32 distance) { return (from_least(distance) ^ flip) + (flip & Parts); })) {
                return false;
            }
        } else if constexpr (sizeof(Key) >= 4) {
            constexpr code two_binades = code(1) << (sizeof(Key) == 4 ? 24 : 53);
            if (warp_any(span > two_binades)) {
                const auto line = value_line<code>::between(
                    codec.decode(low), codec.decode(low + span), Parts, a.order.flip != 0);
                if (warp_all(line.is_usable()) && take_if_better([&](u32 distance) {
                        return line(codec.decode(low + (code(distance) << dropped_bits())));
                    })) {
                    return false;
                }
            }
        }
        body(straight);
        const ruler<u32> stretch(whole);
        return dropped_bits() == 0 && stretch.keeps_apart(stretch.scale(whole, Parts));
    }

    // Makes the tags, and says whether different keys may have the same place. A segment has places
    // in proportion to its elements.
    CUL_FN bool make_tags(u32 (&mine)[rows]) const {
        constexpr int fraction_bits = 22;
        constexpr u32 parts =
            Segments::divided ? 1 << fraction_bits : place_count - place_count / cell_count;
        const u32 first = shape.first_index();
        const bool apart = with_line<parts>(mine[0], [&](auto line) {
            shape.for_rows([&](int row) {
                const u32 index = first + row * warp_size;
                u32 place = line(mine[row]);
                if constexpr (Segments::divided) {
                    const interval segment = segments.around(index);
                    place = segment.begin * places_per_element +
                            __umulhi(place << (32 - fraction_bits),
                                     (segment.end - segment.begin) * places_per_element);
                }
                mine[row] = (place << index_bits) + index;
            });
        });
        return Segments::divided || !apart;
    }

    // Each thread sorts whole segments of the distances in its registers.
    template <int Size>
    CUL_FN void sort_segments_apart() const {
        segments.for_each([&](interval segment) {
            Key *keys = distances() + segment.begin;
            const u32 length = segment.end - segment.begin;
            code items[Size];
#pragma unroll
            for (u32 i = 0; i < Size; ++i) {
                items[i] = i < length ? keys[i] : highest<code>();
            }
            sort_network<1>(items);
#pragma unroll
            for (u32 i = 0; i < Size; ++i) {
                if (i < length) {
                    keys[i] = Key(items[i]);
                }
            }
        });
        __syncthreads();
    }

    // Finds each key's place in its segment by comparing it with all there.
    CUL_FN void rank_in_segments() const {
        u16 *order = radix_order();
#pragma unroll 2
        for (u32 i = me(); i < count; i += block_size) {
            const interval segment = segments.around(i);
            const Key mine = distances()[i];
            u32 place = i;
            // Looking both ways at once keeps the lanes in step, and off each other's banks.
            const u32 before = i - segment.begin;
            const u32 after = segment.end - 1 - i;
#pragma unroll 1
            for (u32 step = 1; step <= cul::max(before, after); step += 3) {
                const Key *left = distances() + i - step;
                const Key *right = distances() + i + step;
#pragma unroll
                for (u32 j = 0; j < 3; ++j) {
                    place -= step + j <= before && *(left - j) > mine;
                    place += step + j <= after && right[j] < mine;
                }
            }
            order[place] = u16(i);
        }
        __syncthreads();
    }

    // Counts the tags in their cells, and keeps those as byte offsets, two in a word.
    template <class Cell>
    CUL_FN void count_cells(u32 (&offsets)[rows / 2], u32 (&mine)[rows], Cell cell_of) const {
        const auto exists = shape.existence();
        shape.for_groups([&](int first) {
            u32 found[group];
#pragma unroll
            for (int i = 0; i < group; ++i) {
                found[i] = cell_of(mine[first + i]);
            }
            if (shape.mine < (first + group) * warp_size) {
#pragma unroll
                for (int i = 0; i < group; ++i) {
                    found[i] = exists(first + i) ? found[i] : cell_count - 1;
                    mine[first + i] = exists(first + i) ? mine[first + i] : highest<u32>();
                }
            }
            count_and_pack(cells(), offsets + first / 2, found);
        });
    }

    CUL_FN void place_tags(const u32 (&offsets)[rows / 2], const u32 (&mine)[rows]) const {
        stage_by_offsets(shape, tags(), mine, offsets,
                         [](u32 offset) { return atomic_add(at_byte(cells(), offset), 4); });
        if (me() < CULI_SORT_OVERHANG) {
            tags()[round_up(count, group * warp_size) + me()] = highest<u32>();
        }
        __syncthreads();
    }

    // Puts the keys at each place in order, by exchanging neighbours at even and odd indices in
    // turn. Gives up if that takes too long.
    CUL_FN bool settle_ties() const {
        const u32 first = me() * run_length;
        u32 ties = 0;
        if (first < count) {
            const auto run = load_vector<run_length + 4>(tags() + first);
#pragma unroll
            for (int i = 0; i < run_length; ++i) {
                ties |= (run[i] ^ run[i + 1]) <= index_mask ? 1U << i : 0;
            }
            ties &= low_bits(cul::min(count - 1 - first, run_length));
        }
        u32 calm = block_any(ties != 0) ? 0 : 2;
        // Where threads are full of ties, a round costs more and many are needed.
        const bool dense = calm == 0 && block_any(ties == low_bits(run_length));
        const u32 rounds = dense ? 5 : rounds_per_pass * radix_passes();
#pragma unroll 1
        for (u32 round = 0; calm < 2 && round < rounds; ++round) {
            bool exchanged = false;
#pragma unroll 1
            for (u32 left = ties & 0x5555555U << round % 2; left != 0; left &= left - 1) {
                u32 *pair = tags() + first + trailing_zeros(left);
                const u32 one = pair[0];
                const u32 other = pair[1];
                if (distances()[one & index_mask] > distances()[other & index_mask]) {
                    pair[0] = other;
                    pair[1] = one;
                    exchanged = true;
                }
            }
            // After any round, the pairs that it looked at are in order.
            calm = block_any(exchanged) ? 1 : calm + 1;
        }
        return calm == 2;
    }

    // Leaves the tags sorted, or says false and leaves the distances for the radix sort.
    CUL_FN bool sort_by_tags(const code (&held)[rows]) const {
        const u32 crowded = is_bare() ? count : cell_size_per_pass * radix_passes();
        u32 mine[rows] = {};
        u32 offsets[rows / 2] = {};
        bool may_tie = false;
        bool ordered = false;
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            mine[row] = u32(held[row] >> dropped_bits());
        }
        if (is_bare()) {
            ordered = with_line<cell_count - 1>(
                mine[0], [&](auto line) { count_cells(offsets, mine, line); });
        } else if constexpr (!always_bare) {
            if (!Segments::divided && span < count && u32(span + 1) * crowded < count) {
                return false;
            }
            may_tie = make_tags(mine);
            count_cells(offsets, mine,
                        [](u32 tag) { return tag / u32((1ULL << 32) / cell_count); });
        }
        __syncthreads();
        const u32 most = scan_cells();
        if (!always_bare && most > crowded) {
            return false;
        }
        place_tags(offsets, mine);
        if (!ordered) {
            sort_tags(tags(), count, most);
        }
        return !may_tie || settle_ties();
    }

    // The bits in which the distances differ.
    CUL_FN code varying_bits() const {
        code bits = 0;
#pragma unroll 1
        for (u32 i = me(); i < count; i += block_size) {
            bits |= distances()[i];
        }
        u64 *by_warp = common().lows;
        bits = warp_reduce(bits, bit_or{});
        if (my_lane() == 0) {
            by_warp[my_warp()] = bits;
        }
        __syncthreads();
        return uniform(warp_all_reduce(code(by_warp[me() % block_warps]), bit_or{}));
    }

    // Sorts the indices of the distances, lowest digit first. Segments are the top digits.
    CUL_FN void radix_sort() const {
        constexpr u32 digit_mask = low_bits(digit_bits);
        u16 *order = radix_order();
        __syncthreads();
#pragma unroll 1
        for (u32 i = me(); i < count; i += block_size) {
            order[i] = u16(i);
        }
        code key_bits = varying_bits();
        u32 segment_bits = Segments::divided && key_bits != 0 ? low_bits(bit_width(count)) : 0;
#pragma unroll 1
        while (key_bits != 0 || segment_bits != 0) {
            const bool on_key = !Segments::divided || key_bits != 0;
            const int shift = on_key ? trailing_zeros(key_bits) : trailing_zeros(segment_bits);
            if (on_key) {
                key_bits &= ~(code(digit_mask) << shift);
            } else {
                segment_bits &= ~(digit_mask << shift);
            }
            const auto exists = shape.existence();
            const u16 *my_order = order + shape.first_index();
            u32 marks[rows] = {};
            u32 sources[rows] = {};
            shape.for_rows([&](int row) {
                sources[row] = exists(row) ? my_order[row * warp_size] : 0;
                const code word =
                    on_key ? distances()[sources[row]] : segments.around(sources[row]).begin;
                marks[row] = exists(row) ? u32(word >> shift) & digit_mask : digit_mask;
            });
            rank_stably<digit_mask + 1>(shape, reinterpret_cast<u16 *>(cells()), marks);
            shape.for_rows([&](int row) { order[marks[row]] = u16(sources[row]); });
            __syncthreads();
        }
    }

    template <class Distance>
    CUL_FN void write_keys(Distance distance) const {
        Key *output = pointer<Key>(a.columns[0].places[part.to]) + part.start;
        with_flag(codec.is_floating(), [&](auto floating) {
            store_each(output, count, [&](u32 i) {
                return codec.template decode_as<decltype(floating)::value>(low + distance(i));
            });
        });
    }

    // Moves a column through the memory of the distances, which makes it safe in place.
    // `meanwhile` runs while the column loads, and may still read the distances.
    template <class Source, class Meanwhile>
    CUL_FN void permute(const culi_sort_column &column, Source source, Meanwhile meanwhile) const {
        with_word(column.size, [&](auto word) {
            using Word = decltype(word);
            Word *staged = reinterpret_cast<Word *>(distances());
            Word items[rows] = {};
            reader.template load_values<Segments::divided>(items, column);
            meanwhile();
            __syncthreads();
            shape.stage(staged, items);
            __syncthreads();
            store_each(pointer<Word>(column.places[part.to]) + part.start, count,
                       [&](u32 i) { return staged[source(i)]; });
        });
    }

    // Writes the elements whose indices are sorted, in the tags or else in the radix order.
    CUL_FN void write_by_index(bool tagged) const {
        const u16 *indices = tagged ? reinterpret_cast<const u16 *>(tags()) : radix_order();
        const u32 stride = tagged ? 2 : 1;
        const auto source = [&](u32 i) { return indices[i * stride] & index_mask; };
        const auto write_sorted_keys = [&] {
            write_keys([&](u32 i) { return distances()[source(i)]; });
        };
        if constexpr (Pairs) {
            const bool wanted = a.columns[0].unwanted == 0;
            const bool lossless = warp_all(codec.is_lossless(low, span));
#pragma unroll 1
            for (int i = wanted && !lossless ? 0 : 1; i < 2; ++i) {
                permute(a.columns[i], source, [&] {
                    if (wanted && lossless) {
                        write_sorted_keys();
                    }
                });
            }
        } else {
            write_sorted_keys();
        }
    }

    // Bounds from the codes' halves, which are far cheaper than whole ones. Says false if those
    // would be too loose.
    CUL_FN bool bound_by_halves(const u64 (&held)[rows], u64 &least, u64 &greatest) const {
        vector<u32, 2> lows = {{{~0U, ~0U}}};
        vector<u32, 2> highs = {};
        shape.for_groups_at_once([&](int first, auto exists) {
#pragma unroll
            for (int row = first; row < first + group; ++row) {
#pragma unroll
                for (int half = 0; half < 2; ++half) {
                    const u32 word = u32(held[row] >> 32 * half);
                    lows[half] = exists(row) ? cul::min(lows[half], word) : lows[half];
                    highs[half] = exists(row) ? cul::max(highs[half], word) : highs[half];
                }
            }
        });
        share_bounds(lows, highs);
        least = bit_cast<u64>(lows);
        greatest = bit_cast<u64>(highs);
        return highs[1] == lows[1] || highs[1] - lows[1] >= 16;
    }

    // Turns the keys into their distances from the least.
    CUL_FN void measure(code (&held)[rows]) {
        codec.encode_all(held);
        code high = 0;
        bool bounded = false;
        if constexpr (sizeof(Key) == 8) {
            bounded = bound_by_halves(held, low, high);
            if (!bounded) {
                __syncthreads();
            }
        }
        if (!bounded) {
            low = highest<code>();
            high = 0;
            shape.for_groups_at_once([&](int first, auto exists) {
#pragma unroll
                for (int row = first; row < first + group; ++row) {
                    low = exists(row) ? cul::min(low, held[row]) : low;
                    high = exists(row) ? cul::max(high, held[row]) : high;
                }
            });
            share_bounds(low, high);
        }
        span = high - low;
#pragma unroll
        for (code &key : held) {
            key -= low;
        }
    }

  public:
    CUL_FN bucket_sorter(const culi_sort_arguments &a, const Segments &segments,
                         const culi_sort_part &part, const part_reader<rows, Pairs> &reader)
        : a(a), codec{a.order}, segments(segments), part(part), reader(reader), shape(reader.shape),
          count(uniform(u32(part.count))) {}

    // `held` has the keys. It needs no barrier after the bucket before.
    CUL_FN void run(code (&held)[rows]) {
        my_cells() = {};
        segments.clear();
        measure(held);
        if (!Pairs && span == 0) {
            write_keys([](u32) { return 0U; });
            __syncthreads();
            return;
        }
        if (!is_bare()) {
            shape.stage(distances(), held);
        }
        bool ranked = false;
        if constexpr (Segments::divided) {
            const u32 longest = segments.mark();
            if (!Pairs && longest <= 16) {
                with_flag(longest <= 8, [&](auto tiny) {
                    sort_segments_apart<decltype(tiny)::value ? 8 : 16>();
                });
                write_keys([&](u32 i) { return distances()[i]; });
                return;
            }
            if (Pairs && longest <= short_segment) {
                rank_in_segments();
                ranked = true;
            }
        }
        const bool tagged = !ranked && sort_by_tags(held);
        if (is_bare()) {
            write_keys([](u32 i) { return tags()[i]; });
        } else if constexpr (!always_bare) {
            if (!tagged && !ranked) {
                radix_sort();
            }
            write_by_index(tagged);
        }
    }
};

} // namespace culi::sorting

#endif
