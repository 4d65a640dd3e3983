// Lower and upper bounds by binary search. Every search takes the same number of steps, so a thread
// runs several side by side, and the first steps of all hit the same cached lines.
#ifndef CULVERT_KERNELS_BOUNDS_CUH
#define CULVERT_KERNELS_BOUNDS_CUH

#include "folds.cuh"
#include "indices.cuh"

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
    static constexpr int threads = CULI_THREADS;
    static constexpr int blocks = 1;
    static constexpr int rows = CULI_ITEMS_IN_FLIGHT;

    CUL_FN static void run(const arguments &a, user_state state) {
        const Order before(a, state);
        const T *sorted = pointer<const T>(a.sorted);
        const u64 first = u64(blockIdx.x) * threads * rows + threadIdx.x;
        if (first >= a.count) {
            return;
        }
        T values[rows];
        u64 passed[rows] = {};
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            const u64 at = first + row * threads;
            values[row] = pointer<const T>(a.values)[at < a.count ? at : first];
        }
        // The answer is one of the `choices` places from `passed` on.
#pragma unroll 1
        for (u64 choices = a.sorted_count + 1; choices > 1; choices -= choices / 2) {
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                const T probe = sorted[passed[row] + choices / 2 - 1];
                if (a.upper != 0 ? !before(values[row], probe) : before(probe, values[row])) {
                    passed[row] += choices / 2;
                }
            }
        }
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            if (first + row * threads < a.count) {
                write_index(a.positions, first + row * threads, passed[row]);
            }
        }
    }
};

} // namespace culi

#endif
