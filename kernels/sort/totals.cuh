// Where a range's bins start: the sum of its rows of the table, which several tasks may have
// written. The task that finishes last gets it.
#ifndef CULVERT_KERNELS_SORT_TOTALS_CUH
#define CULVERT_KERNELS_SORT_TOTALS_CUH

#include "sort/survey.cuh"
#include "sort/tiles.cuh"

namespace culi::sorting {

template <class Key, bool Pairs>
class range_totals {
    using tiler = tile_sorter<Key, Pairs>;
    const culi_sort_arguments &a;

    CUL_FN static const culi_sort_range &range() {
        return common().range;
    }
    CUL_FN static bool owns_bins() {
        return 2 * me() <= range().map.bins;
    }
    // Atomics on the same few lines are slow, so two sums share one where they fit.
    CUL_FN static bool is_packed() {
        return range().part.count >> 32 == 0;
    }

    CUL_FN void publish(const vector<u64, 2> &starts) const {
        u64 *mine = shared_sums(a) + me();
        if (starts[1] != 0) {
            atomic_add(mine, starts[0] + (is_packed() ? starts[1] << 32 : 0));
            if (!is_packed()) {
                atomic_add(mine + block_size, starts[1]);
            }
        }
    }

    // Leaves the sums zero.
    CUL_FN vector<u64, 2> take_published() const {
        u64 *mine = shared_sums(a) + me();
        const u64 first = atomic_exchange(mine, 0);
        return {{{is_packed() ? u32(first) : first,
                  is_packed() ? first >> 32 : atomic_exchange(mine + block_size, 0)}}};
    }

    CUL_FN static vector<u64, 2> add_rows() {
        constexpr u32 group = CULI_SORT_ROW_GROUP;
        const u32 skipped = range().first_tile % group;
        const u32 tiles = range().tiles;
        const u32 *first = tiler::my_columns(range().first_tile - skipped);
        u32 rows[CULI_SORT_FEW_TILES + group - 1];
#pragma unroll
        for (u32 row = 0; row < CULI_SORT_FEW_TILES + group - 1; ++row) {
            rows[row] = row - skipped < tiles ? first[row_offset<Pairs>(row) / 2] : 0;
        }
        u32 lows = 0;
        u32 highs = 0;
#pragma unroll
        for (const u32 both : rows) {
            lows += both & 0xffff;
            highs += both >> 16;
        }
        return {{{lows, highs}}};
    }

    CUL_FN bool is_last(u32 tiles) const {
        __syncthreads();
        bool last = false;
        if (me() == 0) {
            u32 *done = common().state.root
                            ? &control_of(a).root_tiles_done
                            : &ranges_of(a, common().state.level)[range().part.range].tiles_done;
            fence();
            last = atomic_add(done, tiles) + tiles == range().tiles;
            fence();
        }
        return block_any(last);
    }

  public:
    CUL_FN explicit range_totals(const culi_sort_arguments &a) : a(a) {}

    // Adds the block's `tiles`. If those were the last, it says true and gives the starts of this
    // thread's two bins.
    CUL_FN bool add(u32 tiles, vector<u64, 2> &starts) const {
        if (owns_bins()) {
            starts = {{{tiler::sums()[me()][0], tiler::sums()[me()][1]}}};
        }
        if (warp_any(tiles == range().tiles)) {
            return true;
        }
        const bool few = range().tiles <= CULI_SORT_FEW_TILES;
        if (!few) {
            publish(starts);
        }
        if (!is_last(tiles)) {
            return false;
        }
        if (owns_bins()) {
            starts = few ? add_rows() : take_published();
        }
        return true;
    }
};

} // namespace culi::sorting

#endif
