// One level of splitting, in two phases: count, and then move.
//
// The level's ranges are laid end to end and cut into equal slices, one for each task, so the work
// is even whatever their sizes. A piece is what a slice has of one range. Each piece's counts are
// stored, which tells every task where its keys go: there is no atomic or wait per tile.
#ifndef CULVERT_KERNELS_SORT_SPLIT_CUH
#define CULVERT_KERNELS_SORT_SPLIT_CUH

#include "sort/lists.cuh"
#include "sort/scatter.cuh"

namespace culi::sorting {

constexpr u32 group_size = CULI_SORT_GROUP;

CUL_FN u32 *group_sums(const culi_sort_arguments &a, u32 level, u32 group) {
    return pointer<u32>(a.control + sizeof(culi_sort_control)) +
           (2 * group + level % 2) * CULI_SORT_BINS + threadIdx.x;
}

// Once `level` has begun, nobody reads the sums of the one before.
CUL_FN void clear_old_sums(const culi_sort_arguments &a, u32 level, u32 task) {
    if (level > 0 && task < gridDim.x / group_size) {
        *group_sums(a, level - 1, task) = 0;
    }
}

template <class Key, bool Pairs>
class splitter {
    const culi_sort_arguments &a;

    CUL_FN static u32 level() {
        return my_phase() / 2;
    }
    CUL_FN static const culi_sort_range &range() {
        return piece().range;
    }
    CUL_FN bool is_root() const {
        return level() == 0 && a.offsets.address == 0;
    }

    // The last range that starts at or before `offset`.
    CUL_FN u32 find_range(u64 offset, u32 range_count) const {
        const culi_sort_range *list = ranges_of(a, level());
        u32 found = 0;
        for (u32 choices = range_count; choices > 1;) {
            choices = div_up(choices, block_size);
            const u32 probe = found + threadIdx.x * choices;
            const bool passed = probe < range_count && list[probe].offset <= offset;
            found += (block_votes(passed) - 1) * choices;
        }
        return found;
    }

    CUL_FN u32 *counts_of(u32 of_task) const {
        return pointer<u32>(a.counts) + u64(of_task + piece().number) * CULI_SORT_BINS +
               threadIdx.x;
    }

    // This thread's bin over some of the range's tasks.
    CUL_FN u64 sum_counts(u32 level, u32 begin, u32 end) const {
        const u32 grouped = cul::min(round_up(begin, group_size), end);
        const u32 loose = cul::max(round_down(end, group_size), grouped);
        u64 sum = 0;
#pragma unroll
        for (u32 i = 0; i < group_size - 1; ++i) {
            sum += begin + i < grouped ? counts_of(begin)[i * CULI_SORT_BINS] : 0;
            sum += loose + i < end ? counts_of(loose)[i * CULI_SORT_BINS] : 0;
        }
#pragma unroll 1
        for (u32 group = grouped / group_size; group < loose / group_size; group += group_size) {
#pragma unroll
            for (u32 i = 0; i < group_size; ++i) {
                const bool wanted = group + i < loose / group_size;
                sum += wanted ? group_sums(a, level, group)[2 * i * CULI_SORT_BINS] : 0;
            }
        }
        return sum;
    }

    CUL_FN void store_counts(u32 count) const {
        const u32 task = my_task();
        const u32 here = level();
        if (threadIdx.x == 0 && task == piece().first_task) {
            ranges_of(a, here)[piece().number].map = range().map;
        }
        if (threadIdx.x < range().map.bins) {
            *counts_of(task) = count;
            const u32 group = task / group_size;
            if (count != 0 && group * group_size >= piece().first_task &&
                (group + 1) * group_size <= piece().end_task) {
                atomic_add(group_sums(a, here, group), count);
            }
        }
    }

    CUL_FN bool is_exact(u32 bin) const {
        return bin >= range().map.exact_begin && bin < range().map.exact_end;
    }

    // Hands on the bins, whose starts are in `targets`. Small neighbours are joined, so that no
    // bucket is mostly overhead and their number has a bound. So are those with one code each.
    CUL_FN void add_bins(u32 place) const {
        const u64 *starts = split_shared().targets;
        const u32 bin = threadIdx.x;
        const u32 next_level = level() + 1;
        bool joins = false;
        if (bin > 0 && bin < range().map.bins) {
            const u32 small = a.aim / 2;
            const int stretch_bits = log2_floor(a.capacity / 2);
            joins = range().map.exact_end != 0
                        ? is_exact(bin - 1) && is_exact(bin)
                        : starts[bin] - starts[bin - 1] <= small &&
                              starts[bin + 1] - starts[bin] <= small &&
                              starts[bin] >> stretch_bits == starts[bin - 1] >> stretch_bits;
        }
        u32 *heads = common().crowds;
        const u32 warp_heads = warp_ballot(!joins);
        if (my_lane() == 0) {
            heads[my_warp()] = warp_heads;
        }
        __syncthreads();
        if (bin < range().map.bins && !joins) {
            u32 word = my_warp();
            u32 later = warp_heads & lanes_above();
            while (later == 0) {
                later = heads[++word];
            }
            const u64 end = starts[word * warp_size + trailing_zeros(later)];
            add_work(a, next_level, starts[bin], end - starts[bin], place, is_exact(bin));
        }
    }

    // Says whether the piece has been dealt with; if not, it is in order and needs a copy.
    CUL_FN bool move() const {
        const u32 task = my_task();
        const u32 here = level();
        u64 before = 0;
        u64 count = 0;
        if (threadIdx.x < range().map.bins) {
#pragma unroll 1
            for (int half = 0; half < 2; ++half) {
                before = count;
                count += sum_counts(here, half == 0 ? piece().first_task : task,
                                    half == 0 ? task : piece().end_task);
            }
        }
        const u64 start = range().start + sum_before(count);
        split_shared().targets[threadIdx.x] = start;
        const bool all_exact = !block_any(count != 0 && !is_exact(threadIdx.x));
        const bool all_equal = all_exact && block_any(count == range().count);
        const u32 from = uniform(range().place);
        const piece_mover<Key, Pairs> mover(a);
        if constexpr (!Pairs) {
            if (all_exact && !(all_equal && from == CULI_SORT_OUTPUT)) {
                mover.fill();
                return true;
            }
        }
        if (all_equal) {
            return false;
        }
        const bool direct = all_exact && from == CULI_SORT_INPUT && a.in_place == 0;
        const u32 to = from == CULI_SORT_SCRATCH || direct ? CULI_SORT_OUTPUT : CULI_SORT_SCRATCH;
        if (task == uniform(piece().first_task)) {
            add_bins(to);
        }
        mover.scatter(to, start + before);
        return true;
    }

    CUL_FN void work_on_piece() const {
        const bool moving = my_phase() % 2 != 0;
        if (uniform(range().settled) == 0) {
            // A curve is too large to store for every range, so a block that lacks it fits it
            // again.
            const u32 name = piece().number * CULI_SORT_MAX_LEVELS + level() + 1;
            if (warp_any(!moving || (range().map.curved != 0 && piece().fitted != name))) {
                const culi_sort_map map = mapper<Key, Pairs>(a, range(), level()).make();
                __syncthreads();
                if (threadIdx.x == 0) {
                    piece().range.map = map;
                    piece().fitted = name;
                }
                __syncthreads();
            }
            if (!moving) {
                store_counts(piece_mover<Key, Pairs>(a).count());
                return;
            }
            if (move()) {
                return;
            }
        }
        if (moving) {
            copy_to_output<Key, Pairs>(a, uniform(range().place), piece().first,
                                       uniform(piece().length));
        }
    }

    // One thread's call.
    CUL_FN void take_piece(u32 phase) const {
        piece_state &it = piece();
        const culi_sort_range &listed = ranges_of(a, phase / 2)[++it.number];
        culi_sort_range range = {0, a.count, 0, CULI_SORT_INPUT, 0, {}};
        if (phase / 2 != 0 || a.offsets.address != 0) {
            range = {listed.start, listed.count, listed.offset, listed.place, listed.settled, {}};
        }
        if (phase % 2 != 0) {
            range.map = listed.map;
        }
        it.range = range;
        it.first_task = u32(range.offset / it.slice);
        it.end_task = u32((range.offset + range.count - 1) / it.slice) + 1;
        it.length = u32(cul::min(range.offset + range.count, it.end) - it.at);
        it.first = range.start + it.at - range.offset;
    }

  public:
    CUL_FN explicit splitter(const culi_sort_arguments &a) : a(a) {}

    // Says false if the level has no ranges.
    CUL_FN bool run() const {
        const u64 tally = is_root() ? (1ULL << CULI_SORT_TALLY_BITS) + a.count
                                    : uniform(control_of(a).tallies[level()]);
        const u64 total = tally & low_bits<u64>(CULI_SORT_TALLY_BITS);
        const u32 rows = u32((total + block_size - 1) / block_size);
        const u64 slice = u64(cul::max(div_up(rows, gridDim.x), 4)) * block_size;
        const u64 begin = my_task() * slice;
        if (begin >= total) {
            return total != 0;
        }
        const u32 number = find_range(begin, u32(tally >> CULI_SORT_TALLY_BITS));
        if (threadIdx.x == 0) {
            piece().number = number - 1;
            piece().slice = slice;
            piece().at = begin;
            piece().end = cul::min(begin + slice, total);
            piece().length = 0;
        }
        // nvcc 13.0 would join this branch with the next, and reach the barrier with a divided
        // warp.
        __syncthreads();
        bool more = true;
#pragma unroll 1
        while (more) {
            if (me() == 0) {
                piece().at += piece().length;
                take_piece(common().phase);
            }
            __syncthreads();
            work_on_piece();
            more = block_any(piece().at + piece().length < piece().end);
        }
        return true;
    }
};

} // namespace culi::sorting

#endif
