// The toolkit's block collectives, each beside the fastest of CUB's algorithms for the same job.
#include "blocks.cuh"
#include "support/bench.h"

#include <culvert/device/block.cuh>
#include <culvert/device/sort.cuh>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

struct reduction {
    using storage = cul::block_reducer<float, threads>;

    __device__ static void run(storage &shared, float (&items)[1]) {
        const float total = shared.reduce(items[0], cul::plus{});
        items[0] = threadIdx.x == 0 ? total : items[0];
    }
};

struct scan {
    using storage = cul::block_scanner<uint32_t, threads>;

    __device__ static void run(storage &shared, uint32_t (&items)[1]) {
        shared.inclusive_scan(items, cul::plus{});
    }
};

struct sort {
    using storage = cul::block_sorter<uint32_t, threads, sort_items>;

    __device__ static void run(storage &shared, uint32_t (&keys)[sort_items]) {
        scramble(keys);
        shared.sort(keys);
    }
};

constexpr int blocks = 8192;
constexpr size_t words = size_t(blocks) * threads * sort_items;

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorName(error));
        abort();
    }
}

// `make` gives each input word. Float inputs are small whole numbers, so all sums are exact.
template <class Make>
static void race(const char *cell, block_kernel ours, const std::vector<block_kernel> &peers,
                 int rounds, Make make) {
    if (!bench_wanted(cell)) {
        return;
    }
    std::vector<uint32_t> host(words);
    for (size_t i = 0; i < words; ++i) {
        host[i] = make(uint32_t((i * i * 0x9e3779b97f4a7c15u) >> 32));
    }
    uint32_t *memory;
    check(cudaMalloc(&memory, 2 * words * sizeof(uint32_t)));
    check(cudaMemcpy(memory, host.data(), words * sizeof(uint32_t), cudaMemcpyHostToDevice));
    const auto time = [&](block_kernel kernel, std::vector<uint32_t> &results) {
        check(cudaMemset(memory + words, 0, words * sizeof(uint32_t)));
        const double us =
            bench_time([&] { kernel<<<blocks, threads>>>(memory + words, memory, rounds); },
                       [] { check(cudaDeviceSynchronize()); });
        check(cudaMemcpy(results.data(), memory + words, words * sizeof(uint32_t),
                         cudaMemcpyDeviceToHost));
        return us;
    };
    const double our_time = time(ours, host);
    double best = INFINITY;
    std::vector<uint32_t> theirs(words);
    for (const block_kernel peer : peers) {
        best = std::min(best, time(peer, theirs));
        check(theirs == host ? cudaSuccess : cudaErrorAssert);
    }
    check(cudaFree(memory));
    bench_report(cell, our_time, best, "CUB");
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    const auto same = [](uint32_t bits) { return bits; };
    race("block.reduce.f32", repeat<reduction, float, 1>, cub_reductions(), 100,
         [](uint32_t bits) { return bits % 2 == 0 ? 0x3f800000u : 0x40000000u; });
    race("block.scan.u32", repeat<scan, uint32_t, 1>, cub_scans(), 100, same);
    race("block.sort.u32", repeat<sort, uint32_t, sort_items>, cub_sorts(), 4, same);
    return 0;
}
