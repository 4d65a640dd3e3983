// Element-wise functions. Reads each input once and writes the output, 16 bytes at a time where
// all are aligned. A thread reads its elements before it writes them, so in place is safe.
#ifndef CULVERT_KERNELS_TRANSFORM_CUH
#define CULVERT_KERNELS_TRANSFORM_CUH

#include "folds.cuh"

#include <culvert/device/memory.cuh>

namespace culi {

template <class Fold>
struct builtin_map {
    using item = typename Fold::item;
    Fold fold;

    CUL_FN builtin_map(const u64 *masks, user_state state) : fold(masks, state) {}
    template <class>
    CUL_FN item apply(u64, item a, item b) const {
        return fold.lower(fold(fold.lift(a), fold.lift(b)));
    }
};

// With no inputs, the function gets the index.
template <class User>
struct user_map {
    user_state state;

    CUL_FN user_map(const u64 *, user_state states) : state(states) {}
    template <class Out, class... In>
    CUL_FN Out apply(u64 index, const In &...items) const {
        if constexpr (sizeof...(In) == 0) {
            return User::template call<Out>(state, element_index{index});
        } else {
            return User::template call<Out>(state, items...);
        }
    }
};

template <class Map, class Out, class... In>
struct transform {
    using arguments = culi_transform_arguments;
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks =
        (sizeof(Out) + ... + sizeof(In)) <= 16 && sizeof...(In) <= 2 ? 6 : 1;
    static constexpr int rows = CULI_TRANSFORM_VECTORS;

    CUL_CONSTEXPR static int common_width() {
        int width = vector_size<Out>;
        ((width = cul::min(width, vector_size<In>)), ...);
        return width;
    }

    // Each thread takes `Rows` runs of `Width` elements. Unless Whole, rows past the end repeat the
    // thread's first, and are dropped.
    template <int Width, int Rows, bool Whole>
    struct batch {
        const arguments &a;
        u64 first;

        CUL_FN u64 index(int row) const {
            return first + row * threads * Width;
        }
        CUL_FN bool exists(int row) const {
            return Whole || index(row) < a.count;
        }

        template <class T>
        CUL_FN array<vector<T, Width>, Rows> read(int input) const {
            array<vector<T, Width>, Rows> loaded;
#pragma unroll
            for (int row = 0; row < Rows; ++row) {
                const T *source = pointer<const T>(a.inputs[input]) + index(exists(row) ? row : 0);
                if constexpr (Whole) {
                    loaded[row] = load_vector<Width>(source);
                } else {
                    loaded[row][0] = *source;
                }
            }
            return loaded;
        }

        // Reads the inputs that are still to come, and then writes the results.
        template <class... Loaded>
        CUL_FN void finish(const Map &map, tuple<none> *, const Loaded &...loaded) const {
#pragma unroll
            for (int row = 0; row < Rows; ++row) {
                if (exists(row)) {
                    vector<Out, Width> results;
#pragma unroll
                    for (int i = 0; i < Width; ++i) {
                        results[i] = map.template apply<Out>(index(row) + i, loaded[row][i]...);
                    }
                    Out *target = pointer<Out>(a.output) + index(row);
                    if constexpr (Whole) {
                        store_vector(target, results);
                    } else {
                        *target = results[0];
                    }
                }
            }
        }

        template <class Next, class After, class... Rest, class... Loaded>
        CUL_FN void finish(const Map &map, tuple<Next, After, Rest...> *,
                           const Loaded &...loaded) const {
            finish(map, static_cast<tuple<After, Rest...> *>(nullptr), loaded...,
                   read<Next>(sizeof...(Loaded)));
        }
    };

    CUL_FN static void run(const arguments &a, user_state state) {
        constexpr int width = common_width();
        constexpr int tile = threads * rows * width;
        constexpr tuple<In..., none> *inputs = nullptr;
        const Map map(a.masks, state);
        const u64 start = u64(blockIdx.x) * tile;
        if (a.aligned != 0 && start + tile <= a.count) {
            batch<width, rows, true>{a, start + threadIdx.x * width}.finish(map, inputs);
            return;
        }
        constexpr int odd_rows = cul::min(rows * width, 8);
        const u64 end = cul::min(start + tile, a.count);
#pragma unroll 1
        for (u64 first = start + threadIdx.x; first < end; first += odd_rows * threads) {
            batch<1, odd_rows, false>{a, first}.finish(map, inputs);
        }
    }
};

template <class Fold, class T = typename Fold::item>
using combine = transform<builtin_map<Fold>, T, T, T>;

} // namespace culi

#endif
