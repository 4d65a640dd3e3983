/* Merges, and sorts with a comparator. */
#include "reference.h"

#include <inttypes.h>

TestSuite(merging, .init = open_gpu, .timeout = 600);

/* Orders records of any size by their first two bytes, modulo the state. It traps on a record that
 * is not one of ours, whose last byte follows from its first. */
typedef struct record_order {
    char source[600];
    uint32_t modulus;
    cul_operator comparator;
} record_order;

static void make_order(record_order *order, uint32_t size, uint32_t modulus) {
    snprintf(order->source, sizeof order->source,
             "struct record { unsigned char bytes[%u]; };\n"
             "__device__ unsigned rank(const record &r, unsigned modulus) {\n"
             "    if (r.bytes[sizeof r - 1] != (r.bytes[0] ^ 0x5a)) { __trap(); }\n"
             "    return (r.bytes[0] + 256 * r.bytes[1]) %% modulus;\n"
             "}\n"
             "__device__ bool before(const record &a, const record &b, unsigned modulus) {\n"
             "    return rank(a, modulus) < rank(b, modulus);\n"
             "}\n",
             size);
    order->modulus = modulus;
    order->comparator = (cul_operator){.size = sizeof(cul_operator),
                                       .name = "before",
                                       .source = order->source,
                                       .state = &order->modulus,
                                       .state_size = sizeof order->modulus};
}

static array new_records(uint32_t size, uint64_t count) {
    const array records = new_values(size, count);
    for (uint64_t i = 0; i < count; i++) {
        records.host[(i + 1) * size - 1] = records.host[i * size] ^ 0x5a;
    }
    upload(records);
    return records;
}

static uint64_t *record_ranks(array records, uint32_t modulus, bool descending) {
    uint64_t *ranks = identity(records.span.count);
    for (uint64_t i = 0; i < records.span.count; i++) {
        const uint64_t rank = (number_at(records, i) & 0xffff) % modulus;
        ranks[i] = descending ? ~rank : rank;
    }
    return ranks;
}

/* Sorts `keys` on the host up to `middle` and from there, and has the GPU merge the two. */
static void check_merge(array keys, const uint64_t *ranks, uint64_t middle, uint32_t value_size,
                        const cul_sort_options *options) {
    const uint64_t count = keys.span.count;
    const size_t size = keys.span.element_size;
    uint64_t *order = identity(count);
    reference_sort(order, middle, ranks);
    reference_sort(order + middle, count - middle, ranks);
    const array runs = new_array_like(keys);
    uint64_t *run_ranks = identity(count);
    for (uint64_t i = 0; i < count; i++) {
        memcpy(runs.host + i * size, keys.host + order[i] * size, size);
        run_ranks[i] = ranks[order[i]];
        order[i] = i;
    }
    upload(runs);
    reference_sort(order, count, run_ranks);
    const array out = new_array_like(keys);
    const cul_span first = cul_span_part(runs.span, 0, middle);
    const cul_span second = cul_span_part(runs.span, middle, count - middle);
    if (value_size == 0) {
        ASSERT_OK(cul_merge(stream, out.span, first, second, options));
    } else {
        const array values = new_values(value_size, count);
        const array values_out = new_array_like(values);
        ASSERT_OK(cul_merge_pairs(stream, out.span, values_out.span, first,
                                  cul_span_part(values.span, 0, middle), second,
                                  cul_span_part(values.span, middle, count - middle), options));
        expect_moved(values_out, values, order);
        free_array(values);
        free_array(values_out);
    }
    expect_moved(out, runs, order);
    free(order);
    free(run_ranks);
    free_array(runs);
    free_array(out);
}

static void check_records(uint32_t size, bool descending, bool with_values, uint64_t count) {
    static uint64_t number;
    const uint64_t choices = keys_hash(++number);
    if (!affordable(count)) {
        return;
    }
    record_order by;
    make_order(&by, size, choices & 1 ? 7 : 60000);
    name_case("%" PRIu64 " records of %u, choices %x", count, size, (unsigned)choices & 7);
    const cul_sort_options options = {sizeof options, descending, &by.comparator};
    const array keys = new_records(size, count);
    uint64_t *ranks = record_ranks(keys, by.modulus, descending);
    uint64_t *order = identity(count);
    reference_sort(order, count, ranks);
    const uint32_t value_size = !with_values ? 0 : number % 2 == 0 ? 8 : 6;
    check_merge(keys, ranks, count / 3, value_size, &options);

    const array spare_keys = new_array_like(keys);
    const array out = choices & 2 ? keys : spare_keys;
    if (with_values) {
        const array indices = new_array(number % 2 == 0 ? CUL_U32 : CUL_I64, 0, count);
        ASSERT_OK(cul_argsort(stream, indices.span, keys.span, &options));
        expect_indices(indices, order);
        free_array(indices);
        const array values = new_values(value_size, count);
        const array spare_values = new_array_like(values);
        const array values_out = choices & 4 ? values : spare_values;
        ASSERT_OK(
            cul_sort_pairs(stream, out.span, values_out.span, keys.span, values.span, &options));
        expect_moved(values_out, values, order);
        free_array(values);
        free_array(spare_values);
    } else {
        ASSERT_OK(cul_sort(stream, out.span, keys.span, &options));
    }
    expect_moved(out, keys, order);
    free(ranks);
    free(order);
    free_array(keys);
    free_array(spare_keys);
}

static void check_sizes(uint32_t size, bool descending, bool with_values, uint64_t largest) {
    const uint64_t counts[] = {0,    1,    2,    255,   512,   513,   1280,   1537,
                               2560, 2561, 5121, 10240, 30000, 70001, largest};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        check_records(size, descending, with_values, counts[i]);
    }
}

Test(merging, records_of_8_bytes) {
    check_sizes(8, false, false, 4500000);
}

Test(merging, records_of_3_bytes_with_values) {
    check_sizes(3, true, true, 500000);
}

Test(merging, records_of_24_bytes_with_values) {
    check_sizes(24, false, true, 900001);
}

Test(merging, records_too_large_for_shared_memory) {
    /* The largest has enough bytes for argsort to take it in halves. */
    check_sizes(300, true, true, 450001);
}

Test(merging, a_comparator_comes_as_ltoir) {
    cul_device_properties properties = {.size = sizeof properties};
    ASSERT_OK(cul_device_get_properties(gpu, &properties));
    const cul_compile_options to_ltoir = {
        .size = sizeof to_ltoir, .capability = properties.capability, .output = CUL_CODE_LTO_IR};
    cul_image image;
    ASSERT_OK(cul_image_compile(
        "__device__ unsigned rank(const void *record, const void *modulus) {\n"
        "    return *(const unsigned short *)record % *(const unsigned *)modulus;\n"
        "}\n"
        "extern \"C\" __device__ void before(const void *m, void *out, const void *a,\n"
        "                                  const void *b) {\n"
        "    *(bool *)out = rank(a, m) < rank(b, m);\n"
        "}\n",
        &to_ltoir, &image, NULL));
    cul_image_info info = {.size = sizeof info};
    ASSERT_OK(cul_image_get_info(image, &info));
    const uint32_t modulus = 1000;
    const cul_operator comparator = {.size = sizeof comparator,
                                     .name = "before",
                                     .ltoir = info.code,
                                     .ltoir_size = info.bytes,
                                     .state = &modulus,
                                     .state_size = sizeof modulus};
    const cul_sort_options options = {sizeof options, true, &comparator};
    name_case("LTO-IR");
    const array keys = new_records(12, 30011);
    uint64_t *ranks = record_ranks(keys, modulus, true);
    check_merge(keys, ranks, 10000, 4, &options);
    uint64_t *order = identity(keys.span.count);
    reference_sort(order, keys.span.count, ranks);
    const array indices = new_array(CUL_U32, 0, keys.span.count);
    ASSERT_OK(cul_argsort(stream, indices.span, keys.span, &options));
    expect_indices(indices, order);
    ASSERT_OK(cul_image_release(image));
    free(ranks);
    free(order);
    free_array(keys);
    free_array(indices);
}

Test(merging, merges_of_every_type) {
    const uint64_t counts[] = {1, 30, 4352, 7937, 20000};
    for (uint64_t i = 0; i < 12 * LENGTH(counts); i++) {
        const uint64_t count = counts[i / 12];
        const uint64_t middles[] = {0, count / 2, count, count / 100, count - 1};
        const cul_sort_options options = {sizeof options, (keys_hash(i) & 1) != 0, NULL};
        name_case("case %" PRIu64, i);
        const array keys =
            new_keys((cul_type)(CUL_I8 + i % 12), i % 7 < 4 ? KEYS_SPECIAL : KEYS_BITS, count, i);
        uint64_t *ranks = ranks_of(keys, options.descending);
        check_merge(keys, ranks, middles[i % 5], keys_hash(i) >> 1 & 1 ? 0 : 1 + i % 9, &options);
        free(ranks);
        free_array(keys);
    }
}

Test(merging, a_large_merge) {
    SKIP_UNLESS(affordable(5000000), "too large");
    const array keys = new_keys(CUL_F32, KEYS_NORMAL, 5000000, 1);
    uint64_t *ranks = ranks_of(keys, false);
    check_merge(keys, ranks, 2000000, 4, NULL);
    free(ranks);
    free_array(keys);
}

/* The order is then undefined, but the guards hold and every element comes from the input. */
Test(merging, a_comparator_that_contradicts_itself_is_harmless) {
    const cul_operator comparator = {
        .size = sizeof comparator,
        .name = "coin",
        .source = "__device__ bool coin(unsigned a, unsigned b) { return (a * 31 ^ b) % 3 == 1; }"};
    const cul_sort_options options = {sizeof options, false, &comparator};
    const array keys = new_keys(CUL_U32, KEYS_BELOW_2_20, 40000, 1);
    const array out = new_array_like(keys);
    for (int merges = 0; merges < 2; merges++) {
        ASSERT_OK(merges ? cul_merge(stream, out.span, cul_span_part(keys.span, 0, 9000),
                                     cul_span_part(keys.span, 9000, 31000), NULL)
                         : cul_sort(stream, out.span, keys.span, &options));
        ASSERT_OK(cul_download(stream, out.host, out.span));
        uint64_t all_bits = 0;
        for (uint64_t i = 0; i < out.span.count; i++) {
            all_bits |= number_at(out, i);
        }
        cr_expect_eq(all_bits, (1 << 20) - 1);
    }
    free_array(keys);
    free_array(out);
}
