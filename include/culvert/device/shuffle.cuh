// Shuffles of any trivially copyable type. Every lane in `mask` makes the call. `width`, a power
// of two, cuts the warp into groups. A lane whose source is outside its group keeps its value.
#ifndef CULVERT_DEVICE_SHUFFLE_CUH
#define CULVERT_DEVICE_SHUFFLE_CUH

#include <culvert/device/containers.cuh>
#include <culvert/device/index.cuh>

namespace cul {

namespace detail {
template <class T, class Move>
CUL_FN T shuffle_words(const T &value, Move move) {
    auto words = copy_bits<array<u32, int(sizeof(T) + 3) / 4>>(value);
#pragma unroll
    for (int i = 0; i < words.size(); ++i) {
        words[i] = move(words[i]);
    }
    return copy_bits<T>(words);
}
} // namespace detail

/** The value of lane `source` of this group. */
template <class T>
CUL_FN T shuffle(const T &value, int source, u32 mask = all_lanes, int width = warp_size) {
    return detail::shuffle_words(value, [=](u32 w) { return __shfl_sync(mask, w, source, width); });
}

/** The value of the lane `delta` below. */
template <class T>
CUL_FN T shuffle_up(const T &value, int delta, u32 mask = all_lanes, int width = warp_size) {
    return detail::shuffle_words(value,
                                 [=](u32 w) { return __shfl_up_sync(mask, w, delta, width); });
}

/** The value of the lane `delta` above. */
template <class T>
CUL_FN T shuffle_down(const T &value, int delta, u32 mask = all_lanes, int width = warp_size) {
    return detail::shuffle_words(value,
                                 [=](u32 w) { return __shfl_down_sync(mask, w, delta, width); });
}

/** The value of the lane whose number differs in `bits`. */
template <class T>
CUL_FN T shuffle_xor(const T &value, int bits, u32 mask = all_lanes, int width = warp_size) {
    return detail::shuffle_words(value,
                                 [=](u32 w) { return __shfl_xor_sync(mask, w, bits, width); });
}

} // namespace cul

#endif
