#include "model.h"

#include <math.h>

TestSuite(histogram, .init = open_gpu);

typedef struct binning {
    double lower, upper;
    uint64_t bins;
} binning;

typedef struct tallies {
    array counts, wanted;
    cul_histogram_options options;
} tallies;

static tallies new_tallies(uint64_t bins) {
    tallies t = {.counts = new_array(random_index_type(), bins),
                 .options = {sizeof t.options, random_below(2) == 0, random_below(4) == 0}};
    t.wanted = new_model(t.counts);
    if (!t.options.accumulate) {
        memset(t.wanted.data, 0, bins * t.counts.span.element_size);
    }
    return t;
}

static void tally(const tallies *t, uint64_t bin) {
    put(t->wanted, bin, whole(get(t->wanted, bin).whole + 1));
}

/* Bounds are whole quarters, and floats are taken to 40 binary places, so 128 bits are exact. */
static void check_even(array samples, binning b) {
    const tallies t = new_tallies(b.bins);
    const double unit = is_float(samples.span.type) ? 0x1p40 : 4;
    const wide lower = (wide)(b.lower * unit);
    const wide upper = (wide)(b.upper * unit);
    for (uint64_t i = 0; i < samples.span.count; i++) {
        const number sample = get(samples, i);
        if (!(fabs(sample.real) < 0x1p60)) {
            continue;
        }
        const wide x =
            is_float(samples.span.type) ? (wide)floor(sample.real * unit) : 4 * sample.whole;
        if (x >= lower && x < upper) {
            tally(&t, (uint64_t)((x - lower) * b.bins / (upper - lower)));
        } else if (x == upper && t.options.include_upper) {
            tally(&t, b.bins - 1);
        }
    }
    RUN(cul_histogram_even(stream, t.counts.span, samples.span, b.lower, b.upper, &t.options));
    expect_same(t.counts, t.wanted);
}

/* Samples on and beside the edges, and some that lie anywhere. */
static array samples_for(cul_type type, uint64_t count, binning b) {
    const array samples = new_array(type, count);
    for (uint64_t i = 0; i < count; i++) {
        const double place =
            (double)random_below(b.bins + 3) - 1 + (i % 2 == 0 ? 0 : (double)random_below(64) / 64);
        const double x = b.lower + (b.upper - b.lower) * place / (double)b.bins;
        const double strays[] = {NAN, INFINITY, -INFINITY, 1e30, -1e9};
        put(samples, i,
            (number){(wide)x + (wide)random_below(3) - 1,
                     random_below(50) == 0 ? strays[i % 5] : rint(x * 0x1p20) * 0x1p-20});
    }
    return samples;
}

Test(histogram, even_bins_are_exact) {
    const binning all[] = {{0, 12, 7},
                           {0, 256, 256},
                           {-0.5, 255.5, 256},
                           {-100, 21, 363},
                           {0, 1, 4096},
                           {3, 1000003, 1},
                           {-1000, 70000, 65535},
                           {0, 1e6, 200001},
                           {-0x1p63, 0x1p64, 1001},
                           {0, 0x1p64, 7},
                           {0x1p40, 0x1p40 + 77, 11},
                           {0.25, 0.75, 3},
                           {-4194303.25, 77, 10}};
    EACH_TYPE(type) {
        for (size_t i = 0; i < LENGTH(all); i++) {
            const uint64_t count = size_at(random_below(SIZE_COUNT), 4);
            if ((!is_float(type) || all[i].upper < 0x1p30) &&
                begin_case(count, "binning %zu of %s", i, cul_type_name(type))) {
                check_even(samples_for(type, count, all[i]), all[i]);
            }
        }
    }
}

Test(histogram, puts_0_to_11_into_7_bins) {
    EACH_TYPE(type) {
        begin_case(12, "7 bins of %s", cul_type_name(type));
        const array samples = new_array(type, 12);
        const array counts = new_array(CUL_U32, 7);
        for (int i = 0; i < 12; i++) {
            put(samples, i, whole(i));
        }
        RUN(cul_histogram_even(stream, counts.span, samples.span, 0, 12, NULL));
        expect_same(counts, (array){counts.span, (uint32_t[]){2, 2, 2, 1, 2, 2, 1}});
    }
}

Test(histogram, takes_the_widest_and_narrowest_float_ranges) {
    const double reaches[] = {1.7e308, 1e-320};
    for (size_t i = 0; i < LENGTH(reaches); i++) {
        begin_case(5, "reach %g", reaches[i]);
        const array samples = new_array(CUL_F64, 5);
        const array counts = new_array(CUL_U32, 4);
        const double r = reaches[i];
        memcpy(samples.data, (double[]){-r, -r / 4, 0, r * 0.75, r}, 5 * sizeof(double));
        RUN(cul_histogram_even(stream, counts.span, samples.span, -r, r, NULL));
        expect_same(counts, (array){counts.span, (uint32_t[]){1, 1, 1, 1}});
    }
}

/* The distance from the lower bound is rounded to f64, whether or not the bounds are round. */
Test(histogram, rounds_samples_next_to_an_edge_at_zero) {
    const double reaches[] = {1, 0x1.000001p0};
    for (size_t i = 0; i < LENGTH(reaches); i++) {
        begin_case(6, "reach %a", reaches[i]);
        const array samples = new_array(CUL_F32, 6);
        const array counts = new_array(CUL_U32, 6);
        memcpy(samples.data, (float[]){-0x1p-52F, -0x1p-55F, -0x1p-140F, -0.0F, 0, 0x1p-140F},
               6 * sizeof(float));
        RUN(cul_histogram_even(stream, counts.span, samples.span, -reaches[i], reaches[i], NULL));
        expect_same(counts, (array){counts.span, (uint32_t[]){0, 0, 1, 5, 0, 0}});
    }
}

/* Each block sees several times 2^16 samples in one pair of neighbouring bins. */
Test(histogram, packed_counters_survive_overflow) {
    enum { COUNT = 40000000, BINS = 65535 };
    if (begin_case(COUNT, "overflow")) {
        const array samples = new_array(CUL_U16, COUNT);
        const uint16_t popular[] = {10, 11, 10, 11, BINS - 1, 21, 10, 11};
        for (uint64_t i = 0; i < COUNT; i++) {
            ((uint16_t *)samples.data)[i] = i % 100 == 0 ? (uint16_t)i : popular[random_below(8)];
        }
        check_even(samples, (binning){0, BINS, BINS});
    }
}

static void check_edges(cul_type type, uint64_t count, uint64_t bins) {
    const array samples = samples_for(type, count, (binning){-130, 130, 520});
    const array edges = new_array(type, bins + 1);
    const wide start = is_float(type) || is_signed(type) ? -120 : 0;
    for (uint64_t i = 0; i <= bins; i++) {
        put(edges, i, whole(start + 230 * i * i / (bins * bins)));
    }
    const tallies t = new_tallies(bins);
    for (uint64_t i = 0; i < count; i++) {
        const number x = get(samples, i);
        const uint64_t passed = count_before(edges, x, true);
        if (passed > 0 && passed <= bins) {
            tally(&t, passed - 1);
        } else if (passed > 0 && t.options.include_upper &&
                   !comes_before(type, get(edges, bins), x)) {
            tally(&t, bins - 1);
        }
    }
    RUN(cul_histogram_edges(stream, t.counts.span, samples.span, edges.span, &t.options));
    expect_same(t.counts, t.wanted);
}

Test(histogram, follows_given_edges) {
    const uint64_t bins[] = {1, 2, 37, 1000, 300000};
    EACH_TYPE(type) {
        for (size_t i = 0; i < LENGTH(bins); i++) {
            const uint64_t count = size_at(random_below(SIZE_COUNT - 3), 4);
            if (begin_case(count, "%d given bins of %s", (int)bins[i], cul_type_name(type))) {
                check_edges(type, count, bins[i]);
            }
        }
    }
}

Test(histogram, stays_inside_its_spans_with_bad_edges) {
    begin_case(5000, "bad edges");
    const array samples = new_array(CUL_F32, 5000);
    const array edges = new_array(CUL_F32, 100);
    const array counts = new_array(CUL_U32, 99);
    fill_with_anything(samples);
    fill_with_anything(edges);
    put(edges, 0, (number){0, -INFINITY});
    put(edges, 99, (number){0, INFINITY});
    RUN(cul_histogram_edges(stream, counts.span, samples.span, edges.span, NULL));
    cr_expect(fold(counts, 0, 99, CUL_OP_SUM, CUL_U32, NULL).whole <= 5000);
}
