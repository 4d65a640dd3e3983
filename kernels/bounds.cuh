// Lower and upper bounds by binary search. Every search takes the same number of steps, so a thread
// runs several side by side. Where there are many, their first steps go through a tree of samples
// in shared memory.
#ifndef CULVERT_KERNELS_BOUNDS_CUH
#define CULVERT_KERNELS_BOUNDS_CUH

#include "folds.cuh"
#include "indices.cuh"

#include <culvert/device/shared.cuh>

namespace culi {

template <class T>
struct builtin_order {
    extreme<T> order;

    CUL_FN builtin_order(const culi_bounds_arguments &a, user_state state)
        : order(&a.sign_bit, state) {}
    CUL_FN bool operator()(T a, T b) const {
        return less{}(order.lift(a), order.lift(b));
    }
};

template <class User>
struct user_order : user_test<User> {
    CUL_FN user_order(const culi_bounds_arguments &, user_state state) : user_test<User>{state} {}
};

template <class T, class Order = builtin_order<T>>
struct bounds {
    using arguments = culi_bounds_arguments;
    static constexpr int threads = CULI_BOUNDS_THREADS(sizeof(T));
    static constexpr int blocks = 1;
    static constexpr int rows = CULI_ITEMS_IN_FLIGHT;

    // Node 1 is the root, and the children of node n are 2n and 2n + 1.
    CUL_FN static void take_samples(const arguments &a, T *tree) {
#pragma unroll 4
        for (u32 node = 1 + threadIdx.x; node < 1u << a.levels; node += blockDim.x) {
            const int depth = log2_floor(node);
            const u32 rank = (2 * (node - (1 << depth)) + 1) << (a.levels - 1 - depth);
            tree[node] = pointer<const T>(a.sorted)[cul::min(rank * a.stride, a.sorted_count) - 1];
        }
        __syncthreads();
    }

    // `passes(probe, value)` says whether the answer lies beyond the probe.
    template <class Passes>
    CUL_FN static void search(const arguments &a, const T *tree, Passes passes) {
        const T *sorted = pointer<const T>(a.sorted);
        const u64 hop = u64(gridDim.x) * blockDim.x;
#pragma unroll 1
        for (u64 first = u64(blockIdx.x) * blockDim.x + threadIdx.x; first < a.count;
             first += rows * hop) {
            T values[rows];
            u32 nodes[rows];
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                // Rows past the end all search alike, which costs the memory nothing.
                values[row] = pointer<const T>(a.values)[cul::min(first + row * hop, a.count - 1)];
                nodes[row] = 1;
            }
#pragma unroll 1
            for (u32 level = 0; level < a.levels; ++level) {
#pragma unroll
                for (int row = 0; row < rows; ++row) {
                    nodes[row] = 2 * nodes[row] + passes(tree[nodes[row]], values[row]);
                }
            }
            // The answer is one of the `choices` places from `passed` on.
            const T *passed[rows];
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                passed[row] = sorted + cul::min((nodes[row] - (1u << a.levels)) * a.stride,
                                                a.sorted_count + 1 - a.stride);
            }
#pragma unroll 1
            for (u64 choices = a.stride; choices > 1; choices -= choices / 2) {
                T probes[rows];
#pragma unroll
                for (int row = 0; row < rows; ++row) {
                    probes[row] = passed[row][choices / 2 - 1];
                }
#pragma unroll
                for (int row = 0; row < rows; ++row) {
                    passed[row] += passes(probes[row], values[row]) ? choices / 2 : 0;
                }
            }
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                if (first + row * hop < a.count) {
                    write_index(a.positions, first + row * hop, passed[row] - sorted);
                }
            }
        }
    }

    CUL_FN static void run(const arguments &a, user_state state) {
        const Order before(a, state);
        T *tree = dynamic_shared<T>();
        take_samples(a, tree);
        if (a.upper != 0) {
            search(a, tree, [&](const T &probe, const T &value) { return !before(value, probe); });
        } else {
            search(a, tree, before);
        }
    }
};

} // namespace culi

#endif
