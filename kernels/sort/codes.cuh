// Keys of every type as codes: unsigned numbers that sort in the wanted order. The type and the
// direction are data, so one kernel serves all keys of a width.
#ifndef CULVERT_KERNELS_SORT_CODES_CUH
#define CULVERT_KERNELS_SORT_CODES_CUH

#include "entry.cuh"
#include "sort/layout.h"

namespace culi::sorting {

template <class Key>
using code_of = conditional<sizeof(Key) == 8, u64, u32>;

// With `Ties`, both zeros have one code and so have all NaNs. Without, no two keys share a code,
// so the result has the same bits however equal keys are shuffled.
template <class Key, bool Ties>
struct coder {
    using code = code_of<Key>;
    const culi_sort_order &order;

    CUL_FN bool is_floating() const {
        return Key(order.magnitude) != 0;
    }

    // Reverses the negative floats. It is its own inverse.
    CUL_FN code mirror(code key) const {
        return key ^ ((code(0) - (key >> (bit_count<Key> - 1))) & code(order.magnitude));
    }

    CUL_FN code from_float(code key) const {
        if constexpr (Ties) {
            const code size = key & code(order.magnitude);
            key = size > code(order.infinity) ? code(order.magnitude) : size == 0 ? 0 : key;
        }
        return mirror(key);
    }

    // Multiplying has a pipeline of its own, which has less to do than that for logic.
    CUL_FN code from_integer(code key) const {
        const code flip = code(order.flip);
        return Key(sizeof(Key) == 8 ? (key ^ flip) + code(order.shift)
                                    : key * (flip | 1) + (flip + code(order.shift)));
    }

    template <bool Floating>
    CUL_FN code encode_as(code key) const {
        return from_integer(Floating ? from_float(key) : key);
    }

    template <bool Floating>
    CUL_FN Key decode_as(code value) const {
        const Key key = Key((value - code(order.shift)) ^ code(order.flip));
        return Floating ? Key(mirror(key)) : key;
    }

    CUL_FN code encode(code key) const {
        return is_floating() ? encode_as<true>(key) : encode_as<false>(key);
    }

    CUL_FN Key decode(code value) const {
        return decode_as<true>(value);
    }

    // Whether each code from `low` to `low + span` has only one key.
    CUL_FN bool is_lossless(code low, code span) const {
        return !Ties || !is_floating() ||
               (encode(0) - low > span && encode(code(order.magnitude)) - low > span);
    }

    template <int Size>
    CUL_FN void encode_all(code (&keys)[Size]) const {
        if (is_floating()) {
#pragma unroll
            for (code &key : keys) {
                key = from_float(key);
            }
        }
#pragma unroll
        for (code &key : keys) {
            key = from_integer(key);
        }
    }
};

// Stretches the distances from 0 to `span` over 32 bits, so that `span` has the top one set.
template <class Code>
struct ruler {
    int zeros;

    CUL_FN explicit ruler(Code span) : zeros(leading_zeros(Code(span | 1))) {}
    CUL_FN u32 operator()(Code distance) const {
        return u32((distance << zeros) >> (bit_count<Code> - 32));
    }
    // The factor whose __umulhi() with a stretched distance stays just under `parts`.
    CUL_FN u32 scale(Code span, u32 parts) const {
        return u32(__fdividef(f32(parts) * 4294960000.0F, f32((*this)(span | 1))));
    }
    // The factor that gives back the distance itself, for spans under 2^31.
    CUL_FN u32 exact_scale() const {
        return 1U << (bit_count<Code> - zeros);
    }
    // Whether no two distances give the same result with this factor.
    CUL_FN bool keeps_apart(u32 factor) const {
        return bit_count<Code> - zeros < 32 && factor >= exact_scale();
    }
};

// A number below `limit` that looks random (the SplitMix64 finaliser).
CUL_FN u64 random_below(u64 limit, u64 seed) {
    seed = (seed ^ seed >> 30) * 0xbf58476d1ce4e5b9ULL;
    seed = (seed ^ seed >> 27) * 0x94d049bb133111ebULL;
    return multiply_high(seed, limit);
}

} // namespace culi::sorting

#endif
