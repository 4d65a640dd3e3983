// Select, partition and unique, in one pass. Reads each element once and writes those that are
// wanted.
//
// Each warp votes on its part of the tile, and the look-back says where its output begins. A tile
// writes only after all before it have been read, so the output may be the input.
#ifndef CULVERT_KERNELS_SELECT_CUH
#define CULVERT_KERNELS_SELECT_CUH

#include "indices.cuh"
#include "inputs.cuh"
#include "mail.cuh"
#include "votes.cuh"

namespace culi {

// A chooser has a warp vote on its part of the tile.
template <class T>
struct builtin_choice {
    template <class Part>
    CUL_FN static void choose(const culi_select_arguments &a, user_state, const Part &part,
                              const T *tile, const u8 *flags, bool) {
        if constexpr (is_integer<T>) {
            if (a.keep == CULI_KEEP_IN_RANGE) {
                // Flipping a negative float's magnitude makes floats order like signed integers.
                const T flip = a.infinity != 0 ? low_bits<T>(bit_count<T> - 1) : 0;
                part.vote([&](int at) {
                    const T x = tile[at];
                    const T key = x ^ (T(0 - (x >> (bit_count<T> - 1))) & flip);
                    return (T(key - T(a.low)) <= T(a.extent)) != (a.invert != 0);
                });
                return;
            }
        }
        if (a.keep == CULI_KEEP_FLAGGED) {
            part.vote([&](int at) { return flags[at] != 0; });
        } else {
            vote_on_run_heads(part, tile, a.infinity);
        }
    }
};

// Keeps a user's function from what lies past the items, and from those before `first`, which pass.
template <class Part, class Test>
CUL_FN void vote_with_guard(const Part &part, int first, Test test) {
    if (part.first >= first && part.count == part.rows * warp_size) {
        part.vote(test);
    } else {
        part.vote([&](int at) { return at < first || !part.has(at) || test(at); });
    }
}

template <class T, class User>
struct predicate_choice {
    template <class Part>
    CUL_FN static void choose(const culi_select_arguments &, user_state state, const Part &part,
                              const T *tile, const u8 *, bool) {
        vote_with_guard(part, 0, [&](int at) { return user_test<User>{state}(tile[at]); });
    }
};

template <class T, class User>
struct equality_choice {
    template <class Part>
    CUL_FN static void choose(const culi_select_arguments &, user_state state, const Part &part,
                              const T *tile, const u8 *, bool first_tile) {
        vote_with_guard(part, first_tile,
                        [&](int at) { return !user_test<User>{state}(tile[at - 1], tile[at]); });
    }
};

template <class T, class Choice = builtin_choice<T>, class Input = stored<T>>
struct select {
    using arguments = culi_select_arguments;
    static constexpr int threads = CULI_TILE_THREADS(sizeof(T));
    static constexpr int blocks = sizeof(T) <= 8 ? 4 : 1;

    using part = warp_part<CULI_SELECT_BATCH(sizeof(T))>;

    CUL_FN static void prepare(const arguments &a) {
        prefetch_tile(a.input, a.items_per_thread * threads);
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
        u8 *room = dynamic_shared() + CULI_SELECT_MARGIN(sizeof(T));
        T *tile = reinterpret_cast<T *>(room + skew_of(a.input.address));
        u32 *votes = reinterpret_cast<u32 *>(room + capacity * sizeof(T) + CULI_SKEW_ROOM);
        u8 *flags = reinterpret_cast<u8 *>(votes + 2 * capacity / warp_size) + skew_of(a.flags);

        stager mover(&loaders[0]);
        stager flag_mover(&loaders[1], 1);
        const Input input(a.input, state);

        const u32 index = tree.draw_tile(a.mail);
        const u64 start = u64(index) * capacity;
        const int count = int(cul::min(a.input.count - start, capacity));
        input.stage(mover, tile, start, count);
        if (a.keep == CULI_KEEP_FLAGGED) {
            flag_mover.start(flags, pointer<const u8>(a.flags) + start, count);
            flag_mover.wait();
        } else if (a.keep == CULI_KEEP_RUN_HEADS) {
            copy_neighbour<1>(tile - 1, a.input.address, cul::max(start, 1) - 1, sizeof(T),
                              start == 0);
        }
        mover.wait();
        __syncthreads();

        const part mine = part::template in<threads>(votes, a.items_per_thread, count);
        Choice::choose(a, state, mine, tile, flags, start == 0);
        const u32 kept = mine.count_votes();
        const auto earlier =
            tree.before_warp(a.mail, index, {tally(kept), open}, joiner<plus>{}, [&] {
                if (a.compact != 0) {
                    mine.compact(tile);
                }
            });

        const mail_sweeper sweeper(a.mail);
        const u64 before = earlier.kind == nothing ? 0 : u64(earlier.value);
        write_part(a, mine, tile, start, before, kept);
        if (a.ballots != 0) {
            for (int i = lane_index(); i * warp_size < mine.count; i += warp_size) {
                pointer<u32>(a.ballots)[(start + mine.first) / warp_size + i] = mine.ballots[i];
            }
        }

        if (index + 1 == gridDim.x && threadIdx.x == threads - 1) {
            write_index(a.kept_count, 0, before + kept);
        }
        sweeper.finish(a.mail);
    }
};

} // namespace culi

#endif
