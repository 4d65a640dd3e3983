// Sorts 32-bit tags in shared memory that are nearly in order already. Each thread sorts a run in
// registers. Then neighbouring parts of runs are merged, in turn across and within the runs' ends,
// which takes a tag about 14 places further each time. Where that is too slow, a merge sort skips
// what is in order.
#ifndef CULVERT_KERNELS_SORT_NETWORKS_CUH
#define CULVERT_KERNELS_SORT_NETWORKS_CUH

#include "sort/rows.cuh"

#include <culvert/device/sort.cuh>

namespace culi::sorting {

// Runs of 28 are seven 16-byte accesses without a bank conflict.
constexpr int run_length = 28;
constexpr int run_head = 12;
using tag_run = vector<u32, run_length>;

// Batcher's network on `Size` items, from sorted runs of `Run`.
template <int Run, int Gap = Run, class T, int Size>
CUL_FN void sort_network(T (&items)[Size]) {
#pragma unroll
    for (int i = 0; i < Size - Gap; ++i) {
        if (i / Gap % 2 == (Gap == Run ? 0 : 1) && i / (2 * Run) == (i + Gap) / (2 * Run)) {
            const T low = cul::min(items[i], items[i + Gap]);
            items[i + Gap] = cul::max(items[i], items[i + Gap]);
            items[i] = low;
        }
    }
    if constexpr (Gap > 1) {
        sort_network<Run, Gap / 2>(items);
    } else if constexpr (2 * Run < Size) {
        sort_network<2 * Run>(items);
    }
}

// Merges the first `Left` tags of a run with the others. The compiler drops the network's steps on
// the constant padding.
template <int Left>
CUL_FN void merge_halves(tag_run &run) {
    constexpr int half = 16;
    u32 items[2 * half];
#pragma unroll
    for (int i = 0; i < 2 * half; ++i) {
        const int at = i - (half - Left);
        items[i] = at < 0 ? 0 : at < run_length ? run[at] : ~0U;
    }
    sort_network<half>(items);
#pragma unroll
    for (int i = 0; i < run_length; ++i) {
        run[i] = items[half - Left + i];
    }
}

// Merges the `Left` tags before `middle` with the rest of a run's length, unless they are in order.
template <int Left>
CUL_FN bool merge_around(u32 *tags, u32 middle, u32 count) {
    if (middle >= count || tags[middle - 1] <= tags[middle]) {
        return false;
    }
    tag_run run = load_vector<run_length>(tags + middle - Left);
    merge_halves<Left>(run);
    store_vector(tags + middle - Left, run);
    return true;
}

// Sorts the runs, and merges across their ends.
CUL_FN void sort_runs(u32 *tags, u32 count) {
    constexpr int tail = run_length - run_head;
    u32 *mine = tags + me() * run_length;
    const bool has_run = me() * run_length < count;
    tag_run run = {};
    if (has_run) {
        run = load_vector<run_length>(mine);
        sort_network<1>(run.items);
        vector<u32, run_head> head;
#pragma unroll
        for (int i = 0; i < run_head; ++i) {
            head[i] = run[i];
        }
        store_vector(mine, head);
    }
    __syncthreads();
    if (has_run) {
        const auto next = load_vector<run_head>(mine + run_length);
#pragma unroll
        for (int i = 0; i < run_length; ++i) {
            run[i] = i < tail ? run[run_head + i] : next[i - tail];
        }
        merge_halves<tail>(run);
        store_vector(mine + run_head, run);
    }
    __syncthreads();
}

// A merge sort of the sorted runs, in which only the threads work whose tags have to move.
CUL_FN void merge_runs(u32 *tags, u32 count) {
    const u32 first = me() * run_length;
    const u32 padded = round_up(count, run_length);
#pragma unroll 1
    for (u32 threads = 1; threads * run_length < count; threads *= 2) {
        const u32 begin = (me() & -(2 * threads)) * run_length;
        const u32 middle = begin + threads * run_length;
        const u32 end = cul::min(middle + threads * run_length, padded);
        const bool moves = first < padded && middle < end &&
                           (first < middle ? tags[first + run_length - 1] > tags[middle]
                                           : tags[first] < tags[middle - 1]);
        tag_run run = {};
        if (moves) {
            u32 left = begin + merge_path(tags + begin, middle - begin, tags + middle, end - middle,
                                          first - begin, less{});
            u32 right = middle + first - left;
            // No harm comes of taking padding in place of an equal tag.
            u32 next_left = left < middle ? tags[left] : ~0U;
            u32 next_right = right < end ? tags[right] : ~0U;
#pragma unroll
            for (u32 &tag : run) {
                const bool takes_right = next_right < next_left;
                tag = cul::min(next_left, next_right);
                const u32 at = takes_right ? ++right : ++left;
                const u32 next = at < (takes_right ? end : middle) ? tags[at] : ~0U;
                next_left = takes_right ? next_left : next;
                next_right = takes_right ? next : next_right;
            }
        }
        if (block_any(moves)) {
            if (moves) {
                store_vector(tags + first, run);
            }
            __syncthreads();
        }
    }
}

// No tag is as far as `reach` from its place. The greatest tag must fill the CULI_SORT_OVERHANG
// places after `count`. Ends with a barrier.
CUL_FN void sort_tags(u32 *tags, u32 count, u32 reach) {
    sort_runs(tags, count);
    if (reach <= run_head + 1) {
        return;
    }
    const u32 first = me() * run_length;
#pragma unroll 1
    for (u32 rounds = reach <= 12 * run_length ? reach : 1;; --rounds) {
        if (!block_any(merge_around<run_head>(tags, first + run_head, count))) {
            return;
        }
        if (rounds == 0) {
            break;
        }
        if (!block_any(merge_around<run_length - run_head>(tags, first + run_length, count))) {
            return;
        }
    }
    merge_runs(tags, count);
}

} // namespace culi::sorting

#endif
