// Integer maths. Nothing here overflows where the result fits its type.
#ifndef CULVERT_DEVICE_MATH_CUH
#define CULVERT_DEVICE_MATH_CUH

#include <culvert/device/bits.cuh>

namespace cul {

/** The first argument when neither is less. */
template <class T>
CUL_CONSTEXPR T min(T a, plain<T> b) {
    return b < a ? b : a;
}

template <class T>
CUL_CONSTEXPR T max(T a, plain<T> b) {
    return a < b ? b : a;
}

template <class T>
CUL_CONSTEXPR T clamp(T value, plain<T> low, plain<T> high) {
    return cul::min(cul::max(value, low), high);
}

/** The quotient rounded up, for `value >= 0` and `divisor > 0`. */
template <class T>
CUL_CONSTEXPR T div_up(T value, plain<T> divisor) {
    return T(value / divisor + (value % divisor != 0));
}

template <class T>
CUL_CONSTEXPR T round_up(T value, plain<T> step) {
    return T(div_up(value, step) * step);
}

template <class T>
CUL_CONSTEXPR T round_down(T value, plain<T> step) {
    return T(value - value % step);
}

template <class T>
CUL_CONSTEXPR bool is_power_of_two(T value) {
    return value > 0 && (value & (value - 1)) == 0;
}

/** -1 for zero. */
template <class T>
CUL_FN int log2_floor(T value) {
    return bit_width(value) - 1;
}

/** 0 for zero and one. */
template <class T>
CUL_FN int log2_ceil(T value) {
    return value <= 1 ? 0 : bit_width(T(value - 1));
}

/** The least power of two that is not below `value`. */
template <class T>
CUL_FN T next_power_of_two(T value) {
    return T(T(1) << log2_ceil(value));
}

/** The distance between two integers, which always fits the unsigned type. */
template <class T>
CUL_CONSTEXPR unsigned_of<sizeof(T)> distance(T a, plain<T> b) {
    using bits = unsigned_of<sizeof(T)>;
    return a < b ? bits(bits(b) - bits(a)) : bits(bits(a) - bits(b));
}

/** The upper half of the full product. */
template <class T>
CUL_FN T multiply_high(T a, plain<T> b) {
    if constexpr (sizeof(T) == 8) {
        return is_signed<T> ? T(__mul64hi(i64(a), i64(b))) : T(__umul64hi(u64(a), u64(b)));
    } else {
        using wide = conditional<is_signed<T>, i64, u64>;
        return T(wide(a) * wide(b) >> bit_count<T>);
    }
}

template <class T>
CUL_FN T saturating_add(T a, plain<T> b) {
    if (b > 0 && a > highest<T>() - b) {
        return highest<T>();
    }
    if constexpr (is_signed<T>) {
        if (b < 0 && a < lowest<T>() - b) {
            return lowest<T>();
        }
    }
    return T(a + b);
}

/** For values that are not negative. */
template <class T>
CUL_CONSTEXPR T gcd(T a, plain<T> b) {
    while (b != 0) {
        const T rest = T(a % b);
        a = b;
        b = rest;
    }
    return a;
}

/** Wraps around on overflow. */
template <class T>
CUL_CONSTEXPR T power(T base, u32 exponent) {
    u64 result = 1;
    for (u64 square = u64(base); exponent != 0; exponent >>= 1, square *= square) {
        result *= (exponent & 1) != 0 ? square : 1;
    }
    return T(result);
}

/** The square root, rounded down. */
CUL_FN u32 sqrt_floor(u64 value) {
    u64 root = cul::min(u64(sqrt(f64(value))), 0xffffffffu);
    root -= root * root > value;
    return u32(root + (root < 0xffffffffu && (root + 1) * (root + 1) <= value));
}

/** Divides any u32 by one divisor, which is not zero, with a multiplication. Make it on the host
 *  or once per thread. */
struct divider {
    u64 inverse;
    u32 divisor;

    CUL_CONSTEXPR explicit divider(u32 by) : inverse(~0ull / by + 1), divisor(by) {}
    CUL_FN u32 quotient(u32 value) const {
        return divisor == 1 ? value : u32(multiply_high(inverse, value));
    }
    CUL_FN u32 remainder(u32 value) const {
        return value - quotient(value) * divisor;
    }
};

} // namespace cul

#endif
