/* Top-k. */
#include "reference.h"

#include <inttypes.h>

TestSuite(top, .init = open_gpu, .timeout = 600);

static void check(cul_type type, key_shape distribution, uint64_t count, const uint64_t *ks,
                  size_t k_count) {
    static uint64_t number;
    if (!affordable(count)) {
        return;
    }
    const cul_top_k_options options = {sizeof options, (keys_hash(++number) & 1) != 0};
    const array keys = new_keys(type, distribution, count, number);
    uint64_t *order = reference_order(keys, !options.smallest);
    for (size_t i = 0; i < k_count && ks[i] <= count; i++) {
        const uint64_t left_out = keys_hash(++number) % 4;
        name_case("%" PRIu64 " of %" PRIu64 " %s %s, smallest %d, left out %" PRIu64, ks[i], count,
                  distribution_name(distribution), cul_type_name(type), options.smallest, left_out);
        const array out = new_array(type, 0, ks[i]);
        const array indices = new_array((cul_type)(CUL_I32 + number % 4), 0, ks[i]);
        ASSERT_OK(cul_top_k(stream, left_out == 0 ? (cul_span){0} : out.span,
                            left_out == 1 ? (cul_span){0} : indices.span, keys.span, &options));
        if (left_out != 0) {
            expect_moved(out, keys, order);
        }
        if (left_out != 1) {
            expect_indices(indices, order);
        }
        free_array(out);
        free_array(indices);
    }
    free(order);
    free_array(keys);
}

Test(top, few_keys) {
    const uint64_t counts[] = {0, 1, 2, 17, 1000, 2049, 8192, 8193};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        const uint64_t ks[] = {0, counts[i] / 3, counts[i]};
        check(CUL_F32, KEYS_NORMAL, counts[i], ks, LENGTH(ks));
    }
}

Test(top, every_type_with_its_special_values) {
    const uint64_t ks[] = {1, 2730, 2731, 30000};
    for (cul_type type = CUL_I8; type <= CUL_F64; type++) {
        check(type, KEYS_SPECIAL, 50001, ks, LENGTH(ks));
    }
}

Test(top, every_distribution) {
    const uint64_t ks[] = {5, 1000, 20000};
    for (key_shape each = 0; each < KEYS_DISTRIBUTIONS; each++) {
        check(each % 2 == 0 ? CUL_F32 : CUL_I64, each, affordable(500009) ? 500009 : 30011, ks,
              LENGTH(ks));
    }
}

Test(top, many_keys) {
    const uint64_t ks[] = {1, 100, 2700, 3000, 300000, 400000, 5000000};
    check(CUL_F32, KEYS_NORMAL, 5000000, ks, LENGTH(ks));
}

/* Each call has other samples, and at this k one now and then has to draw again. */
Test(top, any_sample_gives_the_same_result) {
    uint64_t ks[1000];
    for (size_t i = 0; i < LENGTH(ks); i++) {
        ks[i] = 2730;
    }
    check(CUL_U32, KEYS_1000_VALUES, 20000, ks, affordable(1000000) ? LENGTH(ks) : 2);
}
