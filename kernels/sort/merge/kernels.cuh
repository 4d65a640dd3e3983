// Sorting and merging by comparison. A sort orders tiles in shared memory, and then merges pairs of
// runs until one is left; every pass reads and writes all elements. A merge is one such pass.
//
// A comparator that contradicts itself, or input that is not sorted, gives a wrong order but never
// a stray access.
#ifndef CULVERT_KERNELS_SORT_MERGE_KERNELS_CUH
#define CULVERT_KERNELS_SORT_MERGE_KERNELS_CUH

#include "sort/merge/orders.cuh"
#include "sort/merge/stage.cuh"

#include <culvert/device/sort.cuh>

namespace culi::sorting::merging {

template <class Order, int Items, bool Indexed>
struct sort_tiles {
    using arguments = culi_merge_arguments;
    static constexpr int threads = CULI_MERGE_SORT_THREADS;
    using staged = stage<Order, threads, Items, Indexed>;
    using item = typename staged::item;
    static constexpr int blocks = 2;

    CUL_FN static void run(const arguments &a, user_state state) {
        const Order order(a, state);
        const typename staged::item_order before{order};
        const u64 start = u64(blockIdx.x) * staged::size;
        const u32 count = u32(cul::min(a.counts[0] - start, staged::size));
        const tile part = {start, {start, 0}, count, count};
        const staged loaded(a, part);
        item items[Items];
        u16 from[Items];
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            items[i] = shared_at<item>(loaded.start_of(0))[threadIdx.x * Items + i];
            from[i] = u16(threadIdx.x * Items + i);
        }
        __syncthreads();
        using sorter = block_sorter<item, threads, Items, conditional<Indexed, u16, none>>;
        if constexpr (Indexed) {
            dynamic_shared<sorter>()->sort_pairs(items, from, before, int(count));
        } else {
            dynamic_shared<sorter>()->sort(items, before, int(count));
        }
        loaded.store(items, from);
    }
};

// The two runs whose merge holds a tile of the output.
struct run_pair {
    u64 start, second_start;
    u64 counts[2];

    CUL_FN run_pair(const culi_merge_arguments &a, u32 number) {
        if (a.run_tiles == 0) {
            start = second_start = 0;
            counts[0] = a.counts[0];
            counts[1] = a.counts[1];
        } else {
            const u64 run = u64(a.run_tiles) * a.tile;
            start = u64(number & -(2 * a.run_tiles)) * a.tile;
            counts[0] = cul::min(run, a.counts[0] - start);
            second_start = start + counts[0];
            counts[1] = cul::min(run, a.counts[0] - second_start);
        }
    }

    // How many of the merge's first `length` elements come from the first run. Whole warps make the
    // call. Each `width` lanes share a search, and cut the choices into one more part at each step.
    template <class Order>
    CUL_FN u64 search(const culi_merge_arguments &a, const Order &order, u64 length,
                      u32 width) const {
        using key = typename Order::key;
        const key *first = pointer<const key>(a.keys[0]) + start;
        const key *second = pointer<const key>(a.keys[1]) + second_start;
        const u32 rank = threadIdx.x & (width - 1);
        const u32 group = low_bits(int(width)) << (lane_index() - rank);
        const u32 share = (1 << 16) / (width + 1) + 1;
        const u64 least = length - cul::min(length, counts[1]);
        const u64 most = cul::min(length, counts[0]);
        // Starting from the whole first run, neighbouring searches probe the same keys of it.
        u64 low = 0;
        u64 high = counts[0];
        while (warp_any(low < high)) {
            const u64 step = ((high - low) * share >> 16) + 1;
            const u64 probe = low + (rank + 1) * step - 1;
            const bool taken = probe < cul::min(high, most) &&
                               (probe < least || !order(second[length - 1 - probe], first[probe]));
            low += popcount(warp_ballot(taken) & group) * step;
            high = cul::min(high, low + step - 1);
        }
        return low;
    }
};

template <class Order>
struct find_tiles {
    using arguments = culi_merge_arguments;
    static constexpr int threads = CULI_MERGE_SEARCH_THREADS;
    static constexpr int blocks = 1;

    CUL_FN static void run(const arguments &a, user_state state) {
        const u32 number = u32(grid_thread_index() >> log2_floor(a.searchers));
        const u64 place = u64(number) * a.tile;
        const bool exists = place < a.counts[0] + a.counts[1];
        const run_pair runs(a, exists ? number : 0);
        const u64 found =
            runs.search(a, Order(a, state), exists ? place - runs.start : 0, a.searchers);
        if (exists && (threadIdx.x & (a.searchers - 1)) == 0) {
            pointer<u64>(a.starts)[number] = found;
        }
    }
};

template <class Order, int Items, bool Indexed>
struct merge_tiles {
    using arguments = culi_merge_arguments;
    static constexpr int threads = CULI_MERGE_THREADS;
    using staged = stage<Order, threads, Items, Indexed>;
    using item = typename staged::item;
    // As many as leave registers for a thread's items, and 20 more.
    static constexpr int blocks =
        cul::max(256 / round_up(Items * (div_up(int(sizeof(item)), 4) + Indexed) + 20, 8), 4);

    CUL_FN static tile locate(const arguments &a, const Order &order) {
        const u32 number = a.backwards != 0 ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
        const u64 place = u64(number) * staged::size;
        const run_pair runs(a, number);
        const u64 total = runs.counts[0] + runs.counts[1];
        const u64 before = place - runs.start;
        const u32 count = u32(cul::min(total - before, staged::size));
        u64 begin = 0;
        u64 end = 0;
        if (a.starts != 0) {
            const u64 *starts = pointer<const u64>(a.starts) + number;
            begin = starts[0];
            end = before + count == total ? runs.counts[0] : starts[1];
        } else {
            u64 *found = dynamic_shared<u64>();
            if (my_warp() < 2) {
                const u64 taken = runs.search(a, order, before + my_warp() * count, warp_size);
                if (my_lane() == 0) {
                    found[my_warp()] = taken;
                }
            }
            __syncthreads();
            begin = found[0];
            end = found[1];
            __syncthreads();
        }
        const u32 first_count = u32(clamp(end, begin, begin + count) - begin);
        return {
            place, {runs.start + begin, runs.second_start + before - begin}, first_count, count};
    }

    CUL_FN static void run(const arguments &a, user_state state) {
        const Order order(a, state);
        const typename staged::item_order before{order};
        const tile part = locate(a, order);
        const staged loaded(a, part);
        const u32 done = cul::min(threadIdx.x * Items, part.count);
        u32 from_left =
            merge_path(shared_at<const item>(loaded.start_of(0)), part.count_of(0),
                       shared_at<const item>(loaded.start_of(1)), part.count_of(1), done, before);
        constexpr u32 step = sizeof(item);
        const u32 left_end = loaded.start_of(0) + part.count_of(0) * step;
        const u32 right_end = loaded.start_of(1) + part.count_of(1) * step;
        u32 left = loaded.start_of(0) + from_left * step;
        u32 right = loaded.start_of(1) + (done - from_left) * step;
        item next_left = *shared_at<item>(left);
        item next_right = *shared_at<item>(right);
        item items[Items];
        u16 from[Items];
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            const bool has_left = left < left_end;
            const bool has_both = has_left & (right < right_end);
            const bool take_right = !has_left | (has_both ? before(next_right, next_left) : false);
            items[i] = take_right ? next_right : next_left;
            from[i] = u16(take_right ? part.first_count + done + i - from_left : from_left);
            from_left += take_right ? 0 : 1;
            left += take_right ? 0 : step;
            right += take_right ? step : 0;
            const item next = *shared_at<item>(take_right ? right : left);
            next_left = take_right ? next_left : next;
            next_right = take_right ? next : next_right;
        }
        loaded.store(items, from);
    }
};

} // namespace culi::sorting::merging

#endif
