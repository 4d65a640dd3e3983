// The steps of a counting sort that need not be stable. An element's counter is found once, and
// kept as a byte offset in half a register.
#ifndef CULVERT_KERNELS_SORT_CURSORS_CUH
#define CULVERT_KERNELS_SORT_CURSORS_CUH

#include "sort/holding.cuh"

namespace culi::sorting {

template <int Size>
CUL_FN void count_and_pack(u32 *counters, u32 *offsets, const u32 (&found)[Size]) {
#pragma unroll
    for (int i = 0; i < Size; i += 2) {
        atomic_add(counters + found[i], 1);
        atomic_add(counters + found[i + 1], 1);
        offsets[i / 2] = 4 * found[i] + (4 << 16) * found[i + 1];
    }
}

// `take_place(offset)` gives the byte at which to stage an element that has that counter.
template <int Rows, class T, class Held, class Take>
CUL_FN void stage_by_offsets(const holding<Rows> &shape, T *staged, const Held (&items)[Rows],
                             const u32 (&offsets)[Rows / 2], Take take_place) {
    constexpr int group = holding<Rows>::group;
    shape.for_groups([&](int first) {
        u32 places[group];
#pragma unroll
        for (int i = 0; i < group; ++i) {
            const u32 both = offsets[(first + i) / 2];
            places[i] = take_place(i % 2 == 0 ? both & 0xffff : both >> 16);
        }
#pragma unroll
        for (int i = 0; i < group; ++i) {
            *at_byte(staged, places[i]) = T(items[first + i]);
        }
    });
}

} // namespace culi::sorting

#endif
