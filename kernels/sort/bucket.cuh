// Sorts what fits in shared memory: a bucket, or a window of whole segments. It reads and writes
// each element once.
//
// Each key gets a 32-bit tag. For keys alone that are close together it is the distance from the
// least. Otherwise it is the key's place on a line from the least to the greatest, above its index.
// A counting sort into about as many cells as there are keys leaves the tags nearly in order, and
// sorting networks finish. Keys at the same place are then compared in full. If cells or places
// turn out crowded, a radix sort takes over, whose time does not depend on the distribution.
#ifndef CULVERT_KERNELS_SORT_BUCKET_CUH
#define CULVERT_KERNELS_SORT_BUCKET_CUH

#include "sort/networks.cuh"
#include "sort/ranking.cuh"

namespace culi::sorting {

struct interval {
    u32 begin, end;
};

// What a bucket has in place of segments.
struct undivided {
    static constexpr bool divided = false;
    static constexpr int rows = max_rows;
    static constexpr u32 bytes = 0;

    CUL_FN void clear() const {}
    CUL_FN u32 mark() const {
        return CULI_SORT_TILE;
    }
    CUL_FN interval around(u32) const {
        return {};
    }
};

template <class Key, bool Pairs, class Segments>
class bucket_sorter {
    using code = code_of<Key>;
    static constexpr int rows = Segments::rows;
    static constexpr u32 cells_per_thread = CULI_SORT_CELLS / block_size;
    static constexpr u32 tags_at = CULI_SORT_COMMON_BYTES + Segments::bytes;
    static constexpr int index_bits = 13;
    static constexpr u32 index_mask = low_bits(index_bits);
    static constexpr u32 places_per_cell = 64;
    static_assert(CULI_SORT_TILE <= 1 << index_bits &&
                  CULI_SORT_CELLS * places_per_cell <= 1 << (32 - index_bits));
    // One radix pass costs about as much as merging a cell of this size, or as this many rounds of
    // exchanges between keys at the same place.
    static constexpr u32 cell_size_per_pass = 120;
    static constexpr u32 rounds_per_pass = 6;
    // Up to this length, comparing all of a segment's keys is quicker than tags.
    static constexpr u32 short_segment = 20;
    static constexpr bool may_be_bare = !Pairs && !Segments::divided;

    const culi_sort_arguments &a;
    coder<Key, Pairs> codec;
    const Segments &segments;
    const u64 &start;
    u32 count;
    code low = 0, span = 0;

    // The cells, the tags and the radix sort take turns in one piece of memory. After the last cell
    // comes one for each lane's padding.
    CUL_FN static u32 *cells() {
        return shared_at<u32>(tags_at);
    }
    CUL_FN static u32 *tags() {
        return cells();
    }
    CUL_FN static u16 *radix_order() {
        return shared_at<u16>(tags_at + CULI_SORT_RANKING_BYTES);
    }
    // Each key's distance from the least, in the input's order.
    CUL_FN static Key *distances() {
        return shared_at<Key>(tags_at + CULI_SORT_TAG_BYTES);
    }

    // Whether the tags are the distances themselves.
    CUL_FN bool is_bare() const {
        return may_be_bare && span <= highest<u32>();
    }

    CUL_FN u32 radix_passes() const {
        return div_up(bit_width(span), digit_bits) + (Segments::divided ? 2 : 0);
    }

    CUL_FN static vector<u32, cells_per_thread> &my_cells() {
        return reinterpret_cast<vector<u32, cells_per_thread> *>(cells())[me()];
    }

    // Turns the cells' counts into their starts, and returns the greatest count.
    CUL_FN static u32 scan_cells() {
        vector<u32, cells_per_thread> counts = my_cells();
        const u32 most = across_warp(thread_reduce(counts.items, maximum{}), maximum{});
        if (my_lane() == 0) {
            common().crowds[my_warp()] = most;
        }
        u32 running = sum_before(thread_reduce(counts.items, plus{}));
#pragma unroll
        for (u32 &cell : counts) {
            running += cell;
            cell = running - cell;
        }
        my_cells() = counts;
        const u32 warp_most = common().crowds[me() % block_warps];
        __syncthreads();
        return across_warp(warp_most, maximum{});
    }

    CUL_FN void stage_distances(const code (&held)[rows]) const {
        for_rows_exactly<rows>(count, [&](int row, u32 i, bool exists) {
            if (exists) {
                distances()[i] = Key(held[row]);
            }
        });
    }

    // Makes the tags, and says whether different keys may have the same place. A segment's cells
    // have the same numbers as its elements.
    CUL_FN bool make_tags(u32 (&mine)[rows], const code (&held)[rows]) const {
        const auto tag_by = [&](auto measure) {
            const ruler<decltype(measure(span))> stretch(measure(span));
            const u32 scale = stretch.scale(
                measure(span), Segments::divided ? 1U << 31 : CULI_SORT_CELLS * places_per_cell);
            for_rows<rows>(count, [&](int row, u32 i, bool) {
                u32 place = __umulhi(stretch(measure(held[row])), scale);
                if constexpr (Segments::divided) {
                    const interval segment = segments.around(i);
                    place = segment.begin * places_per_cell +
                            __umulhi(place, (segment.end - segment.begin) * 2 * places_per_cell);
                }
                mine[row] = (place << index_bits) + i;
            });
            return Segments::divided || !stretch.keeps_apart(scale);
        };
        // No split has evened out a window's keys. If many are tiny, the line is logarithmic.
        if constexpr (Segments::divided) {
            const u32 tiny = block_votes(me() < count && held[0] < span / 256);
            if (4 * tiny > cul::min(count, block_size)) {
                return tag_by([](code distance) {
                    return bit_cast<u32>(f32(distance) + 1) - bit_cast<u32>(1.0F);
                });
            }
        }
        return tag_by([](code distance) { return distance; });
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

    // Finds where a counting sort by cell puts each tag, and returns the largest cell's size.
    // `cell_scale` takes a tag that is shifted left by `zeros` to its cell.
    CUL_FN u32 find_places(u32 (&places)[rows], const u32 (&mine)[rows], int zeros,
                           u32 cell_scale) const {
        const u32 spare = CULI_SORT_CELLS + my_lane();
        const auto counter = [&](int row, bool exists) {
            const u32 cell = may_be_bare ? __umulhi(mine[row] << zeros, cell_scale)
                                         : (mine[row] >> index_bits) / places_per_cell;
            return cells() + (exists ? cell : spare);
        };
        for_rows_exactly<rows>(
            count, [&](int row, u32, bool exists) { atomic_add(counter(row, exists), 1); });
        __syncthreads();
        const u32 most = scan_cells();
        for_rows_exactly<rows>(count, [&](int row, u32, bool exists) {
            places[row] = atomic_add(counter(row, exists), 1);
        });
        __syncthreads();
        return most;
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
            for (u32 left = ties & 0x55555U << round % 2; left != 0; left &= left - 1) {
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
        const u32 crowded = cell_size_per_pass * radix_passes();
        u32 mine[rows] = {};
        u32 places[rows] = {};
        bool may_tie = false;
        bool ordered = false;
        int zeros = 0;
        u32 cell_scale = (1U << (32 - index_bits)) / places_per_cell;
        if (is_bare()) {
            const ruler<u32> stretch{u32(span)};
            zeros = stretch.zeros;
            cell_scale = stretch.scale(u32(span), CULI_SORT_CELLS);
            ordered = stretch.keeps_apart(cell_scale);
            for_rows<rows>(count, [&](int row, u32, bool) { mine[row] = u32(held[row]); });
        } else {
            if (!Segments::divided) {
                stage_distances(held);
                if (span < count / crowded) {
                    return false;
                }
            }
            may_tie = make_tags(mine, held);
        }
        const u32 most = find_places(places, mine, zeros, cell_scale);
        // A crowd of equal bare tags needs no merging, so those get their chance.
        if (!is_bare() && most > crowded) {
            return false;
        }
        for_rows_exactly<rows>(count, [&](int row, u32, bool exists) {
            if (exists) {
                tags()[places[row]] = mine[row];
            }
        });
        if (me() < CULI_SORT_OVERHANG) {
            tags()[count + me()] = highest<u32>();
        }
        __syncthreads();
        const u32 steps = most <= crowded ? crowded / 10 : 6;
        if (!ordered && !sort_tags(tags(), count, most <= one_merge_reach + 1, steps)) {
#pragma unroll 1
            for (u32 i = me(); is_bare() && i < count; i += block_size) {
                distances()[i] = Key(tags()[i]);
            }
            return false;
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
        u32 segment_bits = Segments::divided ? low_bits(bit_width(count)) : 0;
#pragma unroll 1
        while (key_bits != 0 || segment_bits != 0) {
            const bool on_key = !Segments::divided || key_bits != 0;
            const int shift = on_key ? trailing_zeros(key_bits) : trailing_zeros(segment_bits);
            const u32 digits = (u32((on_key ? key_bits : segment_bits) >> shift) & digit_mask) + 1;
            if (on_key) {
                key_bits &= ~(code(digit_mask) << shift);
            } else {
                segment_bits &= ~(digit_mask << shift);
            }
            const stable_ranking<rows> ranking(count);
            u32 marks[rows] = {};
            u32 sources[rows] = {};
            ranking.for_rows([&](int row) {
                sources[row] = ranking.exists(row) ? order[ranking.index(row)] : 0;
                const code word =
                    on_key ? distances()[sources[row]] : segments.around(sources[row]).begin;
                marks[row] = u32(word >> shift) & digit_mask;
            });
            ranking.template run<true>(reinterpret_cast<u16 *>(cells()), marks, digits);
            ranking.for_rows([&](int row) {
                if (ranking.exists(row)) {
                    order[marks[row] >> 16] = u16(sources[row]);
                }
            });
            __syncthreads();
        }
    }

    template <class Distance>
    CUL_FN void write_keys(Distance distance) const {
        Key *output = pointer<Key>(a.columns[0].places[CULI_SORT_OUTPUT]) + start;
        with_flag(!Pairs && codec.is_floating(), [&](auto floating) {
            store_each(output, count, [&](u32 i) {
                return codec.template decode_as<decltype(floating)::value>(low + distance(i));
            });
        });
    }

    // Moves a column through the memory of the distances, which makes it safe in place.
    template <class Source>
    CUL_FN void permute(const culi_sort_column &column, u32 from, Source source) const {
        with_word(column.size, [&](auto word) {
            using Word = decltype(word);
            Word *staged = reinterpret_cast<Word *>(distances());
            Word *output = pointer<Word>(column.places[CULI_SORT_OUTPUT]) + start;
            if (sizeof(Word) >= 4 && column.places[from] == 0) {
                store_each(output, count, [&](u32 i) { return Word(start + source(i)); });
                return;
            }
            Word items[rows];
            load_rows(items, pointer<const Word>(column.places[from]) + start, count);
            __syncthreads();
            for_rows<rows>(count, [&](int row, u32 i, bool exists) {
                if (exists) {
                    staged[i] = items[row];
                }
            });
            __syncthreads();
            store_each(output, count, [&](u32 i) { return staged[source(i)]; });
        });
    }

  public:
    CUL_FN bucket_sorter(const culi_sort_arguments &a, const Segments &segments, const u64 &start,
                         u32 count)
        : a(a), codec{a.order}, segments(segments), start(start), count(count) {}

    // Has a barrier before it touches shared memory. Says false if all keys are equal, and then
    // writes nothing.
    template <class Fetch>
    CUL_FN bool run(u32 from, Fetch fetch_next) {
        code held[rows];
        load_rows(held, pointer<const Key>(a.columns[0].places[from]) + start, count);
        __syncthreads();
        my_cells() = {};
        segments.clear();
        low = highest<code>();
        code high = 0;
        with_flag(codec.is_floating(), [&](auto floating) {
            for_rows_exactly<rows>(count, [&](int row, u32, bool exists) {
                held[row] = codec.template encode_as<decltype(floating)::value>(held[row]);
                low = exists ? cul::min(low, held[row]) : low;
                high = exists ? cul::max(high, held[row]) : high;
            });
        });
        fetch_next();
        share_bounds(low, high);
        span = high - low;
        if (span == 0) {
            return false;
        }
        for_rows<rows>(count, [&](int row, u32, bool) { held[row] -= low; });
        bool tagged = false;
        if (Segments::divided) {
            stage_distances(held);
        }
        const u32 longest = segments.mark();
        if constexpr (Segments::divided && !Pairs) {
            if (longest <= 16) {
                with_flag(longest <= 8, [&](auto tiny) {
                    sort_segments_apart<decltype(tiny)::value ? 8 : 16>();
                });
                write_keys([](u32 i) { return distances()[i]; });
                return true;
            }
        }
        if (Segments::divided && Pairs && longest <= short_segment) {
            rank_in_segments();
        } else if (tagged = sort_by_tags(held); !tagged) {
            radix_sort();
        }
        if (tagged && is_bare()) {
            write_keys([](u32 i) { return tags()[i]; });
            return true;
        }
        const u16 *indices = tagged ? reinterpret_cast<const u16 *>(tags()) : radix_order();
        const u32 stride = tagged ? 2 : 1;
        const auto source = [&](u32 i) { return indices[i * stride] & index_mask; };
        const bool wanted = a.columns[0].unwanted == 0;
        if (wanted && codec.is_lossless()) {
            write_keys([&](u32 i) { return distances()[source(i)]; });
        }
        if constexpr (Pairs) {
#pragma unroll 1
            for (int i = wanted && !codec.is_lossless() ? 0 : 1; i < 2; ++i) {
                permute(a.columns[i], from, source);
            }
        }
        return true;
    }
};

} // namespace culi::sorting

#endif
