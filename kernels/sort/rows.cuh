// What the sorting kernels do with a tile, which a block holds as rows of one element per thread:
// load it, combine it, and store it. Each collective has one barrier, and needs another before it
// is called again.
#ifndef CULVERT_KERNELS_SORT_ROWS_CUH
#define CULVERT_KERNELS_SORT_ROWS_CUH

#include "sort/codes.cuh"
#include "sort/instructions.cuh"

#include <culvert/device/block.cuh>

namespace culi::sorting {

constexpr u32 block_size = CULI_SORT_THREADS;
constexpr u32 block_warps = block_size / warp_size;
constexpr int max_rows = CULI_SORT_ROWS;

// The start of dynamic shared memory.
struct common_memory {
    u64 lows[block_warps], highs[block_warps];
    u64 sums[block_warps];
    u32 crowds[block_warps];
    u32 phase, task;
    // This block's next buckets.
    culi_sort_bucket queue[block_warps];
};
static_assert(sizeof(common_memory) <= CULI_SORT_COMMON_BYTES);

CUL_FN common_memory &common() {
    return *dynamic_shared<common_memory>();
}

template <class T>
CUL_FN T *shared_at(u32 bytes) {
    return reinterpret_cast<T *>(dynamic_shared() + bytes);
}

CUL_FN u32 my_warp() {
    return me() / warp_size;
}

CUL_FN u32 my_lane() {
    return me() % warp_size;
}

template <bool Value>
struct flag {
    static constexpr bool value = Value;
};

// Makes a condition that the whole block shares a constant, to take it out of a loop.
template <class Body>
CUL_FN void with_flag(bool condition, Body body) {
    if (condition) {
        body(flag<true>{});
    } else {
        body(flag<false>{});
    }
}

template <class Body>
CUL_FN void with_word(u32 size, Body body) {
    if (size == 4) {
        body(u32{});
    } else if (size == 8) {
        body(u64{});
    } else if (size == 2) {
        body(u16{});
    } else {
        body(u8{});
    }
}

// Calls `body(first_row, exists)` for each four rows that have elements. Where all four are full,
// `exists(row)` is a constant.
template <int Rows = max_rows, class Body>
CUL_FN void for_row_groups(u32 count, Body body) {
    const int left = int(count - me());
#pragma unroll
    for (int first = 0; first < Rows; first += 4) {
        if ((first + 4) * block_size <= count) {
            body(first, [](int) { return true; });
        } else if (first * block_size < count) {
            body(first, [&](int row) { return row * int(block_size) < left; });
        }
    }
}

// Calls `body(row, index, exists)`, unrolled. It skips the rows past `count` four at a time.
template <int Rows = max_rows, class Body>
CUL_FN void for_rows(u32 count, Body body) {
    const u32 thread = me();
    const int left = int(count - thread);
#pragma unroll
    for (int first = 0; first < Rows; first += 4) {
        if (first * block_size < count) {
#pragma unroll
            for (int row = first; row < first + 4; ++row) {
                body(row, row * block_size + thread, row * int(block_size) < left);
            }
        }
    }
}

// Like for_rows(), for a body that is much shorter where it knows that the element exists.
template <int Rows = max_rows, class Body>
CUL_FN void for_rows_exactly(u32 count, Body body) {
    const u32 thread = me();
    for_row_groups<Rows>(count, [&](int first, auto exists) {
#pragma unroll
        for (int row = first; row < first + 4; ++row) {
            body(row, row * block_size + thread, exists(row));
        }
    });
}

template <class Held, int Rows, class T>
CUL_FN void load_rows(Held (&items)[Rows], const T *source, u32 count) {
    const u32 thread = me();
    source += thread;
    const int left = int(count - thread);
    with_flag(count == Rows * block_size, [&](auto full) {
#pragma unroll
        for (int row = 0; row < Rows; ++row) {
            items[row] = decltype(full)::value || row * int(block_size) < left
                             ? source[row * block_size]
                             : 0;
        }
    });
}

// Sets `target[i]` to `make(i)` for each i below `count`, in writes that do not straddle sectors.
template <class T, class Make>
CUL_FN void store_each(T *target, u32 count, Make make) {
    const u32 head = u32(-reinterpret_cast<u64>(target) / sizeof(T)) % warp_size;
    const u32 thread = me();
    u32 i = head + thread;
#pragma unroll 1
    for (; i + 3 * block_size < count; i += 4 * block_size) {
        T items[4];
#pragma unroll
        for (u32 row = 0; row < 4; ++row) {
            items[row] = make(i + row * block_size);
        }
#pragma unroll
        for (u32 row = 0; row < 4; ++row) {
            (target + i)[row * block_size] = items[row];
        }
    }
#pragma unroll 1
    for (; i < count; i += block_size) {
        target[i] = make(i);
    }
    if (thread < cul::min(head, count)) {
        target[thread] = make(thread);
    }
}

// Asks L2 for up to a tile of 8-byte elements.
CUL_FN void prefetch_bytes(u64 address, u32 bytes) {
    const u32 mine = me() * 128;
    if (mine < bytes) {
        prefetch(pointer<const u8>(address) + mine);
    }
}

template <class T, class Op>
CUL_FN T across_warp(T value, Op op) {
    if constexpr (sizeof(T) == 8 && !is_same<Op, plus>) {
        const u32 high = across_warp(u32(value >> 32), op);
        const u32 neutral = is_same<Op, minimum> ? ~0U : 0U;
        return T(high) << 32 | across_warp(u32(value >> 32) == high ? u32(value) : neutral, op);
    } else {
#if __CUDA_ARCH__ >= 800
        if constexpr (sizeof(T) == 4) {
            return warp_reduce(value, op); // The instruction gives it to every lane.
        }
#endif
        return warp_all_reduce(value, op);
    }
}

// Tells the compiler that all lanes hold this value. It can then keep it in a register that they
// share, and need not allow for a branch on it to divide the warp.
template <class T>
CUL_FN T uniform(const T &value) {
#if __CUDA_ARCH__ >= 800
    auto words = bit_cast<array<u32, int(sizeof(T) / 4)>>(value);
#pragma unroll
    for (u32 &word : words) {
        word = across_warp(word, maximum{});
    }
    return bit_cast<T>(words);
#else
    return shuffle(value, 0);
#endif
}

// Of the ticket that this block holds.
CUL_FN u32 my_phase() {
    return uniform(common().phase);
}

CUL_FN u32 my_task() {
    return uniform(common().task);
}

// Makes each thread's bounds those of the block.
template <class Code>
CUL_FN void share_bounds(Code &low, Code &high) {
    low = across_warp(low, minimum{});
    high = across_warp(high, maximum{});
    const u32 thread = me();
    if (thread % warp_size == 0) {
        common().lows[thread / warp_size] = low;
        common().highs[thread / warp_size] = high;
    }
    __syncthreads();
    low = across_warp(Code(common().lows[thread % block_warps]), minimum{});
    high = across_warp(Code(common().highs[thread % block_warps]), maximum{});
}

// The sum over the earlier threads. `total`, where given, gets that over all.
template <class T>
CUL_FN T sum_before(T value, T *total = nullptr) {
    T *sums = reinterpret_cast<T *>(common().sums);
    const u32 thread = me();
    const u32 lane = thread % warp_size;
    const u32 warp = thread / warp_size;
    const T inclusive = warp_inclusive_scan(value, plus{});
    if (lane == warp_size - 1) {
        sums[warp] = inclusive;
    }
    __syncthreads();
    const T sum = lane < block_warps ? sums[lane] : 0;
    if (total != nullptr) {
        *total = across_warp(sum, plus{});
    }
    return across_warp(lane < warp ? sum : 0, plus{}) + inclusive - value;
}

// Copies elements to the same indices of the output.
template <class Key, bool Pairs>
CUL_FN void copy_to_output(const culi_sort_arguments &a, u32 from, u64 start, u64 count) {
    constexpr u64 step = 1 << 30;
    const auto copy_column = [&](const culi_sort_column &column, auto word) {
        using Word = decltype(word);
        if (column.unwanted != 0 || column.places[from] == column.places[CULI_SORT_OUTPUT]) {
            return;
        }
        const u64 source = column.places[from];
        Word *target = pointer<Word>(column.places[CULI_SORT_OUTPUT]);
#pragma unroll 1
        for (u64 at = start; at < start + count; at += step) {
            store_each(target + at, u32(cul::min(start + count - at, step)), [&](u32 i) {
                return sizeof(Word) < 4 || source != 0 ? pointer<const Word>(source)[at + i]
                                                       : Word(at + i);
            });
        }
    };
    if constexpr (Pairs) {
#pragma unroll 1
        for (const culi_sort_column &column : a.columns) {
            with_word(column.size, [&](auto word) { copy_column(column, word); });
        }
    } else {
        copy_column(a.columns[0], Key{});
    }
}

template <class Key, bool Pairs>
CUL_FN void prefetch_elements(const culi_sort_arguments &a, u32 place, u64 start, u32 count) {
    prefetch_bytes(a.columns[0].places[place] + start * sizeof(Key), count * sizeof(Key));
    const culi_sort_column &values = a.columns[1];
    if (Pairs && values.places[place] != 0) {
        prefetch_bytes(values.places[place] + start * values.size, count * values.size);
    }
}

} // namespace culi::sorting

#endif
