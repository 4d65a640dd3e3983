// Segments. The elements are cut into windows of equal length, and one block sorts all segments
// that start in a window, however many those are. A last one that does not fit goes to the engine.
// Offsets are read twice, and elements read and written once.
#ifndef CULVERT_KERNELS_SORT_WINDOWS_CUH
#define CULVERT_KERNELS_SORT_WINDOWS_CUH

#include "indices.cuh"
#include "sort/bucket.cuh"
#include "sort/lists.cuh"
#include "sort/relocate.cuh"

namespace culi::sorting {

// Whether this thread's share of the offsets rises and stays within the elements.
CUL_FN bool offsets_are_good(const culi_sort_arguments &a) {
    bool good = read_index(a.offsets, a.segments) <= a.count;
#pragma unroll 4
    for (u64 i = grid_thread_index(); i < a.segments; i += grid_thread_count()) {
        good &= read_index(a.offsets, i) <= read_index(a.offsets, i + 1);
    }
    return good;
}

// Checks the offsets, and finds each window's segments.
struct plan_windows {
    using arguments = culi_sort_arguments;
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks = 4;
    static constexpr u32 few_segments = 3;

    CUL_FN static void plan(const arguments &a, u64 number) {
        u64 bounds[2] = {};
#pragma unroll 1
        for (u64 choices = a.segments + 1; choices > 1; choices -= choices / 2) {
#pragma unroll
            for (u32 side = 0; side < 2; ++side) {
                const u64 probe = read_index(a.offsets, bounds[side] + choices / 2 - 1);
                bounds[side] += probe < (number + side) * a.window_step ? choices / 2 : 0;
            }
        }
        culi_sort_window window = {};
        const u64 start = read_index(a.offsets, bounds[0]);
        u64 end = read_index(a.offsets, bounds[1]);
        if (bounds[0] < bounds[1] && start <= end && end <= a.count) {
            // The engine is quicker for long segments. It gets the last if that is long, and all if
            // they are few.
            const bool few = bounds[1] - bounds[0] <= few_segments;
#pragma unroll 1
            for (bool is_last = true; bounds[0] < bounds[1]; is_last = false) {
                const u64 begin = clamp(read_index(a.offsets, bounds[1] - 1), start, end);
                const bool is_long = end - start > a.window_capacity || end - begin > a.window_step;
                if (is_last ? !few && !is_long : !few || is_long) {
                    break;
                }
                if (begin < end) {
                    add_work(a, 0, whole_part(begin, end - begin, CULI_SORT_INPUT, CULI_SORT_SORT));
                }
                end = begin;
                --bounds[1];
            }
            window = {start, end - start, bounds[0], bounds[1] - bounds[0]};
        }
        pointer<culi_sort_window>(a.windows)[number] = window;
    }

    CUL_FN static void run(const arguments &a, user_state) {
        // One warp of each block searches, so that the slow searches overlap the check.
        if (my_warp() == 0) {
            for (u64 i = u64(blockIdx.x) * warp_size + my_lane(); i < a.window_count;
                 i += gridDim.x * warp_size) {
                plan(a, i);
            }
        }
        if (!offsets_are_good(a)) {
            store_relaxed(&control_of(a).bad_offsets, 1);
        }
    }
};

// Finds the segment around any element of a window in constant time.
struct boundaries {
    static constexpr bool divided = true;
    static constexpr int rows = CULI_SORT_WINDOW_ROWS;
    static constexpr u32 end_at = CULI_SORT_COMMON_BYTES + CULI_SORT_BOUNDARY_BYTES;
    static constexpr u32 words = rows * block_warps;

    // For each 32 elements: a bit for those that start a segment, and the segment of the last.
    struct word {
        u32 heads;
        u16 begin, end;
    };
    static_assert((words + 1) * sizeof(word) <= CULI_SORT_BOUNDARY_BYTES);

    const culi_indices &offsets;
    const culi_sort_window &window;

    CUL_FN static u32 column_at(const culi_sort_arguments &a) {
        return a.window_column_at;
    }

    // table()[-1] exists too.
    CUL_FN static word *table() {
        return shared_at<word>(CULI_SORT_COMMON_BYTES) + 1;
    }

    CUL_FN void clear() const {
        if (threadIdx.x < words) {
            table()[threadIdx.x].heads = 0;
        }
    }

    // Calls `body(segment)` for this thread's share of the segments that are not empty.
    template <class Body>
    CUL_FN void for_each(Body body) const {
        // The differences are small, so the offsets' low halves are enough.
        const u32 stride = offsets.size / 4;
        const u32 *list = pointer<const u32>(offsets.address) + window.first_segment * stride;
        // A thread passes a long stretch of empty segments in leaps that double.
        u64 leap = block_size;
#pragma unroll 1
        for (u64 i = me(); i < window.segments; i += leap) {
            const u32 begin = list[i * stride];
            const u32 end = list[(i + 1) * stride];
            const u64 far = i + 2 * leap;
            const bool leaps = begin == end && far < window.segments && list[far * stride] == begin;
            leap = leaps ? 2 * leap : block_size;
            if (begin != end) {
                body(interval{begin - u32(window.start), end - u32(window.start)});
            }
        }
    }

    // Fills the table, and returns the longest segment's length.
    CUL_FN u32 mark() const {
        u32 longest = 0;
        for_each([&](interval segment) {
            const u32 begin = segment.begin;
            const u32 end = segment.end;
            atomic_or(&table()[begin / warp_size].heads, 1U << begin % warp_size);
            const u32 reach = end == window.count ? end + warp_size - 1 : end;
#pragma unroll 1
            for (u32 at = begin / warp_size; at < reach / warp_size; ++at) {
                table()[at].begin = u16(begin);
                table()[at].end = u16(end);
            }
            longest = cul::max(longest, end - begin);
        });
        u32 *by_warp = reinterpret_cast<u32 *>(common().sums);
        longest = across_warp(longest, maximum{});
        if (my_lane() == 0) {
            by_warp[my_warp()] = longest;
        }
        __syncthreads();
        return across_warp(by_warp[me() % block_warps], maximum{});
    }

    CUL_FN interval around(u32 index) const {
        const word *here = table() + index / warp_size;
        const u32 bit = index % warp_size;
        const u32 up_to = here->heads << (warp_size - 1 - bit);
        const u32 after = here->heads >> bit >> 1;
        const u32 earlier_begin = here[-1].begin;
        const u32 later_end = here->end;
        return {up_to != 0 ? index - leading_zeros(up_to) : earlier_begin,
                after != 0 ? index + 1 + trailing_zeros(after) : later_end};
    }
};

template <class Key, bool Pairs>
struct windows {
    using arguments = culi_sort_arguments;
    static constexpr int threads = block_size;
    static constexpr int blocks = 2;

    CUL_FN static culi_sort_window listed(const arguments &a, u64 at) {
        return at < a.window_count ? pointer<const culi_sort_window>(a.windows)[at]
                                   : culi_sort_window{};
    }

    CUL_FN static culi_sort_window all_segments(const arguments &a) {
        const u64 first = read_index(a.offsets, 0);
        return {first, read_index(a.offsets, a.segments) - first, 0, a.segments};
    }

    CUL_FN static void prefetch_window(const arguments &a, const culi_sort_window &window) {
#pragma unroll
        for (int i = 0; i < (Pairs ? 2 : 1); ++i) {
            const culi_sort_column &column = a.columns[i];
            const u64 address = column.places[CULI_SORT_INPUT];
            prefetch_bytes(address + window.start * column.size,
                           address != 0 ? u32(window.count) * column.size : 0);
        }
        prefetch_bytes(a.offsets.address + window.first_segment * a.offsets.size,
                       u32(cul::min(window.segments, a.window_capacity)) * a.offsets.size);
    }

    CUL_FN static void sort_window(const arguments &a, const culi_sort_window &window,
                                   const culi_sort_window &next) {
        const culi_sort_part part =
            whole_part(window.start, window.count, CULI_SORT_INPUT, CULI_SORT_SORT);
        const part_reader<boundaries::rows, Pairs> reader(a, part);
        code_of<Key> held[boundaries::rows] = {};
        reader.shape.load(held, pointer<const Key>(a.columns[0].places[part.from]) + part.start);
        prefetch_window(a, next);
        const boundaries segments{a.offsets, window};
        bucket_sorter<Key, Pairs, boundaries>(a, segments, part, reader).run(held);
    }

    // Copies this block's share of what lies before `first` and from `end` on.
    CUL_FN static void copy_outside(const arguments &a, u64 first, u64 end) {
#pragma unroll 1
        for (int side = 0; side < 2; ++side) {
            const u64 length = side == 0 ? first : a.count - end;
            if (length != 0) {
                const u64 share = div_up(length, gridDim.x);
                const u64 skipped = cul::min(share * blockIdx.x, length);
                copy_part<Key, Pairs>(a, whole_part((side == 0 ? 0 : end) + skipped,
                                                    cul::min(share, length - skipped),
                                                    CULI_SORT_INPUT, CULI_SORT_COPY));
            }
        }
    }

    CUL_FN static void run(const arguments &a, user_state) {
        const bool alone = a.control == 0;
        const bool good = warp_all(alone ? block_all(offsets_are_good(a)) : !has_bad_offsets(a));
        const u32 count = !good ? 0 : alone ? 1 : u32(a.window_count);
#pragma unroll 1
        for (u32 at = blockIdx.x; at < count; at += gridDim.x) {
            const culi_sort_window next = listed(a, at + gridDim.x);
            const culi_sort_window window = uniform(alone ? all_segments(a) : listed(a, at));
            if (window.count != 0) {
                sort_window(a, window, next);
            }
            __syncwarp();
        }
        const culi_sort_window all = good ? all_segments(a) : culi_sort_window{};
        copy_outside(a, all.start, all.start + all.count);
    }
};

} // namespace culi::sorting

#endif
