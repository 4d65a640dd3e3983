// A stable counting sort of a tile by a digit of eight or nine bits. Each warp has a counter of its
// own for each digit.
#ifndef CULVERT_KERNELS_SORT_RANKING_CUH
#define CULVERT_KERNELS_SORT_RANKING_CUH

#include "sort/holding.cuh"

namespace culi::sorting {

// The lanes that have this one's digit. Unlike the match instruction, it takes no longer when they
// all differ.
template <u32 Digits>
CUL_FN u32 peers_of(u32 digit) {
    const u32 minus_one = gridDim.y - 2;
    // Given all bits at once, ptxas would take every predicate register, and may then fail.
    const u32 upper = opaque(digit >> 5);
    const auto agreeing = [&](u32 bit) {
        return lanes_that_agree(bit < 32 ? digit : upper, bit < 32 ? bit : bit >> 5, minus_one);
    };
    u32 peers = agreeing(1);
#pragma unroll
    for (u32 bit = 2; bit < Digits; bit *= 4) {
        const u32 first = agreeing(bit);
        peers = and_of_three(peers, first, 2 * bit < Digits ? agreeing(2 * bit) : first);
    }
    return peers;
}

// Replaces each element's digit by its place. Padding must have the greatest digit. Returns, in
// its halves, where the digits start that are twice this thread's number and one more.
template <u32 Digits, int Rows>
CUL_FN u32 rank_stably(const holding<Rows> &shape, u16 *counters, u32 (&marks)[Rows]) {
    u16 *mine = counters + my_warp() * Digits;
    __syncwarp();
#pragma unroll
    for (u32 i = 0; i < Digits; i += 8 * warp_size) {
        store_vector(mine + i + 8 * my_lane(), vector<u16, 8>{});
    }
    shape.for_rows([&](int row) {
        const u32 peers = peers_of<Digits>(marks[row]);
        __syncwarp();
        const u32 rank = mine[marks[row]] + popcount(peers & lanes_below());
        __syncwarp();
        if ((peers & lanes_above()) == 0) {
            mine[marks[row]] = u16(rank + 1);
        }
        marks[row] += rank << 16;
    });
    __syncthreads();
    constexpr u32 columns = Digits / 2;
    u32 *column = reinterpret_cast<u32 *>(counters) + me();
    const bool owns = me() < columns;
    u32 totals = 0;
    if (owns) {
#pragma unroll
        for (u32 warp = 0; warp < block_warps; ++warp) {
            totals += column[warp * columns];
        }
    }
    const u32 starts = sum_before((totals & 0xffff) + (totals >> 16)) * 0x10001 + (totals << 16);
    if (owns) {
        u32 running = starts;
#pragma unroll
        for (u32 warp = 0; warp < block_warps; ++warp) {
            const u32 seen = column[warp * columns];
            column[warp * columns] = running;
            running += seen;
        }
    }
    __syncthreads();
    shape.for_rows([&](int row) { marks[row] = (marks[row] >> 16) + mine[marks[row] & 0xffff]; });
    return starts;
}

} // namespace culi::sorting

#endif
