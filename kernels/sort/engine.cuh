// The sort of numbers, in one launch: split ranges until all are buckets, and sort the buckets.
//
// Each level has two phases. In the first, its ranges are surveyed and its buckets sorted. In the
// second, its ranges' tiles are sorted by bin. A level and the buckets each read and write every
// element once. Up to 2^30 keys of most distributions need two levels.
#ifndef CULVERT_KERNELS_SORT_ENGINE_CUH
#define CULVERT_KERNELS_SORT_ENGINE_CUH

#include "sort/bucket.cuh"
#include "sort/groups.cuh"
#include "sort/phases.cuh"
#include "sort/schedule.cuh"
#include "sort/survey.cuh"
#include "sort/tiles.cuh"
#include "sort/totals.cuh"

namespace culi::sorting {

// One task of one phase.
template <class Key, bool Pairs>
class engine_task {
    using binning = binner<Key, Pairs>;
    using tiler = tile_sorter<Key, Pairs>;
    static constexpr int rows = CULI_SORT_ROWS(sizeof(Key), Pairs);

    const culi_sort_arguments &a;

    // These are read again where they are needed, so that the loops have all the registers.
    CUL_FN static task_state &state() {
        return common().state;
    }
    CUL_FN static culi_sort_range &range() {
        return common().range;
    }

    // The last tasks come first here, since they have the fewest buckets.
    CUL_FN void survey() const {
        const bool root = warp_any(state().root);
        if (warp_any(root ? state().next == state().end : state().tiling)) {
            return;
        }
#pragma unroll 1
        for (u32 number = root ? 0 : gridDim.x - 1 - my_task(); number < uniform(state().ranges);
             number = uniform(range().part.range) + gridDim.x) {
            __syncthreads();
            surveyor<Key, Pairs>(a).run(number);
        }
    }

    // Makes the queue's range the block's.
    CUL_FN void adopt_range() const {
        const bool is_new = warp_any(state().summed == 0);
        if (is_new && warp_any(!state().root)) {
            if (me() == 0) {
                range() = ranges_of(a, state().level)[common().queue[0].range];
            }
            __syncthreads();
#pragma unroll 1
            for (u32 i = me(); range().map.kind == CULI_SORT_TREE && i < binning::tree().leaves();
                 i += block_size) {
                binning::tree().nodes[i] = binning::stored_tree(a)[i];
            }
        }
        if (is_new) {
            tiler::reset();
        }
        // The survey chose the place after it had listed the tiles.
        if (me() < block_warps) {
            common().queue[me()].to = range().part.to;
        }
        __syncthreads();
    }

    // Does the queue's copies and fills, and leaves them empty. Parts that lie in too many runs are
    // collected where they belong, to be sorted there.
    CUL_FN void settle_queue() const {
        const auto is_special = [](const culi_sort_part &part) {
            return part.task != CULI_SORT_SORT || part.end_row - part.first_row > CULI_SORT_RUNS;
        };
        const u32 slots = warp_ballot(is_special(common().queue[me() % block_warps])) & 0xffff;
        if (slots == 0) {
            return;
        }
        u32 fetched = fetch_run<Pairs>(common().queue[trailing_zeros(slots)]);
#pragma unroll 1
        for (u32 left = slots; left != 0;) {
            const culi_sort_part &part = common().queue[trailing_zeros(left)];
            left &= left - 1;
            const u32 mine = fetched;
            fetched = fetch_run<Pairs>(common().queue[trailing_zeros(left | 1U << queue_size)]);
            if (warp_any(part.end_row - part.first_row > CULI_SORT_RUNS)) {
                collect_part<Key, Pairs>(a, part);
            } else if (Pairs && is_in_runs(part)) {
                gather_part<Key, Pairs>(a, part, mine);
            } else if (!Pairs && warp_any(part.task == CULI_SORT_FILL)) {
                fill_part<Key>(a, part);
            } else {
                copy_part<Key, Pairs>(a, part);
            }
        }
        if (warp_any(state().tiling && range().part.task == CULI_SORT_SORT)) {
            fence();
            fence_bulk_stores();
        }
        __syncthreads();
        if (me() < block_warps && is_special(common().queue[me()])) {
            culi_sort_part &part = common().queue[me()];
            part.count = part.task == CULI_SORT_SORT ? part.count : 0;
            part.source = part.start;
            part.from = part.to;
            part.first_row = part.end_row = 0;
        }
        __syncthreads();
    }

    CUL_FN void sort_tiles() const {
        if (warp_any(range().part.task != CULI_SORT_SORT)) {
            return;
        }
        tiler(a).run();
        const u32 done = state().next + state().queued;
        const u32 summed = state().summed + state().queued;
        const bool ends =
            block_any(done == state().end || done == range().first_tile + range().tiles);
        if (me() == 0) {
            state().summed = ends ? 0 : summed;
        }
        vector<u64, 2> starts = {};
        if (ends && range_totals<Key, Pairs>(a).add(summed, starts)) {
            grouper<Key, Pairs>(a).run(starts);
        }
    }

    CUL_FN void sort_buckets() const {
        for_queued_parts<rows, Key, Pairs>(
            a, [&](const culi_sort_part &bucket, const auto &reader, auto &held) {
                const undivided<rows> whole;
                bucket_sorter<Key, Pairs, undivided<rows>>(a, whole, bucket, reader).run(held);
            });
    }

  public:
    CUL_FN explicit engine_task(const culi_sort_arguments &a) : a(a) {}

    // Says whether another phase follows.
    CUL_FN bool run() const {
        const scheduler tasks(a);
        tasks.begin();
        survey();
#pragma unroll 1
        while (warp_any(state().next < state().end)) {
            tasks.fill_queue();
            if (warp_any(state().tiling)) {
                adopt_range();
            }
            settle_queue();
            if (warp_any(state().tiling)) {
                sort_tiles();
            } else {
                sort_buckets();
            }
            tasks.pass_queue();
        }
        if (me() == 0 && state().tiling) {
            await_bulk_stores();
        }
        return warp_any(state().goes_on);
    }
};

template <class Key, bool Pairs>
struct engine {
    using arguments = culi_sort_arguments;
    static constexpr int threads = block_size;
    static constexpr int blocks = 2;

    CUL_FN static void run(const arguments &a, user_state) {
        const phases work{&control_of(a).tickets};
        if (a.control != 0) {
            work.begin();
        } else if (me() == 0) {
            common().phase = common().task = 0;
        }
#pragma unroll 1
        while (engine_task<Key, Pairs>(a).run()) {
            work.advance();
        }
        if (a.control != 0) {
            work.leave(sizeof(culi_sort_control));
        }
    }
};

} // namespace culi::sorting

#endif
