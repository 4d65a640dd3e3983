// Defines a peer_fn from a CUB entry and its arguments, in which `c` is the peer_call.
#ifndef CULVERT_BENCH_ALGORITHMS_PEER_CALL_CUH
#define CULVERT_BENCH_ALGORITHMS_PEER_CALL_CUH

#include "cub_for_clang.cuh"
#include "peers.h"

#include <cstdio>
#include <cstdlib>

#define PEER(name, entry, ...)                                                                     \
    void name(const peer_call *call) {                                                             \
        const peer_call &c = *call;                                                                \
        size_t bytes = c.scratch_bytes;                                                            \
        if (entry(c.scratch, bytes, __VA_ARGS__, c.stream) != cudaSuccess) {                       \
            fputs(#name " failed\n", stderr);                                                      \
            abort();                                                                               \
        }                                                                                          \
    }

template <class T>
T *typed(const void *address) {
    return static_cast<T *>(const_cast<void *>(address));
}

#define IN(type) (typed<const type>(c.input))
#define OUT(type) (typed<type>(c.output))
#define RESULT (typed<int64_t>(c.result))

#endif
