// The 16-bit floats as storage types. Arithmetic on them happens in f32.
#ifndef CULVERT_DEVICE_HALF_CUH
#define CULVERT_DEVICE_HALF_CUH

#include <culvert/device/ptx.cuh>

namespace cul {

/** IEEE binary16, laid out like CUDA's __half. Conversion to it rounds to nearest even. */
struct f16 {
    u16 bits;

    f16() = default;
    CUL_FN explicit f16(f32 value) : bits(detail::f32_to_f16(value)) {}
    CUL_FN operator f32() const {
        return detail::f16_to_f32(bits);
    }
};

/** The upper half of an f32, laid out like __nv_bfloat16. Rounds to nearest even. */
struct bf16 {
    u16 bits;

    bf16() = default;
    CUL_FN explicit bf16(f32 value) {
        const u32 wide = bit_cast<u32>(value);
        bits = value != value ? u16(0x7fff) : u16((wide + 0x7fff + (wide >> 16 & 1)) >> 16);
    }
    CUL_FN operator f32() const {
        return bit_cast<f32>(u32(bits) << 16);
    }
};

template <>
inline constexpr bool is_float<f16> = true;
template <>
inline constexpr bool is_float<bf16> = true;

/** The type to compute in: f32 for the halves, otherwise T. */
template <class T>
using arithmetic_of = conditional<is_one_of<T, f16, bf16>, f32, T>;

} // namespace cul

#endif
