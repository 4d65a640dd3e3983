// The frame in which block collectives are timed. A block repeats one, each round on the results
// of the last, so that the collective and not memory sets the pace.
#ifndef CULVERT_BENCH_ALGORITHMS_BLOCKS_CUH
#define CULVERT_BENCH_ALGORITHMS_BLOCKS_CUH

#include <cstdint>
#include <vector>

constexpr int threads = 256;
constexpr int sort_items = 8;

// Reads and writes `Items` words for each thread.
using block_kernel = void (*)(uint32_t *output, const uint32_t *input, int rounds);

template <class Collective, class T, int Items>
__global__ void __launch_bounds__(threads)
    repeat(uint32_t *output, const uint32_t *input, int rounds) {
    __shared__ typename Collective::storage storage;
    const uint32_t first = (blockIdx.x * threads + threadIdx.x) * Items;
    T items[Items];
    memcpy(items, input + first, sizeof items);
    for (int round = 0; round < rounds; ++round) {
        Collective::run(storage, items);
    }
    memcpy(output + first, items, sizeof items);
}

// Puts sorted keys out of order again.
__device__ inline void scramble(uint32_t (&keys)[sort_items]) {
    for (uint32_t &key : keys) {
        key *= 0x9e3779b1u;
    }
}

// Each of CUB's algorithms for the job.
std::vector<block_kernel> cub_reductions();
std::vector<block_kernel> cub_scans();
std::vector<block_kernel> cub_sorts();

#endif
