// Element-wise functions. Reads each input once and writes the output, in vectors that follow the
// output's alignment. A thread reads its elements before it writes them, so in place is safe.
#ifndef CULVERT_KERNELS_TRANSFORM_CUH
#define CULVERT_KERNELS_TRANSFORM_CUH

#include "folds.cuh"
#include "inputs.cuh"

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
        int width = alignof(Out) < sizeof(Out) ? 1 : vector_size<Out>;
        ((width = cul::min(width, vector_size<In>)), ...);
        return width;
    }

    // A thread's `Rows` vectors of `Width` elements, from vector `first` of the `count` that follow
    // element `start`. Unless they are Regular, which is aligned and all there, rows past the end
    // repeat the thread's first, and are dropped.
    template <int Width, int Rows, bool Regular>
    struct batch {
        const arguments &a;
        u64 start, first, count;

        CUL_FN u64 index(int row) const {
            return (first + row * threads) * Width;
        }
        CUL_FN bool exists(int row) const {
            return Regular || first + row * threads < count;
        }

        template <class T>
        CUL_FN array<vector<T, Width>, Rows> read(int input) const {
            array<vector<T, Width>, Rows> loaded;
#pragma unroll
            for (int row = 0; row < Rows; ++row) {
                loaded[row] = read_vector < Width,
                Regular && Width != 1 > (pointer<const T>(a.inputs[input]) + start,
                                         index(exists(row) ? row : 0));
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
                        results[i] =
                            map.template apply<Out>(start + index(row) + i, loaded[row][i]...);
                    }
                    Out *target = pointer<Out>(a.output) + start + index(row);
                    if constexpr (Width > 1) {
                        store_vector<cache::l2_only>(target, results);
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
        constexpr tuple<In..., none> *inputs = nullptr;
        const Map map(a.masks, state);
        const u64 tile = u64(blockIdx.x) * threads * rows;
        const u64 first = tile + threadIdx.x;
        if (a.aligned != 0 && tile + threads * rows <= a.vectors) {
            batch<width, rows, true>{a, a.head, first}.finish(map, inputs);
        } else if (first < a.vectors) {
            batch<width, rows, false>{a, a.head, first, a.vectors}.finish(map, inputs);
        }
        if (width > 1 && blockIdx.x == 0) {
            const u64 odd = threadIdx.x < a.head ? threadIdx.x : threadIdx.x + a.vectors * width;
            if (odd < a.count) {
                batch<1, 1, true>{a, odd}.finish(map, inputs);
            }
        }
    }
};

template <class Fold, class T = typename Fold::item>
using combine = transform<builtin_map<Fold>, T, T, T>;

} // namespace culi

#endif
