// Which tiles or buckets a task of the engine works on. They pass through a queue in shared memory.
#ifndef CULVERT_KERNELS_SORT_SCHEDULE_CUH
#define CULVERT_KERNELS_SORT_SCHEDULE_CUH

#include "sort/lists.cuh"

namespace culi::sorting {

// An empty part follows the queue's last.
constexpr u32 queue_size = block_warps - 1;

class scheduler {
    const culi_sort_arguments &a;

    CUL_FN static task_state &state() {
        return common().state;
    }

    CUL_FN bool is_alone() const {
        return a.control == 0;
    }

    // One thread's call. A root needs no phase for its survey.
    CUL_FN void read_state() const {
        const u32 task = common().task;
        const bool is_whole = !has_segments(a) && !is_alone();
        const u32 step = common().phase + (is_whole && a.surveys_once == 0 ? 1 : 0);
        task_state it = {};
        it.level = step / 2;
        it.old_table = a.tables[(it.level + 1) % 2];
        it.new_table = a.tables[it.level % 2];
        it.tiling = step % 2 != 0;
        it.whole = is_whole && it.level == 0;
        it.root = it.whole && a.surveys_once == 0;
        it.buckets = is_alone() ? 1 : 0;
        if (it.whole) {
            it.ranges = 1;
            it.goes_on = true;
            it.tiles = a.root_tiles;
        } else if (!is_alone()) {
            const culi_sort_control &control = control_of(a);
            const u64 tally = control.tallies[it.level];
            const u64 later = control.tallies[it.level + 1] | control.buckets[it.level + 1];
            const u32 listed = control.buckets[it.level];
            const u32 splits = control.splits[it.level];
            if (control.bad_offsets == 0) {
                it.ranges = u32(tally >> 32);
                it.tiles = u32(tally);
                it.buckets = listed;
                // Only splits add work, so `later` is steady wherever it matters.
                it.goes_on = later != 0 || (it.tiling ? splits != 0 : tally != 0);
            }
        }
        it.next = task;
        // Buckets are dealt out in turn, but the last go to whoever is free.
        it.end = cul::min(cul::max(it.buckets * 15 / 16 / gridDim.x, 1) * gridDim.x, it.buckets);
        it.claims_more = it.end < it.buckets;
        it.dealt = it.end;
        state() = it;
        if (it.tiling) {
            take_batch(task);
        }
    }

    // One thread's call. The level's tiles are cut into rounds of one batch for each task. Where
    // ranges may differ in cost, the first round has little more than half, and each later one half
    // as much, so that the tasks end together.
    CUL_FN static void take_batch(u32 number) {
        constexpr u32 least = 2;
        task_state &it = state();
        const u32 share = div_up(it.tiles, gridDim.x);
        u32 size = it.whole || share <= 4 * least ? share : share * 9 / 16;
        u32 first = 0;
#pragma unroll 1
        for (; number >= gridDim.x; number -= gridDim.x) {
            first += size * gridDim.x;
            size = cul::max(size / 2, least);
        }
        it.next = cul::min(first + number * size, it.tiles);
        it.end = cul::min(it.next + size, it.tiles);
        it.claims_more = size < share;
    }

    // One thread's call.
    CUL_FN void advance() const {
        task_state &it = state();
        it.next += it.queued * (it.tiling ? 1 : gridDim.x);
        if (it.next < it.end || !it.claims_more) {
            return;
        }
        const u32 claim = atomic_add(&control_of(a).claims[it.tiling][it.level], 1);
        if (it.tiling) {
            take_batch(gridDim.x + claim);
        } else {
            it.next = it.dealt + claim;
            it.end = cul::min(it.next + 1, it.buckets);
        }
    }

  public:
    CUL_FN explicit scheduler(const culi_sort_arguments &a) : a(a) {}

    CUL_FN void begin() const {
        if (me() == 0) {
            read_state();
        }
        __syncthreads();
    }

    // Queues the task's next buckets, or its next tiles of one range.
    CUL_FN void fill_queue() const {
        task_state &it = state();
        const u32 thread = me();
        if (thread < warp_size) {
            const u32 at = it.next + thread * (it.tiling ? 1 : gridDim.x);
            culi_sort_part part = {};
            bool queued = thread < queue_size && at < it.end;
            if (queued && is_alone()) {
                part = whole_part(0, a.count, CULI_SORT_INPUT, CULI_SORT_SORT);
            } else if (queued && it.root) {
                part = tile_of(a, common().range.part, at);
            } else if (queued) {
                part = (it.tiling ? pointer<culi_sort_part>(a.tiles) : buckets_of(a, it.level))[at];
            }
            queued = shuffle(part.range, 0) == part.range && queued;
            if (thread < block_warps) {
                common().queue[thread] = queued ? part : culi_sort_part{};
            }
            const u32 count = warp_votes(queued);
            if (thread == 0) {
                it.queued = count;
            }
        }
        __syncthreads();
    }

    // Follows the work on the queue.
    CUL_FN void pass_queue() const {
        __syncthreads();
        if (me() == 0) {
            advance();
        }
        __syncthreads();
    }
};

} // namespace culi::sorting

#endif
