// Sorting and merging by comparison. A sort orders tiles in shared memory, and then merges pairs of
// runs until one is left; every pass reads and writes all elements. A merge is one such pass.
//
// An order says what stands for a key in shared memory, and compares those items. Values follow by
// index, so no kernel depends on their type. A comparator that contradicts itself, or input that is
// not sorted, gives a wrong order but never a stray access.
#ifndef CULVERT_KERNELS_SORT_MERGE_CUH
#define CULVERT_KERNELS_SORT_MERGE_CUH

#include "sort/rows.cuh"
#include "user.cuh"

#include <culvert/device/sort.cuh>

namespace culi::sorting {

// Without `Ties` the keys are integers, which their codes stand for in full.
template <class Key, bool Ties>
struct by_code {
    using key = Key;
    using item = Key;
    static constexpr bool always_restores = !Ties;
    coder<Key, Ties> codec;

    CUL_FN by_code(const culi_merge_arguments &a, user_state) : codec{a.order} {}
    CUL_FN item lift(const key *at) const {
        return item(Ties ? codec.encode(*at) : codec.from_integer(*at));
    }
    CUL_FN bool restores() const {
        return codec.is_lossless();
    }
    CUL_FN void restore(key *at, item from) const {
        *at = codec.template decode_as<false>(from);
    }
    CUL_FN bool operator()(item one, item other) const {
        return one < other;
    }
};

template <class Key, class User, bool Descending>
struct by_user {
    using key = Key;
    static constexpr bool always_restores = sizeof(Key) <= CULI_MERGE_STAGED_SIZE;
    using item = conditional<always_restores, Key, const Key *>;
    user_test<User> before;

    CUL_FN by_user(const culi_merge_arguments &, user_state state) : before{state} {}
    CUL_FN bool restores() const {
        return always_restores;
    }

    CUL_FN item lift(const key *at) const {
        if constexpr (always_restores) {
            return *at;
        } else {
            return at;
        }
    }

    CUL_FN void restore(key *at, const item &from) const {
        if constexpr (always_restores) {
            *at = from;
        }
    }

    CUL_FN static const key &key_of(const item &from) {
        if constexpr (always_restores) {
            return from;
        } else {
            return *from;
        }
    }

    CUL_FN bool operator()(const item &one, const item &other) const {
        return before(key_of(Descending ? other : one), key_of(Descending ? one : other));
    }
};

// A tile of the output, and the two runs of the input that make it.
struct merge_tile {
    u64 start;
    u64 sources[2];
    u32 first_count, count;
};

// Writes the tile of a column whose elements come from `origins`, which count through both runs.
// An input with no address stands for its indices.
template <int Threads>
CUL_FN void gather_column(u64 output, const u64 (&inputs)[2], u32 size, u32 word_size,
                          const merge_tile &tile, const u16 *origins) {
    with_word(word_size, [&](auto word) {
        using Word = decltype(word);
        const u32 words = size / u32(sizeof(Word));
        Word *target = pointer<Word>(output) + tile.start * words;
        const auto fetch = [&](u32 i, u32 part) {
            const bool second = origins[i] >= tile.first_count;
            const u64 from =
                origins[i] + (second ? tile.sources[1] - tile.first_count : tile.sources[0]);
            const u64 input = second ? inputs[1] : inputs[0];
            return input == 0 ? Word(from) : pointer<const Word>(input)[from * words + part];
        };
        if (words == 1) {
            constexpr u32 batch = 8;
#pragma unroll 1
            for (u32 first = threadIdx.x; first < tile.count; first += batch * Threads) {
                Word items[batch];
#pragma unroll
                for (u32 row = 0; row < batch; ++row) {
                    items[row] = fetch(cul::min(first + row * Threads, tile.count - 1), 0);
                }
#pragma unroll
                for (u32 row = 0; row < batch; ++row) {
                    if (first + row * Threads < tile.count) {
                        target[first + row * Threads] = items[row];
                    }
                }
            }
            return;
        }
        u32 i = threadIdx.x / words;
        u32 part = threadIdx.x % words;
#pragma unroll 1
        while (i < tile.count) {
            target[u64(i) * words + part] = fetch(i, part);
            part += Threads % words;
            i += Threads / words + (part >= words ? 1 : 0);
            part -= part >= words ? words : 0;
        }
    });
}

// What both kernels keep in shared memory, and how they fill and empty it. `Indexed` tracks where
// each item came from.
template <class Order, int Threads, int Items, bool Indexed>
struct merge_stage {
    using key = typename Order::key;
    using item = typename Order::item;
    static constexpr u32 size = Threads * Items;
    static constexpr u32 origins_at = round_up((size + 1) * u32(sizeof(item)), 16);
    static_assert(Indexed || Order::always_restores);

    CUL_FN static item *slots() {
        return dynamic_shared<item>();
    }
    CUL_FN static u16 *origins() {
        return shared_at<u16>(origins_at);
    }

    CUL_FN static void load(const culi_merge_arguments &a, const Order &order,
                            const merge_tile &tile) {
        const key *first = pointer<const key>(a.keys[0]) + tile.sources[0];
        const key *second = pointer<const key>(a.keys[1]) + tile.sources[1] - tile.first_count;
        item items[Items];
#pragma unroll
        for (int row = 0; row < Items; ++row) {
            const u32 i = cul::min(row * Threads + threadIdx.x, tile.count - 1);
            items[row] = order.lift((i < tile.first_count ? first : second) + i);
        }
#pragma unroll
        for (int row = 0; row < Items; ++row) {
            slots()[row * Threads + threadIdx.x] = items[row];
        }
        __syncthreads();
    }

    // Takes each thread's run of the result.
    CUL_FN static void store(const culi_merge_arguments &a, const Order &order,
                             const merge_tile &tile, const item (&items)[Items],
                             const u16 (&from)[Items]) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            slots()[threadIdx.x * Items + i] = items[i];
            if constexpr (Indexed) {
                origins()[threadIdx.x * Items + i] = from[i];
            }
        }
        __syncthreads();
        if (a.keys_out != 0 && order.restores()) {
            key *target = pointer<key>(a.keys_out) + tile.start + threadIdx.x;
#pragma unroll
            for (int row = 0; row < Items; ++row) {
                if (row * Threads + threadIdx.x < tile.count) {
                    order.restore(target + row * Threads, slots()[row * Threads + threadIdx.x]);
                }
            }
        }
        if constexpr (Indexed) {
#pragma unroll 1
            for (int column = order.restores() ? 1 : 0; column < 2; ++column) {
                const u64 output = column == 0 ? a.keys_out : a.values_out;
                if (output != 0) {
                    gather_column<Threads>(output, column == 0 ? a.keys : a.values,
                                           column == 0 ? u32(sizeof(key)) : a.value_size,
                                           column == 0 ? a.key_word : a.value_word, tile,
                                           origins());
                }
            }
        }
    }
};

template <class Order, int Threads, int Items, bool Indexed>
struct sort_tiles {
    using arguments = culi_merge_arguments;
    using stage = merge_stage<Order, Threads, Items, Indexed>;
    using item = typename Order::item;
    static constexpr int threads = Threads;
    static constexpr int blocks = 2;

    CUL_FN static void run(const arguments &a, user_state state) {
        const Order order(a, state);
        const u64 start = u64(blockIdx.x) * stage::size;
        const u32 count = u32(cul::min(a.counts[0] - start, stage::size));
        const merge_tile tile = {start, {start, 0}, count, count};
        stage::load(a, order, tile);
        item items[Items];
        u16 from[Items];
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            items[i] = stage::slots()[threadIdx.x * Items + i];
            from[i] = u16(threadIdx.x * Items + i);
        }
        __syncthreads();
        using sorter = block_sorter<item, Threads, Items, conditional<Indexed, u16, none>>;
        if constexpr (Indexed) {
            dynamic_shared<sorter>()->sort_pairs(items, from, order, int(count));
        } else {
            dynamic_shared<sorter>()->sort(items, order, int(count));
        }
        stage::store(a, order, tile, items, from);
    }
};

// The two runs whose merge holds a place of the output.
struct run_pair {
    u64 start, second_start;
    u64 counts[2];

    CUL_FN run_pair(const culi_merge_arguments &a, u64 place) {
        if (a.run == 0) {
            start = second_start = 0;
            counts[0] = a.counts[0];
            counts[1] = a.counts[1];
        } else {
            start = round_down(place, 2 * a.run);
            counts[0] = cul::min(a.run, a.counts[0] - start);
            second_start = start + counts[0];
            counts[1] = cul::min(a.run, a.counts[0] - second_start);
        }
    }

    // How many of the merge's first `length` elements come from the first run. `Width` lanes make
    // the call, and each step cuts the choices by as much.
    template <int Width, class Order>
    CUL_FN u64 search(const culi_merge_arguments &a, const Order &order, u64 length) const {
        using key = typename Order::key;
        const key *first = pointer<const key>(a.keys[0]) + start;
        const key *second = pointer<const key>(a.keys[1]) + second_start;
        u64 low = length - cul::min(length, counts[1]);
        u64 high = cul::min(length, counts[0]);
        while (low < high) {
            const u64 step = (high - low) / (Width + 1) + 1;
            const u64 probe = low + (warp<Width>::rank() + 1) * step - 1;
            const bool taken = probe < high && !order(order.lift(second + (length - 1 - probe)),
                                                      order.lift(first + probe));
            low += warp_votes<Width>(taken) * step;
            high = cul::min(high, low + step - 1);
        }
        return low;
    }
};

template <class Order>
struct find_tiles {
    using arguments = culi_merge_arguments;
    static constexpr int threads = CULI_MERGE_THREADS;
    static constexpr int blocks = 1;

    CUL_FN static void run(const arguments &a, user_state state) {
        constexpr int width = CULI_MERGE_SEARCHERS;
        const u64 number = grid_thread_index() / width;
        const u64 place = number * a.tile;
        if (place < a.counts[0] + a.counts[1]) {
            const run_pair runs(a, place);
            const u64 found = runs.search<width>(a, Order(a, state), place - runs.start);
            if (threadIdx.x % width == 0) {
                pointer<u64>(a.starts)[number] = found;
            }
        }
    }
};

template <class Order, int Items, bool Indexed>
struct merge_tiles {
    using arguments = culi_merge_arguments;
    static constexpr int threads = CULI_MERGE_THREADS;
    static constexpr int blocks = sizeof(typename Order::item) <= 4 && !Indexed ? 6 : 4;
    using stage = merge_stage<Order, threads, Items, Indexed>;
    using item = typename Order::item;

    CUL_FN static merge_tile locate(const arguments &a, const Order &order) {
        const u32 number = a.backwards != 0 ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
        const u64 place = u64(number) * stage::size;
        const run_pair runs(a, place);
        const u64 total = runs.counts[0] + runs.counts[1];
        const u64 before = place - runs.start;
        const u32 count = u32(cul::min(total - before, stage::size));
        u64 begin = 0;
        u64 end = 0;
        if (a.starts != 0) {
            const u64 *starts = pointer<const u64>(a.starts) + number;
            begin = starts[0];
            end = before + count == total ? runs.counts[0] : starts[1];
        } else {
            u64 *found = dynamic_shared<u64>();
            if (my_warp() < 2) {
                const u64 taken = runs.search<warp_size>(a, order, before + my_warp() * count);
                if (my_lane() == 0) {
                    found[my_warp()] = taken;
                }
            }
            __syncthreads();
            begin = found[0];
            end = found[1];
            __syncthreads();
        }
        const u32 first_count = u32(clamp(end, begin, begin + count) - begin);
        return {
            place, {runs.start + begin, runs.second_start + before - begin}, first_count, count};
    }

    CUL_FN static void run(const arguments &a, user_state state) {
        const Order order(a, state);
        const merge_tile tile = locate(a, order);
        stage::load(a, order, tile);
        const item *slots = stage::slots();
        const u32 middle = tile.first_count;
        const u32 before = cul::min(threadIdx.x * Items, tile.count);
        u32 left = merge_path(slots, middle, slots + middle, tile.count - middle, before, order);
        u32 right = middle + before - left;
        item next_left = slots[left];
        item next_right = slots[right];
        item items[Items];
        u16 from[Items];
#pragma unroll
        for (int i = 0; i < Items; ++i) {
            const bool take_right =
                right < tile.count && (left >= middle || order(next_right, next_left));
            items[i] = take_right ? next_right : next_left;
            const u32 taken = cul::min(take_right ? right++ : left++, stage::size - 1);
            from[i] = u16(taken);
            const item next = slots[taken + 1];
            next_left = take_right ? next_left : next;
            next_right = take_right ? next : next_right;
        }
        stage::store(a, order, tile, items, from);
    }
};

} // namespace culi::sorting

#endif
