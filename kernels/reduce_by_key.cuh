// Reduction by key: the runs kernel, with a tile of values in which threads fold as they do for
// segments.
#ifndef CULVERT_KERNELS_REDUCE_BY_KEY_CUH
#define CULVERT_KERNELS_REDUCE_BY_KEY_CUH

#include "runs.cuh"

namespace culi {

template <class Fold, class Input>
struct folds_of_runs {
    using item = typename Fold::item;
    using value = typename Fold::value;
    static constexpr int item_bytes = sizeof(item);
    // A warp has as many rows as each of its threads has items.
    static constexpr int batch = cul::min(CULI_SELECT_BATCH(sizeof(item)), vector_size<item>);
    const culi_fold &initial;
    tile_layout<item, CULI_TILE_THREADS(sizeof(item))> tile;
    Fold fold;
    Input input;

    CUL_FN folds_of_runs(const culi_runs_arguments &a, user_state state)
        : initial(a.fold), tile{a.items_per_thread}, fold(a.fold.masks, state),
          input(a.values, state) {}
    CUL_FN void stage(stager &mover, u64 start, u32 count) const {
        input.stage(mover, tile.items(), start, count);
    }
    CUL_FN joiner<Fold> join() const {
        return {fold};
    }

    // Leaves at each head the result of the run that ends there.
    class part {
        const folds_of_runs &totals;
        item_run<Fold> items;
        closed_run<Fold> run;

      public:
        CUL_FN part(const folds_of_runs &all, const warp_part<batch> &, u32 count)
            : totals(all), items(all.fold, all.initial, all.tile, count, true, false), run(items) {}

        // In the last lane.
        CUL_FN partial<value> unfinished(u32) const {
            return run.scanned;
        }

        CUL_FN void follow(const partial<value> &earlier) const {
            const auto before = before_thread(earlier, run.scanned, totals.join());
            if (run.first_head >= 0) {
                run.finish(items, before);
            }
            __syncwarp();
        }

        CUL_FN item at(u32, int head, int) const {
            return totals.tile.items()[head];
        }

        CUL_FN void write(u64 address, u32 place, const item &result) const {
            store<cache::streaming>(pointer<item>(address) + place, result);
        }
    };
};

template <class Fold, class Input = stored<typename Fold::item>>
using reduce_by_key = runs<folds_of_runs<Fold, Input>>;

} // namespace culi

#endif
