// What the sorting benchmarks share: keys on the GPU, and a timed contest with CUB.
#ifndef CULVERT_BENCH_SORT_RIG_CUH
#define CULVERT_BENCH_SORT_RIG_CUH

#include "../../tests/sort/keys.h"
#include "peers.h"
#include "support/bench.h"

#include <culvert/culvert.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace rig {

inline cul_device gpu;
inline cul_stream stream;
inline cudaStream_t native;
inline bool all_agree = true;
// Takes the best of a few short batches, so that a sweep of hundreds of cells lasts seconds.
inline bool quick = false;

inline void check(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        abort();
    }
}

inline void wait() {
    CUL_CHECK(cul_stream_wait(stream));
}

class device_array {
    cul_buffer buffer{};

  public:
    cul_span span{};
    void *address = nullptr;

    device_array(cul_type type, uint64_t count) {
        CUL_CHECK(cul_buffer_create(stream, count * cul_type_size(type), nullptr, &buffer));
        CUL_CHECK(cul_buffer_address(buffer, &address));
        span = cul_span_of(buffer, type, 0, count);
        CUL_CHECK(cul_memset(stream, span, 0));
    }
    device_array(const device_array &) = delete;
    device_array &operator=(const device_array &) = delete;
    ~device_array() {
        CUL_CHECK(cul_buffer_release(buffer));
    }

    template <class T>
    T *as() const {
        return static_cast<T *>(address);
    }

    template <class T>
    std::vector<T> download() const {
        std::vector<T> host(span.count);
        CUL_CHECK(cul_download(stream, host.data(), span));
        return host;
    }
};

constexpr unsigned blocks = 4096;
constexpr unsigned threads = 256;

template <class Key>
__global__ void generate(Key *keys, key_source source) {
    for (uint64_t i = blockIdx.x * threads + threadIdx.x; i < source.count; i += blocks * threads) {
        keys[i] = Key(key_at(source, i));
    }
}

static __global__ void number(uint32_t *values, uint64_t count) {
    for (uint64_t i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) {
        values[i] = i;
    }
}

static __global__ void compare(const uint8_t *one, const uint8_t *other, uint64_t bytes,
                               int *differs) {
    for (uint64_t i = blockIdx.x * threads + threadIdx.x; i < bytes; i += blocks * threads) {
        if (one[i] != other[i]) {
            *differs = 1;
        }
    }
}

inline bool same(const device_array &one, const device_array &other) {
    const device_array differs(CUL_I32, 1);
    compare<<<blocks, threads, 0, native>>>(one.as<uint8_t>(), other.as<uint8_t>(),
                                            one.span.count * one.span.element_size,
                                            differs.as<int>());
    return differs.download<int>()[0] == 0;
}

struct key_format {
    cul_type type;
    // Zero for integers.
    unsigned mantissa;
};

// Microseconds for each call.
template <class Call>
double time_of(Call call) {
    if (!quick) {
        return bench_time(call, wait);
    }
    const auto batch = [&](int calls) {
        const double start = bench_now_us();
        for (int i = 0; i < calls; i++) {
            call();
        }
        wait();
        return (bench_now_us() - start) / calls;
    };
    batch(1);
    const double once = batch(1);
    const int calls = int(600 / once) + 1;
    return once > 2000 ? std::min(once, batch(1))
                       : std::min({batch(calls), batch(calls), batch(calls)});
}

// One cell's keys, and room for both sides' results.
struct contest {
    std::string cell;
    device_array keys, ours, theirs;
    peer_call call{};

    contest(std::string name, const key_format &key, key_shape shape, uint64_t count,
            uint64_t out_count)
        : cell(std::move(name)), keys(key.type, count), ours(key.type, out_count),
          theirs(key.type, out_count) {
        const key_source source{shape, 8 * keys.span.element_size, key.mantissa, count, 1};
        const auto make = [&](auto *first) {
            generate<<<blocks, threads, 0, native>>>(first, source);
        };
        source.bits == 8    ? make(keys.as<uint8_t>())
        : source.bits == 16 ? make(keys.as<uint16_t>())
        : source.bits == 32 ? make(keys.as<uint32_t>())
                            : make(keys.as<uint64_t>());
        call.stream = native;
        call.keys = keys.address;
        call.keys_out = theirs.address;
        call.count = int(count);
    }

    // With `once`, a rough time from the second of two calls.
    double time_peer(peer entry, bool once = false) {
        call.scratch = nullptr;
        check(entry(call));
        const device_array scratch(CUL_U8, call.scratch_bytes + 1);
        call.scratch = scratch.address;
        if (!once) {
            return time_of([&] { check(entry(call)); });
        }
        check(entry(call));
        wait();
        const double start = bench_now_us();
        check(entry(call));
        wait();
        return bench_now_us() - start;
    }

    template <class Ours>
    void run(Ours ours_call, peer entry, const char *reference = "CUB") {
        const double reference_us = time_peer(entry);
        const double ours_us = time_of([&] { CUL_CHECK(ours_call()); });
        bench_report(cell.c_str(), ours_us, reference_us, reference);
    }

    void expect(bool agree) const {
        if (!agree) {
            fprintf(stderr, "%s: the result differs from CUB's\n", cell.c_str());
            all_agree = false;
        }
    }
};

inline std::string cell_name(const char *call, const key_format &key, const std::string &shape,
                             uint64_t count) {
    const bool is_power = count >= 1024 && (count & (count - 1)) == 0;
    return std::string(call) + "." + cul_type_name(key.type) + "." + shape +
           (shape.empty() ? "" : ".") +
           (is_power ? "2^" + std::to_string(__builtin_ctzll(count)) : std::to_string(count));
}

constexpr uint64_t two_to(int power) {
    return uint64_t(1) << power;
}

inline void open(int argc, char **argv) {
    bench_init(argc, argv);
    CUL_CHECK(cul_device_open(0, &gpu));
    CUL_CHECK(cul_stream_create(gpu, nullptr, &stream));
    CUL_CHECK(cul_stream_native(stream, &native));
}

// Gives the program's exit status.
inline int close() {
    CUL_CHECK(cul_device_close(gpu));
    return all_agree ? 0 : 1;
}

} // namespace rig

#endif
