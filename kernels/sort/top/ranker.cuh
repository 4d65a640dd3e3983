// Ranks a few thousand candidates in shared memory, with few steps that wait for each other.
//
// Some of them, drawn at random and ranked by comparing all with all, cut the rest into cells. Each
// candidate is then compared with those of its own cell.
#ifndef CULVERT_KERNELS_SORT_TOP_RANKER_CUH
#define CULVERT_KERNELS_SORT_TOP_RANKER_CUH

#include "sort/rows.cuh"
#include "sort/top/layout.h"

namespace culi::sorting::top {

constexpr u32 team = CULI_TOP_THREADS;
constexpr u32 team_warps = team / warp_size;

// The start of a kernel's own shared memory, which holds what is to be ranked.
template <class T>
CUL_FN T *stage() {
    return shared_at<T>(CULI_SORT_COMMON_BYTES);
}

// How many of the first `count - 1` sorted items do not follow `item`.
template <class T>
CUL_FN u32 place_among(const T *items, u32 count, const T &item) {
    u32 place = 0;
#pragma unroll 1
    for (u32 step = next_power_of_two(count) / 2; step > 0; step /= 2) {
        const u32 next = cul::min(place + step, count - 1);
        place = item < items[next - 1] ? place : next;
    }
    return place;
}

template <class T>
class ranker {
    static constexpr u32 most_cells = 4 * warp_size;
    static constexpr u32 rows = CULI_TOP_STAGE_BYTES / sizeof(T) / team;

    T drawn[most_cells], splitters[most_cells];
    alignas(16) u32 sizes[most_cells];
    u32 starts[most_cells + 1];
    u8 cell_of[rows * team];

    // Calls `emit(rank, item)` for each of up to `most_cells` items. Equal ones keep their order.
    template <class Emit>
    CUL_FN static void rank_few(const T *items, u32 count, Emit emit) {
        constexpr u32 helpers = team / most_cells;
        const u32 thread = me();
        const u32 mine = thread / helpers;
        if (round_down(thread, warp_size) / helpers < count) {
            const T item = items[cul::min(mine, count - 1)];
            u32 rank = 0;
#pragma unroll 4
            for (u32 i = thread % helpers; i < count; i += helpers) {
                const T other = items[i];
                rank += (other < item) | ((i < mine) & !(item < other));
            }
#pragma unroll
            for (u32 step = 1; step < helpers; step *= 2) {
                rank += shuffle_xor(rank, int(step));
            }
            if (thread % helpers == 0 && mine < count) {
                emit(rank, item);
            }
        }
    }

    // One from each of `cells` equal parts of the stage.
    CUL_FN void choose_splitters(u32 count, u32 cells, u32 seed) {
        const u32 thread = me();
        if (thread < most_cells) {
            const u32 random = (seed + thread) * 0x9e3779b9;
            const u32 at =
                thread * count + multiply_high((random ^ random >> 15) * 0x85ebca6b, count);
            drawn[thread] = stage<T>()[cul::min(at >> log2_floor(cells), count - 1)];
            sizes[thread] = 0;
        }
        __syncthreads();
        rank_few(drawn, cells, [&](u32 rank, const T &item) { splitters[rank] = item; });
        __syncthreads();
    }

    // Puts the stage in the order of the cells.
    CUL_FN void fill_cells(u32 count, u32 cells) {
        const u32 thread = me();
        T items[rows] = {};
        u32 places[rows] = {};
#pragma unroll
        for (u32 row = 0; row < rows; ++row) {
            if (row * team + thread < count) {
                items[row] = stage<T>()[row * team + thread];
                const u32 cell = place_among(splitters, cells, items[row]);
                places[row] = atomic_add(sizes + cell, 1) * most_cells + cell;
            }
        }
        __syncthreads();
        if (thread < warp_size) {
            const vector<u32, 4> own = load_vector<4>(sizes + 4 * thread);
            u32 start = warp_exclusive_scan(thread_reduce(own.items, plus{}), 0, plus{});
#pragma unroll
            for (int i = 0; i < 4; ++i) {
                starts[4 * thread + i] = start;
                start += own[i];
            }
            if (thread == warp_size - 1) {
                starts[most_cells] = start;
            }
        }
        __syncthreads();
#pragma unroll
        for (u32 row = 0; row < rows; ++row) {
            if (row * team + thread < count) {
                const u32 at = starts[places[row] % most_cells] + places[row] / most_cells;
                stage<T>()[at] = items[row];
                cell_of[at] = u8(places[row] % most_cells);
            }
        }
        __syncthreads();
    }

  public:
    // Calls `emit(rank, item)` for each staged item whose rank is below `wanted`. Equal items may
    // get the same rank, the least of theirs. A barrier must come before, and before the next use.
    template <class Emit>
    CUL_FN void rank(u32 count, u32 wanted, u32 seed, Emit emit) {
        const auto emit_wanted = [&](u32 rank, const T &item) {
            if (rank < wanted) {
                emit(rank, item);
            }
        };
        if (count <= most_cells) {
            rank_few(stage<T>(), count, emit_wanted);
            return;
        }
        const u32 cells = count <= team       ? most_cells / 4
                          : count <= 2 * team ? most_cells / 2
                                              : most_cells;
        choose_splitters(count, cells, seed);
        fill_cells(count, cells);
#pragma unroll 1
        for (u32 at = me(); at < count; at += team) {
            const u32 begin = starts[cell_of[at]];
            const u32 end = starts[cell_of[at] + 1];
            if (begin >= wanted) {
                break;
            }
            const T item = stage<T>()[at];
            u32 rank = begin;
#pragma unroll 4
            for (u32 i = begin; i < end; ++i) {
                rank += stage<T>()[i] < item;
            }
            emit_wanted(rank, item);
        }
    }
};

template <class T>
CUL_FN ranker<T> &shared_ranker() {
    return *shared_at<ranker<T>>(CULI_SORT_COMMON_BYTES + CULI_TOP_STAGE_BYTES);
}

// Where a kernel's further shared memory starts.
template <class T>
constexpr u32 ranker_end = CULI_SORT_COMMON_BYTES + CULI_TOP_STAGE_BYTES + sizeof(ranker<T>);

} // namespace culi::sorting::top

#endif
