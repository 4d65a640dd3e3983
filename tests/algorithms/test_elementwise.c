#include "model.h"

#include <time.h>

TestSuite(elementwise, .init = open_gpu);

static const uint32_t struct_sizes[] = {1, 2, 3, 4, 8, 12, 16, 40, 255, 256};

Test(elementwise, fills_elements_of_any_size) {
    for (size_t s = 0; s < LENGTH(struct_sizes); s++) {
        for (size_t i = s % 3; i < SIZE_COUNT; i += 3) {
            const uint32_t size = struct_sizes[s];
            if (!begin_case(size_at(i, size), "fill of %u bytes", size)) {
                continue;
            }
            const array output = new_structs(size, 1, size_at(i, size));
            const array value = new_structs(size, 1, 1);
            const array wanted = new_model(output);
            fill_with_anything(value);
            for (uint64_t k = 0; k < output.span.count; k++) {
                memcpy(element(wanted, k), value.data, size);
            }
            RUN(cul_fill(stream, output.span, value.data));
            expect_same(output, wanted);
        }
    }
}

Test(elementwise, makes_sequences) {
    EACH_TYPE(type) {
        for (size_t i = type % 3; i < SIZE_COUNT; i += 3) {
            if (!begin_case(size_at(i, cul_type_size(type)), "sequence of %s",
                            cul_type_name(type))) {
                continue;
            }
            const array output = new_array(type, size_at(i, cul_type_size(type)));
            const array given = new_array(type, 2);
            const array wanted = new_model(output);
            const bool defaults = i % 2 == 0;
            put(given, 0, defaults ? whole(0) : (number){-77, 7.5});
            put(given, 1, defaults ? whole(1) : (number){-3, -0.25});
            for (uint64_t k = 0; k < output.span.count; k++) {
                put(wanted, k,
                    apply(CUL_OP_SUM, type, get(given, 0),
                          apply(CUL_OP_PRODUCT, type, whole(k), get(given, 1))));
            }
            RUN(cul_sequence(stream, output.span, defaults ? NULL : element(given, 0),
                             defaults ? NULL : element(given, 1)));
            expect_same(output, wanted);
        }
    }
}

Test(elementwise, sleep_holds_up_the_stream_and_not_the_host) {
    ASSERT_OK(cul_sleep(stream, 0));
    ASSERT_OK(cul_stream_wait(stream));
    struct timespec start;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    ASSERT_OK(cul_sleep(stream, 50000000));
    ASSERT_OK(cul_stream_wait(stream));
    clock_gettime(CLOCK_MONOTONIC, &end);
    cr_expect((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec >= 49000000);
}

Test(elementwise, combines_two_inputs) {
    EACH_TYPE(type) {
        for (int i = 0; i < 3 * CUL_OP_CUSTOM && has_op(type, (cul_op)(i / 3)); i++) {
            const cul_op op = (cul_op)(i / 3);
            const uint64_t count = size_at(random_below(SIZE_COUNT - 3), cul_type_size(type));
            if (!begin_case(count, "operator %d on %s", (int)op, cul_type_name(type))) {
                continue;
            }
            const array a = new_array(type, count);
            const array b = new_array(type, count);
            const array output = i % 3 == 0 ? a : new_array(type, count);
            const array wanted = new_model(output);
            fill_with_anything(a);
            fill_for(b, op);
            for (uint64_t k = 0; k < count; k++) {
                put(wanted, k, apply(op, type, get(a, k), get(b, k)));
            }
            RUN(cul_transform(stream, output.span, (cul_span[]){a.span, b.span}, 2, op, NULL));
            expect_same(output, wanted);
        }
    }
}

static void check_permutation(uint32_t size, uint64_t count, bool scatter) {
    const uint32_t alignment = random_below(2) == 0 ? 1 : size & -size;
    const uint64_t reach = random_below(4) == 0 ? count / 2 : count;
    const array near = new_structs(size, alignment, count);
    const array far = new_structs(size, alignment, reach);
    const array indices = new_array(random_index_type(), count);
    const array skipped = new_array(random_index_type(), 1);
    const array output = scatter ? far : near;
    const array input = scatter ? near : far;
    const array wanted = new_model(output);
    fill_with_anything(input);
    uint64_t bad = 0;
    for (uint64_t i = 0; i < count; i++) {
        /* The multiplier is a prime, so no index repeats. */
        const wide index = random_below(20) == 0 ? -1 - (wide)i : i * 2654435761U % count;
        put(indices, i, whole(index));
        if (index < 0 || index >= reach) {
            bad++;
        } else {
            memcpy(element(wanted, scatter ? (uint64_t)index : i),
                   element(input, scatter ? i : (uint64_t)index), size);
        }
    }
    const cul_permute_options options = {.size = sizeof options, .skipped = skipped.span};
    const bool counts = random_below(2) == 0;
    RUN((scatter ? cul_scatter : cul_gather)(stream, output.span, input.span, indices.span,
                                             counts ? &options : NULL));
    expect_same(output, wanted);
    if (counts) {
        expect_count(skipped, bad);
    }
}

Test(elementwise, gathers_and_scatters_and_skips_bad_indices) {
    for (size_t s = 0; s <= LENGTH(struct_sizes); s++) {
        const uint32_t size = s < LENGTH(struct_sizes) ? struct_sizes[s] : 500;
        for (size_t i = s % 2; i < SIZE_COUNT - 3; i += 2) {
            if (begin_case(size_at(i, size), "permutation of %u bytes", size)) {
                check_permutation(size, size_at(i, size), i % 4 < 2);
            }
        }
    }
}
