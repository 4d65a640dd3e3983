/* The cells that docs/performance.md quotes. */
#include "algorithms.h"

enum { MOST_SIZES = 5 };

#define EVERY_SIZE {10, 16, 20, 24, 28}

static const struct {
    const char *name;
    const algorithm *which;
    /* With no count. */
    workload given;
    /* As powers of two. */
    int sizes[MOST_SIZES];
    race_mode mode;
} cells[] = {
    {"reduce.f32", &reduce_sum, {CUL_F32}, EVERY_SIZE},
    {"reduce.i32_to_i64", &reduce_wide, {CUL_I32}, {20, 28}},
    {"reduce.max.u8", &reduce_max, {CUL_U8}, {20, 28}},
    {"custom_reduce.f32", &reduce_custom, {CUL_F32}, {20, 28}},
    {"argmax.f32", &argmax, {CUL_F32}, EVERY_SIZE},
    {"scan.u32", &scan_sum, {CUL_U32}, EVERY_SIZE},
    {"scan.f32", &scan_sum, {CUL_F32}, {20, 28}},
    {"scan.u8", &scan_sum, {CUL_U8}, {20, 28}},
    {"scan.u64", &scan_sum, {CUL_U64}, {20, 27}},
    {"segmented_reduce.f32.mean4",
     &segmented_reduce,
     {CUL_F32, .parameter = 4},
     {26},
     AGAINST_FLOOR},
    {"segmented_reduce.f32.mean32",
     &segmented_reduce,
     {CUL_F32, .parameter = 32},
     {26},
     AGAINST_FLOOR},
    {"segmented_reduce.f32.mean256",
     &segmented_reduce,
     {CUL_F32, .parameter = 256},
     {26},
     AGAINST_FLOOR},
    {"segmented_reduce.f32.mean4096", &segmented_reduce, {CUL_F32, .parameter = 4096}, {22, 26}},
    {"segmented_reduce.f32.mean4M",
     &segmented_reduce,
     {CUL_F32, .parameter = 1 << 22},
     {26},
     AGAINST_FLOOR},
    {"segmented_reduce.f32.pareto", &segmented_reduce, {CUL_F32}, {26}, AGAINST_FLOOR},
    {"select.u32", &select_below, {CUL_U32, .parameter = 1U << 31}, EVERY_SIZE},
    {"select.u8", &select_below, {CUL_U8, .parameter = 1U << 7}, {16, 28}},
    {"partition.u32", &partition, {CUL_U32, .parameter = 1U << 31}, {16, 28}},
    {"unique.u32.mean2", &unique, {CUL_U32, .input = {WHOLE_BELOW, 2}}, {16, 28}},
    {"run_length_encode.u32.mean2",
     &run_length_encode,
     {CUL_U32, .input = {WHOLE_BELOW, 2}},
     {16, 28}},
    {"run_length_encode.u32.mean500",
     &run_length_encode,
     {CUL_U32, .input = {RUNS, 500}},
     {16, 28}},
    {"reduce_by_key.u32.mean2", &reduce_by_key, {CUL_U32, .input = {WHOLE_BELOW, 2}}, {16, 28}},
    {"reduce_by_key.u32.mean500", &reduce_by_key, {CUL_U32, .input = {RUNS, 500}}, {16, 28}},
    {"histogram.f32.256bins", &histogram_even, {CUL_F32, .parameter = 256}, {16, 20, 28}},
    {"histogram.f32.4096bins", &histogram_even, {CUL_F32, .parameter = 4096}, {16, 20, 28}},
    {"histogram.i32.65536bins",
     &histogram_even,
     {CUL_I32, .input = {WHOLE_BELOW, 65536}, 65536},
     {16, 20, 28}},
    {"histogram.u8.256bins", &histogram_even, {CUL_U8, .parameter = 256}, {16, 20, 28}},
    {"transform.f32", &transform_custom, {CUL_F32}, {28}, AGAINST_FLOOR},
    {"transform.sum.f32", &transform_sum, {CUL_F32}, {28}, AGAINST_FLOOR}};

void bench_cells(void) {
    for (size_t c = 0; c < LENGTH(cells); c++) {
        for (int i = 0; i < MOST_SIZES && cells[c].sizes[i] != 0; i++) {
            workload given = cells[c].given;
            given.count = UINT64_C(1) << cells[c].sizes[i];
            rig_race(cells[c].which, given, cells[c].mode, "%s.2^%d", cells[c].name,
                     cells[c].sizes[i]);
        }
    }
}
