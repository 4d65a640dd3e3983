/* Every algorithm on inputs that nothing was tuned to. Cells are named WHAT.TYPE.sweep.COUNT. */
#include "algorithms.h"

#include <inttypes.h>

static const uint64_t counts[] = {1, 777, 30011, 400009, 3000017, 13000027, 90000049, 1073741789};

/* Masks of `counts`. Only a row's first type takes the smallest and the largest, and only its first
 * two types are also run one element past an aligned address. */
enum { ALL = 0xff, USUAL = 0x7e, SOME = 0x54, SMALLER = 0x3e, MIDDLE = 0x7c };

enum { MOST_TYPES = 8 };

#define NUMBERS {CUL_F32, CUL_U8, CUL_U16, CUL_U32, CUL_U64, CUL_F16, CUL_BF16, CUL_F64}
#define WIDTHS {CUL_F32, CUL_U8, CUL_F16, CUL_U64}
#define THREE_WIDTHS {CUL_U32, CUL_U8, CUL_U64}
#define MOVED {CUL_U32, CUL_U8, CUL_U64, CUL_STRUCT}
#define EXACT {AROUND_ZERO, 3}
#define PERCENT {WHOLE_BELOW, 100}

static const struct row {
    const char *name;
    const algorithm *which;
    cul_type types[MOST_TYPES];
    int sizes;
    pattern input;
    uint32_t parameter;
} rows[] = {
    {"reduce", &reduce_sum, NUMBERS, ALL, EXACT},
    {"reduce.wide", &reduce_wide, {CUL_I32, CUL_U8}, USUAL},
    {"reduce.max", &reduce_max, {CUL_F32, CUL_U8, CUL_U16, CUL_F16, CUL_F64}, USUAL},
    {"reduce.custom", &reduce_custom, {CUL_F32, CUL_STRUCT}, USUAL},
    {"argmax", &argmax, WIDTHS, ALL},
    {"argmax.ascending", &argmax, {CUL_F32}, SOME, {ASCENDING, 10000000}},
    {"scan", &scan_sum, NUMBERS, ALL, EXACT},
    {"scan.wide", &scan_wide, {CUL_I32, CUL_U8}, USUAL},
    {"scan.max", &scan_max, {CUL_F32, CUL_U8}, USUAL},
    {"scan.custom", &scan_custom, {CUL_F32, CUL_STRUCT}, USUAL},
    {"segmented_reduce.mean9", &segmented_reduce, {CUL_F32, CUL_U8}, SMALLER, EXACT, 9},
    {"segmented_reduce.mean700", &segmented_reduce, {CUL_F32, CUL_F16, CUL_F64}, USUAL, EXACT, 700},
    {"segmented_reduce.mean5000",
     &segmented_reduce,
     {CUL_F32, CUL_U8, CUL_F16, CUL_F64},
     ALL,
     EXACT,
     5000},
    {"segmented_reduce.mean30000", &segmented_reduce, {CUL_F32, CUL_U8}, MIDDLE, EXACT, 30000},
    {"segmented_reduce.pareto", &segmented_reduce, {CUL_F32}, SMALLER, EXACT, 0},
    {"segmented_scan.mean9", &segmented_scan, {CUL_F32, CUL_U8, CUL_F64}, SMALLER, EXACT, 9},
    {"segmented_scan.mean5000", &segmented_scan, {CUL_F32, CUL_U8, CUL_F64}, USUAL, EXACT, 5000},
    {"select.1%", &select_below, WIDTHS, MIDDLE, PERCENT, 1},
    {"select.40%", &select_below, WIDTHS, ALL, PERCENT, 40},
    {"select.99%", &select_below, WIDTHS, MIDDLE, PERCENT, 99},
    {"select.custom", &select_custom, {CUL_F32}, USUAL, PERCENT, 40},
    {"select.flagged", &select_flagged, {CUL_U32, CUL_U8, CUL_STRUCT}, USUAL, {UNIFORM}, 40},
    {"select_indices", &select_indices, {CUL_F32, CUL_U8}, USUAL, PERCENT, 40},
    {"partition", &partition, THREE_WIDTHS, USUAL, PERCENT, 40},
    {"unique.short", &unique, WIDTHS, USUAL, {WHOLE_BELOW, 3}},
    {"unique.long", &unique, WIDTHS, SOME, {RUNS, 333}},
    {"run_length_encode.short", &run_length_encode, THREE_WIDTHS, ALL, {WHOLE_BELOW, 3}},
    {"run_length_encode.runs7", &run_length_encode, THREE_WIDTHS, MIDDLE, {RUNS, 7}},
    {"run_length_encode.long", &run_length_encode, THREE_WIDTHS, MIDDLE, {RUNS, 333}},
    {"reduce_by_key.short",
     &reduce_by_key,
     {CUL_U32, CUL_U8, CUL_F32, CUL_U64},
     ALL,
     {WHOLE_BELOW, 3}},
    {"reduce_by_key.runs7", &reduce_by_key, THREE_WIDTHS, MIDDLE, {RUNS, 7}},
    {"reduce_by_key.long", &reduce_by_key, THREE_WIDTHS, MIDDLE, {RUNS, 333}},
    {"histogram.100",
     &histogram_even,
     {CUL_F32, CUL_U8, CUL_U16, CUL_I32, CUL_U64, CUL_F16, CUL_F64},
     ALL,
     {BELOW, 100},
     100},
    {"histogram.100.whole", &histogram_even, {CUL_F32, CUL_F16}, SOME, PERCENT, 100},
    {"histogram.100.skewed", &histogram_even, {CUL_F32, CUL_U8, CUL_I32}, SOME, {SKEWED, 100}, 100},
    {"histogram.100.constant", &histogram_even, {CUL_I32, CUL_U8}, SOME, {CONSTANT, 5}, 100},
    {"histogram.20011.skewed", &histogram_even, {CUL_I32}, SOME, {SKEWED, 20011}, 20011},
    {"histogram.300007", &histogram_even, {CUL_I32}, SMALLER, {BELOW, 300007}, 300007},
    {"histogram.300007.skewed", &histogram_even, {CUL_I32}, SMALLER, {SKEWED, 300007}, 300007},
    {"histogram_edges.10", &histogram_edges, {CUL_F32, CUL_I32}, MIDDLE, {BELOW, 10}, 10},
    {"histogram_edges.200",
     &histogram_edges,
     {CUL_F32, CUL_U8, CUL_I32, CUL_F64},
     USUAL,
     {BELOW, 200},
     200},
    {"histogram_edges.5003", &histogram_edges, {CUL_F32}, SOME, {BELOW, 5003}, 5003},
    {"transform", &transform_sum, {CUL_F32, CUL_U8, CUL_F16, CUL_BF16, CUL_F64}, ALL},
    {"transform.custom", &transform_custom, {CUL_F32, CUL_U8}, USUAL},
    {"fill", &fill, WIDTHS, ALL},
    {"sequence", &sequence, {CUL_U32, CUL_U8, CUL_F64}, USUAL},
    {"gather.ascending", &gather, MOVED, MIDDLE, {UNIFORM}, ASCENDING},
    {"gather.shuffled", &gather, MOVED, SMALLER, {UNIFORM}, SHUFFLED},
    {"scatter.ascending", &scatter, MOVED, MIDDLE, {UNIFORM}, ASCENDING},
    {"scatter.shuffled", &scatter, MOVED, SMALLER, {UNIFORM}, SHUFFLED},
    {"lower_bound.in301",
     &lower_bound,
     {CUL_U32, CUL_U16, CUL_F32, CUL_F64},
     USUAL,
     {BELOW, 50000},
     301},
    {"lower_bound.in5000011",
     &lower_bound,
     {CUL_U32, CUL_F32, CUL_F64},
     SMALLER,
     {BELOW, 9000000},
     5000011},
    {"lower_bound.in40000003", &lower_bound, {CUL_U32}, SMALLER, {BELOW, 900000000}, 40000003},
    {"lower_bound.in5000011.ascending",
     &lower_bound,
     {CUL_U32, CUL_F64},
     SMALLER,
     {ASCENDING, 9000000},
     5000011}};

static void sweep_sizes(const struct row *row, cul_type type, uint64_t skew, int sizes) {
    for (size_t i = 0; i < LENGTH(counts); i++) {
        if (sizes >> i & 1) {
            rig_race(row->which, (workload){type, counts[i], skew, row->input, row->parameter},
                     QUICK, "%s.%s%s.sweep.%" PRIu64, row->name, cul_type_name(type),
                     skew != 0 ? "+1" : "", counts[i]);
        }
    }
}

void bench_sweep(void) {
    for (size_t r = 0; r < LENGTH(rows); r++) {
        const struct row *row = &rows[r];
        const bool is_new = r == 0 || row->which != rows[r - 1].which;
        if (is_new) {
            rig_race(row->which, (workload){row->types[0], 30011, 0, row->input, row->parameter},
                     FIRST_CALL, "%s.sweep.first_call", row->name);
        }
        for (size_t t = 0; t < MOST_TYPES && row->types[t] != 0; t++) {
            sweep_sizes(row, row->types[t], 0, row->sizes & (t == 0 ? ALL : MIDDLE));
            if (t < 2 && (is_new || row->sizes == ALL)) {
                sweep_sizes(row, row->types[t], 1, row->sizes & SOME);
            }
        }
    }
}
