// Reads a part that lies in runs, one in each tile of the level before, straight into registers.
//
// The runs that are not empty are listed in shared memory, with a bit for each element that starts
// one. An element's run is then a count of bits, whatever the runs' lengths are.
#ifndef CULVERT_KERNELS_SORT_RUNS_CUH
#define CULVERT_KERNELS_SORT_RUNS_CUH

#include "sort/holding.cuh"

namespace culi::sorting {

// The table has a row for each tile, with a column for each bin's start there. Rows are interleaved
// by sectors, so that a cache line has the same 16 columns of four rows: rows are written once, but
// columns are read by every part.
constexpr u32 sector_columns = 16;

CUL_FN u32 column_of(u32 bin) {
    return bin / sector_columns * (sector_columns * CULI_SORT_ROW_GROUP) + bin % sector_columns;
}

template <bool Pairs>
CUL_FN u64 row_offset(u32 row) {
    return u64(row / CULI_SORT_ROW_GROUP) * (CULI_SORT_ROW_GROUP * CULI_SORT_BINS(Pairs)) +
           row % CULI_SORT_ROW_GROUP * sector_columns;
}

// Where a run lies in its tile.
struct run {
    u32 begin, end;
};

// Rows past the part's last have an empty run.
template <bool Pairs>
CUL_FN run run_in_row(const culi_sort_part &part, u32 row) {
    const u64 starts = opaque(common().state.old_table + 2 * row_offset<Pairs>(row));
    const u16 *begin = pointer<const u16>(starts + 2 * u32(part.first_column));
    const u16 *end = pointer<const u16>(starts + 2 * u32(part.end_column));
    return row < part.end_row ? run{*begin, *end} : run{};
}

CUL_FN bool is_in_runs(const culi_sort_part &part) {
    return warp_any(part.end_row != 0);
}

// This thread's first run of a part, in one register, to be fetched ahead.
template <bool Pairs>
CUL_FN u32 fetch_run(const culi_sort_part &part, u32 skipped = 0) {
    const run mine = run_in_row<Pairs>(part, part.first_row + skipped + me());
    return mine.begin | mine.end << 16;
}

template <int Rows, bool Pairs>
class part_reader {
    const culi_sort_arguments &a;
    const culi_sort_part &part;

    // For each listed run: from an element's index in the part to that in the part's tiles.
    static constexpr u32 shifts_at = CULI_SORT_COMMON_BYTES;

    CUL_FN static u32 *heads() {
        return shared_at<u32>(shifts_at + 4 * CULI_SORT_RUNS);
    }

    CUL_FN u64 first_tile() const {
        return part.source + u64(part.first_row) * a.tile;
    }

    // `before` has the earlier runs' elements, and from bit 16 the number of those with any.
    CUL_FN void note(u32 number, u32 begin, u32 length, u32 before) const {
        const u32 offset = before & 0xffff;
        if (length == 0 || offset >= u32(part.count)) {
            return;
        }
        shared_at<int>(shifts_at)[before >> 16] = int(number * a.tile + begin - offset);
        atomic_or(heads() + offset / warp_size, 1U << offset % warp_size);
        const u32 end = cul::min(offset + length, u32(part.count) - 1);
#pragma unroll 1
        for (u32 warp = u32(__fdividef(f32(offset) + 0.5F, f32(shape.stretch))) + 1;
             warp * shape.stretch <= end; ++warp) {
            common().first_runs[warp] = int(before >> 16);
        }
    }

  public:
    const holding<Rows> shape;

    CUL_FN part_reader(const culi_sort_arguments &a, const culi_sort_part &part)
        : a(a), part(part), shape(uniform(u32(part.count))) {}

    // Comes before the loads, with what fetch_run() gave. A barrier must have followed the last
    // part's loads.
    CUL_FN void list(u32 fetched) const {
        const u32 runs = uniform(part.end_row - part.first_row);
        if (me() < Rows * block_warps) {
            heads()[me()] = 0;
        }
        fetched += me() == 0 ? part.skip : 0;
        u32 earlier = 0;
#pragma unroll 1
        for (u32 done = 0; done < runs; done += block_size) {
            if (done != 0) {
                fetched = fetch_run<Pairs>(part, done);
            }
            const u32 length = (fetched >> 16) - (fetched & 0xffff);
            u32 total = 0;
            const u32 before = earlier + sum_before(length + (length != 0 ? 1 << 16 : 0), &total);
            note(done + me(), fetched & 0xffff, length, before);
            earlier += total;
            __syncthreads();
        }
    }

    // For a part in runs.
    template <class Held, class T>
    CUL_FN void gather(Held (&items)[Rows], const T *column) const {
        constexpr int group = holding<Rows>::group;
        const u32 warp = my_warp();
        const u32 *my_heads = heads() + warp * (shape.stretch / warp_size);
        const T *first_element = column + first_tile() + shape.first_index();
        const T *mine = pointer<const T>(opaque(reinterpret_cast<u64>(first_element)));
        const u32 up_to_me = lanes_up_to();
        u32 shift_at = shifts_at + 4 * (warp == 0 ? -1 : common().first_runs[warp]);
        shape.for_groups_at_once([&](int first, auto exists) {
            const auto masks = load_vector<group>(my_heads + first);
#pragma unroll
            for (int i = 0; i < group; ++i) {
                const T *moved =
                    mine + *shared_at<int>(shift_at + 4 * popcount(masks[i] & up_to_me));
                shift_at = opaque(shift_at + 4 * popcount(masks[i]));
                if (exists(first + i)) {
                    items[first + i] = moved[(first + i) * warp_size];
                }
            }
        });
    }

    template <class T, class Held>
    CUL_FN void load(Held (&items)[Rows], const culi_sort_column &column) const {
        const T *source = pointer<const T>(column.places[part.from]);
        if (is_in_runs(part)) {
            gather(items, source);
        } else {
            shape.load(items, source + part.source);
        }
    }

    // Values may be their own indices. `Together` promises that the part is not in runs.
    template <bool Together = false, class T>
    CUL_FN void load_values(T (&items)[Rows], const culi_sort_column &column) const {
        if (!Together && is_in_runs(part)) {
            gather(items, pointer<const T>(column.places[part.from]));
        } else {
            shape.load_values(items, column.places[part.from], part.source);
        }
    }
};

// Calls `body(part, reader, keys)` for each part in the block's queue that is not empty. Every body
// has a barrier after its last load.
template <int Rows, class Key, bool Pairs, class Body>
CUL_FN void for_queued_parts(const culi_sort_arguments &a, Body body) {
    u32 fetched = fetch_run<Pairs>(common().queue[0]);
#pragma unroll 1
    for (u32 slot = 0; slot < uniform(common().state.queued); ++slot) {
        const culi_sort_part &part = common().queue[slot];
        const part_reader<Rows, Pairs> reader(a, part);
        if (is_in_runs(part)) {
            reader.list(fetched);
        }
        code_of<Key> held[Rows] = {};
        reader.template load<Key>(held, a.columns[0]);
        fetched = fetch_run<Pairs>(common().queue[slot + 1]);
        if (warp_any(part.count != 0)) {
            body(part, reader, held);
        }
        __syncwarp();
    }
}

} // namespace culi::sorting

#endif
