// Fixed-width names and the type traits that the toolkit needs, with no system header.
#ifndef CULVERT_DEVICE_TYPES_CUH
#define CULVERT_DEVICE_TYPES_CUH

/** Starts a device function of the toolkit. */
#define CUL_FN __device__ __forceinline__
/** Starts a function that also works on the host and at compile time. */
#define CUL_CONSTEXPR __host__ __device__ __forceinline__ constexpr

namespace cul {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

/** Stands for an absent type, such as the values of a sort that has only keys. */
struct none {};

namespace detail {
template <bool Condition, class A, class B>
struct choose {
    using type = A;
};
template <class A, class B>
struct choose<false, A, B> {
    using type = B;
};
template <class T>
struct unqualified {
    using type = T;
};
template <class T>
struct unqualified<const T> : unqualified<T> {};
template <class T>
struct unqualified<T &> : unqualified<T> {};
} // namespace detail

template <bool Condition, class A, class B>
using conditional = typename detail::choose<Condition, A, B>::type;

/** T without a reference or const. As a parameter's type it takes no part in deduction. */
template <class T>
using plain = typename detail::unqualified<T>::type;

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <class T, class... Choices>
constexpr bool is_one_of = (is_same<T, Choices> || ...);

template <class T>
constexpr bool is_signed =
    is_one_of<T, i8, i16, i32, long, i64> || (is_same<T, char> && char(-1) < 0);
template <class T>
constexpr bool is_integer = is_signed<T> || is_one_of<T, char, u8, u16, u32, unsigned long, u64>;
/** True for f32 and f64; half.cuh adds f16 and bf16. */
template <class T>
constexpr bool is_float = is_one_of<T, f32, f64>;

/** The unsigned integer of 1, 2, 4 or 8 bytes. */
template <int Bytes>
using unsigned_of =
    conditional<Bytes == 1, u8, conditional<Bytes == 2, u16, conditional<Bytes == 4, u32, u64>>>;

/** What moves `Bytes` bytes in one instruction, for a power of two up to 16. */
template <int Bytes>
using word_of = conditional<Bytes >= 16, uint4, unsigned_of<Bytes>>;

/** Room for a T that is never constructed, so that it may stand in shared memory. */
template <class T>
struct uninitialized {
    alignas(T) unsigned char bytes[sizeof(T)];

    CUL_FN T &get() {
        return *reinterpret_cast<T *>(bytes);
    }
    CUL_FN const T &get() const {
        return *reinterpret_cast<const T *>(bytes);
    }
};

/** The bytes of `from` as a To. Where To is the larger, its other bytes are zero. */
template <class To, class From>
CUL_FN To copy_bits(const From &from) {
    union result {
        CUL_FN result() : bytes{} {}
        unsigned char bytes[sizeof(To)];
        To value;
    } out;
    // Copied by its type first, since memcpy would read memory a byte at a time.
    struct holder {
        From value;
    };
    const holder local = reinterpret_cast<const holder &>(from);
    memcpy(&out, &local, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return out.value;
}

/** The bytes of `from` as a To of the same size. */
template <class To, class From>
CUL_FN To bit_cast(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "bit_cast needs types of one size");
    return copy_bits<To>(from);
}

template <class T>
CUL_FN void swap(T &a, T &b) noexcept {
    const T kept = a;
    a = b;
    b = kept;
}

/** The greatest value of a number type; infinity for floats. */
template <class T>
CUL_FN T highest() {
    if constexpr (is_float<T>) {
        return T(bit_cast<f32>(0x7f800000u));
    } else {
        return T(unsigned_of<sizeof(T)>(~0ull) >> (is_signed<T> ? 1 : 0));
    }
}

/** The least value of a number type; minus infinity for floats. */
template <class T>
CUL_FN T lowest() {
    if constexpr (is_float<T>) {
        return T(bit_cast<f32>(0xff800000u));
    } else {
        return T(~highest<T>());
    }
}

/** False for every integer. */
template <class T>
CUL_FN bool is_nan(T value) {
    if constexpr (is_float<T>) {
        return value != value; // NOLINT(misc-redundant-expression)
    } else {
        return false;
    }
}

} // namespace cul

#endif
