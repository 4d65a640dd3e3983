#include "model.h"

TestSuite(search, .init = open_gpu);

static int compare(const void *a, const void *b, void *like) {
    const cul_span span = *(const cul_span *)like;
    const number x = get((array){span, (void *)a}, 0);
    const number y = get((array){span, (void *)b}, 0);
    return comes_before(span.type, y, x) - comes_before(span.type, x, y);
}

static void check_search(cul_type type, uint64_t length, uint64_t count, bool upper) {
    if (!begin_case(count, "search among %d of %s", (int)length, cul_type_name(type))) {
        return;
    }
    array sorted = new_array(type, length);
    const array values = new_array(type, count);
    const array positions = new_array(random_index_type(), count);
    const array wanted = new_model(positions);
    fill_with_anything(sorted);
    fill_with_anything(values);
    qsort_r(sorted.data, length, sorted.span.element_size, compare, &sorted.span);
    for (uint64_t k = 0; k < count; k++) {
        put(wanted, k, whole(count_before(sorted, get(values, k), upper)));
    }
    RUN((upper ? cul_upper_bound : cul_lower_bound)(stream, positions.span, sorted.span,
                                                    values.span, NULL));
    expect_same(positions, wanted);
}

static const uint64_t lengths[] = {0, 1, 2, 3, 1023, 1024, 5000};

Test(search, finds_both_bounds_with_nans_last) {
    EACH_TYPE(type) {
        for (size_t i = 0; i < 2 * LENGTH(lengths); i++) {
            check_search(type, lengths[i / 2], lengths[random_below(LENGTH(lengths))] + i % 3,
                         i % 2 == 0);
        }
    }
}

Test(search, of_many_values_goes_through_samples) {
    for (size_t i = 0; i <= LENGTH(lengths); i++) {
        check_search((cul_type)(CUL_F64 - i), i < LENGTH(lengths) ? lengths[i] : 70001, 550001,
                     i % 2 == 0);
    }
}
