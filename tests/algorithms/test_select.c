#include "model.h"

#include <math.h>

TestSuite(selection, .init = open_gpu);

static bool passes(cul_test test, cul_type type, number x, number value) {
    if (isnan(x.real) || isnan(value.real)) {
        return test == CUL_TEST_NOT_EQUAL;
    }
    const int order = comes_before(type, value, x) - comes_before(type, x, value);
    const bool answers[] = {order < 0, order <= 0, order > 0, order >= 0, order == 0, order != 0};
    return answers[test - CUL_TEST_LESS];
}

static array output_for(array input) {
    const uint64_t count =
        random_below(4) == 0 ? random_below(input.span.count + 1) : input.span.count;
    return input.span.type == CUL_STRUCT
               ? new_structs(input.span.element_size,
                             input.span.element_size & -input.span.element_size, count)
               : new_array(input.span.type, count);
}

/* Runs one of the three calls. `verdicts` has a byte for each element. */
static void check_selection(array input, const cul_condition *condition, const uint8_t *verdicts) {
    const uint64_t call = random_below(3);
    const uint64_t in_place = random_below(5);
    const array count = new_array(random_index_type(), 1);
    const array passed =
        call == 0       ? new_array(random_index_type(), random_below(2 * input.span.count + 1))
        : in_place == 0 ? input
                        : output_for(input);
    const array failed = in_place == 1 ? input : output_for(input);
    const array wanted[] = {new_model(failed), new_model(passed)};
    uint64_t counts[2] = {0};
    for (uint64_t i = 0; i < input.span.count; i++) {
        const bool keep = verdicts[i] != 0;
        const uint64_t place = counts[keep]++;
        if (place < wanted[keep].span.count && keep && call == 0) {
            put(wanted[keep], place, whole(i));
        } else if (place < wanted[keep].span.count) {
            memcpy(element(wanted[keep], place), element(input, i), input.span.element_size);
        }
    }
    if (call == 2) {
        RUN(cul_partition(stream, passed.span, failed.span, count.span, input.span, condition,
                          NULL));
        cr_expect(
            memcmp(failed.data, wanted[0].data, failed.span.count * failed.span.element_size) == 0);
    } else {
        RUN((call == 0 ? cul_select_indices : cul_select)(stream, passed.span, count.span,
                                                          input.span, condition, NULL));
    }
    expect_same(passed, wanted[1]);
    expect_count(count, counts[1]);
}

static void check_comparison(cul_type type, uint64_t count, cul_test test) {
    if (!begin_case(count, "test %d on %s", (int)test, cul_type_name(type))) {
        return;
    }
    const array input = new_array(type, count);
    const array values = new_array(type, 2);
    const array verdicts = new_array(CUL_U8, count);
    fill_with_anything(input);
    fill_with_anything(values);
    const uint64_t which = random_below(2);
    for (uint64_t i = 0; i < count; i++) {
        put(verdicts, i, whole(passes(test, type, get(input, i), get(values, which))));
    }
    const cul_condition condition = {
        .size = sizeof condition, .test = test, .value = element(values, which)};
    check_selection(input, &condition, verdicts.data);
}

static void check_flags(uint32_t size, uint64_t count) {
    const array input = new_structs(size, size & -size, count);
    const array flags = new_array(random_below(2) == 0 ? CUL_U8 : CUL_I8, count);
    const uint64_t share = random_below(5);
    fill_with_anything(input);
    for (uint64_t k = 0; k < count; k++) {
        const uint64_t bits = test_random(&seed);
        ((uint8_t *)flags.data)[k] = bits % 4 < share ? (uint8_t)(1U << bits / 4 % 8) : 0;
    }
    const cul_condition condition = {
        .size = sizeof condition, .test = CUL_TEST_FLAGGED, .flags = flags.span};
    check_selection(input, &condition, flags.data);
}

Test(selection, compares_as_c_does) {
    EACH_TYPE(type) {
        for (int i = 0; i < 36; i++) {
            check_comparison(type, 200, (cul_test)(CUL_TEST_LESS + i % 6));
        }
    }
}

Test(selection, is_right_at_every_size) {
    EACH_TYPE(type) {
        for (size_t i = type % 2; i < SIZE_COUNT; i += 2) {
            check_comparison(type, size_at(i, cul_type_size(type)),
                             (cul_test)(CUL_TEST_LESS + random_below(6)));
        }
    }
}

/* With more tiles than the GPU holds at once, each compacts its items while it waits. */
Test(selection, is_right_over_many_tiles) {
    for (uint32_t i = 0; i < 8; i++) {
        const uint32_t size = i < 6 ? 2U << i % 3 : 12;
        const uint64_t count = 30000000 / size + i;
        if (begin_case(count, "many tiles of %u bytes", size)) {
            check_flags(size, count);
        }
    }
}

Test(selection, follows_flags) {
    const uint32_t sizes[] = {1, 2, 4, 8, 12, 256};
    for (size_t s = 0; s < LENGTH(sizes); s++) {
        for (size_t i = 0; i < SIZE_COUNT; i++) {
            if (begin_case(size_at(i, sizes[s]), "flags on %u bytes", sizes[s])) {
                check_flags(sizes[s], size_at(i, sizes[s]));
            }
        }
    }
}
