// The loops of a split over one task's piece of a range. Counting reads the keys. Scattering reads
// and writes the elements.
//
// A write that covers only part of a 32-byte sector costs the memory system as much as 400 bytes
// that are aligned. So each tile is laid out in shared memory sector by sector, just as it will lie
// in its bins, and what does not fill a bin's last sector is carried over to the next tile.
#ifndef CULVERT_KERNELS_SORT_SCATTER_CUH
#define CULVERT_KERNELS_SORT_SCATTER_CUH

#include "sort/map.cuh"
#include "sort/ranking.cuh"

namespace culi::sorting {

constexpr u32 sector_bytes = CULI_SORT_SECTOR;
using sector = vector<u32, sector_bytes / 4>;

// Writes a tile of one column, in three steps with barriers between. Each thread looks after one
// bin, which has `total` of the tile's elements.
template <class Word>
class sector_writer {
    static constexpr u32 words = sector_bytes / sizeof(Word);
    const culi_sort_column &column;
    u32 column_number, total;
    u32 sectors = 0;

    CUL_FN static bool owns_bin() {
        return threadIdx.x < piece().range.map.bins;
    }
    CUL_FN static sector *staged() {
        return shared_at<sector>(piece().staged_at);
    }
    // Each staged sector's bin.
    CUL_FN static u16 *bins() {
        return shared_at<u16>(piece().bins_at);
    }

    CUL_FN bool holds_some() const {
        const u64 offset = split_shared().cursors[threadIdx.x] * sizeof(Word);
        return (column.places[piece().to] + offset) % sector_bytes != 0;
    }

    CUL_FN sector &carried() const {
        return shared_at<sector>(
            piece().carried_at)[column_number * piece().range.map.bins + threadIdx.x];
    }

  public:
    CUL_FN sector_writer(const culi_sort_arguments &a, u32 column, u32 total)
        : column(a.columns[column]), column_number(column), total(total) {}

    // Gives each bin its sectors.
    CUL_FN void lay_out(bool is_last) {
        split_memory &memory = split_shared();
        const u64 offset = memory.cursors[threadIdx.x] * sizeof(Word);
        const u32 held = u32(column.places[piece().to] + offset) % sector_bytes / u32(sizeof(Word));
        const u32 mine =
            owns_bin() && (total != 0 || is_last) ? (held + total + words - 1) / words : 0;
        const u32 before = sum_before(mine, &sectors);
        if (mine != 0) {
            const u32 start = before * words + held;
            const u32 end = is_last ? start + total : round_down(start + total, words);
            memory.starts[threadIdx.x] = start;
            memory.targets[threadIdx.x] = offset - start * sizeof(Word);
            memory.limits[threadIdx.x] =
                end << 16 | (start - cul::min(held, memory.written[threadIdx.x]));
            staged()[before] = carried();
            if (held != 0) {
                bins()[before] = u16(threadIdx.x);
            }
        }
        __syncthreads();
    }

    // Takes over the sectors of a column of the same width and alignment.
    CUL_FN void lay_out_like(const sector_writer &other, bool is_last) {
        sectors = other.sectors;
        __syncthreads();
        if (owns_bin() && (total != 0 || (is_last && holds_some()))) {
            staged()[split_shared().starts[me()] / words] = carried();
        }
        __syncthreads();
    }

    // Stages `Size` rows from `first`. A mark has the element's bin, and from bit 16 its rank
    // there, to which this adds the bin's start.
    template <int Size, class Held, int Rows, class Exists>
    CUL_FN static void stage(const Held (&items)[Rows], u32 (&marks)[Rows], int first,
                             Exists exists) {
        Word *elements = reinterpret_cast<Word *>(staged());
        u16 *sector_bins = bins();
#pragma unroll
        for (int row = first; row < first + Size; ++row) {
            marks[row] += split_shared().starts[marks[row] & 0xffff] << 16;
        }
#pragma unroll
        for (int row = first; row < first + Size; ++row) {
            const u32 place = marks[row] >> 16;
            if (exists(row)) {
                elements[place] = Word(items[row]);
            }
            if (exists(row) && place % words == 0) {
                sector_bins[place / words] = u16(marks[row]);
            }
        }
    }

    // Stages a row where stage() has put the other column's.
    CUL_FN static void stage_alike(Word item, u32 mark) {
        reinterpret_cast<Word *>(staged())[mark >> 16] = item;
    }

    // Turns a mark's place back into a rank.
    CUL_FN static void unstage(u32 &mark) {
        mark -= split_shared().starts[mark & 0xffff] << 16;
    }

    CUL_FN void write() const {
        constexpr u32 half = words / 2;
        using part = vector<Word, half>;
        const split_memory &memory = split_shared();
        __syncthreads();
        const Word *elements = reinterpret_cast<const Word *>(staged());
        const u16 *sector_bins = bins();
        u8 *base = pointer<u8>(column.places[piece().to]);
        if (owns_bin() && total != 0) {
            carried() = staged()[(memory.starts[threadIdx.x] + total - 1) / words];
        }
        u32 next_bin = threadIdx.x < 2 * sectors ? sector_bins[threadIdx.x / 2] : 0;
#pragma unroll 1
        for (u32 i = threadIdx.x; i < 2 * sectors; i += block_size) {
            const u32 limits = memory.limits[next_bin];
            Word *target = reinterpret_cast<Word *>(base + memory.targets[next_bin]);
            const part items = reinterpret_cast<const part *>(elements)[i];
            next_bin = sector_bins[cul::min((i + block_size) / 2, sectors - 1)];
            const u32 begin = cul::max(i * half, limits & 0xffff);
            const u32 end = cul::min(i * half + half, limits >> 16);
            if (end == begin + half) {
                store_vector(target + begin, items);
            } else if (begin < end) {
#pragma unroll
                for (u32 j = 0; j < half; ++j) {
                    if (j >= begin % half && i * half + j < end) {
                        target[i * half + j] = items[j];
                    }
                }
            }
        }
    }
};

template <class Key, bool Pairs>
class piece_mover {
    using code = code_of<Key>;
    // As many as stay in registers.
    static constexpr int tile_rows =
        Pairs ? (sizeof(Key) == 4 ? max_rows : 12) : (sizeof(Key) < 8 ? max_rows : 8);
    const culi_sort_arguments &a;
    coder<Key, Pairs> codec;

    // A run of the piece's elements.
    struct tile {
        u32 skipped, count;

        CUL_FN u64 start() const {
            return piece().first + skipped;
        }
        CUL_FN bool is_last() const {
            return skipped + count == piece().length;
        }

        // Where there are several anyway, the first is cut so that the others start on a cache
        // line.
        CUL_FN static tile first(u32 size) {
            const u32 length = piece().length;
            return {0, uniform(length <= size ? length : size - u32(piece().first % warp_size))};
        }

        CUL_FN tile next(u32 size) const {
            return {skipped + count, uniform(cul::min(size, piece().length - skipped - count))};
        }
    };

    CUL_FN const Key *keys(tile of) const {
        return pointer<const Key>(a.columns[0].places[piece().range.place]) + of.start();
    }

    // Calls `body` with a function from a key to its bin, made for this type and map.
    template <class Body>
    CUL_FN void with_binning(Body body) const {
        const binner<code> map(piece().range.map);
        const bool is_curved = warp_any(piece().range.map.curved != 0);
        with_flag(codec.is_floating(), [&](auto floating) {
            with_flag(is_curved, [&](auto curved) {
                body([&](code key) {
                    return map.template bin<decltype(curved)::value>(
                        codec.template encode_as<decltype(floating)::value>(key));
                });
            });
        });
    }

    template <int Rows>
    CUL_FN void find_bins(u32 (&bins)[Rows], const code (&held)[Rows], u32 count) const {
        with_binning([&](auto bin_of) {
            for_rows<Rows>(count, [&](int row, u32, bool) { bins[row] = bin_of(held[row]); });
        });
    }

    // Each lane has a bin of its own for padding, so that no branch or conflict comes of it.
    template <int Rows>
    CUL_FN void find_padded_bins(u32 (&bins)[Rows], const code (&held)[Rows], u32 count) const {
        find_bins(bins, held, count);
        const u32 spare = CULI_SORT_BINS + my_lane();
        for_rows_exactly<Rows>(
            count, [&](int row, u32, bool exists) { bins[row] = exists ? bins[row] : spare; });
    }

    // Keys alone may be ranked in any order, so an atomic is all it takes. Where lanes crowd, the
    // first asks for all that share its bin.
    CUL_FN static void rank_loosely(u32 (&marks)[tile_rows], u32 count) {
        u32 *counts = split_shared().counts;
        if (warp_votes(marks[0] == shuffle_up(marks[0], 1)) < 10) {
            for_rows<tile_rows>(count, [&](int row, u32, bool) {
                marks[row] += atomic_add(counts + marks[row], 1U << 16);
            });
            return;
        }
        const u32 lane = my_lane();
        for_rows<tile_rows>(count, [&](int row, u32, bool) {
            const bool with_first = marks[row] == shuffle(marks[row], 0);
            const u32 peers = warp_ballot(with_first);
            const u32 counter = with_first && lane != 0 ? CULI_SORT_BINS + lane : marks[row];
            const u32 rank = atomic_add(counts + counter, (with_first ? popcount(peers) : 1) << 16);
            const u32 joint_rank = shuffle(rank, 0) + (popcount(peers & lanes_below()) << 16);
            marks[row] += with_first ? joint_rank : rank;
        });
    }

    CUL_FN static void advance_cursor(u32 total) {
        split_memory &memory = split_shared();
        memory.cursors[threadIdx.x] += total;
        memory.written[threadIdx.x] =
            u8(cul::min(memory.written[threadIdx.x] + total, sector_bytes));
    }

    // As soon as a column's registers are free, the loads of the next are started.
    CUL_FN void scatter_keys() const {
        tile now = tile::first(piece().tile);
        code held[tile_rows];
        load_rows(held, keys(now), now.count);
#pragma unroll 1
        while (now.count != 0) {
            u32 marks[tile_rows] = {};
            find_padded_bins(marks, held, now.count);
            rank_loosely(marks, now.count);
            __syncthreads();
            const u32 total = split_shared().counts[threadIdx.x] >> 16;
            split_shared().counts[threadIdx.x] = 0;
            sector_writer<Key> writer(a, 0, total);
            writer.lay_out(now.is_last());
            for_row_groups<tile_rows>(now.count, [&](int first, auto exists) {
                writer.template stage<4>(held, marks, first, exists);
            });
            now = now.next(piece().tile);
            load_rows(held, keys(now), now.count);
            advance_cursor(total);
            writer.write();
        }
    }

    template <class Word>
    CUL_FN void load_values(Word (&items)[tile_rows], const stable_ranking<tile_rows> &ranking,
                            u64 start) const {
        const u64 values = a.columns[1].places[piece().range.place];
        if constexpr (sizeof(Word) >= 4) {
            if (warp_any(values == 0)) {
#pragma unroll
                for (int row = 0; row < tile_rows; ++row) {
                    items[row] = Word(start + ranking.index(row));
                }
                return;
            }
        }
        ranking.load(items, pointer<const Word>(values) + start);
    }

    CUL_FN void scatter_pairs() const {
        tile now = tile::first(piece().tile);
        code held[tile_rows];
        stable_ranking<tile_rows>(now.count).load(held, keys(now));
#pragma unroll 1
        while (now.count != 0) {
            const stable_ranking<tile_rows> ranking(now.count);
            u32 marks[tile_rows] = {};
            find_bins(marks, held, ranking.padded_count());
            __syncthreads();
            const u32 total = ranking.template run<false>(shared_at<u16>(piece().staged_at), marks,
                                                          piece().range.map.bins);
            const auto stage = [&](auto &writer, const auto &items) {
                writer.lay_out(now.is_last());
                ranking.for_row_pairs([&](int first) {
                    writer.template stage<2>(items, marks, first,
                                             [&](int row) { return ranking.exists(row); });
                });
            };
            sector_writer<Key> key_writer(a, 0, total);
            stage(key_writer, held);
            with_word(a.columns[1].size, [&](auto word) {
                using Word = decltype(word);
                Word items[tile_rows];
                load_values(items, ranking, now.start());
                key_writer.write();
                sector_writer<Word> writer(a, 1, total);
                const u64 apart = a.columns[0].places[piece().to] - a.columns[1].places[piece().to];
                if (!is_same<Word, Key> || warp_any(apart % sector_bytes != 0)) {
                    ranking.for_rows([&](int row) { writer.unstage(marks[row]); });
                    stage(writer, items);
                } else if constexpr (is_same<Word, Key>) {
                    writer.lay_out_like(key_writer, now.is_last());
                    ranking.for_rows([&](int row) {
                        if (ranking.exists(row)) {
                            writer.stage_alike(items[row], marks[row]);
                        }
                    });
                }
                now = now.next(piece().tile);
                stable_ranking<tile_rows>(now.count).load(held, keys(now));
                advance_cursor(total);
                writer.write();
            });
        }
    }

  public:
    CUL_FN explicit piece_mover(const culi_sort_arguments &a) : a(a), codec{a.order} {}

    // The piece's keys in this thread's bin.
    CUL_FN u32 count() const {
        constexpr int rows = sizeof(Key) < 8 ? max_rows : 12;
        constexpr u32 size = rows * block_size;
        u32 *counts = split_shared().counts;
        counts[threadIdx.x] = 0;
        __syncthreads();
#pragma unroll 1
        for (tile now = tile::first(size); now.count != 0; now = now.next(size)) {
            code held[rows];
            u32 bins[rows] = {};
            load_rows(held, keys(now), now.count);
            find_padded_bins(bins, held, now.count);
            for_rows<rows>(now.count,
                           [&](int row, u32, bool) { atomic_add(counts + bins[row], 1); });
        }
        __syncthreads();
        return counts[threadIdx.x];
    }

    // `cursor` is the index for the piece's first key in this thread's bin.
    CUL_FN void scatter(u32 to, u64 cursor) const {
        split_memory &memory = split_shared();
        memory.cursors[threadIdx.x] = cursor;
        memory.written[threadIdx.x] = 0;
        memory.counts[threadIdx.x] = 0;
        if (threadIdx.x < warp_size) {
            memory.counts[CULI_SORT_BINS + threadIdx.x] = 0;
        }
        if (threadIdx.x == 0) {
            // The carried sectors come first. The more bins, the less room is left for a tile.
            constexpr u32 columns = Pairs ? 2 : 1;
            const u32 bins = piece().range.map.bins;
            const u32 curve = piece().range.map.curved != 0 ? CULI_SORT_CURVE_BYTES : 0;
            const u32 room = CULI_SORT_STAGED_SECTORS(a.split_room - curve, bins, columns);
            const u32 widest = cul::max(u32(sizeof(Key)), a.columns[1].size);
            const u32 fitting =
                round_down((room - 2 * bins) * sector_bytes / widest + 2 * bins, 2 * block_size);
            piece().to = to;
            piece().tile = cul::min(fitting, tile_rows * block_size);
            piece().fitted = curve != 0 ? piece().fitted : 0;
            piece().carried_at = room_at + curve;
            piece().staged_at = piece().carried_at + columns * bins * sector_bytes;
            piece().bins_at = piece().staged_at + room * sector_bytes;
        }
        __syncthreads();
        if constexpr (Pairs) {
            scatter_pairs();
        } else {
            scatter_keys();
        }
    }

    // Where each bin has one code, the bins' starts in `targets` say what the piece's output is.
    CUL_FN void fill() const {
        const u64 *starts = split_shared().targets;
        const culi_sort_map &map = piece().range.map;
        Key *output = pointer<Key>(a.columns[0].places[CULI_SORT_OUTPUT]);
        const u64 first = piece().first;
        const u64 end = first + piece().length;
        const u32 skipped = block_votes(starts[threadIdx.x] <= first);
#pragma unroll 1
        for (u32 bin = skipped - 1; warp_any(starts[bin] < end); ++bin) {
            const Key key = codec.decode(code(map.low) + bin);
            const u64 begin = cul::max(starts[bin], first);
            store_each(output + begin, u32(cul::min(starts[bin + 1], end) - begin),
                       [&](u32) { return key; });
        }
    }
};

} // namespace culi::sorting

#endif
