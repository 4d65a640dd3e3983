// What a reduction needs beyond a fold: sums that widen, and the search for an extreme's place.
#ifndef CULVERT_KERNELS_REDUCERS_CUH
#define CULVERT_KERNELS_REDUCERS_CUH

#include "folds.cuh"
#include "indices.cuh"

#include <culvert/device/warp.cuh>

namespace culi {

// Which element of the output a total is for, and how many items went into it.
struct outcome {
    u64 slot;
    u64 count;
};

// A reducer turns a few neighbouring items into a value, combines values, and has the first warp
// write the result.
template <class Fold>
struct total_of : Fold {
    using Fold::Fold;

    template <int Size>
    CUL_FN auto take(const array<typename Fold::item, Size> &items, u64) const {
        return fold_items(static_cast<const Fold &>(*this), items);
    }

    template <class Input>
    CUL_FN void finish(const culi_reduce_arguments &arguments, const Input &, outcome where,
                       const typename Fold::value &total) const {
        if (threadIdx.x == 0) {
            pointer<typename Fold::item>(arguments.output)[where.slot] =
                this->lower(from_initial<Fold>(*this, arguments.fold, total));
        }
    }
};

// Sums into 64 bits, and writes as many as the output has. Signed items are made unsigned by
// flipping their sign bit, masks[0], and that bias is taken off at the end.
template <class T>
struct integer_sum : plus {
    using item = T;
    using value = u64;
    static constexpr bool is_builtin = true;
    T bias;

    CUL_FN integer_sum(const u64 *masks, user_state) : bias(T(masks[0])) {}

    template <int Size>
    CUL_FN u64 take(const array<T, Size> &items, u64) const {
        conditional<sizeof(T) < 4, u32, u64> total = 0;
        if constexpr (sizeof(T) == 1 && Size % 4 == 0) {
#pragma unroll
            for (const u32 word : bit_cast<array<u32, Size / 4>>(items)) {
                total = __dp4a(word ^ bias * 0x01010101u, 0x01010101u, total);
            }
        } else {
#pragma unroll
            for (const T x : items) {
                total += T(x ^ bias);
            }
        }
        return total;
    }

    template <class Input>
    CUL_FN void finish(const culi_reduce_arguments &arguments, const Input &, outcome where,
                       u64 total) const {
        total += arguments.fold.initial[0] - where.count * bias;
        if (threadIdx.x < arguments.output_size) {
            pointer<u8>(arguments.output)[where.slot * arguments.output_size + threadIdx.x] =
                u8(total >> 8 * threadIdx.x);
        }
    }
};

// Sums in Wide, and writes a T or a Wide.
template <class T, class Wide>
struct float_sum : plus {
    using item = T;
    using value = Wide;
    static constexpr bool is_builtin = true;

    CUL_FN float_sum(const u64 *, user_state) {}
    CUL_FN Wide lift(T x) const {
        return Wide(x);
    }

    template <int Size>
    CUL_FN Wide take(const array<T, Size> &items, u64) const {
        return fold_items(*this, items);
    }

    template <class Output>
    CUL_FN static void write(const culi_reduce_arguments &arguments, u64 slot, Wide total) {
        const Wide initial = Wide(initial_of<Output>(arguments.fold));
        pointer<Output>(arguments.output)[slot] =
            Output(arguments.fold.has_initial != 0 ? initial + total : total);
    }

    template <class Input>
    CUL_FN void finish(const culi_reduce_arguments &arguments, const Input &, outcome where,
                       Wide total) const {
        if (threadIdx.x == 0 && arguments.output_size == sizeof(Wide)) {
            write<Wide>(arguments, where.slot, total);
        } else if (threadIdx.x == 0) {
            write<T>(arguments, where.slot, total);
        }
    }
};

// Tracks only which vector holds the first extreme, and looks inside that one at the end.
template <class T>
struct arg_extreme {
    using item = T;
    using key_type = typename extreme<T>::value;
    struct value {
        key_type key;
        u32 index[2];
    };
    static constexpr bool is_builtin = true;
    extreme<T> fold;

    CUL_FN arg_extreme(const u64 *masks, user_state state) : fold(masks, state) {}

    CUL_FN static bool beats(key_type a, key_type b) {
        return !(a >= b) && !is_nan(b);
    }

    CUL_FN value operator()(const value &a, const value &b) const {
        const bool earlier = bit_cast<u64>(b.index) < bit_cast<u64>(a.index);
        return (earlier ? !beats(a.key, b.key) : beats(b.key, a.key)) ? b : a;
    }

    template <int Size>
    CUL_FN value take(const array<T, Size> &items, u64 index) const {
        return {fold_items(fold, items), {u32(index), u32(index >> 32)}};
    }

    template <class Input>
    CUL_FN void finish(const culi_reduce_arguments &arguments, const Input &input, outcome,
                       const value &best) const {
        const u64 index = cul::min(bit_cast<u64>(best.index) + threadIdx.x % vector_size<T>,
                                   arguments.input.count - 1);
        const T candidate = input[index];
        if (warp_is_leader(warp_ballot(!beats(best.key, fold.lift(candidate))))) {
            write_index(arguments.index, 0, index);
            if (arguments.output != 0) {
                *pointer<T>(arguments.output) = candidate;
            }
        }
    }
};

} // namespace culi

#endif
