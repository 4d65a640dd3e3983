// Finds elements in any number of runs, by searching, and copies parts to where they belong.
#ifndef CULVERT_KERNELS_SORT_RELOCATE_CUH
#define CULVERT_KERNELS_SORT_RELOCATE_CUH

#include "sort/runs.cuh"

namespace culi::sorting {

// Shared memory that is free between tiles and between buckets.
template <class Key, bool Pairs, class T>
CUL_FN T &spare() {
    static_assert(sizeof(T) <= CULI_SORT_SPARE_BYTES);
    return *shared_at<T>(CULI_SORT_TILE_AT(sizeof(Key), Pairs));
}

// Some thousands of a part's runs, which hold its elements from `begin` up to `end`.
template <class Key, bool Pairs>
class run_window {
    static constexpr int per_thread = 8;
    static constexpr u32 size = per_thread * block_size;

    struct memory {
        u32 offsets[size];
        u16 starts[size];
    };

    CUL_FN static const u32 *offsets() {
        return spare<Key, Pairs, memory>().offsets;
    }

    u32 first_row = 0;
    u32 first_step = 0;

    CUL_FN void read(const culi_sort_part &part) {
        memory &shared = spare<Key, Pairs, memory>();
        run runs[per_thread];
#pragma unroll
        for (int i = 0; i < per_thread; ++i) {
            runs[i] = run_in_row<Pairs>(part, first_row + i * block_size + me());
        }
        runs[0].begin += first_row + me() == part.first_row ? part.skip : 0;
        __syncthreads();
#pragma unroll
        for (int i = 0; i < per_thread; ++i) {
            shared.starts[i * block_size + me()] = u16(runs[i].begin);
            shared.offsets[i * block_size + me()] = runs[i].end - runs[i].begin;
        }
        __syncthreads();
        auto lengths = load_vector<per_thread>(shared.offsets + me() * per_thread);
        u32 total = 0;
        u32 running = sum_before(thread_reduce(lengths.items, plus{}), &total);
#pragma unroll
        for (u32 &length : lengths) {
            running += length;
            length = running - length;
        }
        store_vector(shared.offsets + me() * per_thread, lengths);
        first_step = uniform(next_power_of_two(cul::min(part.end_row - first_row, size)) / 2);
        begin = end;
        end = uniform(cul::min(begin + total, part.count));
        __syncthreads();
    }

  public:
    u64 begin = 0;
    u64 end = 0;

    // Calls `body(window)` for each window of a part.
    template <class Body>
    CUL_FN static void for_each(const culi_sort_part &part, Body body) {
        run_window window;
#pragma unroll 1
        for (window.first_row = part.first_row; warp_any(window.end < part.count);
             window.first_row += size) {
            window.read(part);
            body(window);
        }
    }

    struct spot {
        u32 row, in_run, in_tile;
    };

    // Where the elements lie that are this far from `begin`.
    template <int Size>
    CUL_FN void find(spot (&spots)[Size], const u32 (&distances)[Size]) const {
        u32 found[Size] = {};
#pragma unroll 1
        for (u32 step = first_step; step != 0; step /= 2) {
#pragma unroll
            for (int i = 0; i < Size; ++i) {
                found[i] += offsets()[found[i] + step] <= distances[i] ? step : 0;
            }
        }
        const u16 *starts = spare<Key, Pairs, memory>().starts;
#pragma unroll
        for (int i = 0; i < Size; ++i) {
            const u32 in_run = distances[i] - offsets()[found[i]];
            spots[i] = {first_row + found[i], in_run, starts[found[i]] + in_run};
        }
    }

    CUL_FN spot find(u64 position) const {
        spot spots[1];
        const u32 distances[1] = {u32(position - begin)};
        find(spots, distances);
        return spots[0];
    }
};

// Calls `body(column, word)` for each column of a part that is to be written.
template <class Key, bool Pairs, class Body>
CUL_FN void for_columns(const culi_sort_arguments &a, const culi_sort_part &part, Body body) {
    if constexpr (Pairs) {
        const bool skips_keys = a.columns[0].unwanted != 0 && part.task != CULI_SORT_SORT;
#pragma unroll 1
        for (int i = warp_any(skips_keys) ? 1 : 0; i < 2; ++i) {
            with_word(a.columns[i].size, [&](auto word) { body(a.columns[i], word); });
        }
    } else {
        body(a.columns[0], Key{});
    }
}

// Copies a part that lies together.
template <class Key, bool Pairs>
CUL_FN void copy_part(const culi_sort_arguments &a, const culi_sort_part &part) {
    constexpr u64 step = 1 << 30;
    for_columns<Key, Pairs>(a, part, [&](const culi_sort_column &column, auto word) {
        using Word = decltype(word);
        const u64 source = column.places[part.from];
        Word *target = pointer<Word>(column.places[part.to]);
        const u64 end = source == column.places[part.to] ? 0 : part.start + part.count;
#pragma unroll 1
        for (u64 at = part.start; at < end; at += step) {
            store_each(target + at, u32(cul::min(end - at, step)), [&](u32 i) {
                return sizeof(Word) < 4 || source != 0 ? pointer<const Word>(source)[at + i]
                                                       : Word(at + i);
            });
        }
    });
}

// Copies a tile or a bucket that lies in runs, in their order.
template <class Key, bool Pairs>
CUL_FN void gather_part(const culi_sort_arguments &a, const culi_sort_part &part, u32 fetched) {
    constexpr int rows = CULI_SORT_ROWS(sizeof(Key), Pairs);
    const part_reader<rows, Pairs> reader(a, part);
    reader.list(fetched);
    for_columns<Key, Pairs>(a, part, [&](const culi_sort_column &column, auto word) {
        using Word = decltype(word);
        Word items[rows] = {};
        reader.gather(items, pointer<const Word>(column.places[part.from]));
        reader.shape.store(pointer<Word>(column.places[part.to]) + part.start, items);
    });
    __syncthreads();
}

// The same, more slowly, for any number of runs.
template <class Key, bool Pairs>
CUL_FN void collect_part(const culi_sort_arguments &a, const culi_sort_part &part) {
    constexpr int rows = 4;
    using window_type = run_window<Key, Pairs>;
    window_type::for_each(part, [&](const window_type &window) {
        const u32 count = u32(window.end - window.begin);
        const u64 first = part.start + window.begin;
#pragma unroll 1
        for (int done = -int(first % warp_size); done < int(count); done += rows * block_size) {
            u32 distances[rows];
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                distances[row] = done + row * block_size + me();
            }
            typename window_type::spot spots[rows];
            window.find(spots, distances);
            for_columns<Key, Pairs>(a, part, [&](const culi_sort_column &column, auto word) {
                using Word = decltype(word);
                const Word *source = pointer<const Word>(column.places[part.from]) + part.source;
                Word *target = pointer<Word>(column.places[part.to]) + first;
                Word items[rows];
#pragma unroll
                for (int row = 0; row < rows; ++row) {
                    const u64 at = u64(spots[row].row) * a.tile + spots[row].in_tile;
                    items[row] = distances[row] < count ? source[at] : 0;
                }
#pragma unroll
                for (int row = 0; row < rows; ++row) {
                    if (distances[row] < count) {
                        target[distances[row]] = items[row];
                    }
                }
            });
        }
    });
}

template <class Key>
CUL_FN void fill_part(const culi_sort_arguments &a, const culi_sort_part &part) {
    const Key key = Key(part.source);
    store_each(pointer<Key>(a.columns[0].places[CULI_SORT_OUTPUT]) + part.start, u32(part.count),
               [&](u32) { return key; });
}

} // namespace culi::sorting

#endif
