// Times the sorts of numbers beside CUB, and checks that both give the same result.
//
// The cells whose size is a power of two have targets. The others sweep distributions and sizes.
#include "rig.cuh"

#include <string>
#include <vector>

namespace {

using namespace rig;

struct key_type : key_format {
    peer sort, sort_pairs, segmented_sort, segmented_radix_sort;
};

const key_type u8{{CUL_U8, 0}, cub_sort<uint8_t>, cub_sort_pairs<uint8_t>, nullptr, nullptr};
const key_type u16{{CUL_U16, 0}, cub_sort<uint16_t>, cub_sort_pairs<uint16_t>, nullptr, nullptr};
const key_type u32{{CUL_U32, 0},
                   cub_sort<uint32_t>,
                   cub_sort_pairs<uint32_t>,
                   cub_segmented_sort<uint32_t>,
                   cub_segmented_radix_sort<uint32_t>};
const key_type f32{{CUL_F32, 23},
                   cub_sort<float>,
                   cub_sort_pairs<float>,
                   cub_segmented_sort<float>,
                   cub_segmented_radix_sort<float>};
const key_type u64{{CUL_U64, 0}, cub_sort<uint64_t>, cub_sort_pairs<uint64_t>, nullptr, nullptr};
const key_type f64{{CUL_F64, 52}, cub_sort<double>, nullptr, nullptr, nullptr};

void sort(const key_type &key, key_shape shape, uint64_t count) {
    const std::string cell = cell_name("sort", key, distribution_name(shape), count);
    if (bench_wanted(cell.c_str())) {
        contest it(cell, key, shape, count, count);
        it.run([&] { return cul_sort(stream, it.ours.span, it.keys.span, nullptr); }, key.sort);
        it.expect(same(it.ours, it.theirs));
    }
}

// Both sides first copy the keys, since sorting them in place leaves them sorted.
void sort_in_place(uint64_t count) {
    const std::string cell = cell_name("sort", u32, "copied_then_in_place", count);
    if (!bench_wanted(cell.c_str())) {
        return;
    }
    contest it(cell, u32, KEYS_UNIFORM, count, count);
    it.run(
        [&] {
            CUL_CHECK(cul_copy(stream, it.ours.span, it.keys.span));
            return cul_sort(stream, it.ours.span, it.ours.span, nullptr);
        },
        [](peer_call &call) {
            check(cudaMemcpyAsync(call.keys_out, call.keys, call.count * sizeof(uint32_t),
                                  cudaMemcpyDeviceToDevice, call.stream));
            return cub_sort<uint32_t>(call);
        });
    it.expect(same(it.ours, it.theirs));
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
    for (const uint64_t mean : means) {
        segmented_sort(u32, KEYS_UNIFORM, mean, two_to(26));
    }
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
}

void sweep_sizes() {
    for (const uint64_t count :
         {2, 100, 1500, 4801, 8193, 20011, 300007, 3000017, 6000011, 200000033, 1073741789}) {
        sort(u32, KEYS_UNIFORM, count);
        sort(f32, KEYS_NORMAL, count);
        sort(u64, KEYS_UNIFORM, count);
        sort_pairs(u32, KEYS_UNIFORM, count);
        sort_in_place(count);
    }
}

} // namespace

int main(int argc, char **argv) {
    rig::open(argc, argv);
    targets();
    rig::quick = true;
    for (const uint64_t count : {4001, 12007, 100003, 1000003, 5000011, 50000017}) {
        sweep_distributions(count);
    }
    sweep_sizes();
    return rig::close();
}
