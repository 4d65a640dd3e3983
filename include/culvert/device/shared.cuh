// Shared memory: typed access to the dynamic part, and arrays that avoid bank conflicts.
#ifndef CULVERT_DEVICE_SHARED_CUH
#define CULVERT_DEVICE_SHARED_CUH

#include <culvert/device/math.cuh>

namespace cul {

/** The launch's dynamic shared memory, which is aligned to 128 bytes. */
template <class T = unsigned char>
CUL_FN T *dynamic_shared() {
    extern __shared__ __align__(128) unsigned char culi_dynamic_shared[];
    return reinterpret_cast<T *>(culi_dynamic_shared);
}

/** Cuts dynamic shared memory into aligned arrays. Every thread makes the same calls. */
struct shared_arena {
    u32 used = 0;

    template <class T>
    CUL_FN T *take(u32 count) {
        const u32 start = round_up(used, alignof(T));
        used = start + count * u32(sizeof(T));
        return reinterpret_cast<T *>(dynamic_shared() + start);
    }
};

/** An array that runs no constructor, so that it may be declared __shared__ for any T. */
template <class T, int Size>
struct shared_array {
    uninitialized<T> items[Size];

    CUL_FN T &operator[](int index) {
        return items[index].get();
    }
    CUL_FN T *data() {
        return &items[0].get();
    }
};

/** A shared_array for threads that each access `Stride` neighbouring items. Where that would put
 *  a warp on a few banks, it leaves a gap after every 128 bytes. */
template <class T, int Size, int Stride>
struct padded_array {
    static constexpr bool padded = Stride % 2 == 0;
    static constexpr u32 period = sizeof(T) <= 4 ? 32 : sizeof(T) <= 8 ? 16 : 8;
    shared_array<T, Size + (padded ? Size / int(period) : 0)> items;

    CUL_FN T &operator[](int index) {
        return items[index + (padded ? u32(index) / period : 0)];
    }
};

} // namespace cul

#endif
