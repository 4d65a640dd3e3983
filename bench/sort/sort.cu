// Times every sorting call beside CUB, and checks that both give the same result.
//
// The cells whose size is a power of two have targets. The others sweep distributions and sizes.
#include "../../tests/sort/keys.h"
#include "peers.h"
#include "support/bench.h"

#include <culvert/culvert.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

namespace {

cul_stream stream;
cudaStream_t native;
bool all_agree = true;

void check(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        abort();
    }
}

void wait() {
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

__global__ void number(uint32_t *values, uint64_t count) {
    for (uint64_t i = blockIdx.x * threads + threadIdx.x; i < count; i += blocks * threads) {
        values[i] = i;
    }
}

__global__ void compare(const uint8_t *one, const uint8_t *other, uint64_t bytes, int *differs) {
    for (uint64_t i = blockIdx.x * threads + threadIdx.x; i < bytes; i += blocks * threads) {
        if (one[i] != other[i]) {
            *differs = 1;
        }
    }
}

bool same(const device_array &one, const device_array &other) {
    const device_array differs(CUL_I32, 1);
    compare<<<blocks, threads, 0, native>>>(one.as<uint8_t>(), other.as<uint8_t>(),
                                            one.span.count * one.span.element_size,
                                            differs.as<int>());
    return differs.download<int>()[0] == 0;
}

struct key_type {
    cul_type type;
    unsigned mantissa;
    peer sort, sort_pairs, segmented_sort, segmented_radix_sort;
};

const key_type u8{CUL_U8, 0, cub_sort<uint8_t>, cub_sort_pairs<uint8_t>, nullptr, nullptr};
const key_type u16{CUL_U16, 0, cub_sort<uint16_t>, cub_sort_pairs<uint16_t>, nullptr, nullptr};
const key_type u32{CUL_U32,
                   0,
                   cub_sort<uint32_t>,
                   cub_sort_pairs<uint32_t>,
                   cub_segmented_sort<uint32_t>,
                   cub_segmented_radix_sort<uint32_t>};
const key_type f32{CUL_F32,
                   23,
                   cub_sort<float>,
                   cub_sort_pairs<float>,
                   cub_segmented_sort<float>,
                   cub_segmented_radix_sort<float>};
const key_type u64{CUL_U64, 0, cub_sort<uint64_t>, cub_sort_pairs<uint64_t>, nullptr, nullptr};
const key_type f64{CUL_F64, 52, cub_sort<double>, nullptr, nullptr, nullptr};

// One cell's keys, and room for both sides' results.
struct contest {
    std::string cell;
    device_array keys, ours, theirs;
    peer_call call{};

    contest(std::string name, const key_type &key, key_shape shape, uint64_t count,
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
            return bench_time([&] { check(entry(call)); }, wait);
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
        const double ours_us = bench_time([&] { CUL_CHECK(ours_call()); }, wait);
        bench_report(cell.c_str(), ours_us, reference_us, reference);
    }

    void expect(bool agree) const {
        if (!agree) {
            fprintf(stderr, "%s: the result differs from CUB's\n", cell.c_str());
            all_agree = false;
        }
    }
};

std::string cell_name(const char *call, const key_type &key, const std::string &shape,
                      uint64_t count) {
    const bool is_power = count >= 1024 && (count & (count - 1)) == 0;
    return std::string(call) + "." + cul_type_name(key.type) + "." + shape +
           (shape.empty() ? "" : ".") +
           (is_power ? "2^" + std::to_string(__builtin_ctzll(count)) : std::to_string(count));
}

void sort(const key_type &key, key_shape shape, uint64_t count) {
    const std::string cell = cell_name("sort", key, distribution_name(shape), count);
    if (bench_wanted(cell.c_str())) {
        contest it(cell, key, shape, count, count);
        it.run([&] { return cul_sort(stream, it.ours.span, it.keys.span, nullptr); }, key.sort);
        it.expect(same(it.ours, it.theirs));
    }
}

// CUB has no argsort, so it gets its indices made beforehand.
void sort_pairs(const key_type &key, key_shape shape, uint64_t count, bool argsort = false) {
    const std::string cell =
        cell_name(argsort ? "argsort" : "sort_pairs", key,
                  std::string(argsort ? "" : "u32.") + distribution_name(shape), count);
    if (!bench_wanted(cell.c_str())) {
        return;
    }
    contest it(cell, key, shape, count, count);
    const device_array values(CUL_U32, count);
    const device_array ours(CUL_U32, count);
    const device_array theirs(CUL_U32, count);
    number<<<blocks, threads, 0, native>>>(values.as<uint32_t>(), count);
    it.call.values = values.as<uint32_t>();
    it.call.values_out = theirs.as<uint32_t>();
    it.run(
        [&] {
            return argsort ? cul_argsort(stream, ours.span, it.keys.span, nullptr)
                           : cul_sort_pairs(stream, it.ours.span, ours.span, it.keys.span,
                                            values.span, nullptr);
        },
        key.sort_pairs);
    it.expect(same(ours, theirs) && (argsort || same(it.ours, it.theirs)));
}

void sort_custom(uint64_t count) {
    const std::string cell = cell_name("sort_custom", u64, "", count);
    if (!bench_wanted(cell.c_str())) {
        return;
    }
    cul_operator less{};
    less.size = sizeof less;
    less.name = "before";
    less.source = "__device__ bool before(uint64_t a, uint64_t b) { return a < b; }";
    const cul_sort_options options{sizeof options, false, &less};
    contest it(cell, u64, KEYS_UNIFORM, count, count);
    it.run([&] { return cul_sort(stream, it.ours.span, it.keys.span, &options); },
           cub_merge_sort_u64, "CUB merge sort");
    it.expect(same(it.ours, it.theirs));
}

void merge(uint64_t count) {
    const std::string cell = cell_name("merge", u32, "", count);
    if (!bench_wanted(cell.c_str())) {
        return;
    }
    contest it(cell, u32, KEYS_UNIFORM, count, count);
    const cul_span first = cul_span_part(it.keys.span, 0, count / 3);
    const cul_span second = cul_span_part(it.keys.span, first.count, count - first.count);
    CUL_CHECK(cul_sort(stream, first, first, nullptr));
    CUL_CHECK(cul_sort(stream, second, second, nullptr));
    it.call.parts = int(first.count);
    it.run([&] { return cul_merge(stream, it.ours.span, first, second, nullptr); }, cub_merge_u32);
    it.expect(same(it.ours, it.theirs));
}

void segmented_sort(const key_type &key, key_shape shape, uint64_t mean, uint64_t count) {
    std::string lengths = mean == 0         ? "pareto"
                          : mean >= 1 << 20 ? "mean" + std::to_string(mean >> 20) + "M"
                                            : "mean" + std::to_string(mean);
    if (shape != KEYS_UNIFORM) {
        lengths = distribution_name(shape) + ("." + lengths);
    }
    const std::string cell = cell_name("segmented_sort", key, lengths, count);
    if (!bench_wanted(cell.c_str())) {
        return;
    }
    std::vector<int> starts;
    for (uint64_t at = 0; at < count; at += segment_length(mean, starts.size())) {
        starts.push_back(int(at));
    }
    starts.push_back(int(count));
    const device_array offsets(CUL_I32, starts.size());
    CUL_CHECK(cul_upload(stream, offsets.span, starts.data()));
    contest it(cell, key, shape, count, count);
    it.call.offsets = offsets.as<int>();
    it.call.parts = int(starts.size() - 1);
    // The radix entry gives each segment a block, which is hopeless for many short ones.
    const bool radix_wins =
        starts.size() < 1000000 &&
        it.time_peer(key.segmented_radix_sort, true) < it.time_peer(key.segmented_sort, true);
    it.run(
        [&] {
            return cul_segmented_sort(stream, it.ours.span, it.keys.span, offsets.span, nullptr);
        },
        radix_wins ? key.segmented_radix_sort : key.segmented_sort);
    it.expect(same(it.ours, it.theirs));
}

void top_k(key_shape shape, uint64_t k, uint64_t count) {
    const std::string kind =
        shape == KEYS_UNIFORM ? "" : distribution_name(shape) + std::string(".");
    const std::string cell = cell_name("topk", f32, kind + "k" + std::to_string(k), count);
    if (!bench_wanted(cell.c_str())) {
        return;
    }
    contest it(cell, f32, shape, count, k);
    const device_array indices(CUL_U32, k);
    it.call.parts = int(k);
    it.run([&] { return cul_top_k(stream, it.ours.span, indices.span, it.keys.span, nullptr); },
           cub_top_k_f32);
    std::vector<float> theirs = it.theirs.download<float>();
    std::sort(theirs.begin(), theirs.end(), std::greater<>());
    it.expect(theirs == it.ours.download<float>());
}

constexpr uint64_t two_to(int power) {
    return uint64_t(1) << power;
}

constexpr uint64_t means[] = {4, 32, 256, 4096, two_to(22), 0};

void targets() {
    for (const int power : {10, 16, 20, 24, 28}) {
        sort(u32, KEYS_UNIFORM, two_to(power));
    }
    sort(f32, KEYS_NORMAL, two_to(28));
    for (const key_shape shape : {KEYS_ZIPF, KEYS_16_VALUES, KEYS_SORTED}) {
        sort(u32, shape, two_to(28));
    }
    sort(u64, KEYS_UNIFORM, two_to(20));
    sort(u64, KEYS_UNIFORM, two_to(28));
    sort(u64, KEYS_BELOW_2_20, two_to(28));
    sort(f64, KEYS_NORMAL, two_to(28));
    sort_pairs(u32, KEYS_UNIFORM, two_to(28));
    sort_pairs(u64, KEYS_UNIFORM, two_to(26), true);
    sort_custom(two_to(24));
    for (const uint64_t mean : means) {
        segmented_sort(u32, KEYS_UNIFORM, mean, two_to(26));
    }
    top_k(KEYS_UNIFORM, 1000, two_to(20));
    top_k(KEYS_UNIFORM, 1000, two_to(28));
}

void sweep_distributions(uint64_t count) {
    for (int each = 0; each <= KEYS_MAGNITUDES; each++) {
        const auto shape = key_shape(each);
        const bool real = shape == KEYS_NORMAL || shape == KEYS_EXPONENTIAL;
        sort(real ? f32 : u32, shape, count);
        sort(real ? f64 : u64, shape, count);
        sort_pairs(real ? f32 : u32, shape, count);
        sort_pairs(u64, shape, count, true);
    }
    sort(f32, KEYS_UNIFORM, count);
    for (const key_type *key : {&u8, &u16}) {
        sort(*key, KEYS_UNIFORM, count);
        sort_pairs(*key, KEYS_UNIFORM, count);
    }
    for (const uint64_t mean : means) {
        segmented_sort(u32, KEYS_UNIFORM, mean, count);
        segmented_sort(u32, KEYS_ZIPF, mean, count);
        segmented_sort(f32, KEYS_NORMAL, mean, count);
    }
    for (const key_shape shape : {KEYS_NORMAL, KEYS_SORTED, KEYS_EQUAL}) {
        top_k(shape, 10, count);
    }
    top_k(KEYS_UNIFORM, count / 100, count);
    sort_custom(count);
    merge(count);
}

void sweep_sizes() {
    for (const uint64_t count :
         {2, 100, 1500, 8193, 20011, 300007, 3000017, 6000011, 200000033, 1073741789}) {
        sort(u32, KEYS_UNIFORM, count);
        sort(f32, KEYS_NORMAL, count);
        sort(u64, KEYS_UNIFORM, count);
        sort_pairs(u32, KEYS_UNIFORM, count);
    }
}

} // namespace

int main(int argc, char **argv) {
    bench_init(argc, argv);
    cul_device gpu;
    CUL_CHECK(cul_device_open(0, &gpu));
    CUL_CHECK(cul_stream_create(gpu, nullptr, &stream));
    CUL_CHECK(cul_stream_native(stream, &native));
    targets();
    for (const uint64_t count : {4001, 100003, 1000003, 50000017}) {
        sweep_distributions(count);
    }
    sweep_sizes();
    CUL_CHECK(cul_device_close(gpu));
    return all_agree ? 0 : 1;
}
