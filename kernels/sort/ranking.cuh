// A stable counting sort of a tile by a digit of up to nine bits. Each warp holds one run of the
// tile, row after row, and has a counter of its own for each digit.
#ifndef CULVERT_KERNELS_SORT_RANKING_CUH
#define CULVERT_KERNELS_SORT_RANKING_CUH

#include "sort/rows.cuh"

namespace culi::sorting {

constexpr int digit_bits = 9;
static_assert(1 << digit_bits == CULI_SORT_BINS);

template <int Rows>
class stable_ranking {
    u32 rows, first;
    // From this thread's first element to the tile's end.
    int left;

    // The lanes that have this one's digit. Unlike the match instruction, it takes no longer when
    // they all differ.
    CUL_FN static u32 peers_of(u32 digit) {
        u32 peers = all_lanes;
#pragma unroll
        for (int bit = 0; bit < digit_bits; ++bit) {
            peers &= lanes_that_agree(digit, 1U << bit);
        }
        return peers;
    }

  public:
    CUL_FN explicit stable_ranking(u32 count)
        : rows(div_up(count, 2 * block_size) * 2), first(my_warp() * rows * warp_size + my_lane()),
          left(int(count - first)) {}

    CUL_FN u32 padded_count() const {
        return rows * block_size;
    }
    CUL_FN u32 index(int row) const {
        return first + row * warp_size;
    }
    CUL_FN bool exists(int row) const {
        return row * warp_size < left;
    }

    template <class Body>
    CUL_FN void for_row_pairs(Body body) const {
#pragma unroll
        for (int row = 0; row < Rows; row += 2) {
            if (row < rows) {
                body(row);
            }
        }
    }

    template <class Body>
    CUL_FN void for_rows(Body body) const {
        for_row_pairs([&](int row) {
            body(row);
            body(row + 1);
        });
    }

    template <class Held, class T>
    CUL_FN void load(Held (&items)[Rows], const T *tile) const {
        const T *mine = tile + index(0);
        const int wanted = cul::min(left, int(rows * warp_size));
#pragma unroll
        for (int row = 0; row < Rows; ++row) {
            items[row] = row * warp_size < wanted ? mine[row * warp_size] : 0;
        }
    }

    // Puts above each element's digit, from bit 16, its rank among those with that digit, or with
    // `Overall` among all. Returns how many have the digit that equals this thread's number.
    template <bool Overall>
    CUL_FN u32 run(u16 *counters, u32 (&marks)[Rows], u32 digits) const {
        u16 *mine = counters + my_warp() * CULI_SORT_BINS;
#pragma unroll
        for (u32 i = 0; i < CULI_SORT_BINS; i += 8 * warp_size) {
            store_vector(mine + i + 8 * my_lane(), vector<u16, 8>{});
        }
        for_rows([&](int row) {
            // Padding comes last, and has a digit that no bin has or else the greatest.
            marks[row] = exists(row) ? marks[row] : CULI_SORT_BINS - 1;
            const u32 peers = peers_of(marks[row]);
            __syncwarp();
            const u32 rank = mine[marks[row]] + popcount(peers & lanes_below());
            __syncwarp();
            if ((peers & lanes_above()) == 0) {
                mine[marks[row]] = u16(rank + 1);
            }
            marks[row] += rank << 16;
        });
        __syncthreads();
        u16 *column = counters + threadIdx.x;
        u32 total = 0;
        if (threadIdx.x < digits) {
#pragma unroll
            for (u32 warp = 0; warp < block_warps; ++warp) {
                const u32 seen = column[warp * CULI_SORT_BINS];
                column[warp * CULI_SORT_BINS] = u16(total);
                total += seen;
            }
        }
        // Not `if constexpr`, whose discarded pragma nvcc 12.0 cannot parse here.
        if (Overall) {
            const u32 start = sum_before(total);
            if (total != 0) {
#pragma unroll
                for (u32 warp = 0; warp < block_warps; ++warp) {
                    column[warp * CULI_SORT_BINS] += u16(start);
                }
            }
        }
        __syncthreads();
        for_rows([&](int row) { marks[row] += u32(mine[marks[row] & 0xffff]) << 16; });
        return total;
    }
};

} // namespace culi::sorting

#endif
