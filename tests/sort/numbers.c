/* Sort, sort pairs and argsort on the built-in types. */
#include "algorithms/sort/job.h"
#include "reference.h"

#include <inttypes.h>

TestSuite(numbers, .init = open_gpu, .timeout = 600);

static const uint32_t value_sizes[] = {4, 8, 1, 2, 12, 4, 3, 16, 8, 100, 4};

/* The direction, the values, the indices' type and what is done in place change from case to case.
 */
static void check(cul_type type, key_shape distribution, uint64_t count) {
    static uint64_t number;
    const uint64_t choices = keys_hash(++number);
    if (!affordable(count)) {
        return;
    }
    const cul_sort_options options = {sizeof options, (choices & 1) != 0, NULL};
    const uint32_t value_size = value_sizes[number % (count > 1000000 ? 5 : LENGTH(value_sizes))];
    name_case("%" PRIu64 " %s %s, values of %u, choices %x", count, distribution_name(distribution),
              cul_type_name(type), value_size, (unsigned)choices & 15);
    const array keys = new_keys(type, distribution, count, number);
    uint64_t *order = reference_order(keys, options.descending);

    const array indices = new_array((cul_type)(CUL_I32 + number % 4), 0, count);
    ASSERT_OK(cul_argsort(stream, indices.span, keys.span, &options));
    expect_indices(indices, order);
    free_array(indices);

    const array spare_keys = new_array_like(keys);
    array out = choices & 2 ? keys : spare_keys;
    ASSERT_OK(cul_sort(stream, out.span, keys.span, &options));
    expect_keys(out, keys, order);

    upload(keys);
    ASSERT_OK(cul_memset(stream, spare_keys.span, 0));
    const array values = new_values(value_size, count);
    const array spare_values = new_array_like(values);
    const array values_out = choices & 4 ? values : spare_values;
    out = choices & 8 ? keys : spare_keys;
    ASSERT_OK(cul_sort_pairs(stream, out.span, values_out.span, keys.span, values.span, &options));
    expect_moved(out, keys, order);
    expect_moved(values_out, values, order);

    free(order);
    free_array(keys);
    free_array(spare_keys);
    free_array(values);
    free_array(spare_values);
}

static void check_distributions(cul_type type, uint64_t count) {
    for (key_shape each = 0; each < KEYS_DISTRIBUTIONS; each++) {
        check(type, each, count + each);
    }
}

Test(numbers, sizes_around_every_boundary) {
    const uint64_t edges[] = {1,    3,    32,   512,  1024,  2048, 3072,
                              4096, 6144, 7168, 8192, 16384, 65536};
    for (size_t i = 0; i < LENGTH(edges); i++) {
        for (uint64_t count = edges[i] - 1; count <= edges[i] + 1; count++) {
            check(CUL_U32, KEYS_UNIFORM, count);
            check(CUL_F64, KEYS_NORMAL, count);
            check(CUL_I16, KEYS_ZIPF, count);
        }
    }
}

Test(numbers, every_type_with_its_special_values) {
    for (cul_type type = CUL_I8; type <= CUL_F64; type++) {
        const uint64_t counts[] = {100, 5000, 20011, 300007};
        for (size_t i = 0; i < LENGTH(counts); i++) {
            check(type, KEYS_SPECIAL, counts[i]);
            check(type, KEYS_BITS, counts[i]);
        }
    }
}

Test(numbers, distributions_in_one_block) {
    const cul_type types[] = {CUL_U8, CUL_F16, CUL_U32, CUL_F32, CUL_I64};
    for (size_t i = 0; i < LENGTH(types); i++) {
        check_distributions(types[i], 2900);
    }
}

Test(numbers, distributions_in_one_level) {
    const cul_type types[] = {CUL_U32, CUL_F64, CUL_I8, CUL_BF16};
    for (size_t i = 0; i < LENGTH(types); i++) {
        check_distributions(types[i], 40000);
    }
}

#define DISTRIBUTIONS_TEST(type)                                                                   \
    Test(numbers, distributions_of_##type) {                                                       \
        check_distributions(CUL_##type, 600000);                                                   \
    }
DISTRIBUTIONS_TEST(U8)
DISTRIBUTIONS_TEST(I16)
DISTRIBUTIONS_TEST(U32)
DISTRIBUTIONS_TEST(F32)
DISTRIBUTIONS_TEST(U64)
DISTRIBUTIONS_TEST(F64)

#define TWO_LEVELS_TEST(type, first, second)                                                       \
    Test(numbers, two_levels_of_##type) {                                                          \
        check(CUL_##type, KEYS_##first, 5000011);                                                  \
        check(CUL_##type, KEYS_##second, 4500007);                                                 \
    }
TWO_LEVELS_TEST(U32, UNIFORM, HASHED_ZIPF)
TWO_LEVELS_TEST(I32, NEARLY_SORTED, ZIPF)
TWO_LEVELS_TEST(F32, NORMAL, EXPONENTIAL)
TWO_LEVELS_TEST(U64, UNIFORM, MAGNITUDES)
TWO_LEVELS_TEST(I64, TIMESTAMPS, OUTLIERS)

Test(numbers, nans_in_all_but_one_place_of_a_tile) {
    const uint64_t counts[] = {CULI_SORT_TILE - 1, CULI_SORT_TILE, 2 * (uint64_t)CULI_SORT_TILE};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        name_case("%" PRIu64 " keys", counts[i]);
        const array keys = new_array(CUL_F32, 0, counts[i]);
        for (uint64_t at = 0; at < counts[i]; at++) {
            set_number(keys, at, at == 77 ? 0 : at % 3 == 0 ? UINT32_MAX : 0x7f800001 + at);
        }
        upload(keys);
        uint64_t *order = reference_order(keys, false);
        ASSERT_OK(cul_sort(stream, keys.span, keys.span, NULL));
        expect_keys(keys, keys, order);
        free(order);
        free_array(keys);
    }
}

static cul_status sort_distrusting(culi_op *op, unsigned distrust, array keys, array out,
                                   const array *indices) {
    culi_sort_job job = {.distrust = distrust};
    CUL_TRY(culi_array_get(op, keys.span, "keys", &job.keys.in));
    CUL_TRY(culi_array_get(op, out.span, "out", &job.keys.out));
    if (indices != NULL) {
        CUL_TRY(culi_array_get(op, indices->span, "indices", &job.values.out));
    }
    return culi_sort_numbers(op, &job);
}

/* What happens when every sample has misled. */
Test(numbers, the_last_resort_takes_plain_bits) {
    const cul_type types[] = {CUL_U8, CUL_F32, CUL_U64};
    const key_shape distributions[] = {KEYS_MAGNITUDES, KEYS_OUTLIERS, KEYS_LOW_BITS, KEYS_BITS};
    for (size_t i = 0; i < LENGTH(types) * LENGTH(distributions); i++) {
        const uint64_t count = affordable(1000000) ? 1000000 : 30000;
        const array keys = new_keys(types[i % 3], distributions[i / 3], count, i);
        const array out = new_array_like(keys);
        const array indices = new_array(CUL_U32, 0, count);
        uint64_t *order = reference_order(keys, false);
        for (unsigned pairs = 0; pairs < 2; pairs++) {
            name_case("case %zu, pairs %u", i, pairs);
            const unsigned distrust = CULI_SORT_SAMPLED_LEVELS - (i + pairs) % 2;
            culi_op op;
            ASSERT_OK(culi_op_begin(&op, stream));
            ASSERT_OK(culi_op_end(
                &op, sort_distrusting(&op, distrust, keys, out, pairs ? &indices : NULL)));
            expect_keys(out, keys, order);
        }
        expect_indices(indices, order);
        free(order);
        free_array(keys);
        free_array(out);
        free_array(indices);
    }
}
