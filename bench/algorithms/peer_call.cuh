// Defines a peer_fn from a CUB entry and its arguments, in which `c` is the peer_call.
#ifndef CULVERT_BENCH_ALGORITHMS_PEER_CALL_CUH
#define CULVERT_BENCH_ALGORITHMS_PEER_CALL_CUH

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

#define IN(type) static_cast<const type *>(c.input)
#define OUT(type) static_cast<type *>(c.output)
#define RESULT static_cast<int64_t *>(c.result)

#endif
