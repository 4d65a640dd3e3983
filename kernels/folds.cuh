// The operators of reductions and scans.
//
// A fold lifts each stored `item` to a `value`, combines values, and lowers the result again. No
// kernel needs an identity. A built-in fold commutes, and takes any bits.
// Masks given at run time let one kernel serve signed and unsigned
// integers, min and max, and all the bitwise operators.
#ifndef CULVERT_KERNELS_FOLDS_CUH
#define CULVERT_KERNELS_FOLDS_CUH

#include "arguments.h"
#include "user.cuh"

#include <culvert/device/containers.cuh>
#include <culvert/device/operators.cuh>

namespace culi {

template <class T>
using register_of = conditional<is_integer<T> && sizeof(T) < 4, u32, arithmetic_of<T>>;

template <class T, class Op>
struct arithmetic_fold : Op {
    using item = T;
    using value = register_of<T>;
    static constexpr bool is_builtin = true;

    CUL_FN arithmetic_fold(const u64 *, user_state) {}
    CUL_FN value lift(item x) const {
        return value(x);
    }
    CUL_FN item lower(value x) const {
        return item(x);
    }
};

template <class T>
using sum = arithmetic_fold<T, plus>;
template <class T>
using product = arithmetic_fold<T, multiplies>;

// The minimum, after flipping the bits of masks[0]: an integer's sign bit if it is signed, and for
// the maximum all of an integer's bits or a float's sign.
template <class T>
struct extreme : minimum {
    using item = T;
    using value = register_of<T>;
    using bits = unsigned_of<sizeof(T)>;
    static constexpr bool is_builtin = true;
    bits flip;

    CUL_FN extreme(const u64 *masks, user_state) : flip(bits(masks[0])) {}
    CUL_FN item flipped(item x) const {
        return bit_cast<item>(bits(bit_cast<bits>(x) ^ flip));
    }
    CUL_FN value lift(item x) const {
        return value(flipped(x));
    }
    CUL_FN item lower(value x) const {
        return flipped(item(x));
    }
};

// masks[0] lets through the bits that both operands have, and masks[1] those that one has.
template <class T>
struct bitwise {
    using item = T;
    using value = register_of<T>;
    static constexpr bool is_builtin = true;
    value both, one;

    CUL_FN bitwise(const u64 *masks, user_state) : both(value(masks[0])), one(value(masks[1])) {}
    CUL_FN value operator()(value a, value b) const {
        return (a & b & both) | ((a ^ b) & one);
    }
    CUL_FN value lift(item x) const {
        return x;
    }
    CUL_FN item lower(value x) const {
        return item(x);
    }
};

template <class T, class User>
struct custom {
    using item = T;
    using value = T;
    static constexpr bool is_builtin = false;
    user_state state;

    CUL_FN custom(const u64 *, user_state states) : state(states) {}
    CUL_FN T operator()(const T &a, const T &b) const {
        return User::template call<T>(state, a, b);
    }
    CUL_FN T lift(const T &x) const {
        return x;
    }
    CUL_FN T lower(const T &x) const {
        return x;
    }
};

template <class T>
CUL_FN T initial_of(const culi_fold &arguments) {
    return copy_bits<T>(arguments.initial);
}

// `value` after the initial value, if there is one.
template <class Fold>
CUL_FN typename Fold::value from_initial(const Fold &fold, const culi_fold &arguments,
                                         const typename Fold::value &value) {
    return arguments.has_initial != 0
               ? fold(fold.lift(initial_of<typename Fold::item>(arguments)), value)
               : value;
}

template <class Fold, int Size>
CUL_FN typename Fold::value fold_items(const Fold &fold,
                                       const array<typename Fold::item, Size> &items) {
    auto total = fold.lift(items[0]);
#pragma unroll
    for (int i = 1; i < Size; ++i) {
        total = fold(total, fold.lift(items[i]));
    }
    return total;
}

template <bool Exclusive, class Fold, int Size>
CUL_FN void scan_items(const Fold &fold, typename Fold::value &running,
                       array<typename Fold::item, Size> &items) {
#pragma unroll
    for (auto &item : items) {
        const auto next = fold(running, fold.lift(item));
        item = fold.lower(Exclusive ? running : next);
        running = next;
    }
}

// Bytes come too fast to be unpacked one by one. A dot product sums any of a word's four.
CUL_FN u32 fold_items(const sum<u8> &, const array<u8, 16> &items) {
    u32 total = 0;
#pragma unroll
    for (const u32 word : bit_cast<array<u32, 4>>(items)) {
        total = __dp4a(word, 0x01010101u, total);
    }
    return total;
}

// The least of several words has the least top byte, whatever lies below that.
CUL_FN u32 fold_items(const extreme<u8> &fold, const array<u8, 16> &items) {
    u32 least = ~0u;
#pragma unroll
    for (const u32 word : bit_cast<array<u32, 4>>(items)) {
        const u32 keys = word ^ fold.flip * 0x01010101u;
        least =
            cul::min(cul::min(cul::min(keys, keys << 8), cul::min(keys << 16, keys << 24)), least);
    }
    return least >> 24;
}

template <bool Exclusive>
CUL_FN void scan_items(const sum<u8> &, u32 &running, array<u8, 16> &items) {
    auto words = bit_cast<array<u32, 4>>(items);
#pragma unroll
    for (u32 &word : words) {
        u32 sums[5] = {running};
#pragma unroll
        for (int i = 1; i <= 4; ++i) {
            sums[i] = __dp4a(word, 0x01010101u >> (32 - 8 * i), running);
        }
        const u32 *out = sums + !Exclusive;
        word = permute_bytes(permute_bytes(out[0], out[1], 0x40),
                             permute_bytes(out[2], out[3], 0x40), 0x5410);
        running = sums[4];
    }
    items = bit_cast<array<u8, 16>>(words);
}

// The fold of a stretch of items. A closed one holds the start of a segment, so that nothing
// before it counts.
enum partial_kind : u32 { nothing, open, closed };

template <class T>
struct partial {
    T value;
    partial_kind kind;
};

template <class Op>
struct joiner {
    Op op;

    template <class T>
    CUL_FN partial<T> operator()(const partial<T> &a, const partial<T> &b) const {
        partial<T> result = {b.kind == nothing ? a.value : b.value, cul::max(a.kind, b.kind)};
        if (a.kind != nothing && b.kind == open) {
            result.value = op(a.value, b.value);
        }
        return result;
    }
};

} // namespace culi

#endif
