// Segmented reduction with a block for each segment, for built-in operators and segments that are
// long or few. Reads each element once, straight into registers, and no block waits for another.
//
// A segment longer than a `stretch` would hold up the launch, and is left to the helpers. Each of
// those has one stretch of the input, in which at most two such segments lie. The helper that is
// last to post its piece of a segment folds the pieces, in their order.
#ifndef CULVERT_KERNELS_LONG_SEGMENTS_CUH
#define CULVERT_KERNELS_LONG_SEGMENTS_CUH

#include "reducers.cuh"
#include "segments.cuh"

namespace culi {

template <class Reducer, class Input = stored<typename Reducer::item>>
struct long_segments {
    using arguments = culi_long_segments_arguments;
    using item = typename Reducer::item;
    using value = typename Reducer::value;
    // At most. Blocks have any power of two from a warp up.
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks = 6;
    static constexpr int width = vector_size<item>;
    static constexpr int rows = CULI_REDUCE_BYTES / 16;

    struct range {
        u64 begin, end;
    };

    // What the mail holds for each stretch.
    struct pieces {
        // Of the segment that starts here: how many helpers have posted, and this one's piece.
        u64 posted;
        u64 starting;
        u64 continuing;
    };

    const arguments &a;
    Reducer reducer;
    Input input;
    item neutral;

    CUL_FN value take(item x) const {
        return reducer.take(array<item, 1>{x}, 0);
    }

    // Helpers take longest to start, so they come first where all blocks run at once. Otherwise
    // they come last, when those with nothing to do are in no one's way.
    CUL_FN bool helpers_lead() const {
        return a.segments * blockDim.x <= sm_id_limit() * blocks * threads;
    }

    // Not below `a.helpers` in other blocks.
    CUL_FN u32 helper() const {
        return blockIdx.x - (helpers_lead() ? 0 : u32(a.segments));
    }

    CUL_FN range segment(u64 index) const {
        const u64 end = cul::min(read_index(a.offsets, index + 1), a.reduce.input.count);
        return {cul::min(read_index(a.offsets, index), end), end};
    }

    // The result is in the first warp. A barrier must come before the next call.
    CUL_FN value fold_block(value mine) const {
        __shared__ shared_array<value, threads / warp_size> totals;
        mine = warp_reduce(mine, reducer);
        if (blockDim.x > warp_size) {
            if (lane_index() == 0) {
                totals[threadIdx.x / warp_size] = mine;
            }
            __syncthreads();
            if (threadIdx.x < warp_size) {
                mine = lane_index() < blockDim.x / warp_size ? totals[lane_index()] : take(neutral);
                mine = warp_reduce<threads / warp_size>(mine, reducer);
            }
        }
        return shuffle(mine, 0);
    }

    template <bool Aligned>
    CUL_FN value fold_vectors(value total, range body) const {
#pragma unroll 1
        for (u64 at = body.begin + threadIdx.x * width; at < body.end;
             at += rows * width * blockDim.x) {
            const u32 left = u32(cul::min(body.end - at, rows * width * threads));
            // As words, narrow items stay packed while they wait.
            uint4 loaded[rows] = {};
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                if (row * width * blockDim.x < left) {
                    loaded[row] = bit_cast<uint4>(
                        input.template read<width, Aligned>(at + row * width * blockDim.x));
                }
            }
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                const value more =
                    reducer(total, reducer.take(bit_cast<array<item, width>>(loaded[row]), 0));
                total = row * width * blockDim.x < left ? more : total;
            }
        }
        return total;
    }

    // Vectors are cut by index, never by address, so alignment changes no result.
    CUL_FN value fold_range(range all) const {
        // Reading narrow items at an odd address touches up to three more bytes.
        constexpr u64 slack = sizeof(item) <= 2 ? 3 : 0;
        const u64 safe = cul::min(cul::max(a.reduce.input.count, slack) - slack, all.end);
        range body = {cul::min(round_up(all.begin, width), all.end), 0};
        body.end = cul::max(round_down(safe, width), body.begin);
        const item head =
            threadIdx.x < body.begin - all.begin ? input[all.begin + threadIdx.x] : neutral;
        const item tail =
            threadIdx.x < all.end - body.end ? input[body.end + threadIdx.x] : neutral;
        const value total = input.template has_vectors<width>()
                                ? fold_vectors<true>(take(neutral), body)
                                : fold_vectors<false>(take(neutral), body);
        return fold_block(reducer(total, reducer(take(head), take(tail))));
    }

    CUL_FN void write(u64 index, range whole, value total) const {
        const culi_reduce_arguments &to = a.reduce;
        if (whole.begin != whole.end && threadIdx.x < warp_size) {
            reducer.finish(to, input, {index, whole.end - whole.begin}, total);
        } else if (threadIdx.x < to.output_size) {
            pointer<u8>(to.output)[index * to.output_size + threadIdx.x] =
                u8(to.fold.initial[0] >> 8 * threadIdx.x);
        }
    }

    // Posts this helper's piece of a segment. If it was the last, folds them all and gives true.
    CUL_FN bool complete(range whole, value &total) const {
        pieces *boxes = pointer<pieces>(a.reduce.mail.boxes);
        const u32 first = u32(whole.begin / a.stretch);
        const u32 last = u32((whole.end - 1) / a.stretch);
        const auto box = [&](u32 stretch) {
            return stretch == first ? &boxes[stretch].starting : &boxes[stretch].continuing;
        };
        bool is_last = false;
        if (threadIdx.x == 0) {
            store_relaxed(box(helper()), copy_bits<u64>(total));
            fence();
            is_last = atomic_add(&boxes[first].posted, 1) == last - first;
            fence();
        }
        if (!__syncthreads_or(is_last)) {
            return false;
        }
        total = take(neutral);
#pragma unroll 2
        for (u32 at = first + threadIdx.x; at <= last; at += blockDim.x) {
            total = reducer(total, copy_bits<value>(load_relaxed(box(at))));
        }
        total = fold_block(total);
        return true;
    }

    // Finds the segment that holds `position`, and whether it is one for the helpers.
    CUL_FN bool find_long(u64 position, u64 &index, range &whole) const {
        index = boundaries{a.offsets, a.segments + 1}.find(position + 1) - 1;
        if (index >= a.segments) {
            return false;
        }
        whole = segment(index);
        return whole.begin <= position && position < whole.end &&
               whole.end - whole.begin > a.stretch;
    }

    CUL_FN void work() const {
        const bool helps = helper() < a.helpers;
        // What is left for this block to look at.
        range own = {0, ~0ull};
        if (helps) {
            own = {helper() * a.stretch,
                   cul::min((helper() + 1) * a.stretch, a.reduce.input.count)};
        }
#pragma unroll 1
        for (int side = 0; side <= int(helps) && own.begin < own.end; ++side) {
            u64 index = blockIdx.x - (helpers_lead() ? a.helpers : 0);
            range whole = {};
            if (!helps) {
                whole = segment(index);
            }
            if (helps ? find_long(side == 0 ? own.begin : own.end - 1, index, whole)
                      : whole.end - whole.begin <= a.stretch) {
                value total =
                    fold_range({cul::max(whole.begin, own.begin), cul::min(whole.end, own.end)});
                if (!helps || complete(whole, total)) {
                    write(index, whole, total);
                }
                own.begin = whole.end;
            }
        }
        // Bad offsets can leave a segment's count short, so the last helper clears them all.
        u32 *done = pointer<u32>(a.reduce.mail.counters) + blocks_done;
        if (helps &&
            __syncthreads_or(threadIdx.x == 0 && atomicInc(done, a.helpers - 1) + 1 == a.helpers)) {
            clear_boxes(a.reduce.mail, blockDim.x);
        }
    }

    CUL_FN static void run(const arguments &a, user_state state) {
        const long_segments block = {a, Reducer(a.reduce.fold.masks, state),
                                     Input(a.reduce.input, state), copy_bits<item>(a.neutral)};
        block.work();
    }
};

} // namespace culi

#endif
