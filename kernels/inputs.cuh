// Where elements come from, memory or an expression, and how a tile of them reaches shared memory
// and leaves it. Tiles are cut by index, never by address, so alignment changes no result.
#ifndef CULVERT_KERNELS_INPUTS_CUH
#define CULVERT_KERNELS_INPUTS_CUH

#include "arguments.h"
#include "user.cuh"

#include <culvert/device/async_copy.cuh>
#include <culvert/device/index.cuh>
#include <culvert/device/memory.cuh>

namespace culi {

// Has the L2 cache fetch elements `first` to `last - 1`, as far as the input has them.
CUL_FN void prefetch_elements(const culi_input &input, u64 first, u64 last) {
    const u64 begin = round_up(input.address + first * input.stored_size, 16);
    const u64 end = round_down(input.address + cul::min(last, input.count) * input.stored_size, 16);
    if (begin < end) {
        bulk_prefetch(pointer<const u8>(begin), u32(end - begin));
    }
}

// Tickets mostly follow the order of the blocks, so each block has the L2 cache fetch a tile that a
// block a little after it will draw. The first blocks also fetch their own.
CUL_FN void prefetch_tile(const culi_input &input, u32 capacity) {
    // A few megabytes. Much further ahead, tiles are evicted before they are read.
    constexpr u32 lead = 48;
    const bool own = threadIdx.x == 2 * warp_size && blockIdx.x < lead;
    if ((threadIdx.x == warp_size || own) && input.address != 0) {
        const u64 first = u64(blockIdx.x + (own ? 0 : lead)) * capacity;
        prefetch_elements(input, first, first + capacity);
    }
}

// A tile that starts this far past a multiple of 16 bytes arrives by bulk copy from `address`.
CUL_FN u32 skew_of(u64 address) {
    return u32(address % CULI_SKEW_ROOM);
}

// Copies between any two addresses, a word at a time, with `threads` threads. Each warp writes
// whole cache lines.
template <u32 Batch>
CUL_FN void move_bytes(u8 *target, const u8 *source, u32 bytes, u32 rank, u32 threads) {
    const u32 head = cul::min(u32(-reinterpret_cast<u64>(target) % 4), bytes);
    const u32 skew = u32(reinterpret_cast<u64>(source + head) % 4);
    // A skewed word is cut from two, and the second must not reach past the source.
    const u32 words = (cul::max(bytes - head, -skew % 4) - -skew % 4) / 4;
    const u32 *from = reinterpret_cast<const u32 *>(source + head - skew);
    u32 *to = reinterpret_cast<u32 *>(target + head);
    const u32 lead = u32(reinterpret_cast<u64>(to) % 128 / 4);
#pragma unroll 1
    for (u32 first = rank - lead; int(first) < int(words); first += Batch * threads) {
        u32 low[Batch];
        u32 high[Batch];
#pragma unroll
        for (u32 i = 0; i < Batch; ++i) {
            const u32 at = first + i * threads;
            low[i] = at < words ? from[at] : 0;
            high[i] = at < words && skew != 0 ? from[at + 1] : 0;
        }
#pragma unroll
        for (u32 i = 0; i < Batch; ++i) {
            if (first + i * threads < words) {
                to[first + i * threads] = funnel_right(low[i], high[i], 8 * skew);
            }
        }
    }
    const u32 at = rank < head ? rank : rank + 4 * words;
    if (at < bytes) {
        target[at] = source[at];
    }
}

// Copies a warp's part of a tile out of shared memory.
CUL_FN void warp_unstage(void *global, const void *shared, u32 bytes) {
    if (is_aligned(global, 16) && is_aligned(shared, 16) && bytes % 16 == 0) {
#pragma unroll 3
        for (u32 i = lane_index(); i < bytes / 16; i += warp_size) {
            store(static_cast<uint4 *>(global) + i, static_cast<const uint4 *>(shared)[i]);
        }
    } else {
        move_bytes<4>(static_cast<u8 *>(global), static_cast<const u8 *>(shared), bytes,
                      lane_index(), warp_size);
    }
}

// Brings bytes into shared memory without holding registers, where the address allows.
class stager {
    bulk_loader *loader;
    u32 rank;
    u32 bulk_copies = 0;

    template <int Size>
    CUL_FN static void copy_async(u8 *target, const u8 *source, u32 bytes) {
#pragma unroll 4
        for (u32 at = Size * threadIdx.x; at < bytes; at += Size * blockDim.x) {
            async_copy<Size>(target + at, source + at);
        }
        async_commit();
    }

  public:
    // A barrier must follow. One warp starts the bulk copies and moves the odd bytes; stagers with
    // different warps do not wait for each other.
    CUL_FN explicit stager(bulk_loader *shared_loader, u32 warp = 0)
        : loader(shared_loader), rank(threadIdx.x - warp * warp_size) {
        if (CUL_HAS_BULK_COPY && rank == 0) {
            loader->init();
        }
    }

    // `shared` is a multiple of 16, or has the skew of `global`.
    CUL_FN void start(void *shared, const void *global, u32 bytes) {
        const u32 skew = skew_of(reinterpret_cast<u64>(global));
        const bool in_step = skew == skew_of(reinterpret_cast<u64>(shared));
        if (!in_step && skew % 4 != 0) {
            move_bytes<8>(static_cast<u8 *>(shared), static_cast<const u8 *>(global), bytes,
                          threadIdx.x, blockDim.x);
            return;
        }
        const u32 head = in_step ? cul::min(-skew % 16, bytes) : 0;
        const u32 body = round_down(bytes - head, 16);
        u8 *target = static_cast<u8 *>(shared);
        const u8 *source = static_cast<const u8 *>(global);
        if (!in_step) {
            copy_async<4>(target, source, body);
        } else if (!CUL_HAS_BULK_COPY) {
            copy_async<16>(target + head, source + head, body);
        } else if (body > 0) {
            if (rank == 0) {
                loader->start(target + head, source + head, body);
            }
            ++bulk_copies;
        }
        const u32 odd = rank < head ? rank : rank + body;
        if (rank < warp_size && odd < bytes) {
            target[odd] = source[odd];
        }
    }

    // A barrier must follow.
    CUL_FN void wait() {
        async_wait();
        if (CUL_HAS_BULK_COPY && bulk_copies > 0) {
            loader->wait(bulk_copies - 1);
        }
    }
};

// Writes `convert(read(i))` to each tile[i], with several reads in flight.
template <class T, class Read, class Convert>
CUL_FN void stage_each(T *tile, u32 count, Read read, Convert convert) {
    constexpr u32 batch = sizeof(read(0)) <= 4 ? 9 : sizeof(read(0)) <= 8 ? 6 : 1;
#pragma unroll 1
    for (u32 first = threadIdx.x; first < count; first += batch * blockDim.x) {
        decltype(read(0)) held[batch];
#pragma unroll
        for (u32 i = 0; i < batch; ++i) {
            held[i] = read(cul::min(first + i * blockDim.x, count - 1));
        }
#pragma unroll
        for (u32 i = 0; i < batch; ++i) {
            if (first + i * blockDim.x < count) {
                tile[first + i * blockDim.x] = convert(held[i]);
            }
        }
    }
}

// The `Size` elements from `index`, a multiple of that. Unless Aligned, narrow elements are cut
// from whole words, up to 3 bytes past the last.
template <int Size, bool Aligned, class T>
CUL_FN vector<T, Size> read_vector(const T *data, u64 index) {
    if constexpr (Aligned) {
        return load_vector<Size>(data + index);
    } else if constexpr (sizeof(T) <= 2 && Size * sizeof(T) % 4 == 0) {
        const u64 address = reinterpret_cast<u64>(data);
        const u32 skew = u32(address % 4);
        const u32 *words = pointer<const u32>(address - skew + index * sizeof(T));
        array<u32, Size * sizeof(T) / 4> cut;
#pragma unroll
        for (int i = 0; i < cut.size(); ++i) {
            cut[i] = funnel_right(words[i], words[i + (i + 1 < cut.size() || skew != 0)], 8 * skew);
        }
        return bit_cast<vector<T, Size>>(cut);
    } else {
        vector<T, Size> items;
#pragma unroll
        for (int i = 0; i < Size; ++i) {
            items[i] = data[index + i];
        }
        return items;
    }
}

template <class T>
struct stored {
    using item = T;
    const culi_input &input;

    CUL_FN stored(const culi_input &arguments, user_state) : input(arguments) {}
    CUL_FN const T *data() const {
        return pointer<const T>(input.address);
    }
    CUL_FN T operator[](u64 index) const {
        return data()[index];
    }

    template <int Size>
    CUL_FN bool has_vectors() const {
        return is_aligned(data(), alignof(vector<T, Size>));
    }

    template <int Size, bool Aligned>
    CUL_FN vector<T, Size> read(u64 index) const {
        return read_vector<Size, Aligned>(data(), index);
    }

    CUL_FN void stage(stager &mover, T *tile, u64 first, u32 count) const {
        mover.start(tile, data() + first, count * u32(sizeof(T)));
    }
};

// Stored elements that may be narrower than T. Widening them on their way into the tile saves a
// kernel for every pair of types.
template <class T>
struct widened : stored<T> {
    using stored<T>::stored;

    CUL_FN static void widen(T *tile, const u8 *source, u32 count, u32 size, bool variant) {
        const auto read = [=](u32 i) -> u32 {
            if (sizeof(T) > 4 && size == 4) {
                return reinterpret_cast<const u32 *>(source)[i];
            }
            return is_float<T> || size == 2 ? reinterpret_cast<const u16 *>(source)[i] : source[i];
        };
        stage_each(tile, count, read, [=](u32 bits) {
            if constexpr (is_float<T>) {
                return T(size == 4 || variant ? bit_cast<f32>(bits << (32 - 8 * size))
                                              : f32(bit_cast<f16>(u16(bits))));
            } else {
                const T sign = T(T(variant) << (8 * size - 1));
                return T((bits ^ sign) - sign);
            }
        });
    }

    CUL_FN void stage(stager &mover, T *tile, u64 first, u32 count) const {
        const culi_input &input = this->input;
        if (input.stored_size == sizeof(T)) {
            stored<T>::stage(mover, tile, first, count);
        } else {
            widen(tile, pointer<const u8>(input.address) + first * input.stored_size, count,
                  input.stored_size, input.variant != 0);
        }
    }
};

// Elements of type From that the user's expression gives, as T.
template <class T, class From, class User>
struct computed {
    using item = T;
    user_state state;

    CUL_FN computed(const culi_input &, user_state states) : state(states) {}

    CUL_FN T operator[](u64 index) const {
        const From value = User::template call<From>(state, element_index{index});
        if constexpr (sizeof(From) == sizeof(T)) {
            return bit_cast<T>(value);
        } else {
            return T(value);
        }
    }

    template <int Size>
    CUL_FN bool has_vectors() const {
        return true;
    }

    template <int Size, bool>
    CUL_FN vector<T, Size> read(u64 index) const {
        vector<T, Size> items;
#pragma unroll
        for (int i = 0; i < Size; ++i) {
            items[i] = (*this)[index + i];
        }
        return items;
    }

    CUL_FN void stage(stager &, T *tile, u64 first, u32 count) const {
        stage_each(
            tile, count, [&](u32 i) { return (*this)[first + i]; }, [](const T &x) { return x; });
    }
};

} // namespace culi

#endif
