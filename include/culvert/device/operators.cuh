// Function objects for the collectives. Any callable works in their place; these let the toolkit
// use the hardware's own reductions and sorting networks.
#ifndef CULVERT_DEVICE_OPERATORS_CUH
#define CULVERT_DEVICE_OPERATORS_CUH

#include <culvert/device/types.cuh>

namespace cul {

namespace detail {
// Integers compute unsigned, where overflow is defined.
template <class T>
using wrapping = conditional<is_integer<T>, conditional<sizeof(T) == 8, u64, u32>, T>;
} // namespace detail

/** Integers wrap around. */
struct plus {
    template <class T>
    CUL_FN T operator()(T a, T b) const {
        return T(detail::wrapping<T>(a) + detail::wrapping<T>(b));
    }
};

/** Integers wrap around. */
struct multiplies {
    template <class T>
    CUL_FN T operator()(T a, T b) const {
        return T(detail::wrapping<T>(a) * detail::wrapping<T>(b));
    }
};

/** A NaN wins, as in NumPy. Of equal values the first does. */
struct minimum {
    template <class T>
    CUL_FN T operator()(T a, T b) const {
        if constexpr (is_float<T>) {
            return a <= b || is_nan(a) ? a : b;
        } else {
            return b < a ? b : a;
        }
    }
};

/** A NaN wins, as in NumPy. Of equal values the first does. */
struct maximum {
    template <class T>
    CUL_FN T operator()(T a, T b) const {
        if constexpr (is_float<T>) {
            return a >= b || is_nan(a) ? a : b;
        } else {
            return a < b ? b : a;
        }
    }
};

struct bit_and {
    template <class T>
    CUL_FN T operator()(T a, T b) const {
        return T(a & b);
    }
};

struct bit_or {
    template <class T>
    CUL_FN T operator()(T a, T b) const {
        return T(a | b);
    }
};

struct bit_xor {
    template <class T>
    CUL_FN T operator()(T a, T b) const {
        return T(a ^ b);
    }
};

/** Ascending order. NaNs come after every number and tie with each other. */
struct less {
    template <class T>
    CUL_FN bool operator()(const T &a, const T &b) const {
        if constexpr (is_float<T>) {
            return !(a >= b) && !is_nan(a);
        } else {
            return a < b;
        }
    }
};

/** The reverse of `less`, so NaNs come first. */
struct greater {
    template <class T>
    CUL_FN bool operator()(const T &a, const T &b) const {
        return less{}(b, a);
    }
};

/** True where it is harmless to apply Op to any bits, so a collective may skip its guards. */
template <class Op, class T>
constexpr bool is_builtin_operator =
    (is_integer<T> || is_float<T>) &&
    is_one_of<Op, plus, multiplies, minimum, maximum, bit_and, bit_or, bit_xor>;

} // namespace cul

#endif
