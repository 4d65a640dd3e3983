// Relaxed atomics on global or shared memory, for any type of 1, 2, 4 or 8 bytes that is aligned
// to its size. Each returns the old value, and uses the hardware's instruction where there is one.
#ifndef CULVERT_DEVICE_ATOMIC_CUH
#define CULVERT_DEVICE_ATOMIC_CUH

#include <culvert/device/memory.cuh>
#include <culvert/device/operators.cuh>

namespace cul {

/** Stores `desired` if the bits at `address` are those of `expected`. Types under four bytes
 *  access the whole aligned word around them, and leave its other bytes as they are. */
template <class T>
CUL_FN T atomic_compare_exchange(T *address, plain<T> expected, plain<T> desired) {
    using bits = unsigned_of<sizeof(T)>;
    const bits wanted = bit_cast<bits>(expected);
    if constexpr (sizeof(T) >= 4) {
        return bit_cast<T>(
            atomicCAS(reinterpret_cast<bits *>(address), wanted, bit_cast<bits>(desired)));
    } else {
        const int skew = int(reinterpret_cast<u64>(address) & 3);
        u32 *word = reinterpret_cast<u32 *>(reinterpret_cast<char *>(address) - skew);
        u32 seen = 0;
        for (;;) {
            const u32 guess = insert_bits(seen, wanted, 8 * skew, bit_count<T>);
            seen = atomicCAS(word, guess,
                             insert_bits(guess, bit_cast<bits>(desired), 8 * skew, bit_count<T>));
            const bits found = bits(seen >> 8 * skew);
            if (seen == guess || found != wanted) {
                return bit_cast<T>(found);
            }
        }
    }
}

/** Replaces the value v by `function(v)`, which may be called several times. */
template <class T, class Function>
CUL_FN T atomic_update(T *address, Function function) {
    using bits = unsigned_of<sizeof(T)>;
    T old = load_relaxed(address);
    for (;;) {
        const T seen = atomic_compare_exchange(address, old, T(function(old)));
        if (bit_cast<bits>(seen) == bit_cast<bits>(old)) {
            return old;
        }
        old = seen;
    }
}

/** Replaces the value v by `op(v, value)`. */
template <class T, class Op>
CUL_FN T atomic_apply(T *address, plain<T> value, Op op) {
    constexpr bool native = is_integer<T> && sizeof(T) >= 4;
    using bits = unsigned_of<sizeof(T)>;
    using ordered = conditional<is_signed<T>, conditional<sizeof(T) == 4, i32, i64>, bits>;
    if constexpr (is_same<Op, plus> && is_one_of<T, f32, f64>) {
        return atomicAdd(address, value);
    } else if constexpr (native && is_same<Op, plus>) {
        return T(atomicAdd(reinterpret_cast<bits *>(address), bits(value)));
    } else if constexpr (native && is_same<Op, minimum>) {
        return T(atomicMin(reinterpret_cast<ordered *>(address), ordered(value)));
    } else if constexpr (native && is_same<Op, maximum>) {
        return T(atomicMax(reinterpret_cast<ordered *>(address), ordered(value)));
    } else if constexpr (native && is_same<Op, bit_and>) {
        return T(atomicAnd(reinterpret_cast<bits *>(address), bits(value)));
    } else if constexpr (native && is_same<Op, bit_or>) {
        return T(atomicOr(reinterpret_cast<bits *>(address), bits(value)));
    } else if constexpr (native && is_same<Op, bit_xor>) {
        return T(atomicXor(reinterpret_cast<bits *>(address), bits(value)));
    } else {
        return atomic_update(address, [&](T old) { return op(old, value); });
    }
}

template <class T>
CUL_FN T atomic_exchange(T *address, plain<T> value) {
    if constexpr (sizeof(T) >= 4) {
        using bits = unsigned_of<sizeof(T)>;
        return bit_cast<T>(atomicExch(reinterpret_cast<bits *>(address), bit_cast<bits>(value)));
    } else {
        return atomic_update(address, [&](T) { return value; });
    }
}

template <class T>
CUL_FN T atomic_add(T *address, plain<T> value) {
    return atomic_apply(address, value, plus{});
}

template <class T>
CUL_FN T atomic_min(T *address, plain<T> value) {
    return atomic_apply(address, value, minimum{});
}

template <class T>
CUL_FN T atomic_max(T *address, plain<T> value) {
    return atomic_apply(address, value, maximum{});
}

template <class T>
CUL_FN T atomic_and(T *address, plain<T> value) {
    return atomic_apply(address, value, bit_and{});
}

template <class T>
CUL_FN T atomic_or(T *address, plain<T> value) {
    return atomic_apply(address, value, bit_or{});
}

template <class T>
CUL_FN T atomic_xor(T *address, plain<T> value) {
    return atomic_apply(address, value, bit_xor{});
}

} // namespace cul

#endif
