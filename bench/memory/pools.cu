// Allocation and stream creation, beside the fastest pool that CUDA, CUB or PyTorch has.
#include "support/bench.h"

#include <culvert/cuda.h>
#include <culvert/culvert.h>

#include <cub/util_allocator.cuh>
#include <dlfcn.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace {

void check(cudaError_t error) {
    if (error != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
        std::exit(1);
    }
}

// A pool has a Lane for each thread, with a stream of its own.
struct Ours {
    cul_device gpu;
    // Whether the streams' native handles have been taken, which costs each call a little.
    bool shared;

    explicit Ours(bool shared) : gpu(), shared(shared) {
        CUL_CHECK(cul_device_open(0, &gpu));
    }
    ~Ours() {
        CUL_CHECK(cul_device_close(gpu));
    }

    struct Lane {
        using Block = cul_buffer;
        cul_stream stream;

        explicit Lane(Ours &pool) : stream() {
            CUstream native = nullptr;
            CUL_CHECK(cul_stream_create(pool.gpu, nullptr, &stream));
            if (pool.shared) {
                CUL_CHECK(cul_stream_native(stream, &native));
            }
        }
        Block take(size_t bytes) const {
            Block block;
            CUL_CHECK(cul_buffer_create(stream, bytes, nullptr, &block));
            return block;
        }
        void give(Block block) const {
            CUL_CHECK(cul_buffer_release(block));
        }
        void wait() const {
            CUL_CHECK(cul_stream_wait(stream));
        }
    };
};

struct Peer {
    const char *name;
    void *(*take)(size_t bytes, cudaStream_t stream);
    void (*give)(void *block, cudaStream_t stream);

    struct Lane {
        using Block = void *;
        const Peer &peer;
        cudaStream_t stream = nullptr;

        explicit Lane(const Peer &peer) : peer(peer) {
            check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        }
        Block take(size_t bytes) const {
            return peer.take(bytes, stream);
        }
        void give(Block block) const {
            peer.give(block, stream);
        }
        void wait() const {
            check(cudaStreamSynchronize(stream));
        }
    };
};

cub::CachingDeviceAllocator &cub_pool() {
    // Powers of two from 256 bytes, with no bound on what it caches.
    static auto *pool = new cub::CachingDeviceAllocator(2U, 8U);
    return *pool;
}

std::vector<Peer> find_peers() {
    cudaMemPool_t pool = nullptr;
    uint64_t threshold = UINT64_MAX;
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
    std::vector<Peer> peers = {
        {"cudaMallocAsync",
         [](size_t bytes, cudaStream_t stream) {
             void *block = nullptr;
             check(cudaMallocAsync(&block, bytes, stream));
             return block;
         },
         [](void *block, cudaStream_t stream) { check(cudaFreeAsync(block, stream)); }},
        {"CUB's caching allocator",
         [](size_t bytes, cudaStream_t stream) {
             void *block = nullptr;
             check(cub_pool().DeviceAllocate(&block, bytes, stream));
             return block;
         },
         [](void *block, cudaStream_t) { check(cub_pool().DeviceFree(block)); }}};

    void *torch = dlopen("lib/libtorch_pool.so", RTLD_NOW);
    if (torch == nullptr) {
        std::fprintf(stderr, "PyTorch's allocator is left out; `sh share/build_torch_pool` adds it "
                             "where PyTorch is installed\n");
        return peers;
    }
    peers.push_back({"PyTorch's allocator",
                     reinterpret_cast<decltype(Peer::take)>(dlsym(torch, "torch_pool_take")),
                     reinterpret_cast<decltype(Peer::give)>(dlsym(torch, "torch_pool_give"))});
    return peers;
}

template <class Pool>
double time_pair(Pool &pool, size_t bytes) {
    typename Pool::Lane lane(pool);
    return bench_time([&] { lane.give(lane.take(bytes)); }, [&] { lane.wait(); });
}

struct alignas(128) Progress {
    std::atomic<uint64_t> pairs{0};
    std::atomic<uint64_t> live{0};
    uint64_t peak = 0;
};

constexpr int live_blocks = 256;
constexpr uint64_t warm_up_pairs = 4000;

template <class Pool>
void churn(Pool &pool, std::vector<Progress> &all, int thread, const std::atomic<bool> &stop) {
    typename Pool::Lane lane(pool);
    typename Pool::Lane::Block blocks[live_blocks];
    size_t sizes[live_blocks];
    uint64_t state = 0x9e3779b97f4a7c15 * (thread + 1);
    const auto random = [&] {
        state = state * 6364136223846793005 + 1442695040888963407;
        return static_cast<uint32_t>(state >> 33);
    };
    uint64_t live = 0;
    const auto fill = [&](int at) {
        sizes[at] = 256 + random() % 256;
        sizes[at] <<= random() % 15;
        blocks[at] = lane.take(sizes[at]);
        live += sizes[at];
    };
    for (int at = 0; at < live_blocks; at++) {
        fill(at);
    }
    Progress &mine = all[thread];
    for (uint64_t pairs = 1; !stop.load(std::memory_order_relaxed); pairs++) {
        const int at = random() % live_blocks;
        lane.give(blocks[at]);
        live -= sizes[at];
        fill(at);
        // Sampling can only understate the peak, and so the memory that the pool is allowed.
        if (pairs % 64 == 0) {
            mine.pairs.store(pairs, std::memory_order_relaxed);
            mine.live.store(live, std::memory_order_relaxed);
            uint64_t total = 0;
            for (const Progress &each : all) {
                total += each.live.load(std::memory_order_relaxed);
            }
            mine.peak = std::max(mine.peak, total);
        }
    }
    for (auto block : blocks) {
        lane.give(block);
    }
    lane.wait();
}

// Microseconds of wall time for each pair, over all threads.
template <class Pool>
double time_churn(Pool &pool, int thread_count, uint64_t &peak_live) {
    std::vector<Progress> all(thread_count);
    std::atomic<bool> stop{false};
    std::vector<std::thread> threads;
    threads.reserve(thread_count);
    for (int thread = 0; thread < thread_count; thread++) {
        threads.emplace_back([&, thread] { churn(pool, all, thread, stop); });
    }
    const auto pairs = [&] {
        uint64_t total = 0;
        for (const Progress &each : all) {
            total += each.pairs;
        }
        return total;
    };
    for (const Progress &each : all) {
        while (each.pairs < warm_up_pairs) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }
    double rounds[5];
    for (double &round : rounds) {
        const double start = bench_now_us();
        const uint64_t before = pairs();
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        round = (bench_now_us() - start) / static_cast<double>(pairs() - before);
    }
    stop = true;
    for (int thread = 0; thread < thread_count; thread++) {
        threads[thread].join();
        peak_live = std::max(peak_live, all[thread].peak);
    }
    return bench_median(rounds, std::size(rounds));
}

// Reports ours, with private streams and with shared ones, against the fastest peer.
template <class Time, class After>
void compare(const std::string &cell, std::vector<Peer> &peers, Time time, After after) {
    if (!bench_wanted(cell.c_str())) {
        return;
    }
    double best = 1e30;
    const char *best_name = "";
    for (Peer &peer : peers) {
        const double us = time(peer);
        if (us < best) {
            best = us;
            best_name = peer.name;
        }
    }
    for (const bool shared : {false, true}) {
        const std::string name = shared ? cell + ".shared_stream" : cell;
        Ours ours(shared);
        bench_report(name.c_str(), time(ours), best, best_name);
        after(name, ours);
    }
}

void compare_churn(const std::string &cell, std::vector<Peer> &peers, int threads) {
    constexpr double mib = 1 << 20;
    uint64_t peak_live = 0;
    compare(
        cell, peers, [&](auto &pool) { return time_churn(pool, threads, peak_live = 0); },
        [&](const std::string &name, Ours &ours) {
            cul_pool_statistics statistics = {};
            statistics.size = sizeof statistics;
            CUL_CHECK(cul_pool_get_statistics(ours.gpu, CUL_MEMORY_DEVICE, &statistics));
            bench_report((name + ".reserved_MiB").c_str(), statistics.peak_reserved_bytes / mib,
                         1.3 * peak_live / mib + 64, "1.3 x peak live + 64");
        });
}

void compare_streams() {
    const char *cell = "stream.create_release";
    if (!bench_wanted(cell)) {
        return;
    }
    const Ours ours(false);
    const double our_us = bench_time(
        [&] {
            cul_stream stream;
            CUL_CHECK(cul_stream_create(ours.gpu, nullptr, &stream));
            CUL_CHECK(cul_stream_release(stream));
        },
        [] {});
    const double their_us = bench_time(
        [] {
            CUstream stream = nullptr;
            CUL_CHECK(cul_cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
            CUL_CHECK(cul_cuStreamDestroy(stream));
        },
        [] {});
    bench_report(cell, our_us, their_us, "cuStreamCreate and cuStreamDestroy");
}

} // namespace

int main(int argc, char **argv) {
    bench_init(argc, argv);
    check(cudaSetDevice(0));
    std::vector<Peer> peers = find_peers();
    const std::pair<const char *, size_t> pairs[] = {
        {"1MiB", 1 << 20}, {"100B", 100}, {"777MB", 777000000}};
    for (const auto &pair : pairs) {
        compare(
            std::string("alloc.pair.") + pair.first, peers,
            [&](auto &pool) { return time_pair(pool, pair.second); }, [](auto &&...) {});
    }
    compare_churn("alloc.churn.1thread", peers, 1);
    compare_churn("alloc.churn.8threads", peers, 8);
    compare_streams();
}
