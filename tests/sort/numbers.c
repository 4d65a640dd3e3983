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
    if (!is_tried(count)) {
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
    const uint64_t edges[] = {1,    3,    32,   128,  512,  1024,  2048,  4096,
                              6144, 6912, 7168, 8192, 8318, 14336, 16384, 65536};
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
        check(CUL_##type, KEYS_##first, 6000011);                                                  \
        check(CUL_##type, KEYS_##second, 4500007);                                                 \
    }
TWO_LEVELS_TEST(U32, UNIFORM, HASHED_ZIPF)
TWO_LEVELS_TEST(I32, NEARLY_SORTED, ZIPF)
TWO_LEVELS_TEST(F32, NORMAL, EXPONENTIAL)
TWO_LEVELS_TEST(U64, UNIFORM, MAGNITUDES)
TWO_LEVELS_TEST(I64, TIMESTAMPS, OUTLIERS)

Test(numbers, narrow_keys_in_more_tiles_than_blocks) {
    check(CUL_I8, KEYS_NORMAL, 3000017);
    check(CUL_F16, KEYS_BITS, 3000017);
}

Test(numbers, nans_in_all_but_one_place_of_a_tile) {
    const uint64_t counts[] = {14335, 14336, 28672};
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

/* Sorts the keys alone and then with indices, under the job's settings for tests. Odd counts are
 * sorted in place. */
static void check_job(culi_sort_job job, cul_type type, key_shape distribution, uint64_t count) {
    if (!is_tried(count)) {
        return;
    }
    const array keys = new_keys(type, distribution, count, count);
    const array spare = new_array_like(keys);
    const array out = count % 2 != 0 ? keys : spare;
    const array indices = new_array(CUL_U32, 0, count);
    uint64_t *order = reference_order(keys, job.descending);
    for (int pairs = 0; pairs < 2; pairs++) {
        name_case("%" PRIu64 " %s %s, pairs %d", count, distribution_name(distribution),
                  cul_type_name(type), pairs);
        ASSERT_OK(cul_memset(stream, spare.span, 0));
        upload(keys);
        culi_op op;
        ASSERT_OK(culi_op_begin(&op, stream));
        ASSERT_OK(culi_array_get(&op, keys.span, "keys", &job.keys.in));
        ASSERT_OK(culi_array_get(&op, out.span, "out", &job.keys.out));
        if (pairs) {
            ASSERT_OK(culi_array_get(&op, indices.span, "indices", &job.values.out));
        }
        ASSERT_OK(culi_op_end(&op, culi_sort_numbers(&op, &job)));
        expect_keys(out, keys, order);
    }
    expect_indices(indices, order);
    free(order);
    free_array(keys);
    free_array(spare);
    free_array(indices);
}

/* What happens when every sample has misled. */
Test(numbers, the_last_resort_takes_plain_bits) {
    const cul_type types[] = {CUL_I32, CUL_F32, CUL_U64};
    const key_shape distributions[] = {KEYS_MAGNITUDES, KEYS_OUTLIERS, KEYS_LOW_BITS, KEYS_BITS};
    for (size_t i = 0; i < LENGTH(types) * LENGTH(distributions); i++) {
        const culi_sort_job job = {.distrust = CULI_SORT_SAMPLED_LEVELS - i % 2};
        check_job(job, types[i % 3], distributions[i / 3], affordable(1000000) ? 1000000 : 30000);
    }
}

/* With tiny tiles and buckets, few keys take the paths of billions: several levels, batches that
 * are claimed, and parts in too many runs to read at once. */
static void check_tightly(cul_type type, uint64_t count) {
    SKIP_UNLESS(affordable(count), "too large");
    for (key_shape each = 0; each < KEYS_DISTRIBUTIONS; each++) {
        check_job((culi_sort_job){.descending = each % 4 < 2, .tight = true, .blocks = 5}, type,
                  each, count + each);
    }
}

Test(numbers, tiny_tiles_in_few_levels) {
    check_tightly(CUL_F32, 9000);
}

Test(numbers, tiny_tiles_in_two_levels) {
    check_tightly(CUL_F64, 140000);
}

Test(numbers, tiny_tiles_in_many_windows_of_runs) {
    check_tightly(CUL_U32, 600000);
}

Test(numbers, parts_in_too_many_runs_are_collected) {
    SKIP_UNLESS(affordable(140000), "too large");
    check_job((culi_sort_job){.tight = true, .blocks = 5}, CUL_I64, KEYS_OUTLIERS, 140000);
    check_job((culi_sort_job){.tight = true, .blocks = 5}, CUL_F32, KEYS_NORMAL, 140000);
}

/* More blocks than a GPU runs at once, so some start their first task when others have ended
 * theirs, as on a busy GPU. */
Test(numbers, late_blocks_agree_with_early_ones) {
    SKIP_UNLESS(affordable(300001), "too large");
    const key_shape distributions[] = {KEYS_UNIFORM, KEYS_MAGNITUDES};
    for (size_t i = 0; i < 2 * LENGTH(distributions); i++) {
        const culi_sort_job job = {.tight = true, .blocks = 1000};
        check_job(job, CUL_U32, distributions[i / 2], 300000 + i % 2);
    }
}
