// One block prepares a range for all that will work on it: it cuts the range into tiles, draws a
// sample, and chooses the map.
#ifndef CULVERT_KERNELS_SORT_SURVEY_CUH
#define CULVERT_KERNELS_SORT_SURVEY_CUH

#include "sort/choice.cuh"
#include "sort/lists.cuh"

namespace culi::sorting {

// Where the tasks add up the rows of the block's range, if it has more than a few tiles.
CUL_FN u64 *shared_sums(const culi_sort_arguments &a) {
    static_assert(sizeof(culi_sort_control) % alignof(vector<u64, 2>) == 0);
    const u32 slot = common().range.first_tile / CULI_SORT_FEW_TILES;
    return common().state.root ? pointer<u64>(a.control + sizeof(culi_sort_control))
                               : pointer<u64>(a.sums) + u64(slot) * CULI_SORT_MOST_BINS;
}

template <class Key, bool Pairs>
class surveyor {
    using window_type = run_window<Key, Pairs>;
    const culi_sort_arguments &a;

    CUL_FN static u32 level() {
        return common().state.level;
    }
    CUL_FN static culi_sort_range &range() {
        return common().range;
    }

    CUL_FN culi_sort_part *tiles() const {
        return pointer<culi_sort_part>(a.tiles) + range().first_tile;
    }

    // Where this thread's samples are: at a random place in each equal stretch of the range.
    // Neighbours cost no more than one, and are taken too, except from many tiles' runs: those are
    // alike if the input was sorted, and such a range needs the precision.
    class sampling {
        u64 stride, first;
        u32 slack, random;

      public:
        CUL_FN explicit sampling(u64 seed) : stride(range().part.count / sample_rows) {
            const u32 together = range().part.end_row != 0 && range().tiles > 100 ? 1 : 4;
            const u32 leader = me() & -together;
            const u32 stretch = u32(stride * together / block_size);
            first = stride * leader / block_size + me() - leader;
            slack = stretch - cul::min(stretch, together - 1);
            random = u32(random_below(1ULL << 32, seed + range().part.start + leader));
        }

        CUL_FN u64 position(int row) const {
            const u32 offset = __umulhi(random * (0x9e3779b9U * 2 * row + 1), slack);
            return row * stride + cul::min(first + offset, stride - 1);
        }
    };

    // Tells each tile that starts in the window its first run, and the one before it its last.
    CUL_FN void cut(const window_type &window) const {
#pragma unroll 1
        for (u32 number = (window.begin == 0 ? 0 : tiles_in(a, window.begin)) + me();
             u64(number) * a.tile < window.end; number += block_size) {
            const auto spot = window.find(u64(number) * a.tile);
            tiles()[number].first_row = spot.row;
            tiles()[number].skip = u16(spot.in_run);
            if (number != 0) {
                tiles()[number - 1].end_row = spot.row + 1;
            }
        }
    }

    // Lists the tiles, and finds the sample's indices.
    CUL_FN void walk(u64 (&indices)[sample_rows], bool root) const {
        const culi_sort_part &part = range().part;
        const sampling sample(a.seed + (u64(level()) << 40));
#pragma unroll
        for (int row = 0; row < sample_rows; ++row) {
            indices[row] = part.source + sample.position(row);
        }
#pragma unroll 1
        for (u32 number = me(); !root && number < range().tiles; number += block_size) {
            tiles()[number] = tile_of(a, part, number);
        }
        if (!is_in_runs(part)) {
            return;
        }
        window_type::for_each(part, [&](const window_type &window) {
            cut(window);
            u32 distances[sample_rows];
#pragma unroll
            for (int row = 0; row < sample_rows; ++row) {
                distances[row] = u32(sample.position(row) - window.begin);
            }
            typename window_type::spot spots[sample_rows];
            window.find(spots, distances);
#pragma unroll
            for (int row = 0; row < sample_rows; ++row) {
                if (sample.position(row) - window.begin < window.end - window.begin) {
                    indices[row] = part.source + u64(spots[row].row) * a.tile + spots[row].in_tile;
                }
            }
        });
    }

    CUL_FN void publish() const {
        using binning = binner<Key, Pairs>;
        const culi_sort_range &it = range();
        if (me() == 0) {
            ranges_of(a, level())[it.part.range] = it;
        }
#pragma unroll 1
        for (u32 i = me(); it.map.kind == CULI_SORT_TREE && i < binning::tree().leaves();
             i += block_size) {
            binning::stored_tree(a)[i] = binning::tree().nodes[i];
        }
        if (it.tiles > CULI_SORT_FEW_TILES) {
            store_vector(shared_sums(a) + 2 * me(), vector<u64, 2>{});
        }
    }

  public:
    CUL_FN explicit surveyor(const culi_sort_arguments &a) : a(a) {}

    // The root is all the input. Every block that works on it draws the same sample, and so makes
    // the same map without a word to the others.
    CUL_FN void run(u32 number) const {
        if (me() == 0) {
            if (common().state.whole) {
                const culi_sort_part all = whole_part(0, a.count, CULI_SORT_INPUT, CULI_SORT_SORT);
                range() = {all, 0, a.root_tiles, 0, {}};
            } else {
                range() = ranges_of(a, level())[number];
                range().part.range = number;
            }
        }
        __syncthreads();
        u64 indices[sample_rows];
        walk(indices, common().state.root);
        if (warp_any(range().part.task == CULI_SORT_SORT)) {
            map_chooser<Key, Pairs>(a, uniform(level()), indices).run();
            if (!common().state.root) {
                publish();
            }
        }
        __syncthreads();
    }
};

} // namespace culi::sorting

#endif
