// A plain radix sort, lowest byte first, for keys of one or two bytes. It moves the elements once
// for each byte, where the engine would move them once more.
//
// A byte takes three phases. Each task counts the digits in a slice of the tiles, noting for each
// tile the counts before it. Then each digit's counts are summed over the tasks. Then the tiles are
// sorted and their digits written in place. Neighbouring tiles are written at the same time, so
// that the cache joins their pieces of a sector.
#ifndef CULVERT_KERNELS_SORT_NARROW_CUH
#define CULVERT_KERNELS_SORT_NARROW_CUH

#include "sort/lists.cuh"
#include "sort/phases.cuh"
#include "sort/ranking.cuh"

namespace culi::sorting {

template <class Key, bool Pairs>
class narrow_pass {
    static constexpr int rows = CULI_SORT_NARROW_ROWS;
    static constexpr u32 digits = CULI_SORT_NARROW_DIGITS;

    // The staged keys follow, and then the values.
    struct memory {
        // Where each digit starts, and what takes a place in the tile to its index.
        u64 starts[digits], shifts[digits];
        union {
            u32 counts[digits];
            u16 counters[block_warps * digits];
        };
    };
    static_assert(CULI_SORT_COMMON_BYTES + sizeof(memory) == CULI_SORT_NARROW_TILE_AT);

    const culi_sort_arguments &a;
    u32 byte;

    CUL_FN static memory &shared() {
        return *shared_at<memory>(CULI_SORT_COMMON_BYTES);
    }
    CUL_FN bool is_last() const {
        return byte + 1 == sizeof(Key);
    }
    CUL_FN u64 source(const culi_sort_column &column) const {
        return column.places[byte == 0 ? CULI_SORT_INPUT : CULI_SORT_SCRATCH];
    }
    template <class Word>
    CUL_FN Word *target(const culi_sort_column &column) const {
        return pointer<Word>(column.places[is_last() ? CULI_SORT_OUTPUT : CULI_SORT_SCRATCH]);
    }

    CUL_FN u32 slice() const {
        return div_up(a.root_tiles, gridDim.x);
    }
    CUL_FN u32 tile_size(u32 tile) const {
        const u64 first = u64(tile) * a.tile;
        return u32(cul::min(a.count - cul::min(a.count, first), a.tile));
    }
    CUL_FN u32 &in_slice_before(u32 tile, u32 digit) const {
        return pointer<u32>(a.tables[0])[u64(tile) * digits + digit];
    }
    // First a slice's count, and then that of all before it.
    CUL_FN u64 &of_slice(u32 task, u32 digit) const {
        return pointer<u64>(a.tables[1])[digit * gridDim.x + task];
    }

    // Calls `body(digit_of)`, with a function made for the keys' type.
    template <class Body>
    CUL_FN void with_digits(Body body) const {
        const coder<Key, Pairs> codec{a.order};
        with_flag(sizeof(Key) > 1 && codec.is_floating(), [&](auto floating) {
            body([&](u32 key) {
                const u32 code = codec.template encode_as<decltype(floating)::value>(key);
                return sizeof(Key) == 1 ? code : permute_bytes(code, 0, 0x4440 + byte);
            });
        });
    }

    CUL_FN void load_keys(u32 (&held)[rows], u32 tile) const {
#pragma unroll
        for (u32 &key : held) {
            key = 0;
        }
        const Key *keys = pointer<const Key>(source(a.columns[0]));
        holding<rows>(tile_size(tile)).load(held, keys + u64(tile) * a.tile);
    }

    CUL_FN static Key *staged_keys() {
        return shared_at<Key>(CULI_SORT_NARROW_TILE_AT);
    }
    template <class Word>
    CUL_FN Word *staged_values() const {
        return reinterpret_cast<Word *>(staged_keys() + a.tile);
    }

    template <class Word>
    CUL_FN void write(u32 count) const {
        const bool wants_keys = !is_last() || a.columns[0].unwanted == 0;
        with_digits([&](auto digit_of) {
#pragma unroll 4
            for (u32 i = me(); i < count; i += block_size) {
                const Key key = staged_keys()[i];
                const u64 index = shared().shifts[digit_of(key)] + i;
                if (wants_keys) {
                    target<Key>(a.columns[0])[index] = key;
                }
                if constexpr (Pairs) {
                    target<Word>(a.columns[1])[index] = staged_values<Word>()[i];
                }
            }
        });
    }

    CUL_FN void move_tile(u32 tile) const {
        u32 held[rows];
        load_keys(held, tile);
        const holding<rows> shape(tile_size(tile));
        u64 indices[2] = {};
#pragma unroll
        for (u32 i = 0; i < 2; ++i) {
            const u32 digit = 2 * me() + i;
            if (digit < digits) {
                indices[i] = of_slice(tile / slice(), digit) + in_slice_before(tile, digit);
            }
        }
        u32 marks[rows] = {};
        with_digits([&](auto digit_of) {
            shape.for_rows_exactly([&](int row, bool exists) {
                marks[row] = exists ? digit_of(held[row]) : digits - 1;
            });
        });
        const u32 starts = rank_stably<digits>(shape, shared().counters, marks);
        if (2 * me() < digits) {
            const u32 digit = 2 * me();
            shared().shifts[digit] = shared().starts[digit] + indices[0] - (starts & 0xffff);
            shared().shifts[digit + 1] = shared().starts[digit + 1] + indices[1] - (starts >> 16);
        }
        shape.for_rows([&](int row) { staged_keys()[marks[row]] = Key(held[row]); });
        if constexpr (Pairs) {
            with_word(a.columns[1].size, [&](auto word) {
                using Word = decltype(word);
                Word items[rows] = {};
                shape.load_values(items, source(a.columns[1]), u64(tile) * a.tile);
                shape.for_rows([&](int row) { staged_values<Word>()[marks[row]] = items[row]; });
            });
        }
        __syncthreads();
        with_word(Pairs ? a.columns[1].size : 1,
                  [&](auto word) { write<decltype(word)>(tile_size(tile)); });
    }

    // Tiles are drawn in order, and as late as can be, so that neighbours are written together.
    CUL_FN u32 draw_tile() const {
        if (a.root_tiles <= gridDim.x) {
            return a.root_tiles;
        }
        if (me() == 0) {
            common().state.next = gridDim.x + atomic_add(&control_of(a).claims[0][byte], 1);
        }
        __syncthreads();
        return uniform(common().state.next);
    }

  public:
    CUL_FN narrow_pass(const culi_sort_arguments &a, u32 byte) : a(a), byte(byte) {}

    CUL_FN void count(u32 task) const {
        const u32 end = cul::min((task + 1) * slice(), a.root_tiles);
        const bool owns = me() < digits;
        if (owns) {
            shared().counts[me()] = 0;
        }
        u32 next[rows];
        load_keys(next, cul::min(task * slice(), end));
#pragma unroll 1
        for (u32 tile = task * slice(); tile < end; ++tile) {
            const holding<rows> shape(tile_size(tile));
            if (owns) {
                in_slice_before(tile, me()) = shared().counts[me()];
            }
            u32 found[rows];
            with_digits([&](auto digit_of) {
#pragma unroll
                for (int row = 0; row < rows; ++row) {
                    found[row] = digit_of(next[row]);
                }
            });
            load_keys(next, tile + 1 < end ? tile + 1 : a.root_tiles);
            __syncthreads();
            shape.for_rows_exactly([&](int row, bool exists) {
                if (exists) {
                    atomic_add(shared().counts + found[row], 1);
                }
            });
            __syncthreads();
        }
        if (owns) {
            of_slice(task, me()) = shared().counts[me()];
        }
    }

    // Each warp takes a digit.
    CUL_FN void sum(u32 task) const {
        constexpr u32 most = CULI_SORT_NARROW_BLOCKS / warp_size;
#pragma unroll 1
        for (u32 digit = uniform(my_warp()) * gridDim.x + task; digit < digits;
             digit += block_warps * gridDim.x) {
            const u32 first = my_lane() * most;
            u64 counts[most];
#pragma unroll
            for (u32 i = 0; i < most; ++i) {
                counts[i] = first + i < gridDim.x ? of_slice(first + i, digit) : 0;
            }
            u64 running = warp_exclusive_scan(thread_reduce(counts, plus{}), 0, plus{});
#pragma unroll
            for (u32 i = 0; i < most; ++i) {
                if (first + i < gridDim.x) {
                    of_slice(first + i, digit) = running;
                }
                running += counts[i];
            }
            if (my_lane() == warp_size - 1) {
                pointer<u64>(a.sums)[digit] = running;
            }
        }
    }

    CUL_FN void move(u32 task) const {
        const u64 start = sum_before(me() < digits ? pointer<const u64>(a.sums)[me()] : 0);
        if (me() < digits) {
            shared().starts[me()] = start;
        }
#pragma unroll 1
        for (u32 tile = task; tile < a.root_tiles; tile = draw_tile()) {
            move_tile(tile);
        }
    }
};

template <class Key, bool Pairs>
struct narrow {
    using arguments = culi_sort_arguments;
    static constexpr int threads = block_size;
    static constexpr int blocks = 2;

    CUL_FN static void run(const arguments &a, user_state) {
        const phases work{&control_of(a).tickets};
#pragma unroll 1
        for (work.begin();; work.advance()) {
            const u32 phase = my_phase();
            const narrow_pass<Key, Pairs> pass(a, phase / 3);
            if (phase % 3 == 0) {
                pass.count(my_task());
            } else if (phase % 3 == 1) {
                pass.sum(my_task());
            } else {
                pass.move(my_task());
            }
            if (phase + 1 == 3 * sizeof(Key)) {
                break;
            }
        }
        work.leave(sizeof(culi_sort_control));
    }
};

} // namespace culi::sorting

#endif
