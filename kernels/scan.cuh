// Inclusive and exclusive scans, segmented or not, in one pass. Reads and writes each element once.
//
// A tile waits in shared memory, not in registers, so that a multiprocessor holds several:
// while some wait for their predecessors, the others keep the memory busy.
#ifndef CULVERT_KERNELS_SCAN_CUH
#define CULVERT_KERNELS_SCAN_CUH

#include "segments.cuh"

namespace culi {

template <class Fold, class Input = stored<typename Fold::item>>
struct scan {
    using arguments = culi_scan_arguments;
    using item = typename Fold::item;
    using value = typename Fold::value;
    static constexpr int threads = CULI_TILE_THREADS(sizeof(item));
    static constexpr int blocks = sizeof(item) <= 8 ? 4 : 1;

    CUL_FN static void prepare(const arguments &a) {
        prefetch_tile(a.input, a.items_per_thread * threads);
    }

    CUL_FN static void run(const arguments &a, user_state state) {
        __shared__ look_back<value, threads> tree;
        __shared__ bulk_loader loader;
        __shared__ u64 next_boundary;
        const Fold fold(a.fold.masks, state);
        const joiner<Fold> join = {fold};
        const tile_layout<item, threads> tile = {a.items_per_thread};
        const bool segmented = a.offsets.address != 0;
        stager mover(&loader);
        if (segmented) {
            tile.clear_heads();
        }

        const u32 index = tree.draw_tile(a.mail);
        const u64 start = u64(index) * tile.capacity();
        const u32 count = u32(cul::min(a.input.count - start, tile.capacity()));
        Input(a.input, state).stage(mover, tile.items(), start, count);
        if (segmented) {
            const boundaries offsets = {a.offsets, a.segments + 1};
            offsets.mark<threads>(tile.heads(), offsets.find(start), start, count, &next_boundary);
        }
        mover.wait();
        __syncthreads();

        const item_run<Fold> mine(fold, a.fold, tile, count, segmented, index == 0);
        const auto scanned = scan_partials(mine.template fold_last<false>([](auto...) {}), join);
        const auto before = tree.before_warp(a.mail, index, scanned, join, [] {});
        const mail_sweeper sweeper(a.mail);
        const value running = before_thread(before, scanned, join).value;
        if (a.exclusive != 0) {
            mine.template scan<true>(running);
        } else {
            mine.template scan<false>(running);
        }

        __syncwarp();
        const u32 first = cul::min(round_down(threadIdx.x, warp_size) * a.items_per_thread, count);
        warp_unstage(pointer<item>(a.output) + start + first, tile.items() + first,
                     cul::min(count - first, warp_size * a.items_per_thread) * u32(sizeof(item)));
        sweeper.finish(a.mail);
    }
};

} // namespace culi

#endif
