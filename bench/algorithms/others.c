/* Histograms and transforms. */
#include "rig.h"

static cul_status histogram(const cell *c) {
    return cul_histogram_even(stream, c->output, c->input, 0,
                              c->input.type == CUL_F32 ? 1 : c->peer.parts, NULL);
}

static void bench_histogram(cul_type type, int bins, peer_fn *peer, const char *samples) {
    static const uint64_t counts[] = {1 << 16, 1 << 20, MOST_ITEMS};
    for (size_t i = 0; i < LENGTH(counts); i++) {
        cell c;
        if (cell_begin(&c, type, counts[i], 0, "histogram.%s.%dbins.%s", cul_type_name(type), bins,
                       rig_count_name(counts[i]))) {
            if (samples != NULL) {
                rig_generate(c.input, "int", samples);
            }
            c.output = cul_span_of(c.output.buffer, CUL_U32, 0, (uint64_t)bins);
            c.peer.parts = bins;
            cell_race(&c, histogram, peer);
        }
    }
}

static cul_status scale(const cell *c) {
    static const cul_operator affine = {sizeof affine, "affine",
                                        .source = "float affine(float x) { return 2 * x + 1; }"};
    static const cul_transform_options options = {sizeof options, &affine};
    return cul_transform(stream, c->output, &c->input, 1, CUL_OP_CUSTOM, &options);
}

static cul_status add(const cell *c) {
    return cul_transform(stream, c->output, (cul_span[]){c->input, c->second_input}, 2, CUL_OP_SUM,
                         NULL);
}

/* Both transforms give 2x + 1. */
static void bench_transform(const char *name, ours_fn *ours, uint64_t inputs, uint64_t skew) {
    cell c;
    if (cell_begin(&c, CUL_F32, MOST_ITEMS, skew, "%s.2^28", name)) {
        rig_generate(c.second_input, "float", "(bits >> 40) * 0x1p-24f + 1");
        rig_generate(cul_span_at(c.peer.output, CUL_F32, MOST_ITEMS), "float",
                     "(bits >> 40) * 0x1p-23f + 1");
        const double time = cell_time(&c, ours);
        cell_check(&c, c.output, c.peer.output);
        bench_report(c.name, time, rig_floor((inputs + 1) * sizeof(float) * MOST_ITEMS), "floor");
    }
}

void bench_others(void) {
    bench_histogram(CUL_F32, 256, peer_histogram_f32, NULL);
    bench_histogram(CUL_F32, 4096, peer_histogram_f32, NULL);
    bench_histogram(CUL_I32, 65536, peer_histogram_i32, "bits >> 48");
    bench_histogram(CUL_U8, 256, peer_histogram_u8, NULL);
    bench_transform("transform.f32", scale, 1, 0);
    bench_transform("transform.f32.unaligned", scale, 1, 1);
    bench_transform("transform.sum.f32", add, 2, 0);
}
