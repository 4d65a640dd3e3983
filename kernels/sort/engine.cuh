// The sort of numbers, in one launch: split ranges until all are buckets, then sort the buckets.
//
// A level reads its keys once to count them, and then reads and writes its elements. The buckets
// are read and written once more. Up to 2^30 keys of most distributions need two levels.
#ifndef CULVERT_KERNELS_SORT_ENGINE_CUH
#define CULVERT_KERNELS_SORT_ENGINE_CUH

#include "sort/bucket.cuh"
#include "sort/phases.cuh"
#include "sort/split.cuh"

namespace culi::sorting {

template <class Key, bool Pairs>
struct engine {
    using arguments = culi_sort_arguments;
    static constexpr int threads = block_size;
    static constexpr int blocks = 2;

    CUL_FN static void split(const arguments &a) {
        const phases work{&control_of(a).tickets};
        if (me() == 0) {
            piece().fitted = 0;
        }
#pragma unroll 1
        for (work.begin();; work.advance()) {
            if (my_phase() % 2 == 0) {
                clear_old_sums(a, my_phase() / 2, my_task());
            }
            if (has_bad_offsets(a) || !splitter<Key, Pairs>(a).run()) {
                return;
            }
        }
    }

    // Queues this block's buckets from its `turn`th on. An empty one follows the last.
    CUL_FN static void refill_queue(const arguments &a, u32 turn) {
        __syncthreads();
        if (threadIdx.x < block_warps) {
            culi_sort_bucket bucket = {0, threadIdx.x == 0 ? u32(a.count) : 0, CULI_SORT_INPUT, 0};
            if (a.control != 0) {
                const u32 at = (turn + threadIdx.x) * gridDim.x + common().task;
                const bool listed = at < control_of(a).buckets && control_of(a).bad_offsets == 0;
                bucket =
                    listed ? pointer<const culi_sort_bucket>(a.buckets)[at] : culi_sort_bucket{};
            }
            common().queue[threadIdx.x] = bucket;
        }
        __syncthreads();
    }

    CUL_FN static void run(const arguments &a, user_state) {
        const bool alone = a.control == 0;
        if (!alone) {
            split(a);
        }
#pragma unroll 1
        for (u32 turn = 0;; ++turn) {
            // The queue's last entry is there to be fetched ahead.
            const u32 slot = turn % (block_warps - 1);
            if (slot == 0) {
                refill_queue(a, turn);
            }
            const culi_sort_bucket &bucket = common().queue[slot];
            const u32 count = uniform(bucket.count);
            if (count == 0) {
                break;
            }
            const undivided whole;
            bucket_sorter<Key, Pairs, undivided> sorter(a, whole, bucket.start, count);
            const auto fetch_next = [&] {
                const culi_sort_bucket &next = common().queue[slot + 1];
                prefetch_elements<Key, Pairs>(a, next.place, next.start, next.count);
            };
            const u32 from = uniform(u32(bucket.place));
            if (warp_any(bucket.settled != 0) || !sorter.run(from, fetch_next)) {
                copy_to_output<Key, Pairs>(a, from, bucket.start, count);
            }
        }
        if (!alone) {
            phases{&control_of(a).tickets}.leave(sizeof(culi_sort_control));
        }
    }
};

} // namespace culi::sorting

#endif
