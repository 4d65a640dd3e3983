// Sorts 32-bit tags in shared memory that are nearly in order already. Each thread sorts a run in
// registers. Then neighbouring parts of runs are merged, in turn across and within the runs' ends,
// which takes a tag about ten places further each time.
#ifndef CULVERT_KERNELS_SORT_NETWORKS_CUH
#define CULVERT_KERNELS_SORT_NETWORKS_CUH

#include "sort/rows.cuh"

namespace culi::sorting {

// Runs of 20 are five 16-byte accesses without a bank conflict.
constexpr int run_length = 20;
constexpr int run_tail = 8;
// If no tag has more than this many others to pass, one merge is enough.
constexpr u32 one_merge_reach = run_tail;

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

// Merges the `Left` tags before `middle` with the rest of a run's length, unless they are in order.
// The compiler drops the network's steps on the constant padding.
template <int Left>
CUL_FN bool merge_around(u32 *tags, u32 middle, u32 count, bool surely) {
    if (middle >= count || (!surely && tags[middle - 1] <= tags[middle])) {
        return false;
    }
    constexpr int half = 16;
    auto run = load_vector<run_length>(tags + middle - Left);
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
    store_vector(tags + middle - Left, run);
    return true;
}

// The greatest tag must fill the CULI_SORT_OVERHANG places after `count`. Gives up, and says false,
// after work worth `steps` merges by all threads. Ends with a barrier.
CUL_FN bool sort_tags(u32 *tags, u32 count, bool one_merge, u32 steps) {
    const u32 first = me() * run_length;
    if (first < count) {
        auto run = load_vector<run_length>(tags + first);
        sort_network<1>(run.items);
        store_vector(tags + first, run);
    }
    __syncthreads();
    constexpr int head = run_length - run_tail;
    // Even if one thread merges, a step takes as long as if this many did.
    constexpr int least_work = 64;
#pragma unroll 1
    for (int work = int(steps * block_size); work > 0;) {
        const int across =
            block_votes(merge_around<run_tail>(tags, first + run_length, count, one_merge));
        const int within = across == 0 || one_merge
                               ? 0
                               : block_votes(merge_around<head>(tags, first + head, count, false));
        if (within == 0) {
            return true;
        }
        work -= cul::max(across + within, 2 * least_work);
    }
    return false;
}

} // namespace culi::sorting

#endif
