// Block collectives: vote, leader, broadcast, reduce, scan and append.
//
// Every thread of the block makes each call. A collective that needs shared memory is an object
// to declare __shared__. It can be called again at once; put a barrier before using its memory
// for anything else. `count`, where given, is the number of leading values that exist, from 1 up.
// Operators must be associative but need not commute, and they see only values that exist.
#ifndef CULVERT_DEVICE_BLOCK_CUH
#define CULVERT_DEVICE_BLOCK_CUH

#include <culvert/device/shared.cuh>
#include <culvert/device/warp.cuh>

namespace cul {

CUL_FN bool block_any(bool vote) {
    return __syncthreads_or(vote) != 0;
}

CUL_FN bool block_all(bool vote) {
    return __syncthreads_and(vote) != 0;
}

/** How many threads passed true. */
CUL_FN int block_votes(bool vote) {
    return __syncthreads_count(vote);
}

/** True in one thread of the block, the first. */
CUL_FN bool block_is_leader() {
    return thread_index() == 0;
}

template <class T>
struct block_broadcaster {
    uninitialized<T> slot;

    CUL_FN T broadcast(const T &value, int source = 0) {
        if (thread_index() == source) {
            slot.get() = value;
        }
        __syncthreads();
        const T result = slot.get();
        __syncthreads();
        return result;
    }
};

/** Combines one thread's first `count` items, in order. */
template <class T, int Items, class Op>
CUL_FN T thread_reduce(const T (&items)[Items], Op op, int count = Items) {
    T total = items[0];
#pragma unroll
    for (int i = 1; i < Items; ++i) {
        if (i < count) {
            total = op(total, items[i]);
        }
    }
    return total;
}

namespace detail {

// Threads put their values in shared memory and the first warp combines them, each lane taking a
// run: far fewer shuffles than a tree in every warp. Large types would need too much room for
// that, so each warp first combines its own and stores one.
template <class T, int Threads>
struct rake {
    static constexpr int fold = sizeof(T) <= 8 ? 1 : warp_size;
    static constexpr int slot_count = div_up(Threads, fold);
    static constexpr int run = div_up(slot_count, warp_size);
    static constexpr int run_stride = run | 1;
    shared_array<T, div_up(slot_count, run) * run_stride> slots;

    CUL_FN T &slot(u32 index) {
        return slots[int(index / run * run_stride + index % run)];
    }

    // The lanes of the calling warp that hold a value.
    CUL_FN static int lanes(int count) {
        return count == Threads
                   ? block<Threads>::lanes()
                   : clamp(count - (block<Threads>::rank() & -warp_size), 0, warp_size);
    }

    // Reads this lane's run of the `used` slots and returns its length.
    CUL_FN int read_run(T (&items)[run], int used) {
        const int lane = block<Threads>::rank();
        const int length = used % run == 0 ? run : used - lane * run;
#pragma unroll
        for (int i = 0; i < run; ++i) {
            if (i < length) {
                items[i] = slots[lane * run_stride + i];
            }
        }
        return length;
    }
};

} // namespace detail

template <class T, int Threads>
class block_reducer {
    using rake = detail::rake<T, Threads>;
    rake values;
    uninitialized<T> result;

    template <bool Share, class Op>
    CUL_FN T combine(T value, Op op, int count) {
        const int rank = block<Threads>::rank();
        if constexpr (rake::fold > 1) {
            value = warp_reduce(value, op, rake::lanes(count));
        }
        if (rank % rake::fold == 0) {
            values.slot(rank / rake::fold) = value;
        }
        __syncthreads();
        const int used = div_up(count, rake::fold);
        const int lanes = div_up(used, rake::run);
        if (rank < lanes) {
            T items[rake::run];
            const int length = values.read_run(items, used);
            value = warp_reduce(thread_reduce(items, op, length), op, lanes);
            if (Share && rank == 0) {
                result.get() = value;
            }
        }
        __syncthreads();
        return Share ? result.get() : value;
    }

  public:
    /** The result is in the first thread. */
    template <class Op>
    CUL_FN T reduce(const T &value, Op op, int count = Threads) {
        return combine<false>(value, op, count);
    }

    /** The result is in every thread. */
    template <class Op>
    CUL_FN T all_reduce(const T &value, Op op, int count = Threads) {
        return combine<true>(value, op, count);
    }

    /** Reduces a blocked tile into the first thread. `count` is in items. */
    template <int Items, class Op>
    CUL_FN T reduce(const T (&items)[Items], Op op, int count = Threads * Items) {
        const int mine = count == Threads * Items ? Items : count - block<Threads>::rank() * Items;
        return combine<false>(thread_reduce(items, op, mine), op, div_up(count, Items));
    }
};

/** `total`, where given, receives in every thread the combination of all values (and `initial`). */
template <class T, int Threads>
class block_scanner {
    using rake = detail::rake<T, Threads>;
    rake values;
    uninitialized<T> result;

    // What precedes this thread. Without a seed, the first thread's result means nothing.
    template <bool Seeded, class Op>
    CUL_FN T prefix(T value, const T &seed, Op op, int count, T *total) {
        const int rank = block<Threads>::rank();
        const int lane = rank % rake::fold;
        const int folded = rake::fold > 1 ? rake::lanes(count) : 1;
        if constexpr (rake::fold > 1) {
            value = warp_inclusive_scan(value, op, folded);
            __syncwarp(low_bits(block<Threads>::lanes()));
        }
        if (lane == folded - 1) {
            values.slot(rank / rake::fold) = value;
        }
        __syncthreads();
        const int used = div_up(count, rake::fold);
        if (rank < div_up(used, rake::run)) {
            scan_slots<Seeded>(seed, op, used, total != nullptr);
        }
        __syncthreads();
        if (total != nullptr) {
            *total = result.get();
        }
        const T before = values.slot(rank / rake::fold);
        if constexpr (rake::fold > 1) {
            const T within = shuffle_up(value, 1, low_bits(block<Threads>::lanes()));
            if (lane > 0 && rank < count) {
                return Seeded || rank >= warp_size ? T(op(before, within)) : within;
            }
        }
        return before;
    }

    template <bool Seeded, class Op>
    CUL_FN void scan_slots(const T &seed, Op op, int used, bool want_total) {
        const int lane = block<Threads>::rank();
        const int lanes = div_up(used, rake::run);
        T items[rake::run];
        const int length = values.read_run(items, used);
        const T mine = thread_reduce(items, op, length);
        T running = Seeded ? warp_exclusive_scan(mine, seed, op, lanes)
                           : shuffle_up(warp_inclusive_scan(mine, op, lanes), 1, low_bits(lanes));
#pragma unroll
        for (int i = 0; i < rake::run; ++i) {
            if (i < length) {
                values.slots[lane * rake::run_stride + i] = running;
                running = Seeded || i > 0 || lane > 0 ? T(op(running, items[i])) : items[i];
            }
        }
        if (want_total && lane == lanes - 1) {
            result.get() = running;
        }
    }

    template <bool Exclusive, int Items, class Op>
    CUL_FN void scan(T (&items)[Items], const T &seed, Op op, int count, T *total) {
        const int rank = block<Threads>::rank();
        const int mine = count == Threads * Items ? Items : count - rank * Items;
        T running = prefix<Exclusive>(thread_reduce(items, op, mine), seed, op,
                                      div_up(count, Items), total);
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            if (i < mine) {
                const T next = Exclusive || i > 0 || rank > 0 ? T(op(running, items[i])) : items[i];
                items[i] = Exclusive ? running : next;
                running = next;
            }
        }
    }

  public:
    /** Scans a blocked tile in place. `count` is in items. */
    template <int Items, class Op>
    CUL_FN void inclusive_scan(T (&items)[Items], Op op, int count = Threads * Items,
                               T *total = nullptr) {
        scan<false>(items, items[0], op, count, total);
    }

    template <int Items, class Op>
    CUL_FN void exclusive_scan(T (&items)[Items], const T &initial, Op op,
                               int count = Threads * Items, T *total = nullptr) {
        scan<true>(items, initial, op, count, total);
    }

    template <class Op>
    CUL_FN T inclusive_scan(const T &value, Op op, int count = Threads, T *total = nullptr) {
        T items[1] = {value};
        inclusive_scan(items, op, count, total);
        return items[0];
    }

    template <class Op>
    CUL_FN T exclusive_scan(const T &value, const T &initial, Op op, int count = Threads,
                            T *total = nullptr) {
        return prefix<true>(value, initial, op, count, total);
    }
};

template <int Threads>
class block_appender {
    block_scanner<u32, Threads> scanner;
    u64 first;

  public:
    /** Adds the values of the threads that pass `keep` to a list, in thread order, with one atomic
     *  on its `length`. Values past the end of `list` are counted and dropped. */
    template <class T, class Count>
    CUL_FN void append(span<T> list, Count *length, const plain<T> &value, bool keep) {
        u32 kept;
        const u32 before = scanner.exclusive_scan(u32(keep), 0u, plus{}, Threads, &kept);
        if (block_is_leader()) {
            first = u64(atomic_add(length, Count(kept)));
        }
        __syncthreads();
        if (keep && first + before < list.size()) {
            list[first + before] = value;
        }
    }
};

} // namespace cul

#endif
