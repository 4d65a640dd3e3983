// Times top-k, merges and the sort with a comparator beside CUB, and checks that both agree.
//
// The first three cells have targets. The others sweep sizes, types and distributions.
#include "rig.cuh"

namespace {

using namespace rig;

constexpr key_format u8{CUL_U8, 0};
constexpr key_format u16{CUL_U16, 0};
constexpr key_format u32{CUL_U32, 0};
constexpr key_format u64{CUL_U64, 0};
constexpr key_format f32{CUL_F32, 23};
constexpr key_format f64{CUL_F64, 52};

// Values for both sides: the indices, and room for each side's result.
struct value_columns {
    device_array in, ours, theirs;

    value_columns(contest &it, uint64_t count)
        : in(CUL_U32, count), ours(CUL_U32, count), theirs(CUL_U32, count) {
        number<<<blocks, threads, 0, native>>>(in.as<uint32_t>(), count);
        it.call.values = in.as<uint32_t>();
        it.call.values_out = theirs.as<uint32_t>();
    }
};

std::string shape_prefix(key_shape shape) {
    return shape == KEYS_UNIFORM ? "" : distribution_name(shape) + std::string(".");
}

struct top_peers {
    key_format key;
    peer keys, pairs, sort, sort_pairs;
};

template <class Key>
top_peers top_peers_of(key_format key) {
    return {key, cub_top_k<Key, false>, cub_top_k<Key, true>, cub_sort<Key>, cub_sort_pairs<Key>};
}

// In `topk`, Culvert gives sorted keys and indices, and CUB unsorted keys alone. In the other two,
// both give the same columns, and a second row lets CUB sort its result.
enum class top_call { topk, topk_keys, topk_pairs };

void top_k(top_call kind, const top_peers &peers, key_shape shape, uint64_t k, uint64_t count) {
    const char *const names[] = {"topk", "topk_keys", "topk_pairs"};
    const std::string cell = cell_name(names[int(kind)], peers.key,
                                       shape_prefix(shape) + "k" + std::to_string(k), count);
    if (k > count || !bench_wanted(cell.c_str())) {
        return;
    }
    const bool pairs = kind == top_call::topk_pairs;
    contest it(cell, peers.key, shape, count, k);
    const value_columns indices(it, k);
    it.call.parts = int(k);
    const double theirs_us = it.time_peer(pairs ? peers.pairs : peers.keys);
    const cul_span indices_out = kind == top_call::topk_keys ? cul_span{} : indices.ours.span;
    const double ours_us = time_of(
        [&] { CUL_CHECK(cul_top_k(stream, it.ours.span, indices_out, it.keys.span, nullptr)); });
    bench_report(cell.c_str(), ours_us, theirs_us, "CUB");
    if (kind != top_call::topk) {
        it.call.keys = it.theirs.address;
        it.call.keys_out = it.keys.address;
        it.call.count = int(k);
        bench_report((cell + ".then_sort").c_str(), ours_us,
                     theirs_us + it.time_peer(pairs ? peers.sort_pairs : peers.sort),
                     "CUB top-k and sort");
    }
    const cul_sort_options down{sizeof down, true, nullptr};
    CUL_CHECK(cul_sort(stream, it.theirs.span, it.theirs.span, &down));
    it.expect(same(it.ours, it.theirs));
}

void sweep_top_k(const top_peers &peers) {
    const key_shape shape = peers.key.mantissa != 0 ? KEYS_NORMAL : KEYS_UNIFORM;
    for (const uint64_t count :
         {2, 1001, 4001, 30011, 100003, 1000003, 3000017, 20000003, 268435459}) {
        for (const uint64_t k : {1, 300, 10000, 30000}) {
            top_k(top_call::topk, peers, shape, k, count);
        }
        std::vector<uint64_t> ks = {count / 2, count};
        for (uint64_t k = 100000; k < count / 3; k *= k < 1000000 ? 4 : 10) {
            ks.push_back(k);
        }
        for (const uint64_t k : ks) {
            if (count > 2 && k < 100000000) {
                top_k(top_call::topk_keys, peers, shape, k, count);
                if (peers.pairs != nullptr) {
                    top_k(top_call::topk_pairs, peers, shape, k, count);
                }
            }
        }
    }
}

void sweep_top_k() {
    const top_peers floats = top_peers_of<float>(f32);
    const top_peers narrow = top_peers_of<uint32_t>(u32);
    const top_peers wide = top_peers_of<uint64_t>(u64);
    for (const top_peers &peers :
         {floats, top_peers_of<uint8_t>(u8), top_peers_of<uint16_t>(u16), wide}) {
        sweep_top_k(peers);
    }
    const top_peers doubles{f64, cub_top_k<double, false>, nullptr, cub_sort<double>, nullptr};
    for (int each = 0; each <= KEYS_MAGNITUDES; each++) {
        const auto shape = key_shape(each);
        const bool real = shape == KEYS_NORMAL || shape == KEYS_EXPONENTIAL;
        for (const top_peers &peers : {real ? floats : narrow, real ? doubles : wide}) {
            top_k(top_call::topk, peers, shape, 5000, 500009);
            top_k(top_call::topk, peers, shape, 100, 10000019);
            top_k(top_call::topk_keys, peers, shape, 500000, 10000019);
        }
    }
    top_k(top_call::topk, floats, KEYS_NORMAL, 1000, 1073741789);
    top_k(top_call::topk_pairs, floats, KEYS_NORMAL, 1000000, 1073741789);
    top_k(top_call::topk_pairs, floats, KEYS_NORMAL, 134217729, 268435459);
}

// The first input has `first_count` of the keys.
void merge(const key_format &key, peer entry, bool pairs, key_shape shape, uint64_t first_count,
           uint64_t count) {
    const std::string cell =
        cell_name(pairs ? "merge_pairs" : "merge", key,
                  shape_prefix(shape) + "first" + std::to_string(first_count), count);
    if (!bench_wanted(cell.c_str())) {
        return;
    }
    contest it(cell, key, shape, count, count);
    const value_columns values(it, pairs ? count : 1);
    const auto first = [&](cul_span all) { return cul_span_part(all, 0, first_count); };
    const auto second = [&](cul_span all) {
        return cul_span_part(all, first_count, count - first_count);
    };
    const cul_span keys = it.keys.span;
    CUL_CHECK(cul_sort(stream, first(keys), first(keys), nullptr));
    CUL_CHECK(cul_sort(stream, second(keys), second(keys), nullptr));
    it.call.parts = int(first_count);
    it.run(
        [&] {
            return pairs ? cul_merge_pairs(stream, it.ours.span, values.ours.span, first(keys),
                                           first(values.in.span), second(keys),
                                           second(values.in.span), nullptr)
                         : cul_merge(stream, it.ours.span, first(keys), second(keys), nullptr);
        },
        entry);
    it.expect(same(it.ours, it.theirs) && (!pairs || same(values.ours, values.theirs)));
}

template <class Key, bool Pairs>
void sweep_merge(const key_format &key) {
    const peer entry = cub_merge<Key, Pairs>;
    for (const uint64_t count :
         {3, 4001, 100003, 1000003, 4000037, 12000017, 50000017, 400000009}) {
        merge(key, entry, Pairs, KEYS_UNIFORM, count / 3, count);
    }
    merge(key, entry, Pairs, KEYS_UNIFORM, 1001, 50000017);
    merge(key, entry, Pairs, KEYS_SORTED, 25000009, 50000017);
}

enum class custom_call { sort_custom, sort_pairs_custom, argsort_custom };

// A key is `words` elements of `key`, and the first orders it. CUB has no argsort, so it gets its
// indices made beforehand.
void sort_custom(custom_call kind, const key_format &key, unsigned words, peer entry,
                 key_shape shape, uint64_t count) {
    const char *const names[] = {"sort_custom", "sort_pairs_custom", "argsort_custom"};
    std::string details =
        shape_prefix(shape) + (words > 1 ? "x" + std::to_string(words) + "." : "");
    details.resize(details.empty() ? 0 : details.size() - 1);
    const std::string cell = cell_name(names[int(kind)], key, details, count);
    if (!bench_wanted(cell.c_str())) {
        return;
    }
    const auto size = unsigned(cul_type_size(key.type));
    const std::string source = "struct key { uint" + std::to_string(8 * size) + "_t words[" +
                               std::to_string(words) +
                               "]; };\n"
                               "bool before(key a, key b) { return a.words[0] < b.words[0]; }";
    cul_operator less{};
    less.size = sizeof less;
    less.name = "before";
    less.source = source.c_str();
    const cul_sort_options options{sizeof options, false, &less};
    contest it(cell, key, shape, count * words, count * words);
    it.call.count = int(count);
    const value_columns values(it, kind == custom_call::sort_custom ? 1 : count);
    const auto records = [&](const device_array &array) {
        return words == 1 ? array.span
                          : cul_span_of_structs(array.span.buffer, words * size, 0, count);
    };
    const cul_span in = records(it.keys);
    const cul_span out = records(it.ours);
    it.run(
        [&] {
            return kind == custom_call::sort_custom ? cul_sort(stream, out, in, &options)
                   : kind == custom_call::argsort_custom
                       ? cul_argsort(stream, values.ours.span, in, &options)
                       : cul_sort_pairs(stream, out, values.ours.span, in, values.in.span,
                                        &options);
        },
        entry, "CUB merge sort");
    it.expect((kind == custom_call::argsort_custom || same(it.ours, it.theirs)) &&
              (kind == custom_call::sort_custom || same(values.ours, values.theirs)));
}

template <class Key, bool Pairs>
void sweep_custom(const key_format &key) {
    const peer entry = cub_merge_sort<Key, Pairs>;
    const auto words = unsigned(sizeof(Key) / cul_type_size(key.type));
    const custom_call kind = Pairs ? custom_call::sort_pairs_custom : custom_call::sort_custom;
    for (const uint64_t count : {2, 301, 1501, 4001, 20011, 100003, 1000003, 4000037, 30000001}) {
        if (count * sizeof(Key) < two_to(30)) {
            sort_custom(kind, key, words, entry, KEYS_UNIFORM, count);
        }
    }
    sort_custom(kind, key, words, entry, KEYS_SORTED, 4000037);
    if (Pairs) {
        sort_custom(custom_call::argsort_custom, key, words, entry, KEYS_UNIFORM, 4000037);
    }
}

} // namespace

int main(int argc, char **argv) {
    rig::open(argc, argv);
    sort_custom(custom_call::sort_custom, u64, 1, cub_merge_sort<uint64_t, false>, KEYS_UNIFORM,
                two_to(24));
    for (const int power : {20, 28}) {
        top_k(top_call::topk, top_peers_of<float>(f32), KEYS_UNIFORM, 1000, two_to(power));
    }
    rig::quick = true;
    sweep_top_k();

    sweep_merge<uint8_t, false>(u8);
    sweep_merge<uint16_t, false>(u16);
    sweep_merge<uint32_t, false>(u32);
    sweep_merge<uint64_t, false>(u64);
    sweep_merge<float, false>(f32);
    sweep_merge<double, false>(f64);
    sweep_merge<uint8_t, true>(u8);
    sweep_merge<uint32_t, true>(u32);
    sweep_merge<uint64_t, true>(u64);
    sweep_merge<float, true>(f32);

    sweep_custom<uint8_t, false>(u8);
    sweep_custom<uint32_t, false>(u32);
    sweep_custom<uint64_t, false>(u64);
    sweep_custom<record<2>, false>(u64);
    sweep_custom<record<6>, false>(u64);
    sweep_custom<record<16>, false>(u64);
    sweep_custom<uint16_t, true>(u16);
    sweep_custom<uint32_t, true>(u32);
    sweep_custom<uint64_t, true>(u64);
    sweep_custom<record<3>, true>(u64);
    return rig::close();
}
