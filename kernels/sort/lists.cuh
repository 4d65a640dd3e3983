// The work that is left: ranges for the next level of splitting, and buckets for the end.
#ifndef CULVERT_KERNELS_SORT_LISTS_CUH
#define CULVERT_KERNELS_SORT_LISTS_CUH

#include "sort/rows.cuh"

namespace culi::sorting {

CUL_FN culi_sort_control &control_of(const culi_sort_arguments &a) {
    return *pointer<culi_sort_control>(a.control);
}

CUL_FN bool has_bad_offsets(const culi_sort_arguments &a) {
    return a.offsets.address != 0 && uniform(control_of(a).bad_offsets) != 0;
}

CUL_FN culi_sort_range *ranges_of(const culi_sort_arguments &a, u32 level) {
    return pointer<culi_sort_range>(a.ranges[level % 2]);
}

// One thread's call. A single atomic gives a range its number and its offset, so that the list is
// in order of offsets.
CUL_FN void add_work(const culi_sort_arguments &a, u32 level, u64 start, u64 count, u32 place,
                     bool settled) {
    if (count == 0 || (settled && place == CULI_SORT_OUTPUT)) {
        return;
    }
    if (count <= a.capacity) {
        const u32 slot = atomic_add(&control_of(a).buckets, 1);
        pointer<culi_sort_bucket>(a.buckets)[slot] = {start, u32(count), u16(place), settled};
        return;
    }
    const u64 tally =
        atomic_add(&control_of(a).tallies[level], (1ULL << CULI_SORT_TALLY_BITS) + count);
    ranges_of(a, level)[tally >> CULI_SORT_TALLY_BITS] = {
        start, count, tally & low_bits<u64>(CULI_SORT_TALLY_BITS), place, settled, {}};
}

} // namespace culi::sorting

#endif
