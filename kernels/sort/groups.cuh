// Once a range's tiles are sorted and its bins' sizes known, one block joins neighbouring bins into
// groups that are as full as the limit allows, and hands each on to the next level.
#ifndef CULVERT_KERNELS_SORT_GROUPS_CUH
#define CULVERT_KERNELS_SORT_GROUPS_CUH

#include "sort/lists.cuh"
#include "sort/map.cuh"
#include "sort/relocate.cuh"

namespace culi::sorting {

template <class Key, bool Pairs>
class grouper {
    using binning = binner<Key, Pairs>;
    using code = code_of<Key>;
    static constexpr u32 slots = CULI_SORT_MOST_BINS;

    struct memory {
        u64 starts[slots + 2];
        // Like the starts, but a bin that must stay alone weighs more than the limit.
        u64 weights[slots];
        u16 jumps[slots];
        u16 reached[slots];
    };

    const culi_sort_arguments &a;

    CUL_FN static memory &shared() {
        return spare<Key, Pairs, memory>();
    }
    CUL_FN static const culi_sort_range &range() {
        return common().range;
    }

    CUL_FN bool is_lone(u32 bin, code *only) const {
        const u32 least = range().map.counted != 0 ? 1 : a.capacity / CULI_SORT_LONE_SHARE;
        return bin < range().map.bins && binning::is_exact(bin, only) &&
               shared().starts[bin + 1] - shared().starts[bin] >= least;
    }

    // For a group that starts at each of this thread's two bins, finds the bin after its last.
    CUL_FN void find_ends(u32 (&ends)[2]) const {
        const u32 first = 2 * me();
        const u64 limit = range().map.limit;
        code only = 0;
        const u32 first_lone = is_lone(first, &only);
        const u32 lone_before = sum_before(first_lone + is_lone(first + 1, &only));
        u64 reach[2];
#pragma unroll
        for (u32 i = 0; i < 2; ++i) {
            reach[i] = shared().starts[first + i] + (limit + 1) * (lone_before + i * first_lone);
            shared().weights[first + i] = reach[i];
            reach[i] += limit;
            ends[i] = 0;
        }
        __syncthreads();
        const u32 bins = range().map.bins;
#pragma unroll 1
        for (u32 step = first < bins ? 1U << log2_floor(bins) : 0; step != 0; step /= 2) {
#pragma unroll
            for (u32 i = 0; i < 2; ++i) {
                const u32 probe = cul::min(ends[i] + step, bins);
                ends[i] = shared().weights[probe] <= reach[i] ? probe : ends[i];
            }
        }
#pragma unroll
        for (u32 i = 0; i < 2; ++i) {
            ends[i] = cul::min(cul::max(ends[i], first + i + 1), bins);
        }
    }

    // Marks the bins that are reached from the first by going from group to group. Each round
    // doubles the groups that a jump passes.
    CUL_FN static void follow(const u32 (&ends)[2]) {
        const u32 first = 2 * me();
        const u32 bins = range().map.bins;
        u32 jumps[2] = {ends[0], ends[1]};
#pragma unroll
        for (u32 i = 0; i < 2; ++i) {
            shared().jumps[first + i] = u16(jumps[i]);
            shared().reached[first + i] = first + i == 0;
        }
#pragma unroll 1
        while (block_any(first == 0 && jumps[0] != bins)) {
            u32 further[2];
            bool reached[2];
#pragma unroll
            for (u32 i = 0; i < 2; ++i) {
                further[i] = shared().jumps[jumps[i]];
                reached[i] = shared().reached[first + i] != 0;
            }
            __syncthreads();
#pragma unroll
            for (u32 i = 0; i < 2; ++i) {
                if (reached[i] && jumps[i] != bins) {
                    shared().reached[jumps[i]] = 1;
                }
                jumps[i] = further[i];
                shared().jumps[first + i] = u16(further[i]);
            }
        }
    }

    // A level reads one place and writes the other, so it cannot finish in the output what it
    // reads from there. The level after it does.
    CUL_FN void hand_on(u32 level, u32 bin, u32 end) const {
        const culi_sort_part &parent = range().part;
        const bool in_output = parent.to == CULI_SORT_OUTPUT;
        const u64 start = parent.start + shared().starts[bin];
        const u64 count = shared().starts[end] - shared().starts[bin];
        code only = 0;
        const bool equal = is_lone(bin, &only);
        culi_sort_part part = {start,
                               count,
                               parent.start - u64(range().first_tile) * a.tile,
                               range().first_tile,
                               range().first_tile + range().tiles,
                               0,
                               u16(column_of(bin)),
                               u16(column_of(end)),
                               0,
                               parent.to,
                               u8(in_output ? CULI_SORT_SCRATCH : CULI_SORT_OUTPUT),
                               u8(equal ? CULI_SORT_COPY : CULI_SORT_SORT)};
        culi_sort_part later = whole_part(start, count, CULI_SORT_SCRATCH, CULI_SORT_COPY);
        const bool fills = !Pairs && equal;
        if (fills) {
            later.source = coder<Key, Pairs>{a.order}.decode(only);
            later.task = CULI_SORT_FILL;
            part = later;
        }
        if (count != 0 && !(fills && in_output)) {
            add_work(a, level + 1, part);
        }
        if (count != 0 && in_output && (equal || count <= a.capacity)) {
            add_work(a, level + 2, later);
        }
    }

  public:
    CUL_FN explicit grouper(const culi_sort_arguments &a) : a(a) {}

    // `starts` are those of this thread's two bins within the range.
    CUL_FN void run(const vector<u64, 2> &starts) const {
        __syncthreads();
        store_vector(shared().starts + 2 * me(), starts);
        __syncthreads();
        u32 ends[2];
        find_ends(ends);
        follow(ends);
        const u32 level = uniform(common().state.level);
        const u32 first = 2 * me();
        u32 heads = shared().reached[first] | shared().reached[first + 1] << 1;
#pragma unroll 1
        for (; warp_any(heads != 0); heads &= heads - 1) {
            if (heads != 0) {
                hand_on(level, first + (heads == 2), heads == 2 ? ends[1] : ends[0]);
            }
        }
    }
};

} // namespace culi::sorting

#endif
