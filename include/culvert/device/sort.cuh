// Stable sorts of a blocked tile by a thread, a warp or a block, with or without values.
//
// The general method is a merge sort that shows the comparator only keys that exist. Integer keys
// without values, under `less` or `greater` and in a tile whose sides are powers of two, go
// through a bitonic network, which has no branches and no bank conflicts.
#ifndef CULVERT_DEVICE_SORT_CUH
#define CULVERT_DEVICE_SORT_CUH

#include <culvert/device/operators.cuh>
#include <culvert/device/shuffle.cuh>
#include <culvert/device/tile.cuh>

namespace cul {

/** Sorts one thread's first `count` keys, and `values` with them. */
template <class Key, class Value, int Items, class Less>
CUL_FN void thread_sort(Key (&keys)[Items], Value (&values)[Items], Less before,
                        int count = Items) {
#pragma unroll
    for (int round = 0; round < Items; ++round) {
#pragma unroll
        for (int i = round % 2; i + 1 < Items; i += 2) {
            if (i + 1 < count && before(keys[i + 1], keys[i])) {
                cul::swap(keys[i], keys[i + 1]);
                cul::swap(values[i], values[i + 1]);
            }
        }
    }
}

template <class Key, int Items, class Less>
CUL_FN void thread_sort(Key (&keys)[Items], Less before, int count = Items) {
    none values[Items];
    thread_sort(keys, values, before, count);
}

/** How many of the first `diagonal` results of a stable merge come from `a`. The inputs are
 *  anything that can be indexed. */
template <class Index, class A, class B, class Less>
CUL_FN Index merge_path(A a, Index a_count, B b, Index b_count, Index diagonal, Less before) {
    Index low = diagonal > b_count ? diagonal - b_count : 0;
    Index high = cul::min(diagonal, a_count);
    while (low < high) {
        const Index middle = low + ((high - low) >> 1);
        if (before(b[diagonal - 1 - middle], a[middle])) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

/** Declare one __shared__ for each group. It can be called again at once. Only the first `count`
 *  elements are sorted; the others become undefined. An odd `Items` suits the merge sort best. */
template <class Group, class Key, int Items, class Value = none>
class sorter {
    static constexpr int size = Group::size * Items;
    union {
        shared_array<Key, size + 1> key_slots;
        shared_array<Value, size> value_slots;
    };

    template <class T>
    CUL_FN static void publish(T *slots, const T (&items)[Items]) {
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            slots[Group::rank() * Items + i] = items[i];
        }
        Group::sync();
    }

    // Merges pairs of sorted runs, each held by `threads` threads, and says where each key was.
    template <class Less>
    CUL_FN void merge(Key (&keys)[Items], int (&sources)[Items], int threads, Less before,
                      int count) {
        Key *slots = key_slots.data();
        publish(slots, keys);
        const int start = cul::min((Group::rank() & -(2 * threads)) * Items, count);
        const int middle = cul::min(start + threads * Items, count);
        const int end = cul::min(middle + threads * Items, count);
        const int diagonal = cul::min(Group::rank() * Items, end) - start;
        int a = start + merge_path(slots + start, middle - start, slots + middle, end - middle,
                                   diagonal, before);
        int b = middle + diagonal - (a - start);
        Key next_a = slots[a];
        Key next_b = slots[b];
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            // In this form, a cheap comparison needs no branch.
            const bool has_both = (a < middle) & (b < end);
            const bool take_b = (a >= middle) | (has_both ? before(next_b, next_a) : false);
            keys[i] = take_b ? next_b : next_a;
            sources[i] = cul::min(take_b ? b++ : a++, size - 1);
            const Key next = slots[sources[i] + 1];
            next_a = take_b ? next_a : next;
            next_b = take_b ? next : next_b;
        }
        Group::sync();
    }

    template <class Carried, class Less>
    CUL_FN void merge_sort(Key (&keys)[Items], Carried (&values)[Items], Less before, int count) {
        thread_sort(keys, values, before, count == size ? Items : count - Group::rank() * Items);
#pragma unroll 1
        for (int threads = 1; threads < Group::size && threads * Items < count; threads *= 2) {
            int sources[Items];
            merge(keys, sources, threads, before, count);
            if constexpr (!is_same<Carried, none>) {
                publish(value_slots.data(), values);
#pragma unroll
                for (int i = 0; i < Items; ++i) {
                    values[i] = value_slots[sources[i]];
                }
                Group::sync();
            }
        }
    }

    // One step of the network within a thread: item i meets item i ^ bits.
    template <class Less>
    CUL_FN static void meet_within(Key (&keys)[Items], int bits) {
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            if (i < (i ^ bits)) {
                const Key low = cul::min(keys[i], keys[i ^ bits]);
                const Key high = cul::max(keys[i], keys[i ^ bits]);
                keys[i] = is_same<Less, less> ? low : high;
                keys[i ^ bits] = is_same<Less, less> ? high : low;
            }
        }
    }

    // One step between threads: this one meets thread rank ^ bits, whose items count backwards if
    // `mirrored`. `top` is the highest of those bits.
    template <class Less>
    CUL_FN void meet_across(Key (&keys)[Items], int bits, int top, bool mirrored) {
        const int rank = Group::rank();
        Key others[Items];
        if (top < warp_size) {
            const u32 mask = warp<cul::min(Group::size, warp_size)>::mask();
#pragma unroll
            for (int i = 0; i < Items; ++i) {
                others[i] = shuffle_xor(keys[i], bits, mask);
            }
        } else {
            store_striped<Group>(key_slots.data(), keys);
            Group::sync();
#pragma unroll
            for (int i = 0; i < Items; ++i) {
                others[i] = key_slots[i * Group::size + (rank ^ bits)];
            }
            Group::sync();
        }
        const bool keep_low = ((rank & top) == 0) == is_same<Less, less>;
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            const Key other = others[mirrored ? Items - 1 - i : i];
            keys[i] = keep_low ? cul::min(keys[i], other) : cul::max(keys[i], other);
        }
    }

    // Merges sorted runs into runs of `Run` elements, and goes on to the whole tile.
    template <class Less, int Run>
    CUL_FN void network(Key (&keys)[Items]) {
        if constexpr (Run <= Items) {
            meet_within<Less>(keys, Run - 1);
        } else {
            meet_across<Less>(keys, Run / Items - 1, Run / Items / 2, true);
        }
#pragma unroll
        for (int gap = Run / 4; gap >= 1; gap /= 2) {
            if (gap < Items) {
                meet_within<Less>(keys, gap);
            } else {
                meet_across<Less>(keys, gap / Items, gap / Items, false);
            }
        }
        if constexpr (Run < size) {
            network<Less, 2 * Run>(keys);
        }
    }

  public:
    template <class Less = less>
    CUL_FN void sort(Key (&keys)[Items], Less before = {}, int count = size) {
        if constexpr (is_integer<Key> && is_one_of<Less, less, greater> && size > 1 &&
                      is_power_of_two(size)) {
#pragma unroll
            for (int i = 0; i < Items; ++i) {
                if (Group::rank() * Items + i >= count) {
                    keys[i] = is_same<Less, less> ? highest<Key>() : lowest<Key>();
                }
            }
            network<Less, 2>(keys);
        } else {
            none values[Items];
            merge_sort(keys, values, before, count);
        }
    }

    template <class Less = less>
    CUL_FN void sort_pairs(Key (&keys)[Items], Value (&values)[Items], Less before = {},
                           int count = size) {
        merge_sort(keys, values, before, count);
    }
};

template <class Key, int Items, class Value = none, int Width = warp_size>
using warp_sorter = sorter<warp<Width>, Key, Items, Value>;
template <class Key, int Threads, int Items, class Value = none>
using block_sorter = sorter<block<Threads>, Key, Items, Value>;

} // namespace cul

#endif
