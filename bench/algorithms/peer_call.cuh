// Defines a peer_fn from its types and a CUB entry, in whose arguments `c` is the peer_call and T
// the type.
#ifndef CULVERT_BENCH_ALGORITHMS_PEER_CALL_CUH
#define CULVERT_BENCH_ALGORITHMS_PEER_CALL_CUH

#include "cub_for_clang.cuh"
#include "types.cuh"

#include <cuda/std/functional>
#include <type_traits>

#define UNPACK(...) __VA_ARGS__

#define PEER_FROM(name, types, ...)                                                                \
    void name(const peer_call *call) {                                                             \
        const peer_call &c = *call;                                                                \
        with_type<UNPACK types>(c.type, #name, [&](auto choice) {                                  \
            using T = typename decltype(choice)::type;                                             \
            [[maybe_unused]] size_t bytes = c.scratch_bytes;                                       \
            return __VA_ARGS__;                                                                    \
        });                                                                                        \
    }

#define PEER(name, types, entry, ...)                                                              \
    PEER_FROM(name, types, entry(c.scratch, bytes, __VA_ARGS__, c.stream))

#define IN(type) (static_cast<const type *>(c.input))
#define SECOND_IN(type) (static_cast<const type *>(c.second_input))
#define OUT(type) (static_cast<type *>(c.output))
#define SECOND_OUT(type) (static_cast<type *>(c.second_output))
#define RESULT (static_cast<int64_t *>(c.result))

// Halves are added in f32, as Culvert adds them.
template <class T>
using total_of =
    std::conditional_t<std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>, float, T>;

struct add_in_f32 {
    __device__ float operator()(float a, float b) const {
        return a + b;
    }
};

template <class T>
using add = std::conditional_t<std::is_same_v<T, total_of<T>>, cuda::std::plus<>, add_in_f32>;

#endif
