/* Counts around 2^31 and 2^32. The keys repeat a pattern, so the pattern's order tells what belongs
 * at any place of the result, and stretches of it can be checked without sorting it all. */
#include "reference.h"

#include <inttypes.h>

TestSuite(huge, .init = open_gpu, .timeout = 600);

enum { PERIOD = 100003, STRETCH = 20000, STRETCHES = 24 };

static const uint64_t counts[] = {INT32_MAX, UINT64_C(1) << 31, (UINT64_C(1) << 32) + 1};

typedef struct repeated {
    array keys, values;
    uint64_t *order;
    uint64_t count;
} repeated;

static array repeat(array pattern, uint64_t count) {
    const cul_span span = pattern.span;
    array all = {0};
    ASSERT_OK(cul_buffer_create(stream, count * span.element_size, NULL, &all.span.buffer));
    all.span = cul_span_of(all.span.buffer, span.type, 0, count);
    ASSERT_OK(cul_copy(stream, cul_span_part(all.span, 0, PERIOD), span));
    for (uint64_t done = PERIOD; done < count; done *= 2) {
        const uint64_t more = count - done < done ? count - done : done;
        ASSERT_OK(cul_copy(stream, cul_span_part(all.span, done, more),
                           cul_span_part(all.span, 0, more)));
    }
    return all;
}

/* The input's indices of a stretch of the sorted result. */
static void expected_indices(const repeated *input, uint64_t first, uint64_t *indices) {
    uint64_t place = 0;
    for (uint64_t begin = 0, end = 0; begin < PERIOD; begin = end) {
        const uint64_t key = number_at(input->keys, input->order[begin]);
        uint64_t copies = 0;
        for (; end < PERIOD && number_at(input->keys, input->order[end]) == key; end++) {
            copies += input->count / PERIOD + (input->order[end] < input->count % PERIOD);
        }
        for (uint64_t at = place > first ? place : first;
             at < place + copies && at < first + STRETCH; at++) {
            indices[at - first] = (at - place) / (end - begin) * PERIOD +
                                  input->order[begin + (at - place) % (end - begin)];
        }
        place += copies;
    }
}

static void expect_stretch(array out, uint64_t at, array pattern, uint64_t *indices) {
    for (uint64_t i = 0; i < STRETCH; i++) {
        indices[i] %= PERIOD;
    }
    expect_moved((array){cul_span_part(out.span, at, STRETCH), NULL}, pattern, indices);
}

/* Takes `keys`, and `values` if it has a buffer. */
static void expect_sorted(const repeated *input, array keys, array values) {
    static uint64_t indices[STRETCH];
    for (uint64_t i = 0; i <= STRETCHES; i++) {
        const uint64_t last = input->count - STRETCH;
        const uint64_t first = i == STRETCHES ? last : last / STRETCHES * i;
        name_case("%" PRIu64 " keys, from %" PRIu64, input->count, first);
        expected_indices(input, first, indices);
        expect_stretch(keys, first, input->keys, indices);
        if (values.span.buffer.id != 0) {
            expect_stretch(values, first, input->values, indices);
        }
    }
    ASSERT_OK(cul_buffer_release(keys.span.buffer));
    if (values.span.buffer.id != 0) {
        ASSERT_OK(cul_buffer_release(values.span.buffer));
    }
}

static repeated new_repeated(cul_type type, uint64_t count) {
    repeated input = {new_keys(type, KEYS_UNIFORM, PERIOD, 1),
                      new_keys(CUL_U8, KEYS_UNIFORM, PERIOD, 2), NULL, count};
    input.order = reference_order(input.keys, false);
    return input;
}

static void free_repeated(repeated input) {
    free_array(input.keys);
    free_array(input.values);
    free(input.order);
}

/* The larger k is too large for one launch. */
static void check_top(const repeated *input, array keys) {
    static uint64_t expected[STRETCH];
    const cul_top_k_options smallest = {sizeof smallest, true};
    for (uint64_t k = STRETCH; k <= UINT64_C(100) * STRETCH; k *= 100) {
        name_case("top %" PRIu64 " of %" PRIu64, k, input->count);
        const array indices = new_array(CUL_I64, 0, k);
        ASSERT_OK(cul_top_k(stream, (cul_span){0}, indices.span, keys.span, &smallest));
        expected_indices(input, k - STRETCH, expected);
        expect_indices((array){cul_span_part(indices.span, k - STRETCH, STRETCH), NULL}, expected);
        free_array(indices);
    }
}

static void check_pairs_and_top(uint64_t count) {
    const repeated input = new_repeated(CUL_U16, count);
    array keys = repeat(input.keys, count);
    const array values = repeat(input.values, count);

    check_top(&input, keys);

    ASSERT_OK(cul_sort_pairs(stream, keys.span, values.span, keys.span, values.span, NULL));
    expect_sorted(&input, keys, values);

    keys = repeat(input.keys, count);
    const array offsets = new_array(CUL_U64, 0, 3);
    set_number(offsets, 1, count);
    set_number(offsets, 2, count);
    upload(offsets);
    ASSERT_OK(cul_segmented_sort(stream, keys.span, keys.span, offsets.span, NULL));
    expect_sorted(&input, keys, (array){0});
    free_array(offsets);
    free_repeated(input);
}

static void check_keys(uint64_t count) {
    const repeated input = new_repeated(CUL_U32, count);
    const array keys = repeat(input.keys, count);
    check_top(&input, keys);
    ASSERT_OK(cul_sort(stream, keys.span, keys.span, NULL));
    expect_sorted(&input, keys, (array){0});
    free_repeated(input);
}

static void check_wide_pairs(uint64_t count) {
    const repeated input = new_repeated(CUL_U32, count);
    const array keys = repeat(input.keys, count);
    const array values = repeat(input.values, count);
    ASSERT_OK(cul_sort_pairs(stream, keys.span, values.span, keys.span, values.span, NULL));
    expect_sorted(&input, keys, values);
    free_repeated(input);
}

static void check_comparisons(uint64_t count) {
    const cul_operator less = {
        .size = sizeof less,
        .name = "before",
        .source = "__device__ bool before(uint16_t a, uint16_t b) { return a < b; }"};
    const cul_sort_options options = {sizeof options, false, &less};
    const repeated input = new_repeated(CUL_U16, count);
    const array keys = repeat(input.keys, count);
    const array values = repeat(input.values, count);
    ASSERT_OK(cul_sort_pairs(stream, keys.span, values.span, keys.span, values.span, &options));
    expect_sorted(&input, keys, values);
    free_repeated(input);
}

/* One test, so that no two of these need the memory at once. */
Test(huge, counts_past_32_bits) {
    SKIP_UNLESS(affordable(counts[2]), "too large");
    cul_device_properties properties = {.size = sizeof properties};
    ASSERT_OK(cul_device_get_properties(gpu, &properties));
    SKIP_UNLESS(properties.total_memory > UINT64_C(50) << 30, "needs 50 GiB on the GPU");
    for (size_t i = 0; i < LENGTH(counts); i++) {
        check_keys(counts[i]);
        check_pairs_and_top(counts[i]);
    }
    check_wide_pairs(counts[2]);
    check_comparisons(counts[2]);
}
