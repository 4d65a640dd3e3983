// How a block holds a tile in registers: each warp has one stretch of it, in rows of one element
// for each lane. Rows are used in groups, so that a short tile costs less.
#ifndef CULVERT_KERNELS_SORT_HOLDING_CUH
#define CULVERT_KERNELS_SORT_HOLDING_CUH

#include "sort/rows.cuh"

namespace culi::sorting {

template <int Rows>
struct holding {
    static constexpr int group = Rows % 4 == 0 ? 4 : 2;
    // The elements that a warp may have, and that this one has.
    u32 stretch, mine;

    CUL_FN explicit holding(u32 count)
        : stretch(round_up(count, group * block_size) / block_warps),
          mine(uniform(cul::min(count - cul::min(count, my_warp() * stretch), stretch))) {}

    // This thread's element of row 0. Each row adds the warp's size.
    CUL_FN u32 first_index() const {
        const u32 thread = me();
        return thread / warp_size * stretch + thread % warp_size;
    }

    // Gives a function that says whether this thread has an element in a row.
    CUL_FN auto existence() const {
        return [left = int(mine - my_lane())](int row) { return row * warp_size < left; };
    }

    // Calls `body(first_row)`, unrolled, for each group in which this warp has elements.
    template <class Body>
    CUL_FN void for_groups(Body body) const {
#pragma unroll
        for (int first = 0; first < Rows; first += group) {
            if (first * warp_size < mine) {
                body(first);
            }
        }
    }

    template <class Body>
    CUL_FN void for_rows(Body body) const {
        for_groups([&](int first) {
#pragma unroll
            for (int row = first; row < first + group; ++row) {
                body(row);
            }
        });
    }

    // Calls `body(first_row, exists)`. Where the group is full, `exists(row)` is a constant.
    template <class Body>
    CUL_FN void for_groups_exactly(Body body) const {
        const auto exists = existence();
#pragma unroll
        for (int first = 0; first < Rows; first += group) {
            if ((first + group) * warp_size <= mine) {
                body(first, [](int) { return true; });
            } else if (first * warp_size < mine) {
                body(first, exists);
            }
        }
    }

    template <class Body>
    CUL_FN void for_rows_exactly(Body body) const {
        for_groups_exactly([&](int first, auto exists) {
#pragma unroll
            for (int row = first; row < first + group; ++row) {
                body(row, exists(row));
            }
        });
    }

    // Like for_groups_exactly(), but with no branch between the groups of a full warp, and less
    // code for the others.
    template <class Body>
    CUL_FN void for_groups_at_once(Body body) const {
        if (mine == Rows * warp_size) {
#pragma unroll
            for (int first = 0; first < Rows; first += group) {
                body(first, [](int) { return true; });
            }
        } else {
            const auto exists = existence();
            for_groups([&](int first) { body(first, exists); });
        }
    }

    // Leaves the items of missing elements as they were.
    template <class Held, class T>
    CUL_FN void load(Held (&items)[Rows], const T *tile) const {
        const T *from = tile + first_index();
        for_groups_at_once([&](int first, auto exists) {
#pragma unroll
            for (int row = first; row < first + group; ++row) {
                if (exists(row)) {
                    items[row] = from[row * warp_size];
                }
            }
        });
    }

    // Values from index `start` of a column. With no column, they are their own indices.
    template <class T>
    CUL_FN void load_values(T (&items)[Rows], u64 column, u64 start) const {
        if (sizeof(T) < 4 || warp_any(column != 0)) {
            load(items, pointer<const T>(column) + start);
            return;
        }
        const T first = T(start + first_index());
#pragma unroll
        for (int row = 0; row < Rows; ++row) {
            items[row] = first + row * warp_size;
        }
    }

    template <class T>
    CUL_FN void store(T *tile, const T (&items)[Rows]) const {
        T *to = tile + first_index();
        const auto exists = existence();
        for_rows([&](int row) {
            if (exists(row)) {
                to[row * warp_size] = items[row];
            }
        });
    }

    // Puts the elements in shared memory, in their order.
    template <class T, class Held>
    CUL_FN void stage(T *tile, const Held (&items)[Rows]) const {
        T *first = tile + first_index();
        for_rows([&](int row) { first[row * warp_size] = T(items[row]); });
    }
};

} // namespace culi::sorting

#endif
