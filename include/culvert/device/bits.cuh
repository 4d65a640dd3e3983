// Bit operations on integers of every width. Signed values count as their bit patterns.
#ifndef CULVERT_DEVICE_BITS_CUH
#define CULVERT_DEVICE_BITS_CUH

#include <culvert/device/types.cuh>

namespace cul {

template <class T>
constexpr int bit_count = 8 * int(sizeof(T));

/** The number of set bits. */
template <class T>
CUL_FN int popcount(T value) {
    const unsigned_of<sizeof(T)> bits = value;
    return sizeof(T) == 8 ? __popcll(bits) : __popc(u32(bits));
}

/** The width of T when `value` is zero. */
template <class T>
CUL_FN int leading_zeros(T value) {
    const unsigned_of<sizeof(T)> bits = value;
    return sizeof(T) == 8 ? __clzll(i64(bits)) : __clz(i32(bits)) - (32 - bit_count<T>);
}

template <class T>
CUL_FN T reverse_bits(T value) {
    const unsigned_of<sizeof(T)> bits = value;
    if constexpr (sizeof(T) == 8) {
        return T(__brevll(bits));
    } else {
        return T(__brev(bits) >> (32 - bit_count<T>));
    }
}

/** The width of T when `value` is zero. */
template <class T>
CUL_FN int trailing_zeros(T value) {
    return leading_zeros(reverse_bits(value));
}

/** The number of bits up to the highest set one. */
template <class T>
CUL_FN int bit_width(T value) {
    return bit_count<T> - leading_zeros(value);
}

/** The lowest `count` bits set, for any count from 0 to the width of T. */
template <class T = u32>
CUL_CONSTEXPR T low_bits(int count) {
    using bits = unsigned_of<sizeof(T)>;
    return count >= bit_count<T> ? T(~bits(0)) : T((bits(1) << count) - 1);
}

/** Bits `first` to `first + count - 1`, moved to the bottom. */
template <class T>
CUL_CONSTEXPR T extract_bits(T value, int first, int count) {
    return T((unsigned_of<sizeof(T)>(value) >> first) & low_bits<T>(count));
}

/** `value` with `count` bits from `first` replaced by the low bits of `field`. */
template <class T>
CUL_CONSTEXPR T insert_bits(T value, plain<T> field, int first, int count) {
    using bits = unsigned_of<sizeof(T)>;
    const bits mask = bits(low_bits<bits>(count) << first);
    return T((bits(value) & ~mask) | ((bits(field) << first) & mask));
}

/** A negative count rotates right. */
template <class T>
CUL_CONSTEXPR T rotate_left(T value, int count) {
    const unsigned_of<sizeof(T)> bits = value;
    constexpr int mask = bit_count<T> - 1;
    return T(bits << (count & mask) | bits >> (-count & mask));
}

/** Byte i of the result is byte (nibble i of `selector`) of the eight in `high:low`. */
CUL_FN u32 permute_bytes(u32 low, u32 high, u32 selector) {
    return __byte_perm(low, high, selector);
}

template <class T>
CUL_FN T reverse_bytes(T value) {
    const u64 bits = unsigned_of<sizeof(T)>(value);
    const u64 reversed =
        u64(permute_bytes(u32(bits), 0, 0x0123)) << 32 | permute_bytes(u32(bits >> 32), 0, 0x0123);
    return T(reversed >> (64 - bit_count<T>));
}

/** The low word of `high:low` shifted right by `count % 32`. */
CUL_FN u32 funnel_right(u32 low, u32 high, u32 count) {
    return __funnelshift_r(low, high, count);
}

/** The position of set bit number `n`, counted from 0 at the bottom, or -1. */
CUL_FN int nth_set_bit(u32 mask, int n) {
    return int(__fns(mask, 0, n + 1));
}

} // namespace cul

#endif
