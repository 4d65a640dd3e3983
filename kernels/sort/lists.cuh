// The work that is left for each level: ranges to split, and buckets to sort.
#ifndef CULVERT_KERNELS_SORT_LISTS_CUH
#define CULVERT_KERNELS_SORT_LISTS_CUH

#include "sort/rows.cuh"

namespace culi::sorting {

CUL_FN culi_sort_control &control_of(const culi_sort_arguments &a) {
    return *pointer<culi_sort_control>(a.control);
}

CUL_FN bool has_segments(const culi_sort_arguments &a) {
    return a.offsets.address != 0;
}

CUL_FN bool has_bad_offsets(const culi_sort_arguments &a) {
    return has_segments(a) && uniform(control_of(a).bad_offsets) != 0;
}

CUL_FN culi_sort_range *ranges_of(const culi_sort_arguments &a, u32 level) {
    return pointer<culi_sort_range>(a.ranges[level % CULI_SORT_LISTS]);
}

CUL_FN culi_sort_part *buckets_of(const culi_sort_arguments &a, u32 level) {
    return pointer<culi_sort_part>(a.buckets[level % CULI_SORT_LISTS]);
}

CUL_FN u32 tiles_in(const culi_sort_arguments &a, u64 count) {
    return count >> 32 == 0 ? (u32(count) - 1) / a.tile + 1 : u32(div_up(count, a.tile));
}

// Elements that lie together where they belong, but maybe in another place than the output.
CUL_FN culi_sort_part whole_part(u64 start, u64 count, u32 from, u32 task) {
    return {start, count, start, 0, 0, 0, 0, 0, 0, u8(from), CULI_SORT_OUTPUT, u8(task)};
}

// A range's tile, but for where its runs are.
CUL_FN culi_sort_part tile_of(const culi_sort_arguments &a, culi_sort_part range, u32 number) {
    const u64 skipped = u64(number) * a.tile;
    range.start += skipped;
    range.count = cul::min(range.count - skipped, a.tile);
    range.source += range.end_row == 0 && range.task != CULI_SORT_FILL ? skipped : 0;
    return range;
}

// One thread's call, with a part that is not empty. A single atomic gives a range its number and
// its tiles theirs.
CUL_FN void add_work(const culi_sort_arguments &a, u32 level, const culi_sort_part &part) {
    if (part.count <= a.capacity) {
        buckets_of(a, level)[atomic_add(&control_of(a).buckets[level], 1)] = part;
        return;
    }
    if (part.task == CULI_SORT_SORT) {
        store_relaxed(&control_of(a).splits[level], 1);
    }
    const u32 tiles = tiles_in(a, part.count);
    const u64 tally = atomic_add(&control_of(a).tallies[level], (1ULL << 32) + tiles);
    ranges_of(a, level)[tally >> 32] = {part, u32(tally), tiles, 0, {}};
}

} // namespace culi::sorting

#endif
