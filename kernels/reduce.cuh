// Reduce, argmin and argmax in one launch. Reads each element once.
//
// Each warp folds one stretch of the input. Blocks post their totals, and the block that started
// last collects them in order: nobody fences, and only one trip to memory follows the reading.
#ifndef CULVERT_KERNELS_REDUCE_CUH
#define CULVERT_KERNELS_REDUCE_CUH

#include "inputs.cuh"
#include "mail.cuh"
#include "reducers.cuh"

namespace culi {

template <class Reducer, class Input = stored<typename Reducer::item>>
struct reduce {
    using arguments = culi_reduce_arguments;
    using item = typename Reducer::item;
    using value = typename Reducer::value;
    using join_type = joiner<Reducer>;
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks = sizeof(item) <= 8 ? 4 : 1;
    static constexpr int warps = threads / warp_size;
    static constexpr int per_step = CULI_REDUCE_ITEMS(int(sizeof(item)));
    // Where order matters each row costs a round of shuffles, so rows are twice as long.
    static constexpr int width =
        16 % sizeof(item) != 0 ? per_step : vector_size<item> * (Reducer::is_builtin ? 1 : 2);
    static constexpr int rows = per_step / width;

    // One row's values after the earlier rows'. Where order matters only lane 0 has the result.
    CUL_FN static partial<value> add_row(const partial<value> &total, const value &mine, int lanes,
                                         const join_type &join) {
        if constexpr (Reducer::is_builtin) {
            return join(total, {mine, lane_index() < lanes ? open : nothing});
        } else {
            const value row =
                lanes == warp_size ? warp_reduce(mine, join.op) : warp_reduce(mine, join.op, lanes);
            return join(total, {row, lane_index() == 0 && lanes > 0 ? open : nothing});
        }
    }

    // Folds the vectors of one step, of which `left` or all exist.
    template <bool Aligned, bool Whole>
    CUL_FN static void step(partial<value> &total, const Input &input, u64 first, int left,
                            const join_type &join) {
        const int lane = lane_index();
        vector<item, width> loaded[rows];
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            const int at =
                Whole ? row * warp_size + lane : cul::min(row * warp_size + lane, left - 1);
            loaded[row] = input.template read<width, Aligned>(first + at * width);
        }
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            const value mine = join.op.take(loaded[row], first + (row * warp_size + lane) * width);
            total = add_row(total, mine,
                            Whole ? warp_size : clamp(left - row * warp_size, 0, warp_size), join);
        }
    }

    CUL_FN static partial<value> fold_stretch(const arguments &a, const Input &input,
                                              const join_type &join) {
        constexpr u64 stride = warp_size * per_step;
        // Reading narrow items at an odd address touches up to three more bytes.
        constexpr u64 slack = sizeof(item) <= 2 ? 3 : 0;
        const u64 body = round_down(cul::max(a.input.count, slack) - slack, width);
        const u64 warp = u64(blockIdx.x) * warps + threadIdx.x / warp_size;
        // Memory is fastest when the whole grid moves through it together, if order allows that.
        const u64 hop = Reducer::is_builtin ? stride * warps * gridDim.x : stride;
        u64 at = warp * stride * (Reducer::is_builtin ? 1 : a.steps);
        const u64 end = cul::min(at + a.steps * hop, body);
        partial<value> total = {};
        if (input.template has_vectors<width>()) {
#pragma unroll 1
            for (; at + stride <= end; at += hop) {
                step<true, true>(total, input, at, 0, join);
            }
        }
#pragma unroll 1
        for (; at < end; at += hop) {
            step<false, false>(total, input, at, int(cul::min(end - at, stride) / width), join);
        }
        if (warp + 1 == u64(gridDim.x) * warps) {
#pragma unroll 1
            for (at = body; at < a.input.count; at += warp_size) {
                const int lanes = int(cul::min(a.input.count - at, warp_size));
                const u64 index = at + cul::min(lane_index(), lanes - 1);
                total =
                    add_row(total, join.op.take(array<item, 1>{input[index]}, index), lanes, join);
            }
        }
        return total;
    }

    // Each thread of the collecting block takes a run of the boxes.
    CUL_FN static partial<value> collect(const culi_mail &mail, const join_type &join) {
        constexpr u32 batch = sizeof(value) <= 8 ? 4 : sizeof(value) <= 16 ? 2 : 1;
        const u32 run = div_up(gridDim.x, threads);
        const u32 end = cul::min((threadIdx.x + 1) * run, gridDim.x);
        partial<value> total = {};
#pragma unroll 1
        for (u32 first = threadIdx.x * run; first < end; first += batch) {
            mailbox<value> boxes[batch];
#pragma unroll
            for (u32 i = 0; i < batch; ++i) {
                boxes[i].box = pointer<u64>(mail.boxes) +
                               u64(cul::min(first + i, end - 1)) * mailbox<value>::size;
                boxes[i].peek();
            }
#pragma unroll
            for (u32 i = 0; i < batch; ++i) {
                if (first + i < end) {
                    total = join(total, boxes[i].await());
                }
            }
        }
        return total;
    }

    CUL_FN static void run(const arguments &a, user_state state) {
        __shared__ shared_array<partial<value>, warps> totals[2];
        const join_type join = {Reducer(a.fold.masks, state)};
        const Input input(a.input, state);
        const u32 ticket = threadIdx.x == 0 ? count_block(a.mail.counters, tickets_drawn) : 0;
        partial<value> total = fold_stretch(a, input, join);
        // Twice at most: for this block's own total, and for everyone's.
#pragma unroll 1
        for (int round = 0;; ++round) {
            total = warp_reduce(total, join);
            if (lane_index() == 0) {
                totals[round][threadIdx.x / warp_size] = total;
            }
            const bool collects = __syncthreads_or(threadIdx.x == 0 && ticket + 1 == gridDim.x);
            if (threadIdx.x < warps) {
                total = warp_reduce<warps>(totals[round][threadIdx.x], join);
            }
            if (round == 1 || gridDim.x == 1) {
                break;
            }
            if (threadIdx.x == 0) {
                mailbox<value>{pointer<u64>(a.mail.boxes) + u64(blockIdx.x) * mailbox<value>::size}
                    .post(total);
            }
            if (!collects) {
                return;
            }
            __syncwarp();
            total = collect(a.mail, join);
        }
        clear_boxes(a.mail, threads);
        if (threadIdx.x < warp_size) {
            join.op.finish(a, input, {0, a.input.count}, shuffle(total.value, 0));
        }
    }
};

} // namespace culi

#endif
