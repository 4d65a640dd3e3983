// Calls the user's operators. Kernels know elements only by size, so this is where the user's
// types come in, and where a signature that does not fit is refused.
#ifndef CULVERT_KERNELS_USER_CUH
#define CULVERT_KERNELS_USER_CUH

#include "entry.cuh"

// What a C programmer expects to be there. NVRTC has no <stdint.h>.
#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t;
#endif

namespace culi {

// The index that an expression gets.
struct element_index {
    u64 value;
};

template <class T>
constexpr bool is_number = is_integer<T> || is_float<T>;

template <class A, class B>
constexpr bool fits =
    sizeof(A) == sizeof(B) && (!is_number<A> || !is_number<B> || is_same<A, B> ||
                               (is_integer<A> && is_integer<B> && is_signed<A> == is_signed<B>));
template <class B>
constexpr bool fits<element_index, B> = is_integer<B> && sizeof(B) == 8;

template <class Parameter, class T>
CUL_FN plain<Parameter> to_parameter(const T &value) {
    static_assert(fits<T, plain<Parameter>>,
                  "a parameter of the operator does not have the span's element type, or an "
                  "expression's index is not a 64-bit integer");
    return copy_bits<plain<Parameter>>(value);
}

template <class Result, class T>
CUL_FN Result to_result(const T &value) {
    if constexpr (is_same<Result, bool>) {
        return bool(value);
    } else {
        static_assert(fits<Result, T> || (is_same<T, bool> && sizeof(Result) == 1),
                      "the operator's result does not have the span's element type");
        return copy_bits<Result>(value);
    }
}

// A function from source, with `Bytes` of state at `Offset`.
template <auto Function, int Offset, int Bytes>
class from_source {
    template <class R, class... Parameters, class... Values>
    CUL_FN static R invoke(R (*)(Parameters...), const Values &...values) {
        static_assert(sizeof...(Parameters) == sizeof...(Values),
                      "the operator has the wrong number of parameters; it takes its operands, "
                      "and then its state if state_size is not zero");
        return Function(pass<Parameters>(values)...);
    }

    template <class Parameter, class T>
    CUL_FN static decltype(auto) pass(const T &value) {
        if constexpr (is_same<T, user_state>) {
            static_assert(sizeof(plain<Parameter>) == Bytes,
                          "the operator's last parameter does not have state_size bytes");
            return *reinterpret_cast<const plain<Parameter> *>(value + Offset);
        } else {
            return to_parameter<Parameter>(value);
        }
    }

  public:
    template <class Result, class... Values>
    CUL_FN static Result call(user_state state, const Values &...values) {
        if constexpr (Bytes == 0) {
            return to_result<Result>(invoke(Function, values...));
        } else {
            return to_result<Result>(invoke(Function, values..., state));
        }
    }
};

// A function from LTO-IR, which takes everything by address.
template <auto Function, int Offset, int Bytes>
class from_ltoir {
    template <class T>
    struct alignas(16) aligned {
        T value;
    };

    template <class Result, class... Values>
    CUL_FN static Result invoke(user_state state, aligned<Values>... values) {
        aligned<Result> result;
        Function(Bytes == 0 ? nullptr : state + Offset, &result.value, &values.value...);
        return result.value;
    }

  public:
    template <class Result, class... Values>
    CUL_FN static Result call(user_state state, const Values &...values) {
        return invoke<Result, Values...>(state, {values}...);
    }
};

// A user's predicate or comparator as a function object.
template <class User>
struct user_test {
    user_state state;

    template <class... Values>
    CUL_FN bool operator()(const Values &...values) const {
        return User::template call<bool>(state, values...);
    }
};

} // namespace culi

#endif
