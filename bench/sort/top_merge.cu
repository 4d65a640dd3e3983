// Times top-k, merges and the sort with a comparator beside CUB, and checks that both agree.
#include "rig.cuh"

#include <functional>

namespace {

using namespace rig;

constexpr key_format u32{CUL_U32, 0};
constexpr key_format u64{CUL_U64, 0};
constexpr key_format f32{CUL_F32, 23};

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

} // namespace

int main(int argc, char **argv) {
    rig::open(argc, argv);
    sort_custom(two_to(24));
    top_k(KEYS_UNIFORM, 1000, two_to(20));
    top_k(KEYS_UNIFORM, 1000, two_to(28));
    rig::quick = true;
    for (const uint64_t count : {4001, 100003, 1000003, 50000017}) {
        for (const key_shape shape : {KEYS_NORMAL, KEYS_SORTED, KEYS_EQUAL}) {
            top_k(shape, 10, count);
        }
        top_k(KEYS_UNIFORM, count / 100, count);
        sort_custom(count);
        merge(count);
    }
    return rig::close();
}
