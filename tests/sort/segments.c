/* The segmented sorts. */
#include "reference.h"

#include <inttypes.h>

TestSuite(segments, .init = open_gpu, .timeout = 600);

/* Takes `offsets`. If they are not `good`, nothing is to move. */
static void check_offsets(array keys, array offsets, bool good, uint64_t choices) {
    const uint32_t value_sizes[] = {4, 8, 2, 12};
    const cul_sort_options options = {sizeof options, (choices & 1) != 0, NULL};
    uint64_t *ranks = ranks_of(keys, options.descending);
    uint64_t *order = identity(keys.span.count);
    for (uint64_t i = 0; good && i + 1 < offsets.span.count; i++) {
        const uint64_t start = number_at(offsets, i);
        reference_sort(order + start, number_at(offsets, i + 1) - start, ranks);
    }
    upload(offsets);
    const array spare_keys = new_array_like(keys);
    const array out = choices & 2 ? keys : spare_keys;
    ASSERT_OK(cul_segmented_sort(stream, out.span, keys.span, offsets.span, &options));
    expect_keys(out, keys, order);

    upload(keys);
    ASSERT_OK(cul_memset(stream, spare_keys.span, 0));
    const array values = new_values(value_sizes[choices >> 3 & 3], keys.span.count);
    const array spare_values = new_array_like(values);
    const array values_out = choices & 4 ? values : spare_values;
    ASSERT_OK(cul_segmented_sort_pairs(stream, out.span, values_out.span, keys.span, values.span,
                                       offsets.span, &options));
    expect_moved(out, keys, order);
    expect_moved(values_out, values, order);

    free(ranks);
    free(order);
    const array arrays[] = {keys, spare_keys, values, spare_values, offsets};
    for (size_t i = 0; i < LENGTH(arrays); i++) {
        free_array(arrays[i]);
    }
}

/* Segments from `first` to `end`, with an empty one now and then. */
static array new_offsets(cul_type type, uint64_t mean, uint64_t first, uint64_t end) {
    uint64_t *list = identity(2 * end + 2);
    uint64_t count = 0;
    for (uint64_t at = first; at < end; count++) {
        list[count] = at;
        at += count % 7 == 3 ? 0 : segment_length(mean, count + end);
    }
    list[count++] = end;
    const array offsets = new_array(type, 0, count);
    for (uint64_t i = 0; i < count; i++) {
        set_number(offsets, i, list[i]);
    }
    free(list);
    return offsets;
}

static void check(cul_type type, key_shape distribution, uint64_t count, uint64_t mean) {
    static uint64_t number;
    const uint64_t choices = keys_hash(++number);
    if (!is_tried(count)) {
        return;
    }
    name_case("%" PRIu64 " %s %s, mean %" PRIu64 ", choices %x", count,
              distribution_name(distribution), cul_type_name(type), mean, (unsigned)choices & 127);
    const uint64_t first = choices & 32 ? count / 3 : 0;
    const uint64_t end = choices & 64 ? count - count / 5 : count;
    check_offsets(new_keys(type, distribution, count, number),
                  new_offsets((cul_type)(CUL_I32 + number % 4), mean, first, end), true, choices);
}

static const uint64_t means[] = {1, 4, 10, 32, 256, 4096, 10000, 200000, 0};

static void check_means(uint64_t count) {
    for (size_t i = 0; i < LENGTH(means); i++) {
        check(CUL_U32, KEYS_UNIFORM, count, means[i]);
        check(CUL_F64, KEYS_NORMAL, count + 1, means[i]);
        check(CUL_I16, KEYS_16_VALUES, count + 2, means[i]);
    }
}

Test(segments, small) {
    const uint64_t counts[] = {0, 31, 1000, 6143};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        check_means(counts[i]);
    }
}

Test(segments, medium) {
    check_means(45000);
}

Test(segments, large) {
    check_means(700000);
}

Test(segments, two_levels_in_each) {
    check(CUL_U32, KEYS_UNIFORM, 9000000, 4000000);
}

Test(segments, every_type_and_distribution) {
    for (key_shape each = 0; each < KEYS_DISTRIBUTIONS; each++) {
        check((cul_type)(CUL_I8 + each % 12), each, 20000, means[each % LENGTH(means)]);
        check((cul_type)(CUL_I8 + each % 12), KEYS_SPECIAL, 9000, means[each % 5]);
    }
}

Test(segments, equal_lengths_around_each_capacity) {
    const uint64_t lengths[] = {16, 17, 20, 21, 32, 64, 700, 2048, 6912, 7168, 8192, 8193, 14337};
    for (size_t i = 0; i < LENGTH(lengths); i++) {
        name_case("length %" PRIu64, lengths[i]);
        const uint64_t segments = 30000 / lengths[i];
        const array offsets = new_array(CUL_I32, 0, segments + 1);
        for (uint64_t at = 0; at <= segments; at++) {
            set_number(offsets, at, at * lengths[i]);
        }
        check_offsets(new_keys(CUL_F32, KEYS_BITS, segments * lengths[i], i), offsets, true, i);
    }
}

Test(segments, nearly_all_empty) {
    const array offsets = new_array(CUL_U32, 0, 100000);
    for (uint64_t at = 0; at < offsets.span.count; at++) {
        set_number(offsets, at, at / 25000 * 3000);
    }
    check_offsets(new_keys(CUL_U32, KEYS_UNIFORM, 9000, 1), offsets, true, 0);
}

Test(segments, short_ones_between_long_stretches_of_empty_ones) {
    for (uint64_t choices = 0; choices < 4; choices++) {
        name_case("choices %" PRIu64, choices);
        const array offsets = new_array(CUL_I64, 0, 300000);
        uint64_t end = 0;
        for (uint64_t at = 0; at < offsets.span.count; at++) {
            end += keys_hash(at / 7 + choices) % 2000 == 0 ? 1 + at % 13 : 0;
            set_number(offsets, at, end);
        }
        check_offsets(new_keys(CUL_F32, KEYS_NORMAL, end, choices), offsets, true, choices);
    }
}

Test(segments, bad_offsets_leave_the_order_alone) {
    for (uint64_t i = 0; i < 12; i++) {
        name_case("case %" PRIu64, i);
        const uint64_t count = i % 2 == 0 ? 3000 : 50000;
        const array offsets = new_offsets(i < 6 ? CUL_I32 : CUL_U64, 40, 0, count);
        const uint64_t last = offsets.span.count - 1;
        if (i % 3 == 0) {
            set_number(offsets, last, count + 1);
        } else if (i % 3 == 1) {
            set_number(offsets, last / 2, UINT64_MAX);
        } else {
            for (uint64_t at = 0; at <= last; at++) {
                set_number(offsets, at, keys_hash(at) % count);
            }
        }
        check_offsets(new_keys(CUL_U32, KEYS_UNIFORM, count, i), offsets, false, i);
    }
}
