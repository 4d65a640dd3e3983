// Select, partition, unique and the heads of runs, in one pass. Reads each element once and writes
// those that are wanted.
//
// A warp takes its part of the tile a row of 32 at a time and keeps one ballot per row. Once the
// look-back has said where its output begins, the ballots give each element its place. A tile
// writes only after all before it have been read, so the output may be the input.
#ifndef CULVERT_KERNELS_SELECT_CUH
#define CULVERT_KERNELS_SELECT_CUH

#include "indices.cuh"
#include "inputs.cuh"
#include "mail.cuh"

namespace culi {

// An item that no built-in comparison finds equal to `item`: it has every bit flipped.
template <class T>
CUL_FN T unlike(const T &item) {
    auto bytes = bit_cast<array<u8, sizeof(T)>>(item);
#pragma unroll
    for (u8 &byte : bytes) {
        byte = u8(~byte);
    }
    return bit_cast<T>(bytes);
}

// A chooser calls `vote` with a test of (item, its place in the tile).
template <class T>
struct builtin_choice {
    using bits = unsigned_of<sizeof(T)>;
    static constexpr bits magnitude = low_bits<bits>(bit_count<bits> - 1);

    // As in sorting, the zeros are one value and so are all NaNs.
    CUL_FN static bool same_float(bits a, bits b, bits infinity) {
        const bits larger = cul::max(bits(a & magnitude), b & magnitude);
        const bits smaller = cul::min(bits(a & magnitude), b & magnitude);
        return a == b || larger == 0 || smaller > infinity;
    }

    CUL_FN static bool same_bits(const T &a, const T &b) {
        using word = unsigned_of<cul::min(int(alignof(T)), 8)>;
        const auto left = bit_cast<array<word, sizeof(T) / sizeof(word)>>(a);
        const auto right = bit_cast<array<word, sizeof(T) / sizeof(word)>>(b);
        bool equal = true;
#pragma unroll
        for (int i = 0; i < left.size(); ++i) {
            equal &= left[i] == right[i];
        }
        return equal;
    }

    template <class Vote>
    CUL_FN static u32 choose(const culi_select_arguments &a, user_state, const T *tile,
                             const u8 *flags, int, Vote vote) {
        if constexpr (is_integer<T>) {
            if (a.keep == CULI_KEEP_IN_RANGE) {
                // Flipping a negative float's magnitude makes floats order like signed integers.
                const T flip = a.infinity != 0 ? magnitude : 0;
                return vote([&](int at) {
                    const T x = tile[at];
                    const T key = x ^ (T(0 - (x >> (bit_count<T> - 1))) & flip);
                    return (T(key - T(a.low)) <= T(a.extent)) != (a.invert != 0);
                });
            }
            if (a.keep == CULI_KEEP_RUN_HEADS && a.infinity != 0) {
                return vote(
                    [&](int at) { return !same_float(tile[at - 1], tile[at], T(a.infinity)); });
            }
        }
        if (a.keep == CULI_KEEP_FLAGGED) {
            return vote([&](int at) { return flags[at] != 0; });
        }
        return vote([&](int at) { return !same_bits(tile[at - 1], tile[at]); });
    }
};

template <class T, class User>
struct predicate_choice {
    template <class Vote>
    CUL_FN static u32 choose(const culi_select_arguments &, user_state state, const T *tile,
                             const u8 *, int, Vote vote) {
        return vote([&](int at) { return user_test<User>{state}(tile[at]); });
    }
};

template <class T, class User>
struct equality_choice {
    template <class Vote>
    CUL_FN static u32 choose(const culi_select_arguments &, user_state state, const T *tile,
                             const u8 *, int input_start, Vote vote) {
        return vote([&](int at) {
            return at == input_start || !user_test<User>{state}(tile[at - 1], tile[at]);
        });
    }
};

template <class T, class Choice = builtin_choice<T>, class Input = stored<T>>
struct select {
    using arguments = culi_select_arguments;
    static constexpr int threads = CULI_TILE_THREADS(sizeof(T));
    static constexpr int blocks = sizeof(T) <= 8 ? 4 : 1;

    static constexpr int batch = CULI_SELECT_BATCH(sizeof(T));

    struct alignas(8) row {
        u32 ballot;
        // How many the warp keeps in earlier rows.
        u32 before;
    };

    // A warp's part of the tile. It has room for a whole number of batches of rows.
    struct part {
        row *rows;
        int first;
        int count;

        CUL_FN int row_count() const {
            return div_up(u32(count), batch * warp_size) * batch;
        }

        // Fills in the rows, and returns how many the warp keeps. Lane i holds row i of each 32.
        template <class Test>
        CUL_FN u32 vote(Test test) const {
            const int lane = lane_index();
            u32 total = 0;
#pragma unroll 1
            for (int base = 0; base < count; base += warp_size * warp_size) {
                const int left = cul::min(count - base, warp_size * warp_size);
                const int mine = first + base + lane;
                u32 ballot = 0;
                int at = 0;
#pragma unroll 2
                for (; at + batch <= left / warp_size; at += batch) {
#pragma unroll
                    for (int i = 0; i < batch; ++i) {
                        const u32 votes =
                            __ballot_sync(all_lanes, test(mine + (at + i) * warp_size));
                        ballot = lane - at == i ? votes : ballot;
                    }
                }
#pragma unroll 1
                for (; at * warp_size < left; ++at) {
                    const u32 votes = __ballot_sync(all_lanes, at * warp_size + lane < left &&
                                                                   test(mine + at * warp_size));
                    ballot = lane == at ? votes : ballot;
                }
                const u32 before = warp_exclusive_scan(u32(popcount(ballot)), total, plus{});
                if (base / warp_size + lane < row_count()) {
                    rows[base / warp_size + lane] = {ballot, before};
                }
                total = shuffle(before + popcount(ballot), warp_size - 1);
            }
            return total;
        }

        // Calls `write(place, read(at))` for each kept (or else rejected) item whose place among
        // those is below `room`. A batch is read before any of it is written.
        template <bool Kept, class Read, class Write>
        CUL_FN void each(u32 room, Read read, Write write) const {
            const u32 below = lanes_below();
            const u32 own = lane_bit();
#pragma unroll 2
            for (int at = 0; at < row_count(); at += batch) {
                const auto votes = load_vector<batch>(rows + at);
                u32 any = !Kept;
#pragma unroll
                for (const row &vote : votes) {
                    any |= vote.ballot;
                }
                if (any == 0) {
                    continue;
                }
                decltype(read(0)) items[batch];
#pragma unroll
                for (int i = 0; i < batch; ++i) {
                    items[i] = read(first + lane_index() + (at + i) * warp_size);
                }
                __syncwarp();
#pragma unroll
                for (int i = 0; i < batch; ++i) {
                    const u32 kept = votes[i].before + popcount(votes[i].ballot & below);
                    const u32 place = Kept ? kept : (at + i) * warp_size + lane_index() - kept;
                    if ((((votes[i].ballot & own) != 0) == Kept) & (place < room)) {
                        write(place, items[i]);
                    }
                }
            }
        }

        // Writes them to an array, from element `skipped`.
        template <bool Kept, class Read>
        CUL_FN void emit(u64 address, u64 skipped, u32 room, Read read) const {
            using Out = decltype(read(0));
            if (room > 0) {
                // The shuffle keeps the compiler from working this address out again for each row.
                Out *target = pointer<Out>(shuffle(address + skipped * sizeof(Out), 0));
                each<Kept>(room, read, [&](u32 place, const Out &item) {
                    store<cache::streaming>(target + place, item);
                });
            }
        }

        // Moves the kept items to the front of this part.
        CUL_FN void compact(T *tile, u32 kept) const {
            each<true>(
                kept, [&](int at) { return tile[at]; },
                [&](u32 place, const T &item) { tile[first + place] = item; });
        }
    };

    CUL_FN static void prepare(const arguments &a) {
        prefetch_tile(a.input, a.items_per_thread * threads);
    }

    CUL_FN static u32 room_for(u32 wanted, u64 first, u64 room) {
        return u32(cul::min(room - cul::min(first, room), wanted));
    }

    // Writes a warp's part of each output. It keeps `kept`, and earlier warps keep `before`.
    CUL_FN static void write_part(const arguments &a, const part &mine, const T *tile, u64 start,
                                  u64 before, u32 kept) {
        const auto item_at = [&](int at) { return tile[at]; };
        const u32 kept_room = room_for(kept, before, a.kept_room);
        if (a.compact != 0) {
            warp_unstage(pointer<T>(a.kept) + before, tile + mine.first,
                         kept_room * u32(sizeof(T)));
        } else {
            const u64 rejected = start + mine.first - before;
            mine.template emit<true>(a.kept, before, kept_room, item_at);
            mine.template emit<false>(a.rejected, rejected,
                                      room_for(mine.count - kept, rejected, a.rejected_room),
                                      item_at);
        }
        const u32 room = room_for(kept, before, a.position_room);
        if (a.positions.size == 8) {
            mine.template emit<true>(a.positions.address, before, room,
                                     [&](int at) { return start + at; });
        } else {
            mine.template emit<true>(a.positions.address, before, room,
                                     [&](int at) { return u32(start) + at; });
        }
    }

    CUL_FN static void run(const arguments &a, user_state state) {
        __shared__ look_back<tally, threads> tree;
        __shared__ bulk_loader loaders[2];

        const u32 capacity = a.items_per_thread * threads;
        // The item before the tile comes first.
        T *tile = reinterpret_cast<T *>(dynamic_shared() + CULI_MAX_ELEMENT);
        row *rows = reinterpret_cast<row *>(tile + capacity);
        u8 *flags = reinterpret_cast<u8 *>(rows + capacity / warp_size);

        stager mover(&loaders[0]);
        stager flag_mover(&loaders[1]);
        const Input input(a.input, state);
        // The shuffle shows the compiler that a warp's lanes stay together.
        const int first = shuffle(int(threadIdx.x * a.items_per_thread), 0);
        const u32 index = tree.draw_tile(a.mail);
        const u64 start = u64(index) * capacity;
        const int count = int(cul::min(a.input.count - start, capacity));
        input.stage(mover, tile, start, count);
        if (a.keep == CULI_KEEP_FLAGGED) {
            flag_mover.start(flags, pointer<const u8>(a.flags) + start, count);
            flag_mover.wait();
        } else if (a.keep == CULI_KEEP_RUN_HEADS && threadIdx.x == 0) {
            tile[-1] = start > 0 ? input[start - 1] : unlike(input[0]);
        }
        mover.wait();
        __syncthreads();

        const part mine = {rows + first / warp_size, first,
                           clamp(count - first, 0, int(warp_size * a.items_per_thread))};
        const u32 kept = Choice::choose(a, state, tile, flags, start == 0 ? 0 : -1,
                                        [&](auto test) { return mine.vote(test); });
        const auto earlier =
            tree.before_warp(a.mail, index, {tally(kept), open}, joiner<plus>{}, [&] {
                if (a.compact != 0) {
                    mine.compact(tile, kept);
                }
            });

        const mail_sweeper sweeper(a.mail);
        const u64 before = earlier.kind == nothing ? 0 : u64(earlier.value);
        write_part(a, mine, tile, start, before, kept);

        if (index + 1 == gridDim.x && threadIdx.x == threads - 1) {
            write_index(a.kept_count, 0, before + kept);
            if (a.close_positions != 0 && before + kept < a.position_room) {
                write_index(a.positions, before + kept, a.input.count);
            }
        }
        sweeper.finish(a.mail);
    }
};

// Turns the starts of runs into their lengths.
template <class Start>
struct run_lengths {
    using arguments = culi_run_lengths_arguments;
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks = 6;

    CUL_FN static void run(const arguments &a, user_state) {
        constexpr int rows = CULI_ITEMS_IN_FLIGHT;
        const u64 runs = cul::min(read_index(a.runs, 0), a.room);
        for (u64 first = u64(blockIdx.x) * threads * rows + threadIdx.x; first < runs;
             first += u64(gridDim.x) * threads * rows) {
            u64 lengths[rows];
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                const u64 run = cul::min(first + row * threads, runs - 1);
                lengths[row] =
                    pointer<const Start>(a.starts)[run + 1] - pointer<const Start>(a.starts)[run];
            }
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                if (first + row * threads < runs) {
                    write_index(a.lengths, first + row * threads, lengths[row]);
                }
            }
        }
    }
};

} // namespace culi

#endif
