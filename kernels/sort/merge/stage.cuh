// How a tile of a merge reaches shared memory and leaves it. An item there is a key, or the address
// of a large one. Values follow by index, so no kernel depends on their type.
#ifndef CULVERT_KERNELS_SORT_MERGE_STAGE_CUH
#define CULVERT_KERNELS_SORT_MERGE_STAGE_CUH

#include "sort/merge/layout.h"
#include "sort/rows.cuh"

#include <culvert/device/async_copy.cuh>

namespace culi::sorting::merging {

// A tile of the output, and the two runs of the input that make it. An origin counts through both.
struct tile {
    u64 start;
    u64 sources[2];
    u32 first_count, count;

    CUL_FN u32 count_of(int run) const {
        return run == 0 ? first_count : count - first_count;
    }
    // What takes an origin in this run to its index in the input.
    CUL_FN u64 shift_of(int run) const {
        return run == 0 ? sources[0] : sources[1] - first_count;
    }
};

// Bytes in global memory, and in shared memory at the same place within a 16-byte vector. The
// block copies the whole vectors, and one warp the few bytes around them.
template <int Threads>
struct stretch {
    u8 *global, *shared;
    u32 head, tail, bytes;

    CUL_FN stretch(u64 address, u32 shared_start, u32 length)
        : global(pointer<u8>(address)), shared(shared_at<u8>(shared_start)),
          head(cul::min(u32(-address % 16), length)), tail(head + round_down(length - head, 16)),
          bytes(length) {}

    template <bool Loads>
    CUL_FN void copy_vectors() const {
#pragma unroll 4
        for (u32 at = head + 16 * threadIdx.x; at < tail; at += 16 * Threads) {
            if constexpr (Loads) {
                async_copy(shared + at, global + at);
            } else {
                store_vector(global + at, load_vector<16>(shared + at));
            }
        }
    }

    template <bool Loads>
    CUL_FN void copy_ends(u32 warp) const {
        const u32 lane = threadIdx.x % warp_size;
        const u32 at = lane < head ? lane : tail + lane - head;
        if (threadIdx.x / warp_size == warp && at < bytes) {
            (Loads ? shared : global)[at] = (Loads ? global : shared)[at];
        }
    }
};

// Writes the tile of a column. An input with no address stands for its indices.
template <int Threads, int Items>
CUL_FN void gather_column(u64 output, const u64 (&inputs)[2], u32 size, u32 word_size,
                          const tile &part, u64 first_index, const u16 *origins) {
    const u64 bases[] = {inputs[0] + part.shift_of(0) * size, inputs[1] + part.shift_of(1) * size};
    with_word(word_size, [&](auto word) {
        using Word = decltype(word);
        const u32 words = size / u32(sizeof(Word));
        Word *target = pointer<Word>(output) + part.start * words;
        const auto base_of = [&](u32 origin) {
            return pointer<const Word>(origin < part.first_count ? bases[0] : bases[1]);
        };
        if (sizeof(Word) >= 4 && (inputs[0] | inputs[1]) == 0) {
#pragma unroll 4
            for (u32 i = threadIdx.x; i < part.count; i += Threads) {
                target[i] = Word(first_index + part.start + origins[i]);
            }
        } else if (words == 1) {
            constexpr u32 batch = Items > 9 ? div_up(Items, div_up(Items, 9)) : Items;
#pragma unroll 1
            for (u32 first = threadIdx.x; first < part.count; first += batch * Threads) {
                Word items[batch];
#pragma unroll
                for (u32 row = 0; row < batch; ++row) {
                    const u32 origin = origins[cul::min(first + row * Threads, part.count - 1)];
                    items[row] = base_of(origin)[origin];
                }
#pragma unroll
                for (u32 row = 0; row < batch; ++row) {
                    if (first + row * Threads < part.count) {
                        (target + first)[row * Threads] = items[row];
                    }
                }
            }
        } else {
            constexpr u32 batch = 4;
            u32 i = threadIdx.x / words;
            u32 piece = threadIdx.x % words;
            const u64 total = u64(part.count) * words;
#pragma unroll 1
            for (u64 first = threadIdx.x; first < total; first += batch * Threads) {
                Word items[batch];
#pragma unroll
                for (Word &item : items) {
                    const u32 origin = origins[cul::min(i, part.count - 1)];
                    item = base_of(origin)[u64(origin) * words + piece];
                    piece += Threads % words;
                    i += Threads / words + (piece >= words ? 1 : 0);
                    piece -= piece >= words ? words : 0;
                }
#pragma unroll
                for (u32 row = 0; row < batch; ++row) {
                    if (first + row * Threads < total) {
                        (target + first)[row * Threads] = items[row];
                    }
                }
            }
        }
    });
}

// `Indexed` keeps each item's origin, for values or for keys that are not staged.
template <class Order, int Threads, int Items, bool Indexed>
class stage {
    using key = typename Order::key;
    static constexpr bool holds_keys = sizeof(key) <= CULI_MERGE_STAGED_SIZE;
    static_assert(Indexed || holds_keys);

  public:
    using item = conditional<holds_keys, key, const key *>;
    static constexpr u32 size = Threads * Items;

    struct item_order {
        const Order &order;

        CUL_FN bool operator()(const item &one, const item &other) const {
            if constexpr (holds_keys) {
                return order(one, other);
            } else {
                return order(*one, *other);
            }
        }
    };

    // Loads the tile. It ends with a barrier.
    CUL_FN stage(const culi_merge_arguments &a, const tile &part) : a(a), part(part) {
        const u64 sources[] = {a.keys[0] + part.sources[0] * sizeof(key),
                               a.keys[1] + part.sources[1] * sizeof(key)};
        const u32 bytes[] = {part.count_of(0) * u32(sizeof(item)),
                             part.count_of(1) * u32(sizeof(item))};
        if constexpr (holds_keys) {
            starts[0] = u32(sources[0] % 16);
            starts[1] = round_up(starts[0] + bytes[0], 16) + u32(sources[1] % 16);
            const stretch<Threads> first(sources[0], starts[0], bytes[0]);
            const stretch<Threads> second(sources[1], starts[1], bytes[1]);
            first.template copy_vectors<true>();
            second.template copy_vectors<true>();
            async_commit();
            first.template copy_ends<true>(0);
            second.template copy_ends<true>(1);
        } else {
            starts[0] = 0;
            starts[1] = bytes[0];
            for (u32 i = threadIdx.x; i < part.count; i += Threads) {
                const bool second = i >= part.first_count;
                const key *address = pointer<const key>(second ? sources[1] : sources[0]) + i -
                                     (second ? part.first_count : 0);
                dynamic_shared<item>()[i] = address;
                prefetch(address);
            }
        }
        if constexpr (Indexed) {
            prefetch_values(0);
            prefetch_values(1);
        }
        async_wait();
        __syncthreads();
    }

    // In bytes from the start of shared memory.
    CUL_FN u32 start_of(int run) const {
        return starts[run];
    }

    // Takes each thread's stretch of the result.
    CUL_FN void store(const item (&items)[Items], const u16 (&from)[Items]) const {
        const u64 target = a.keys_out + part.start * sizeof(key);
        const u32 start = u32(target % 16);
        u16 *origins = shared_at<u16>(CULI_MERGE_ITEM_BYTES(Threads, Items, u32(sizeof(item))));
        __syncthreads();
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            if constexpr (holds_keys) {
                shared_at<item>(start)[threadIdx.x * Items + i] = items[i];
            }
            if constexpr (Indexed) {
                origins[threadIdx.x * Items + i] = from[i];
            }
        }
        __syncthreads();
        if (holds_keys && a.keys_out != 0) {
            const stretch<Threads> keys(target, start, part.count * u32(sizeof(key)));
            keys.template copy_vectors<false>();
            keys.template copy_ends<false>(0);
        }
        if constexpr (Indexed) {
#pragma unroll 1
            for (int column = holds_keys ? 1 : 0; column < 2; ++column) {
                const u64 output = column == 0 ? a.keys_out : a.values_out;
                if (output != 0) {
                    gather_column<Threads, Items>(output, column == 0 ? a.keys : a.values,
                                                  column == 0 ? u32(sizeof(key)) : a.value_size,
                                                  column == 0 ? a.key_word : a.value_word, part,
                                                  a.first_index, origins);
                }
            }
        }
    }

  private:
    const culi_merge_arguments &a;
    const tile &part;
    u32 starts[2];

    // Wider values have enough loads under way without this, and would crowd the cache.
    CUL_FN void prefetch_values(int run) const {
        if (a.values[run] != 0 && a.value_size <= 8) {
            const u8 *values = pointer<const u8>(a.values[run] + part.sources[run] * a.value_size);
#pragma unroll 1
            for (u32 at = 128 * threadIdx.x; at < part.count_of(run) * a.value_size;
                 at += 128 * Threads) {
                prefetch(values + at);
            }
        }
    }
};

} // namespace culi::sorting::merging

#endif
