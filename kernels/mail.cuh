// How the blocks of one launch pass results to each other.
//
// A block waits only for blocks that have drawn an earlier ticket, and so are already running:
// other kernels on the GPU can delay it but never hang it.
#ifndef CULVERT_KERNELS_MAIL_CUH
#define CULVERT_KERNELS_MAIL_CUH

#include "folds.cuh"

#include <culvert/device/shared.cuh>
#include <culvert/device/warp.cuh>

namespace culi {

enum mail_counter { tickets_drawn, blocks_done, output_ready };

// Numbers the blocks in the order of their calls. The last call leaves the counter zero.
CUL_FN u32 count_block(u64 counters, mail_counter which) {
    return gridDim.x == 1 ? 0 : atomicInc(pointer<u32>(counters) + which, gridDim.x - 1);
}

// A count of elements, which leaves room for a tag in its own word.
enum tally : u64 {};

// A box is written once. Each of its words holds a piece of the value below a tag that is not
// zero, so it needs no fence, whatever the value's size.
template <class T>
struct mailbox {
    using piece = conditional<is_same<T, tally>, u64, u32>;
    static constexpr int size = is_same<T, tally> ? 1 : CULI_MAILBOX_WORDS(int(sizeof(T)));
    static constexpr int tag_shift = 62;
    u64 *box;
    u64 words[size];

    CUL_FN void post(const partial<T> &letter) {
        const auto pieces = copy_bits<array<piece, size>>(letter.value);
#pragma unroll
        for (int i = 0; i < size; ++i) {
            store_relaxed(box + i, u64(letter.kind + 1) << tag_shift | pieces[i]);
        }
    }

    CUL_FN void peek() {
#pragma unroll
        for (int i = 0; i < size; ++i) {
            words[i] = load_relaxed(box + i);
        }
    }

    // Follows a peek(), so that a thread can have several in flight.
    CUL_FN partial<T> await() {
        for (;; peek()) {
            array<piece, size> pieces;
            bool complete = true;
#pragma unroll
            for (int i = 0; i < size; ++i) {
                pieces[i] = piece(words[i] & low_bits<u64>(tag_shift));
                complete &= words[i] >> tag_shift != 0;
            }
            if (complete) {
                return {copy_bits<T>(pieces), partial_kind((words[0] >> tag_shift) - 1)};
            }
            __nanosleep(40);
        }
    }
};

// An inclusive scan over the warp, whose first `Lanes` lanes may hold something; lanes with nothing
// stand only at the ends. Two ballots tell each lane how far back to reach.
template <int Lanes = warp_size, class T, class Op>
CUL_FN partial<T> scan_partials(partial<T> mine, const joiner<Op> &join) {
    const int lane = lane_index();
    const u32 present = __ballot_sync(all_lanes, mine.kind != nothing);
    const u32 closers = __ballot_sync(all_lanes, mine.kind == closed) & lanes_up_to();
    const int reach = mine.kind == nothing ? 0 : lane - log2_floor(closers | (present & -present));
#pragma unroll
    for (int step = 1; step < Lanes; step *= 2) {
        const T before = shuffle_up(mine.value, step);
        if (step <= reach) {
            mine.value = join.op(before, mine.value);
        }
    }
    if (present != all_lanes) {
        mine.value = shuffle(mine.value, cul::min(lane, log2_floor(present | 1)));
    }
    mine.kind = closers != 0 ? closed : (present & lanes_up_to()) != 0 ? open : nothing;
    return mine;
}

// Gives each warp of a one-pass algorithm the fold of everything before it.
//
// Tiles are the leaves of a tree with 32 children per node. Each posts its total, and the last
// child of a node posts the node's. What precedes a tile is its elder siblings at every level. So
// no tile waits for a chain of others, and the order of combining, and with it every bit of a
// float result, depends on nothing but the number of tiles.
template <class T, int Threads>
class look_back {
    static constexpr int levels = CULI_TREE_LEVELS;
    static constexpr int warps = Threads / warp_size;
    // The groups of 32 tiles before its own that a tile reads leaf by leaf. Their totals would take
    // a second trip through memory; those of older groups are there already.
    static constexpr u32 recent = 5;
    // What precedes the tile, nearest first: its own group, the recent ones, and each upper level.
    shared_array<partial<T>, recent + levels> stretches;
    shared_array<partial<T>, warps> warp_totals;

    u32 ticket;

    template <class Join>
    CUL_FN void read_stretch(const culi_mail &mail, u32 tile, u32 stretch, Join join) {
        const int lane = lane_index();
        const u32 level = cul::max(stretch, recent) - recent;
        const u32 leaf = tile - cul::min(stretch, recent) * warp_size;
        const u32 node = leaf >> 5 * level;
        const int elders = stretch > 0 && level == 0 ? warp_size : int(node % warp_size);
        // A total is posted only if some tile will read it.
        const bool completes = elders == warp_size - 1 && ((leaf + 1) & low_bits(5 * level)) == 0 &&
                               leaf + recent * warp_size + 1 < gridDim.x;
        partial<T> part = {};
        if (elders > 0) {
            u32 first_box = 0;
            u32 boxes = gridDim.x;
#pragma unroll 1
            for (u32 below = 0; below < level; ++below, boxes /= warp_size) {
                first_box += boxes;
            }
            if (lane < elders + completes) {
                mailbox<T> sibling = box(mail, first_box + round_down(node, warp_size) + lane);
                sibling.peek();
                part = sibling.await();
            }
            part = scan_partials(part, join);
            if (completes && lane == warp_size - 1) {
                box(mail, first_box + boxes + node / warp_size).post(part);
            }
        }
        if (lane == cul::max(elders - 1, 0)) {
            stretches[stretch] = part;
        }
    }

    CUL_FN static u32 stretch_count(u32 tile) {
        const u32 group = tile / warp_size;
        return group <= recent ? group + 1 : recent + 1 + div_up(u32(bit_width(group - recent)), 5);
    }

    CUL_FN static mailbox<T> box(const culi_mail &mail, u32 index) {
        return {pointer<u64>(mail.boxes) + u64(index) * mailbox<T>::size};
    }

  public:
    // The tile that this block works on. A barrier.
    CUL_FN u32 draw_tile(const culi_mail &mail) {
        if (threadIdx.x == 0) {
            ticket = count_block(mail.counters, tickets_drawn);
        }
        __syncthreads();
        return ticket;
    }

    // Takes each warp's total from its last lane. A barrier.
    CUL_FN void gather(const partial<T> &warp_total) {
        if (lane_index() == warp_size - 1) {
            warp_totals[threadIdx.x / warp_size] = warp_total;
        }
        __syncthreads();
    }

    // In lane w + 1, the fold of `carry` and the totals of warps 0 to w; in lane 0, `carry`.
    template <class Join>
    CUL_FN partial<T> scan_warps(const partial<T> &carry, Join join) {
        const int lane = lane_index();
        partial<T> part = carry;
        if (lane > 0) {
            part = lane <= warps ? warp_totals[lane - 1] : partial<T>{};
        }
        return scan_partials<warps + 1>(part, join);
    }

    // One thread calls this.
    CUL_FN static void post(const culi_mail &mail, u32 tile, const partial<T> &total) {
        if (tile + 1 < gridDim.x) {
            box(mail, tile).post(total);
        }
    }

    // Collects the totals of the tiles before. A barrier.
    template <class Join>
    CUL_FN void collect(const culi_mail &mail, u32 tile, Join join) {
#pragma unroll 1
        for (u32 i = threadIdx.x / warp_size; i < stretch_count(tile); i += warps) {
            read_stretch(mail, tile, i, join);
        }
        __syncthreads();
    }

    // After collect(): the fold of the earlier tiles.
    template <class Join>
    CUL_FN partial<T> before_tile(u32 tile, Join join) {
        const u32 count = stretch_count(tile);
        partial<T> total = stretches[0];
#pragma unroll(sizeof(T) <= 8 ? recent + levels : 1)
        for (u32 i = 1; i < recent + levels; ++i) {
            partial<T> earlier = stretches[i];
            earlier.kind = i < count ? earlier.kind : nothing;
            total = join(earlier, total);
        }
        return total;
    }

    // All of the above, for a block with one tile: what precedes the calling warp. The block calls
    // `meanwhile` while its total is on its way.
    template <class Join, class Work>
    CUL_FN partial<T> before_warp(const culi_mail &mail, u32 tile, const partial<T> &warp_total,
                                  Join join, Work meanwhile) {
        __shared__ shared_array<partial<T>, warps> before_warps;
        gather(warp_total);
        if (threadIdx.x < warp_size) {
            const partial<T> total = scan_warps({}, join);
            if (threadIdx.x == warps) {
                post(mail, tile, total);
            } else if (threadIdx.x < warps) {
                before_warps[threadIdx.x] = total;
            }
        }
        meanwhile();
        collect(mail, tile, join);
        return join(before_tile(tile, join), before_warps[threadIdx.x / warp_size]);
    }
};

CUL_FN void clear_boxes(const culi_mail &mail, u32 threads) {
#pragma unroll 1
    for (u32 i = threadIdx.x; i < mail.words_to_clear; i += threads) {
        store_relaxed(pointer<u64>(mail.boxes) + i, 0);
    }
}

// Zeroes the boxes once no block needs them. Every box that is posted is also read, so all posts
// have landed by then. Make one right after collecting and finish it last, which hides its trip
// to memory.
class mail_sweeper {
    u32 rank = 0;

  public:
    CUL_FN explicit mail_sweeper(const culi_mail &mail) {
        if (threadIdx.x == 0 && mail.words_to_clear != 0) {
            rank = count_block(mail.counters, blocks_done);
        }
    }

    CUL_FN void finish(const culi_mail &mail) const {
        if (threadIdx.x < warp_size && shuffle(rank, 0) + 1 == gridDim.x) {
            clear_boxes(mail, warp_size);
        }
    }
};

} // namespace culi

#endif
