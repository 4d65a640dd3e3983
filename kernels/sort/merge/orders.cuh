// The orders in which keys can be merged. Each compares two keys as they are stored.
#ifndef CULVERT_KERNELS_SORT_MERGE_ORDERS_CUH
#define CULVERT_KERNELS_SORT_MERGE_ORDERS_CUH

#include "sort/codes.cuh"
#include "sort/merge/layout.h"
#include "user.cuh"

#include <culvert/device/operators.cuh>

namespace culi::sorting::merging {

// The sign and the direction are data. Narrow keys are compared at the top of a word.
template <class Key>
struct by_integer {
    using key = Key;
    using code = code_of<Key>;
    static constexpr int unused = bit_count<code> - bit_count<Key>;
    code factor, mask;

    CUL_FN by_integer(const culi_merge_arguments &a, user_state)
        : factor(code(a.order.flip | 1) << unused),
          mask(code(a.order.flip ^ a.order.shift) << unused) {}

    // Multiplying has a pipeline of its own, which has less to do than that for logic.
    CUL_FN code code_for(Key from) const {
        return sizeof(Key) == 8 ? from ^ mask : from * factor + mask;
    }
    CUL_FN bool operator()(Key one, Key other) const {
        return code_for(one) < code_for(other);
    }
};

// Takes the floats' bits. Both 16-bit formats share one kernel, through their codes.
template <class Key>
struct by_float {
    using key = Key;
    const culi_sort_order &order;

    CUL_FN by_float(const culi_merge_arguments &a, user_state) : order(a.order) {}
    CUL_FN bool operator()(Key one, Key other) const {
        if constexpr (sizeof(Key) == 2) {
            const coder<Key, true> codec{order};
            return codec.template encode_as<true>(one) < codec.template encode_as<true>(other);
        } else {
            using real = conditional<sizeof(Key) == 4, f32, f64>;
            const bool down = u32(order.flip) != 0;
            return less{}(bit_cast<real>(down ? other : one), bit_cast<real>(down ? one : other));
        }
    }
};

template <class Key, class User, bool Descending>
struct by_user {
    using key = Key;
    user_test<User> before;

    CUL_FN by_user(const culi_merge_arguments &, user_state state) : before{state} {}
    CUL_FN bool operator()(const Key &one, const Key &other) const {
        return Descending ? before(other, one) : before(one, other);
    }
};

} // namespace culi::sorting::merging

#endif
