// Warp collectives: vote, leader, broadcast, reduce, scan and append.
//
// Each works on the first `lanes` lanes of a warp<Width>. All of those make the call; the others
// may make it too, or may not exist, and their results mean nothing. Operators must be associative
// but need not commute, and they see only those lanes' values.
#ifndef CULVERT_DEVICE_WARP_CUH
#define CULVERT_DEVICE_WARP_CUH

#include <culvert/device/atomic.cuh>
#include <culvert/device/group.cuh>
#include <culvert/device/shuffle.cuh>

namespace cul {

/** Bit i says whether lane i of the group passed true. */
template <int Width = warp_size>
CUL_FN u32 warp_ballot(bool vote, int lanes = Width) {
    using group = warp<Width>;
    if (group::rank() >= lanes) {
        return 0;
    }
    const u32 mask = group::mask(lanes);
    return (__ballot_sync(mask, vote) & mask) >> group::first_lane();
}

template <int Width = warp_size>
CUL_FN bool warp_any(bool vote, int lanes = Width) {
    return warp_ballot<Width>(vote, lanes) != 0;
}

template <int Width = warp_size>
CUL_FN bool warp_all(bool vote, int lanes = Width) {
    return !warp_any<Width>(!vote, lanes);
}

/** How many lanes passed true. */
template <int Width = warp_size>
CUL_FN int warp_votes(bool vote, int lanes = Width) {
    return popcount(warp_ballot<Width>(vote, lanes));
}

/** Bit i says whether lane i holds the same bytes as this one. */
template <int Width = warp_size, class T>
CUL_FN u32 warp_match(const T &value, int lanes = Width) {
    using group = warp<Width>;
    if (group::rank() >= lanes) {
        return 0;
    }
    const u32 mask = group::mask(lanes);
    u32 same = mask;
    detail::shuffle_words(value, [&](u32 word) { return same &= __match_any_sync(mask, word); });
    return same >> group::first_lane();
}

/** True in one lane of `mask`, the lowest. */
CUL_FN bool warp_is_leader(u32 mask = all_lanes) {
    return (mask & lanes_up_to()) == lane_bit();
}

template <int Width = warp_size, class T>
CUL_FN T warp_broadcast(const T &value, int source = 0, int lanes = Width) {
    using group = warp<Width>;
    return group::rank() < lanes ? shuffle(value, source, group::mask(lanes), group::shuffle_width)
                                 : value;
}

namespace detail {

// Before CUDA 12.6, ptxas puts a reduction in the wrong register if it becomes the upper half of
// a 64-bit value. A result that has been through a shuffle is safe.
template <class T>
CUL_FN T settled([[maybe_unused]] u32 mask, T reduced) {
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 6
    return __shfl_sync(mask, reduced, 0);
#else
    return reduced;
#endif
}

} // namespace detail

/** The result is in the group's first lane. */
template <int Width = warp_size, class T, class Op>
CUL_FN T warp_reduce(T value, Op op, int lanes = Width) {
    using group = warp<Width>;
    const int rank = group::rank();
    if (rank >= lanes) {
        return value;
    }
    const u32 mask = group::mask(lanes);
#if __CUDA_ARCH__ >= 800
    if constexpr (Width == warp_size && is_integer<T> && sizeof(T) <= 4) {
        const conditional<is_signed<T>, i32, u32> wide = value;
        if constexpr (is_same<Op, plus>) {
            return T(detail::settled(mask, __reduce_add_sync(mask, wide)));
        } else if constexpr (is_same<Op, minimum>) {
            return T(detail::settled(mask, __reduce_min_sync(mask, wide)));
        } else if constexpr (is_same<Op, maximum>) {
            return T(detail::settled(mask, __reduce_max_sync(mask, wide)));
        }
    }
#endif
    const bool unguarded = is_builtin_operator<Op, T> && lanes == group::shuffle_width;
#pragma unroll
    for (int step = 1; step < Width; step *= 2) {
        const T next = shuffle_down(value, step, mask, group::shuffle_width);
        if (unguarded || rank + step < lanes) {
            value = op(value, next);
        }
    }
    return value;
}

/** The result is in every lane. */
template <int Width = warp_size, class T, class Op>
CUL_FN T warp_all_reduce(const T &value, Op op, int lanes = Width) {
    return warp_broadcast<Width>(warp_reduce<Width>(value, op, lanes), 0, lanes);
}

template <int Width = warp_size, class T, class Op>
CUL_FN T warp_inclusive_scan(T value, Op op, int lanes = Width) {
    using group = warp<Width>;
    const int rank = group::rank();
    if (rank >= lanes) {
        return value;
    }
#pragma unroll
    for (int step = 1; step < Width; step *= 2) {
        const T before = shuffle_up(value, step, group::mask(lanes), group::shuffle_width);
        if (rank >= step) {
            value = op(before, value);
        }
    }
    return value;
}

/** The first lane gets `initial`. */
template <int Width = warp_size, class T, class Op>
CUL_FN T warp_exclusive_scan(const T &value, const plain<T> &initial, Op op, int lanes = Width) {
    using group = warp<Width>;
    if (group::rank() >= lanes) {
        return value;
    }
    const T inclusive = warp_inclusive_scan<Width>(value, op, lanes);
    if constexpr (is_integer<T> && is_same<Op, plus>) {
        return op(initial, T(detail::wrapping<T>(inclusive) - detail::wrapping<T>(value)));
    } else {
        const T before = shuffle_up(inclusive, 1, group::mask(lanes), group::shuffle_width);
        return group::rank() == 0 ? initial : T(op(initial, before));
    }
}

/** Adds the values of the lanes that pass `keep` to a list, in lane order, with one atomic on its
 *  `length`. Values past the end of `list` are counted and dropped. */
template <int Width = warp_size, class T, class Count>
CUL_FN void warp_append(span<T> list, Count *length, const plain<T> &value, bool keep,
                        int lanes = Width) {
    const int rank = warp<Width>::rank();
    const u32 kept = warp_ballot<Width>(keep, lanes);
    if (kept == 0) {
        return;
    }
    const Count first = rank == 0 ? atomic_add(length, Count(popcount(kept))) : Count(0);
    const u64 slot = u64(warp_broadcast<Width>(first, 0, lanes)) + popcount(kept & low_bits(rank));
    if (keep && slot < list.size()) {
        list[slot] = value;
    }
}

} // namespace cul

#endif
