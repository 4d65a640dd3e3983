#include "rig.h"

#include <stdlib.h>

static const uint64_t counts[] = {1000, 1 << 16, 1 << 20, 5000011, 1 << 24, MOST_ITEMS};

static cul_status sum(const cell *c) {
    return cul_reduce(stream, c->output, c->input, CUL_OP_SUM, NULL);
}

static cul_status maximum(const cell *c) {
    return cul_reduce(stream, c->output, c->input, CUL_OP_MAX, NULL);
}

static cul_status custom(const cell *c) {
    static const cul_operator larger = {
        sizeof larger, "larger",
        .source = "float larger(float a, float b) { return fmaxf(fabsf(a), fabsf(b)); }"};
    static const cul_fold_options options = {.size = sizeof options, .custom = &larger};
    return cul_reduce(stream, c->output, c->input, CUL_OP_CUSTOM, &options);
}

static cul_status argmax(const cell *c) {
    const cul_extreme_options options = {.size = sizeof options, .value = c->output};
    return cul_argmax(stream, c->result, c->input, &options);
}

static cul_status scan(const cell *c) {
    return cul_inclusive_scan(stream, c->output, c->input, CUL_OP_SUM, NULL);
}

static cul_status segmented_sum(const cell *c) {
    return cul_segmented_reduce(stream, c->output, c->input, c->second_input, CUL_OP_SUM, NULL);
}

static const struct {
    const char *name;
    ours_fn *ours;
    peer_fn *peer;
    cul_type input, output;
    uint64_t skew;
    /* Whether to take every count, and not only a small and a large one. */
    bool everywhere;
} folds[] = {{"reduce.f32", sum, peer_sum_f32, CUL_F32, CUL_F32, 0, true},
             {"reduce.f32.unaligned", sum, peer_sum_f32, CUL_F32, CUL_F32, 1, false},
             {"reduce.i32_to_i64", sum, peer_sum_i32_to_i64, CUL_I32, CUL_I64, 0, false},
             {"reduce.max.u8", maximum, peer_max_u8, CUL_U8, CUL_U8, 0, false},
             {"custom_reduce.f32", custom, peer_custom_f32, CUL_F32, CUL_F32, 0, false},
             {"argmax.f32", argmax, peer_argmax_f32, CUL_F32, CUL_F32, 0, true},
             {"scan.u32", scan, peer_scan_u32, CUL_U32, CUL_U32, 0, true},
             {"scan.u32.unaligned", scan, peer_scan_u32, CUL_U32, CUL_U32, 1, false},
             {"scan.f32", scan, peer_scan_f32, CUL_F32, CUL_F32, 0, false},
             {"scan.u8", scan, peer_scan_u8, CUL_U8, CUL_U8, 0, false},
             {"scan.u8.unaligned", scan, peer_scan_u8, CUL_U8, CUL_U8, 1, false},
             {"scan.u64", scan, peer_scan_u64, CUL_U64, CUL_U64, 0, false}};

/* Lengths are uniform from 1 to 2 * mean - 1, or with no mean, 4 / u for a uniform u. */
static void upload_offsets(cell *c, uint32_t mean) {
    const uint64_t count = c->input.count;
    uint32_t *offsets = malloc((count + 1) * sizeof *offsets);
    if (offsets == NULL) {
        abort();
    }
    uint64_t segments = 0;
    uint64_t state = 1;
    for (uint64_t at = 0; at < count; segments++) {
        offsets[segments] = (uint32_t)at;
        state = state * UINT64_C(6364136223846793005) + 1442695040888963407;
        at += mean != 0 ? 1 + (state >> 32) % (2 * mean - 1)
                        : (UINT64_C(4) << 32) / ((state >> 32) + 1);
    }
    offsets[segments] = (uint32_t)count;
    c->second_input = cul_span_of(c->second_input.buffer, CUL_I32, 0, segments + 1);
    c->output.count = segments;
    c->peer.parts = (int)segments;
    CUL_CHECK(cul_upload(stream, c->second_input, offsets));
    free(offsets);
}

static void bench_segments(const char *name, uint32_t mean, uint64_t count, bool against_floor) {
    cell c;
    if (!cell_begin(&c, CUL_F32, count, 0, "segmented_reduce.f32.%s.%s", name,
                    rig_count_name(count))) {
        return;
    }
    upload_offsets(&c, mean);
    if (!against_floor) {
        cell_race(&c, segmented_sum, peer_segmented_sum_f32);
        return;
    }
    const double ours = cell_time(&c, segmented_sum);
    peer_segmented_sum_f32(&c.peer);
    cell_check(&c, c.output, c.peer.output);
    bench_report(c.name, ours, rig_floor(4 * (count + 2 * c.output.count)), "floor");
}

void bench_folds(void) {
    for (size_t f = 0; f < LENGTH(folds); f++) {
        for (size_t i = 0; i < LENGTH(counts); i++) {
            const bool halved = counts[i] == MOST_ITEMS && folds[f].input == CUL_U64;
            const uint64_t count = halved ? MOST_ITEMS / 2 : counts[i];
            cell c;
            if ((folds[f].everywhere || counts[i] == 1 << 20 || counts[i] == MOST_ITEMS) &&
                cell_begin(&c, folds[f].input, count, folds[f].skew, "%s.%s", folds[f].name,
                           rig_count_name(count))) {
                if (folds[f].ours != scan) {
                    c.output = cul_span_of(c.output.buffer, folds[f].output, 0, 1);
                }
                cell_race(&c, folds[f].ours, folds[f].peer);
            }
        }
    }
    bench_segments("mean4", 4, 1 << 26, true);
    bench_segments("mean32", 32, 1 << 26, true);
    bench_segments("mean256", 256, 1 << 26, true);
    bench_segments("mean4096", 4096, 1 << 26, false);
    bench_segments("mean4M", 1 << 22, 1 << 26, true);
    bench_segments("pareto", 0, 1 << 26, true);
    bench_segments("mean1000", 1000, 1 << 16, false);
    bench_segments("mean4096", 4096, 1 << 22, false);
    bench_segments("mean16384", 16384, MOST_ITEMS, false);
}
