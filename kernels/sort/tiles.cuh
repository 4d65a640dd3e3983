// Sorts a range's tiles by bin, each on its own, and notes in the table where each bin starts.
//
// A tile is written in one piece, so nothing has to be counted beforehand and no block waits for
// another. The next level collects a bin from all the tiles as it reads.
#ifndef CULVERT_KERNELS_SORT_TILES_CUH
#define CULVERT_KERNELS_SORT_TILES_CUH

#include "sort/cursors.cuh"
#include "sort/map.cuh"
#include "sort/ranking.cuh"
#include "sort/runs.cuh"

namespace culi::sorting {

template <class Key, bool Pairs>
class tile_sorter {
    using code = code_of<Key>;
    using binning = binner<Key, Pairs>;
    static constexpr int rows = CULI_SORT_ROWS(sizeof(Key), Pairs);
    static constexpr int group = holding<rows>::group;
    static constexpr u32 bins = binning::bins;
    static constexpr u32 counters_at = binning::end_at + 4 * bins;

    const culi_sort_arguments &a;

    // A column's tile in shared memory, as far from a multiple of 16 bytes as its target.
    template <class Word>
    struct staging {
        Word *target, *elements;

        CUL_FN staging(const culi_sort_column &column, const culi_sort_part &tile)
            : target(pointer<Word>(column.places[tile.to]) + tile.start),
              elements(shared_at<Word>(CULI_SORT_TILE_AT(sizeof(Key), Pairs) +
                                       u32(reinterpret_cast<u64>(target)) % 16)) {}

        // Comes before a barrier, after which the next column may be staged.
        CUL_FN static void await_last() {
            if (me() == 0) {
                await_bulk_reads();
            }
        }

        CUL_FN void write(u32 count) const {
            constexpr u32 width = vector_size<Word>;
            const u32 head =
                cul::min(u32(-reinterpret_cast<u64>(target) / sizeof(Word)) % width, count);
            const u32 end = head + round_down(count - head, width);
            release_to_bulk_stores();
            __syncthreads();
            const u32 thread = me();
#if CUL_HAS_BULK_COPY
            if (thread == 0 && head < end) {
                start_bulk_store(target + head, elements + head, (end - head) * sizeof(Word));
            }
#else
            for (u32 i = head + thread * width; i < end; i += block_size * width) {
                store_vector(target + i, load_vector<width>(elements + i));
            }
#endif
            if (thread < 2 * width) {
                const u32 loose = thread < head ? thread : end + thread - head;
                if (loose < count) {
                    target[loose] = elements[loose];
                }
            }
        }
    };

    // For keys alone: how many each bin has, and then the byte at which its next is staged.
    CUL_FN static u32 *counts() {
        return shared_at<u32>(counters_at);
    }
    CUL_FN static u32 *cursors() {
        return counts() + bins;
    }

    // Calls `body(first_row, bins)` for each group of rows.
    template <class Body>
    CUL_FN void find_bins(const holding<rows> &shape, const code (&held)[rows], Body body) const {
        // Padding is ranked like all else, and ends up behind it.
        const u32 padding = Pairs ? binning::map().bins - 1 : bins - 1;
        const auto exists = shape.existence();
        binning::template with_finder<group>(a.order, [&](auto find) {
            shape.for_groups([&](int first) {
                u32 found[group];
                find(found, held + first);
                if (shape.mine < (first + group) * warp_size) {
#pragma unroll
                    for (int i = 0; i < group; ++i) {
                        found[i] = exists(first + i) ? found[i] : padding;
                    }
                }
                body(first, found);
            });
        });
    }

    CUL_FN void note_starts(const culi_sort_part &tile, u32 first, u32 second) const {
        const u32 count = u32(tile.count);
        const u32 row = common().state.next + u32(&tile - common().queue);
        const u32 thread = me();
        if (thread < bins / 2) {
            const vector<u32, 2> starts = {{{cul::min(first, count), cul::min(second, count)}}};
            *my_columns(row) = starts[0] | starts[1] << 16;
            sums()[thread][0] += starts[0];
            sums()[thread][1] += starts[1];
        }
    }

    // Keys alone may be ranked in any order, so an atomic is all it takes. Where neighbouring lanes
    // often share a bin, the first asks for them all.
    CUL_FN static void stage_loosely(const holding<rows> &shape, Key *staged,
                                     const code (&held)[rows], const u32 (&offsets)[rows / 2]) {
        const auto cursor = [](u32 offset) { return at_byte(cursors(), offset); };
        const auto stage_by = [&](auto take_place) {
            stage_by_offsets(shape, staged, held, offsets, take_place);
        };
        if (warp_votes(u16(offsets[0] ^ shuffle_up(offsets[0], 1)) == 0) < 10) {
            stage_by([&](u32 offset) { return atomic_add(cursor(offset), sizeof(Key)); });
            return;
        }
        const u32 lane = my_lane();
        stage_by([&](u32 offset) {
            const u32 heads = warp_ballot(offset != shuffle_up(offset, 1)) | 1;
            const u32 head = log2_floor(heads & lanes_up_to());
            const u32 length =
                trailing_zeros(heads >> lane >> 1 | 1U << (warp_size - 1 - lane)) + 1;
            const u32 place =
                atomic_add(cursor(head == lane ? offset : 4 * (bins + lane)), length * sizeof(Key));
            return shuffle(place, int(head)) + (lane - head) * u32(sizeof(Key));
        });
    }

    CUL_FN void sort_keys(const holding<rows> &shape, const code (&held)[rows],
                          const culi_sort_part &tile) const {
        u32 offsets[rows / 2] = {};
        find_bins(shape, held, [&](int first, const u32(&found)[group]) {
            count_and_pack(counts(), offsets + first / 2, found);
        });
        __syncthreads();
        const u32 bin = 2 * me();
        const auto mine = load_vector<2>(counts() + bin);
        store_vector(counts() + bin, vector<u32, 2>{});
        const u32 first = sum_before(mine[0] + mine[1]);
        const u32 second = first + mine[0];
        store_vector(cursors() + bin,
                     vector<u32, 2>{{{first * u32(sizeof(Key)), second * u32(sizeof(Key))}}});
        note_starts(tile, first, second);
        bool needed = true;
        if (binning::map().counted != 0) {
            code only = 0;
            needed = (mine[0] != 0 && !binning::is_exact(bin, &only)) ||
                     (mine[1] != 0 && bin + 2 != bins && !binning::is_exact(bin + 1, &only));
        }
        staging<Key>::await_last();
        if (warp_any(block_any(needed))) {
            stage_loosely(shape, staging<Key>(a.columns[0], tile).elements, held, offsets);
            staging<Key>(a.columns[0], tile).write(u32(tile.count));
        }
    }

    CUL_FN void sort_pairs(const part_reader<rows, Pairs> &reader, const code (&held)[rows],
                           const culi_sort_part &tile) const {
        const holding<rows> &shape = reader.shape;
        u32 marks[rows] = {};
        find_bins(shape, held, [&](int first, const u32(&found)[group]) {
#pragma unroll
            for (int i = 0; i < group; ++i) {
                marks[first + i] = found[i];
            }
        });
        staging<Key>::await_last();
        const u32 starts = rank_stably<bins>(shape, shared_at<u16>(counters_at), marks);
        note_starts(tile, starts & 0xffff, starts >> 16);
        const staging<Key> keys(a.columns[0], tile);
        shape.for_rows([&](int row) { keys.elements[marks[row]] = Key(held[row]); });
        with_word(a.columns[1].size, [&](auto word) {
            using Word = decltype(word);
            Word items[rows] = {};
            reader.load_values(items, a.columns[1]);
            staging<Key>(a.columns[0], tile).write(u32(tile.count));
            staging<Word>::await_last();
            __syncthreads();
            const staging<Word> values(a.columns[1], tile);
            shape.for_rows([&](int row) { values.elements[marks[row]] = items[row]; });
            values.write(u32(tile.count));
        });
    }

  public:
    CUL_FN explicit tile_sorter(const culi_sort_arguments &a) : a(a) {}

    // This thread's two columns in a row that the level writes.
    CUL_FN static u32 *my_columns(u32 row) {
        return pointer<u32>(common().state.new_table +
                            2 * (row_offset<Pairs>(row) + column_of(2 * me())));
    }

    // For each thread's two bins, the sum of their starts in this block's tiles of the range.
    CUL_FN static vector<u32, 2> *sums() {
        return shared_at<vector<u32, 2>>(binning::end_at);
    }

    // Comes before a range's first tile, with a barrier between.
    CUL_FN static void reset() {
        if (me() < bins / 2) {
            sums()[me()] = {};
            store_vector(counts() + 2 * me(), vector<u32, 2>{});
        }
    }

    // Sorts the queue's tiles. Thread 0 must await the bulk stores before others read them.
    CUL_FN void run() const {
        if (me() == 0) {
            fence_bulk_stores();
        }
        for_queued_parts<rows, Key, Pairs>(
            a, [&](const culi_sort_part &tile, const auto &reader, const code(&held)[rows]) {
                if constexpr (Pairs) {
                    sort_pairs(reader, held, tile);
                } else {
                    sort_keys(reader.shape, held, tile);
                }
            });
        staging<Key>::await_last();
    }
};

} // namespace culi::sorting

#endif
