// Moving data with a warp<Width> or a block<Threads>: load, store, exchange, fill and copy.
//
// A tile is `Items` values in each thread of the group. In a blocked tile, thread r holds elements
// r * Items + i; in a striped one, i * size + r, which is what global memory likes. `count` is the
// number of elements that exist; the others are neither read nor written.
#ifndef CULVERT_DEVICE_TILE_CUH
#define CULVERT_DEVICE_TILE_CUH

#include <culvert/device/group.cuh>
#include <culvert/device/memory.cuh>
#include <culvert/device/shared.cuh>

namespace cul {

template <class Group, cache Hint = cache::normal, class T, int Items>
CUL_FN void load_striped(T (&items)[Items], const T *source, int count = Group::size * Items) {
    const int rank = Group::rank();
#pragma unroll
    for (int i = 0; i < Items; ++i) {
        if (i * Group::size + rank < count) {
            items[i] = cul::load<Hint>(source + rank + i * Group::size);
        }
    }
}

template <class Group, cache Hint = cache::normal, class T, int Items>
CUL_FN void store_striped(T *target, const T (&items)[Items], int count = Group::size * Items) {
    const int rank = Group::rank();
#pragma unroll
    for (int i = 0; i < Items; ++i) {
        if (i * Group::size + rank < count) {
            cul::store<Hint>(target + rank + i * Group::size, items[i]);
        }
    }
}

/** Uses vector loads where the address allows. */
template <class Group, cache Hint = cache::normal, class T, int Items>
CUL_FN void load_blocked(T (&items)[Items], const T *source, int count = Group::size * Items) {
    const int first = Group::rank() * Items;
    if (first + Items <= count && is_aligned(source, alignof(vector<T, Items>))) {
        const auto loaded = load_vector<Items, Hint>(source + first);
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            items[i] = loaded[i];
        }
    } else {
        load_striped<warp<1>, Hint>(items, source + first, count - first);
    }
}

/** Uses vector stores where the address allows. */
template <class Group, cache Hint = cache::normal, class T, int Items>
CUL_FN void store_blocked(T *target, const T (&items)[Items], int count = Group::size * Items) {
    const int first = Group::rank() * Items;
    if (first + Items <= count && is_aligned(target, alignof(vector<T, Items>))) {
        store_vector<Hint>(target + first, bit_cast<vector<T, Items>>(items));
    } else {
        store_striped<warp<1>, Hint>(target + first, items, count - first);
    }
}

/** Sets `count` elements. Like copy(), it has no barrier. */
template <class Group, class T>
CUL_FN void fill(T *target, const plain<T> &value, u64 count) {
    for (u64 i = Group::rank(); i < count; i += Group::size) {
        target[i] = value;
    }
}

/** Copies `count` elements between ranges that do not overlap, 16 bytes at a time where both are
 *  aligned alike. */
template <class Group, class T>
CUL_FN void copy(T *target, const T *source, u64 count) {
    constexpr int width = vector_size<T>;
    const u64 skew = -reinterpret_cast<u64>(target) % 16;
    u64 head = count;
    u64 vectors = 0;
    if (width > 1 && skew % sizeof(T) == 0 && skew == -reinterpret_cast<u64>(source) % 16) {
        head = cul::min(skew / sizeof(T), count);
        vectors = (count - head) / width;
    }
    for (u64 i = Group::rank(); i < vectors; i += Group::size) {
        store_vector(target + head + i * width, load_vector<width>(source + head + i * width));
    }
    for (u64 i = Group::rank(); i < count - vectors * width; i += Group::size) {
        const u64 at = i < head ? i : i + vectors * width;
        target[at] = source[at];
    }
}

/** Rearranges a tile through shared memory. Declare one __shared__ for each group. It can be
 *  called again at once. */
template <class Group, class T, int Items>
class exchanger {
    padded_array<T, Group::size * Items, Items> slots;

    template <class From, class To>
    CUL_FN void move(T (&items)[Items], From written, To read) {
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            const int at = written(i);
            if (u32(at) < u32(Group::size * Items)) {
                slots[at] = items[i];
            }
        }
        Group::sync();
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            items[i] = slots[read(i)];
        }
        Group::sync();
    }
    struct blocked {
        CUL_FN int operator()(int i) const {
            return Group::rank() * Items + i;
        }
    };
    struct striped {
        CUL_FN int operator()(int i) const {
            return i * Group::size + Group::rank();
        }
    };

  public:
    CUL_FN void blocked_to_striped(T (&items)[Items]) {
        move(items, blocked{}, striped{});
    }
    CUL_FN void striped_to_blocked(T (&items)[Items]) {
        move(items, striped{}, blocked{});
    }

    /** Sends item i to element `places[i]`, or nowhere if that is outside the tile. */
    CUL_FN void scatter_to_blocked(T (&items)[Items], const int (&places)[Items]) {
        move(items, [&](int i) { return places[i]; }, blocked{});
    }
    CUL_FN void scatter_to_striped(T (&items)[Items], const int (&places)[Items]) {
        move(items, [&](int i) { return places[i]; }, striped{});
    }
};

template <class T, int Items, int Width = warp_size>
using warp_exchanger = exchanger<warp<Width>, T, Items>;
template <class T, int Threads, int Items>
using block_exchanger = exchanger<block<Threads>, T, Items>;

} // namespace cul

#endif
