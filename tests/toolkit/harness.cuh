// Runs checks inside kernels. A failed one prints its line, and the program goes on.
#ifndef CULVERT_TESTS_TOOLKIT_HARNESS_CUH
#define CULVERT_TESTS_TOOLKIT_HARNESS_CUH

#include "support/test.h"

#include <culvert/device/toolkit.cuh>

using namespace cul;

static __device__ u32 failures;

#define EXPECT(...) expect((__VA_ARGS__), __LINE__, #__VA_ARGS__)

static __device__ __noinline__ void expect(bool holds, int line, const char *condition) {
    if (!holds && atomicAdd(&failures, 1) < 20) {
        printf("line %d, thread %d of %d: %s\n", line, thread_index(), thread_count(), condition);
    }
}

static __host__ __device__ inline u32 scramble(u32 x) {
    x = (x + 1) * 0x9e3779b1u;
    x = (x ^ x >> 15) * 0x85ebca6bu;
    return x ^ x >> 13;
}

// The elements `first` to `last`. Joining checks that the operands are neighbours, in order, so
// it notices padding, garbage and any swap.
template <class Index>
struct stretch {
    Index first, last;

    // Shifted, so that an initial value can stand before element 0.
    __device__ static stretch of(int first, int last) {
        first += 7;
        last += 7;
        return {Index(first), Index(last)};
    }
    __device__ bool is(int from, int to) const {
        return first == of(from, to).first && last == of(from, to).last;
    }
};

struct concatenate {
    template <class Index>
    __device__ stretch<Index> operator()(stretch<Index> a, stretch<Index> b) const {
        EXPECT(a.last + 1 == b.first);
        return {a.first, b.last};
    }
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 threads, u32 shared_bytes,
            Arguments... arguments) {
    kernel<<<grid, threads, shared_bytes>>>(arguments...);
    TEST_ASSERT(cudaGetLastError() == cudaSuccess);
}

// Zeroed memory that lasts as long as the process.
template <class T>
T *device_array(size_t count) {
    T *memory = nullptr;
    TEST_ASSERT(cudaMalloc(&memory, count * sizeof(T)) == cudaSuccess);
    TEST_ASSERT(cudaMemset(memory, 0, count * sizeof(T)) == cudaSuccess);
    return memory;
}

inline int verdict() {
    u32 count = 0;
    const cudaError_t error = cudaMemcpyFromSymbol(&count, failures, sizeof count);
    printf("%s, %u failed checks\n", cudaGetErrorName(error), count);
    return error != cudaSuccess || count != 0;
}

#endif
