// Loads and stores of any trivially copyable type: with a cache hint, as vectors, or ordered.
#ifndef CULVERT_DEVICE_MEMORY_CUH
#define CULVERT_DEVICE_MEMORY_CUH

#include <culvert/device/containers.cuh>
#include <culvert/device/ptx.cuh>

namespace cul {

/** Hints other than `normal` need a global address. */
enum class cache {
    normal,
    read_only, ///< Nothing writes the data during this kernel. Loads only.
    l2_only,   ///< Bypasses L1, and so sees what other blocks have written and fenced.
    streaming, ///< Used once, and evicted first.
    uncached,  ///< Fetches again, or writes through.
};

template <class T>
CUL_FN bool is_aligned(const T *address, u64 bytes) {
    return (reinterpret_cast<u64>(address) & (bytes - 1)) == 0;
}

/** `Size` items, aligned so that they move in the widest accesses that their size allows. */
template <class T, int Size>
struct alignas(cul::max(gcd(sizeof(T) * Size, 16), alignof(T))) vector : array<T, Size> {};

/** How many T fill a 16-byte access; 1 where they do not divide it. */
template <class T>
constexpr int vector_size = 16 % sizeof(T) == 0 ? int(16 / sizeof(T)) : 1;

namespace detail {
template <class T>
using aligned_word = word_of<int(alignof(T))>;
template <class T>
using aligned_words = array<aligned_word<T>, int(sizeof(T) / sizeof(aligned_word<T>))>;
} // namespace detail

template <cache Hint = cache::normal, class T>
CUL_FN T load(const T *address) {
    const auto *source = reinterpret_cast<const detail::aligned_word<T> *>(address);
    detail::aligned_words<T> words;
#pragma unroll
    for (int i = 0; i < words.size(); ++i) {
        if constexpr (Hint == cache::read_only) {
            words[i] = __ldg(source + i);
        } else if constexpr (Hint == cache::l2_only) {
            words[i] = __ldcg(source + i);
        } else if constexpr (Hint == cache::streaming) {
            words[i] = __ldcs(source + i);
        } else if constexpr (Hint == cache::uncached) {
            words[i] = __ldcv(source + i);
        } else {
            words[i] = source[i];
        }
    }
    return bit_cast<T>(words);
}

template <cache Hint = cache::normal, class T>
CUL_FN void store(T *address, const plain<T> &value) {
    static_assert(Hint != cache::read_only, "a store cannot be read-only");
    auto *target = reinterpret_cast<detail::aligned_word<T> *>(address);
    const auto words = bit_cast<detail::aligned_words<T>>(value);
#pragma unroll
    for (int i = 0; i < words.size(); ++i) {
#ifndef __CUDA_ARCH__
        // Clang declares the hinted stores only when it compiles for the device.
        target[i] = words[i];
#else
        if constexpr (Hint == cache::l2_only) {
            __stcg(target + i, words[i]);
        } else if constexpr (Hint == cache::streaming) {
            __stcs(target + i, words[i]);
        } else if constexpr (Hint == cache::uncached) {
            __stwt(target + i, words[i]);
        } else {
            target[i] = words[i];
        }
#endif
    }
}

/** `address` must be aligned like vector<T, Size>. */
template <int Size, cache Hint = cache::normal, class T>
CUL_FN vector<T, Size> load_vector(const T *address) {
    return cul::load<Hint>(reinterpret_cast<const vector<T, Size> *>(address));
}

/** `address` must be aligned like vector<T, Size>. */
template <cache Hint = cache::normal, class T, int Size>
CUL_FN void store_vector(T *address, const vector<T, Size> &items) {
    cul::store<Hint>(reinterpret_cast<vector<T, Size> *>(address), items);
}

/** One indivisible load that sees other blocks' stores. T has 1, 2, 4 or 8 bytes, and the address
 *  is aligned to that. */
template <class T>
CUL_FN T load_relaxed(const T *address) {
    using word = unsigned_of<sizeof(T)>;
    return bit_cast<T>(detail::load_relaxed_word(reinterpret_cast<const word *>(address)));
}

template <class T>
CUL_FN void store_relaxed(T *address, plain<T> value) {
    using word = unsigned_of<sizeof(T)>;
    detail::store_relaxed_word(reinterpret_cast<word *>(address), bit_cast<word>(value));
}

/** After it, this thread sees all that was written before the store_release() that it read. */
template <class T>
CUL_FN T load_acquire(const T *address) {
    const T value = load_relaxed(address);
    fence();
    return value;
}

template <class T>
CUL_FN void store_release(T *address, plain<T> value) {
    fence();
    store_relaxed(address, value);
}

} // namespace cul

#endif
