// Array, span and tuple: trivially copyable where their elements are, so they can be kernel
// arguments and be shuffled. None checks an index.
#ifndef CULVERT_DEVICE_CONTAINERS_CUH
#define CULVERT_DEVICE_CONTAINERS_CUH

#include <culvert/device/math.cuh>

namespace cul {

template <class T, int Size>
struct array {
    T items[Size];

    CUL_CONSTEXPR T &operator[](int index) {
        return items[index];
    }
    CUL_CONSTEXPR const T &operator[](int index) const {
        return items[index];
    }
    CUL_CONSTEXPR static int size() {
        return Size;
    }
    CUL_CONSTEXPR T *begin() {
        return items;
    }
    CUL_CONSTEXPR T *end() {
        return items + Size;
    }
    CUL_CONSTEXPR const T *begin() const {
        return items;
    }
    CUL_CONSTEXPR const T *end() const {
        return items + Size;
    }
};

/** Elements that someone else owns. */
template <class T>
struct span {
    T *data;
    u64 count;

    CUL_CONSTEXPR T &operator[](u64 index) const {
        return data[index];
    }
    CUL_CONSTEXPR u64 size() const {
        return count;
    }
    CUL_CONSTEXPR bool empty() const {
        return count == 0;
    }
    CUL_CONSTEXPR T *begin() const {
        return data;
    }
    CUL_CONSTEXPR T *end() const {
        return data + count;
    }
    /** Up to `length` elements from `first`, cut to what there is. */
    CUL_CONSTEXPR span subspan(u64 first, u64 length = ~0ull) const {
        const u64 start = cul::min(first, count);
        return {data + start, cul::min(length, count - start)};
    }
};

/** Make one with make_tuple() and read it with get<I>(). Tuples compare lexicographically. */
template <class First, class... Rest>
struct tuple {
    First first;
    tuple<Rest...> rest;
};

template <class Last>
struct tuple<Last> {
    Last first;
};

template <class First, class... Rest>
CUL_CONSTEXPR tuple<First, Rest...> make_tuple(First first, Rest... rest) {
    if constexpr (sizeof...(Rest) == 0) {
        return {first};
    } else {
        return {first, cul::make_tuple(rest...)};
    }
}

template <int Index, class Tuple>
CUL_CONSTEXPR auto &get(Tuple &&from) {
    if constexpr (Index == 0) {
        return from.first;
    } else {
        return cul::get<Index - 1>(from.rest);
    }
}

template <class... Types>
CUL_CONSTEXPR bool operator==(const tuple<Types...> &a, const tuple<Types...> &b) {
    if constexpr (sizeof...(Types) == 1) {
        return a.first == b.first;
    } else {
        return a.first == b.first && a.rest == b.rest;
    }
}

template <class... Types>
CUL_CONSTEXPR bool operator<(const tuple<Types...> &a, const tuple<Types...> &b) {
    if constexpr (sizeof...(Types) == 1) {
        return a.first < b.first;
    } else {
        return a.first < b.first || (!(b.first < a.first) && a.rest < b.rest);
    }
}

} // namespace cul

#endif
