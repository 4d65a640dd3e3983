/* Counts around 2^31 and 2^32. The data is too large for the host to check, so each result is known
 * in closed form. */
#include "model.h"

TestSuite(huge, .init = open_gpu);

static cul_span allocate(cul_type type, uint64_t count) {
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_create(stream, count * cul_type_size(type), NULL, &buffer));
    return cul_span_of(buffer, type, 0, count);
}

static uint64_t read_at(cul_span span, uint64_t index) {
    uint64_t value = 0;
    ASSERT_OK(cul_download(stream, &value, cul_span_part(span, index, 1)));
    return value;
}

static void check(cul_span ones, cul_span other, cul_span numbers) {
    const uint64_t count = ones.count;
    const cul_span first = cul_span_part(numbers, 0, 1);
    const cul_span pair = cul_span_part(numbers, 1, 2);
    const cul_span offsets = cul_span_part(numbers, 3, 3);
    const uint8_t one = 1;
    const uint8_t nine = 9;
    ASSERT_OK(cul_fill(stream, ones, &one));
    ASSERT_OK(cul_inclusive_scan(stream, other, ones, CUL_OP_SUM, NULL));
    ASSERT_OK(cul_sequence(stream, ones, &one, NULL));
    cr_expect_eq(read_at(other, count - 1), (uint8_t)count);
    ASSERT_OK(cul_transform(stream, other, (cul_span[]){other, ones}, 2, CUL_OP_XOR, NULL));
    ASSERT_OK(cul_reduce(stream, first, other, CUL_OP_SUM, NULL));
    cr_expect_eq(read_at(first, 0), 0, "the scan of ones is not the sequence");

    ASSERT_OK(cul_fill(stream, ones, &one));
    ASSERT_OK(cul_fill(stream, cul_span_part(ones, count - 1, 1), &nine));
    ASSERT_OK(cul_reduce(stream, first, ones, CUL_OP_SUM, NULL));
    cr_expect_eq(read_at(first, 0), count + 8);
    ASSERT_OK(cul_argmax(stream, first, ones, NULL));
    cr_expect_eq(read_at(first, 0), count - 1);
    ASSERT_OK(cul_histogram_even(stream, pair, ones, 0, 10, NULL));
    cr_expect(read_at(pair, 0) == count - 1 && read_at(pair, 1) == 1);
    ASSERT_OK(cul_lower_bound(stream, first, ones, cul_span_part(ones, count - 1, 1), NULL));
    cr_expect_eq(read_at(first, 0), count - 1);
    ASSERT_OK(cul_gather(stream, cul_span_part(other, 0, 1), ones, first, NULL));
    cr_expect_eq(read_at(other, 0), 9);

    const cul_condition positive = {
        .size = sizeof positive, .test = CUL_TEST_GREATER_EQUAL, .value = &one};
    ASSERT_OK(cul_select(stream, other, first, ones, &positive, NULL));
    cr_expect(read_at(first, 0) == count && read_at(other, count - 1) == 9 &&
              read_at(other, count - 2) == 1);
    ASSERT_OK(cul_run_length_encode(stream, other, pair, first, ones, NULL));
    cr_expect(read_at(first, 0) == 2 && read_at(pair, 0) == count - 1 && read_at(pair, 1) == 1);

    ASSERT_OK(cul_upload(stream, offsets, (uint64_t[]){0, count - 1, count}));
    ASSERT_OK(cul_segmented_reduce(stream, pair, ones, offsets, CUL_OP_SUM, NULL));
    cr_expect(read_at(pair, 0) == count - 1 && read_at(pair, 1) == 9);
    ASSERT_OK(cul_segmented_inclusive_scan(stream, other, ones, offsets, CUL_OP_SUM, NULL));
    cr_expect(read_at(other, count - 2) == (uint8_t)(count - 1) && read_at(other, count - 1) == 9);
}

Test(huge, counts_are_right_to_the_last_element) {
    const uint64_t counts[] = {(UINT64_C(1) << 31) - 1, UINT64_C(1) << 31, (UINT64_C(1) << 32) + 1};
    uint64_t free_bytes;
    ASSERT_OK(cul_device_memory(gpu, &free_bytes, NULL));
    SKIP_UNLESS(free_bytes > 3 * counts[2], "needs 12 GiB");
    const cul_span ones = allocate(CUL_U8, counts[2]);
    const cul_span other = allocate(CUL_U8, counts[2]);
    const cul_span numbers = allocate(CUL_U64, 6);
    for (size_t i = 0; i < LENGTH(counts); i++) {
        check(cul_span_part(ones, 0, counts[i]), cul_span_part(other, 0, counts[i]), numbers);
    }
}
