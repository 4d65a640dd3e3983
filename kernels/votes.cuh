// Votes on the items of a tile, and moves those that are kept.
//
// A warp takes its part of the tile a row of 32 at a time and keeps one ballot per row. The ballots
// then give each item its place among those that the warp keeps.
#ifndef CULVERT_KERNELS_VOTES_CUH
#define CULVERT_KERNELS_VOTES_CUH

#include "entry.cuh"

#include <culvert/device/warp.cuh>

namespace culi {

// A place beyond any room.
constexpr u32 nowhere = 1u << 31;

// A warp's part of the tile. It has room for a whole number of batches of rows.
template <int Batch>
struct warp_part {
    // For each row: its ballot, and how many the warp keeps in earlier rows.
    u32 *ballots;
    u32 *before;
    int rows;
    int first;
    int count;

    // `votes` has two words for each row of the tile, and `length` of its items exist.
    template <int Threads>
    CUL_FN static warp_part in(u32 *votes, u32 items_per_thread, int length) {
        // The shuffle shows the compiler that a warp's lanes stay together.
        const int row = shuffle(int(threadIdx.x / warp_size * items_per_thread), 0);
        const int rows = int(items_per_thread);
        return {votes + row, votes + Threads / warp_size * rows + row, rows, row * warp_size,
                clamp(length - row * warp_size, 0, rows * warp_size)};
    }

    CUL_FN bool has(int at) const {
        return at < first + count;
    }

    // Takes the ballots. `test` gets a place in the tile, which may lie past the items.
    template <class Test>
    CUL_FN void vote(Test test) const {
#pragma unroll 2
        for (int row = 0; row * warp_size < count; row += Batch) {
            vector<u32, Batch> votes;
#pragma unroll
            for (int i = 0; i < Batch; ++i) {
                votes[i] =
                    __ballot_sync(all_lanes, test(first + lane_index() + (row + i) * warp_size));
            }
            if (lane_index() == 0) {
                store_vector(ballots + row, votes);
            }
        }
    }

    // Follows the vote. Drops what lay past the items, and returns how many the warp keeps.
    CUL_FN u32 count_votes() const {
        __syncwarp();
        u32 total = 0;
#pragma unroll 1
        for (int row = lane_index(); row - lane_index() < rows; row += warp_size) {
            const int items = count - row * warp_size;
            const u32 ballot = items > 0 ? ballots[row] & low_bits(items) : 0;
            const u32 earlier = warp_exclusive_scan(u32(popcount(ballot)), total, plus{});
            if (row < rows) {
                ballots[row] = ballot;
                before[row] = earlier;
            }
            total = shuffle(earlier + popcount(ballot), warp_size - 1);
        }
        __syncwarp();
        return total;
    }

    // Calls `write(place, read(at))` for each kept (or else rejected) item whose place among those
    // is below `room`, if that is Bounded. A batch is read before any of it is written.
    template <bool Kept, bool Bounded, class Read, class Write>
    CUL_FN void each(u32 room, Read read, Write write) const {
        const u32 below = lanes_below();
        const u32 own = lane_bit();
#pragma unroll 2
        for (int row = 0; row * warp_size < count; row += Batch) {
            const auto votes = load_vector<Batch>(ballots + row);
            u32 any = !Kept;
#pragma unroll
            for (const u32 ballot : votes) {
                any |= ballot;
            }
            if (any == 0) {
                continue;
            }
            const auto earlier = load_vector<Batch>(before + row);
            decltype(read(0)) items[Batch];
#pragma unroll
            for (int i = 0; i < Batch; ++i) {
                items[i] = read(first + lane_index() + (row + i) * warp_size);
            }
            __syncwarp();
#pragma unroll
            for (int i = 0; i < Batch; ++i) {
                const u32 kept = earlier[i] + popcount(votes[i] & below);
                const u32 place = Kept ? kept : (row + i) * warp_size + lane_index() - kept;
                if ((((votes[i] & own) != 0) == Kept) & (!Bounded || place < room)) {
                    write(place, items[i]);
                }
            }
        }
    }

    // Calls `visit(place, at, previous)` for each of the `kept` items, where `previous` is the `at`
    // of the one before. Neighbouring lanes get neighbouring places, and idle ones `nowhere`.
    template <class Visit>
    CUL_FN void visit_kept(u32 kept, Visit visit) const {
        // Finding an item from its place costs about as much as three rows.
        if (3 * kept < count) {
            visit_by_place(kept, visit);
        } else {
            visit_by_row(visit);
        }
    }

    template <class Visit>
    CUL_FN void visit_by_row(Visit visit) const {
        int last = 0;
#pragma unroll(4 / Batch)
        for (int row = 0; row * warp_size < count; row += Batch) {
            const auto votes = load_vector<Batch>(ballots + row);
            const auto earlier = load_vector<Batch>(before + row);
#pragma unroll
            for (int i = 0; i < Batch; ++i) {
                const int start = first + (row + i) * warp_size;
                const u32 below = votes[i] & lanes_below();
                visit((votes[i] & lane_bit()) != 0 ? earlier[i] + popcount(below) : nowhere,
                      start + lane_index(), below != 0 ? start + log2_floor(below) : last);
                last = votes[i] != 0 ? start + log2_floor(votes[i]) : last;
            }
        }
    }

    template <class Visit>
    CUL_FN void visit_by_place(u32 kept, Visit visit) const {
        int last = 0;
#pragma unroll 1
        for (u32 base = 0; base < kept; base += warp_size) {
            const u32 place = base + lane_index();
            int row = 0;
#pragma unroll 1
            for (int left = rows; left > 1; left -= left / 2) {
                row += before[row + left / 2] <= place ? left / 2 : 0;
            }
            const u32 ballot = ballots[row];
            const int rank = int(place - before[row]);
            int lane = 0;
#pragma unroll
            for (int step = warp_size / 2; step > 0; step /= 2) {
                lane += popcount(ballot << (warp_size - lane - step)) <= rank ? step : 0;
            }
            const int at = first + row * warp_size + lane;
            const int previous = shuffle_up(at, 1);
            visit(place < kept ? place : nowhere, at, lane_index() == 0 ? last : previous);
            last = shuffle(at, warp_size - 1);
        }
    }

    // Writes the kept (or else rejected) items to an array, from element `skipped`.
    template <bool Kept, class Read>
    CUL_FN void emit(u64 address, u64 skipped, u32 room, Read read) const {
        using Out = decltype(read(0));
        if (room > 0) {
            // The shuffle keeps the compiler from working this address out again for each row.
            Out *target = pointer<Out>(shuffle(address + skipped * sizeof(Out), 0));
            each<Kept, true>(room, read, [&](u32 place, const Out &item) {
                store<cache::streaming>(target + place, item);
            });
        }
    }

    // Moves the kept items to the front of this part.
    template <class T>
    CUL_FN void compact(T *tile) const {
        each<true, false>(
            0, [&](int at) { return tile[at]; },
            [&](u32 place, const T &item) { tile[first + place] = item; });
    }
};

// How many of `wanted` elements fit from place `first` of an output with `room`.
CUL_FN u32 room_for(u32 wanted, u64 first, u64 room) {
    return u32(cul::min(room - cul::min(first, room), wanted));
}

// As in sorting, the zeros are one value and so are all NaNs.
template <class Bits>
CUL_FN bool same_float(Bits a, Bits b, Bits infinity) {
    constexpr Bits magnitude = low_bits<Bits>(bit_count<Bits> - 1);
    const Bits larger = cul::max(Bits(a & magnitude), b & magnitude);
    const Bits smaller = cul::min(Bits(a & magnitude), b & magnitude);
    return a == b || larger == 0 || smaller > infinity;
}

template <class T>
CUL_FN bool same_bits(const T &a, const T &b) {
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

// Votes for the items that differ from the one before. `infinity` has the bits of a float's, and is
// zero for other types.
template <class Part, class T>
CUL_FN void vote_on_run_heads(const Part &part, const T *tile, u64 infinity) {
    if constexpr (is_integer<T> && sizeof(T) > 1) {
        if (infinity != 0) {
            part.vote([&](int at) { return !same_float(tile[at - 1], tile[at], T(infinity)); });
            return;
        }
    }
    part.vote([&](int at) { return !same_bits(tile[at - 1], tile[at]); });
}

// Copies the `size` bytes of the element at `index` into a tile. With `flipped` it inverts them,
// which gives an item that no built-in comparison finds equal. One warp does it, so that others can
// wait for memory at the same time.
template <u32 Warp>
CUL_FN void copy_neighbour(void *target, u64 address, u64 index, u32 size, bool flipped) {
#pragma unroll 1
    for (u32 i = lane_index(); threadIdx.x / warp_size == Warp && i < size; i += warp_size) {
        static_cast<u8 *>(target)[i] = pointer<const u8>(address)[index * size + i] ^ -u8(flipped);
    }
}

} // namespace culi

#endif
