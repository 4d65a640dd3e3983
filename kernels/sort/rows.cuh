// What all the sorting kernels' blocks do: lay out shared memory, combine their threads' numbers,
// and store. Each collective has one barrier, and needs another before it is called again.
#ifndef CULVERT_KERNELS_SORT_ROWS_CUH
#define CULVERT_KERNELS_SORT_ROWS_CUH

#include "sort/codes.cuh"
#include "sort/instructions.cuh"

#include <culvert/device/block.cuh>

namespace culi::sorting {

constexpr u32 block_size = CULI_SORT_THREADS;
constexpr u32 block_warps = block_size / warp_size;

// What the engine's task has to do.
struct task_state {
    // The tables that the level reads and writes.
    u64 old_table, new_table;
    // The level, and all its ranges, tiles and buckets.
    u32 level, ranges, tiles, buckets;
    // The task's tiles or buckets that are left, and those of them in the queue.
    u32 next, end, queued;
    // The buckets that need not be claimed.
    u32 dealt;
    // The tiles of the block's range whose sums it holds.
    u32 summed;
    // The level's one range is the whole input. As the root, each task surveys it for itself.
    bool whole, root;
    bool tiling, claims_more, goes_on;
};

// The start of dynamic shared memory.
struct common_memory {
    u64 lows[block_warps], highs[block_warps];
    u64 sums[block_warps];
    u32 crowds[block_warps];
    u32 phase, task;
    // The run that holds the element before each warp's first.
    int first_runs[block_warps];
    // This block's next tiles or buckets, and the range that it works on.
    culi_sort_part queue[block_warps];
    culi_sort_range range;
    task_state state;
};
static_assert(sizeof(common_memory) <= CULI_SORT_COMMON_BYTES);

CUL_FN common_memory &common() {
    return *dynamic_shared<common_memory>();
}

template <class T>
CUL_FN T *shared_at(u32 bytes) {
    return reinterpret_cast<T *>(dynamic_shared() + bytes);
}

template <class T>
CUL_FN T *at_byte(T *start, u32 bytes) {
    return reinterpret_cast<T *>(reinterpret_cast<u8 *>(start) + bytes);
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
    if constexpr (is_same<T, vector<u32, 2>>) {
        return {{{across_warp(value[0], op), across_warp(value[1], op)}}};
    } else if constexpr (sizeof(T) == 8 && !is_same<Op, plus>) {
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
    Code *lows = reinterpret_cast<Code *>(common().lows);
    Code *highs = reinterpret_cast<Code *>(common().highs);
    const u32 thread = me();
    if (thread % warp_size == 0) {
        lows[thread / warp_size] = low;
        highs[thread / warp_size] = high;
    }
    __syncthreads();
    low = across_warp(lows[thread % block_warps], minimum{});
    high = across_warp(highs[thread % block_warps], maximum{});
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

} // namespace culi::sorting

#endif
