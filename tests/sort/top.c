/* Top-k. */
#include "algorithms/sort/job.h"
#include "reference.h"

#include <inttypes.h>

TestSuite(top, .init = open_gpu, .timeout = 600);

/* Set by the tests of the paths that a fair sample seldom takes. */
static bool tight;

static cul_status top_tightly(culi_op *op, cul_span keys_out, cul_span indices, cul_span keys,
                              bool smallest) {
    culi_sort_job job = {.stream = stream, .descending = !smallest, .tight = true};
    CUL_TRY(culi_array_get(op, keys, "keys", &job.keys.in));
    if (keys_out.count != 0) {
        CUL_TRY(culi_array_get(op, keys_out, "keys_out", &job.keys.out));
    }
    if (indices.count != 0) {
        CUL_TRY(culi_array_get(op, indices, "indices", &job.values.out));
    }
    return culi_sort_top(op, &job, culi_max(keys_out.count, indices.count));
}

static cul_status top(cul_span keys_out, cul_span indices, cul_span keys, bool smallest) {
    if (!tight) {
        const cul_top_k_options options = {sizeof options, smallest};
        return cul_top_k(stream, keys_out, indices, keys, &options);
    }
    culi_op op;
    CUL_TRY(culi_op_begin(&op, stream));
    return culi_op_end(&op, top_tightly(&op, keys_out, indices, keys, smallest));
}

/* Keys alone are the first of what cul_sort() gives, to the bit. */
static void expect_first_of_sort(array out, array keys, const uint64_t *order, bool descending) {
    const cul_sort_options options = {sizeof options, descending, NULL};
    const array sorted = new_array_like(keys);
    ASSERT_OK(cul_sort(stream, sorted.span, keys.span, &options));
    expect_keys(sorted, keys, order);
    ASSERT_OK(cul_download(stream, sorted.host, sorted.span));
    uint64_t *first = identity(out.span.count);
    expect_moved(out, sorted, first);
    free(first);
    free_array(sorted);
}

static void check(cul_type type, key_shape distribution, uint64_t count, const uint64_t *ks,
                  size_t k_count) {
    static uint64_t number;
    if (!affordable(count)) {
        return;
    }
    const bool smallest = (keys_hash(++number) & 1) != 0;
    const array keys = new_keys(type, distribution, count, number);
    uint64_t *order = reference_order(keys, !smallest);
    for (size_t i = 0; i < k_count && ks[i] <= count; i++) {
        const uint64_t left_out = keys_hash(++number) % 4;
        name_case("%" PRIu64 " of %" PRIu64 " %s %s, smallest %d, left out %" PRIu64, ks[i], count,
                  distribution_name(distribution), cul_type_name(type), smallest, left_out);
        const array out = new_array(type, 0, ks[i]);
        const array indices = new_array((cul_type)(CUL_I32 + number % 4), 0, ks[i]);
        ASSERT_OK(top(left_out == 0 ? (cul_span){0} : out.span,
                      left_out == 1 ? (cul_span){0} : indices.span, keys.span, smallest));
        if (left_out == 1) {
            expect_first_of_sort(out, keys, order, !smallest);
        } else {
            expect_indices(indices, order);
        }
        if (left_out > 1) {
            expect_moved(out, keys, order);
        }
        free_array(out);
        free_array(indices);
    }
    free(order);
    free_array(keys);
}

Test(top, few_keys) {
    const uint64_t counts[] = {0, 1, 2, 17, 129, 1024, 1025, 4097, 16384, 16385};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        const uint64_t ks[] = {0, counts[i] / 300, counts[i] / 3, counts[i]};
        check(i % 2 == 0 ? CUL_F32 : CUL_F64, KEYS_NORMAL, counts[i], ks, LENGTH(ks));
    }
}

/* The last k is too large for one launch on any GPU. */
Test(top, every_type_with_its_special_values) {
    const uint64_t ks[] = {1, 3000, 40000, 300000};
    for (cul_type type = CUL_I8; type <= CUL_F64; type++) {
        check(type, KEYS_SPECIAL, affordable(400001) ? 400001 : 40009, ks, LENGTH(ks));
    }
}

Test(top, every_distribution) {
    const cul_type types[] = {CUL_F32, CUL_I64, CUL_BF16};
    const uint64_t ks[] = {5, 1000, 20000, 70000, 300000, 500000};
    for (key_shape each = 0; each < KEYS_DISTRIBUTIONS; each++) {
        check(types[each % 3], each, affordable(500009) ? 500009 : 40009, ks, LENGTH(ks));
    }
}

/* These have a phase that draws the sample. */
Test(top, many_keys) {
    const uint64_t ks[] = {1, 100, 3000, 100000, 300000, 2000000, 5000000};
    check(CUL_F32, KEYS_NORMAL, 5000000, ks, LENGTH(ks));
    check(CUL_U64, KEYS_SORTED, 3000000, ks, LENGTH(ks));
    check(CUL_I8, KEYS_BITS, 2000003, ks, LENGTH(ks));
}

/* With no margin, about every second sample is drawn again or misses its bracket. With little
 * room, blocks spill their candidates, bins are taken in parts, and a cut counts again. */
Test(top, misleading_samples_change_no_result) {
    const cul_type types[] = {CUL_F32, CUL_U64, CUL_F16, CUL_U8};
    const key_shape distributions[] = {KEYS_NORMAL, KEYS_1000_VALUES, KEYS_SORTED};
    const uint64_t counts[] = {9001, 17001, 400009, 2000003};
    const uint64_t ks[] = {1, 700, 700, 700, 5000, 5000, 8000, 8000, 30000, 300000, 300000};
    tight = true;
    for (size_t i = 0; i < LENGTH(counts) * LENGTH(distributions); i++) {
        check(types[(i + i / 4) % 4], distributions[i / 4], counts[i % 4], ks, LENGTH(ks));
    }
}

/* Few enough launches for a race checker, with and without a list, and with a cut. */
Test(top, each_kernel_path_briefly) {
    const uint64_t ks[] = {600, 7000};
    tight = true;
    check(CUL_F32, KEYS_NORMAL, 1500, ks, 1);
    check(CUL_U64, KEYS_SORTED, 16385, ks, LENGTH(ks));
    check(CUL_F32, KEYS_1000_VALUES, 16385, ks, LENGTH(ks));
}
