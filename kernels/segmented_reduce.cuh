// Segmented reduction in one launch. Reads each element and offset once, and writes each result.
//
// Blocks share the items evenly, whatever the segments' lengths, and each works through its tiles
// in order. Threads fold their runs and leave each finished segment's result in the tile, at the
// place where the next begins; the results are then copied out side by side. The one segment that
// enters a block from the blocks before is finished last, through the look-back tree.
#ifndef CULVERT_KERNELS_SEGMENTED_REDUCE_CUH
#define CULVERT_KERNELS_SEGMENTED_REDUCE_CUH

#include "segments.cuh"

namespace culi {

template <class Fold, class Input = stored<typename Fold::item>>
struct segmented_reduce {
    using arguments = culi_segmented_reduce_arguments;
    using item = typename Fold::item;
    using value = typename Fold::value;
    static constexpr int threads = CULI_TILE_THREADS(sizeof(item));
    static constexpr int blocks = sizeof(item) <= 8 ? 4 : 1;

    struct shared_state {
        look_back<value, threads> tree;
        bulk_loader loader;
        u64 first_boundary;
        u64 next_boundary;
        // This block's part of the segment that began before it.
        uninitialized<partial<value>> entering;
    };

    // Leaves at each head the result of the segment that ends there, and returns the new carry.
    CUL_FN static partial<value> close_segments(const arguments &a, const Fold &fold,
                                                shared_state &shared,
                                                tile_layout<item, threads> tile, u32 count,
                                                const partial<value> &carry) {
        const joiner<Fold> join = {fold};
        const item_run<Fold> mine(fold, a.fold, tile, count, true, false);
        const closed_run<Fold> run(mine);
        shared.tree.gather(run.scanned);
        tile.clear_heads();
        const auto warps = shared.tree.scan_warps(carry, join);
        if (!mine.simple) {
            const auto before =
                before_thread(shuffle(warps, threadIdx.x / warp_size), run.scanned, join);
            if (run.first_head >= 0) {
                const auto total = run.finish(mine, before);
                if (total.kind != closed) {
                    shared.entering.get() = total;
                }
            }
        }
        return shuffle(warps, threads / warp_size);
    }

    // Writes the results of the segments that end at boundaries `first` to `last - 1`.
    template <class Offset>
    CUL_FN static void write_results(const arguments &a, const item *tile, u64 first, u64 last,
                                     u32 start, u32 length) {
        constexpr int batch = sizeof(item) <= 8 ? 8 : 1;
        const item empty = initial_of<item>(a.fold);
#pragma unroll 1
        for (u64 index = cul::max(first, 1) + threadIdx.x; index < last; index += batch * threads) {
            const u32 left = u32(cul::min(last - index, batch * threads));
            // Low words are enough. The ends lie in the tile, and a segment of 2^32 items is one
            // that enters a block, whose result is written later.
            const Offset *ends = pointer<const Offset>(a.offsets.address) + index;
            u32 begin[batch] = {};
            u32 end[batch] = {};
#pragma unroll
            for (int i = 0; i < batch; ++i) {
                if (i * threads < left) {
                    begin[i] = u32(ends[i * threads - 1]);
                    end[i] = u32(ends[i * threads]);
                }
            }
            item *results = pointer<item>(a.output) + index - 1;
#pragma unroll
            for (int i = 0; i < batch; ++i) {
                const item result = tile[cul::min(end[i] - start, length - 1)];
                if (i * threads < left) {
                    results[i * threads] = begin[i] == end[i] ? empty : result;
                }
            }
        }
    }

    CUL_FN static void run(const arguments &a, user_state state) {
        __shared__ shared_state shared;
        const Fold fold(a.fold.masks, state);
        const Input input(a.input, state);
        const tile_layout<item, threads> tile = {a.items_per_thread};
        stager mover(&shared.loader);
        tile.clear_heads();
        if (threadIdx.x == 0) {
            shared.next_boundary = 0;
        }
        const boundaries offsets = {a.offsets, a.segments + 1};
        const u32 index = shared.tree.draw_tile(a.mail);
        u64 start = u64(index) * a.tiles_per_block * tile.capacity();
        partial<value> carry = {};
        u64 first = 0;
        // The tiles cover one place more than the items, for the boundaries at the very end.
#pragma unroll 1
        for (u32 left = a.tiles_per_block; left > 0 && start <= a.input.count;
             --left, start += tile.capacity()) {
            const u32 count = u32(cul::min(a.input.count - start, tile.capacity()));
            const u32 length = cul::min(count + 1, tile.capacity());
            input.stage(mover, tile.items(), start, count);

            if (left == a.tiles_per_block) {
                first = offsets.find(start);
                if (threadIdx.x == 0) {
                    shared.first_boundary = first;
                }
            }
            offsets.mark<threads>(tile.heads(), first, start, length, &shared.next_boundary);
            mover.wait();
            __syncthreads();
            const u64 last = shared.next_boundary;
            carry = close_segments(a, fold, shared, tile, count, carry);
            __syncthreads();
            if (last != first) {
                if (a.offsets.size == 8) {
                    write_results<u64>(a, tile.items(), first, last, u32(start), length);
                } else {
                    write_results<u32>(a, tile.items(), first, last, u32(start), length);
                }
                first = last;
                __syncthreads();
            }
        }

        const joiner<Fold> join = {fold};
        if (threadIdx.x == 0) {
            shared.tree.post(a.mail, index, carry);
        }
        shared.tree.collect(a.mail, index, join);
        const mail_sweeper sweeper(a.mail);
        if (threadIdx.x == 0 && shared.first_boundary > 0 && first > shared.first_boundary) {
            const auto total = join(shared.tree.before_tile(index, join), shared.entering.get());
            pointer<item>(a.output)[shared.first_boundary - 1] = fold.lower(total.value);
        }
        sweeper.finish(a.mail);
    }
};

} // namespace culi

#endif
