/* Histograms, element-wise algorithms and searches. */
#include "algorithms.h"

static void make_bins(race *r) {
    const bool is_unit = r->input.type == CUL_F32 && r->given.input.kind == UNIFORM;
    r->output = cul_span_of(r->output.buffer, CUL_U32, 0, r->given.parameter);
    r->peer.parts = (int)r->given.parameter;
    r->peer.upper = is_unit ? 1 : r->peer.parts;
}

static void make_edges(race *r) {
    make_bins(r);
    r->second_input.count = r->output.count + 1;
    rig_generate(r, r->second_input, (pattern){ASCENDING, r->given.parameter});
}

static cul_status count_even(const race *r) {
    return cul_histogram_even(stream, r->output, r->input, 0, r->peer.upper, NULL);
}

static cul_status count_between(const race *r) {
    return cul_histogram_edges(stream, r->output, r->input, r->second_input, NULL);
}

const algorithm histogram_even = {count_even, peer_histogram, "CUB", make_bins, 0};
const algorithm histogram_edges = {count_between, peer_histogram_edges, "CUB", make_edges, 0};

static void second_operand(race *r) {
    rig_generate(r, r->second_input, (pattern){WHOLE_BELOW, 7});
}

static void float_results(race *r) {
    r->output = rig_reshape(r->output, CUL_F32, r->input.count);
    r->second_input.count = 0;
}

static void set_value(race *r) {
    rig_set_value(r, 57);
}

static cul_status add(const race *r) {
    return cul_transform(stream, r->output, (cul_span[]){r->input, r->second_input}, 2, CUL_OP_SUM,
                         NULL);
}

static cul_status scale(const race *r) {
    const cul_operator affine = {sizeof affine, "affine",
                                 .source = r->input.type == CUL_U8
                                               ? "float affine(uint8_t x) { return 2.f * x + 1; }"
                                               : "float affine(float x) { return 2 * x + 1; }"};
    const cul_transform_options options = {sizeof options, &affine};
    return cul_transform(stream, r->output, &r->input, 1, CUL_OP_CUSTOM, &options);
}

static cul_status repeat(const race *r) {
    return cul_fill(stream, r->output, &r->peer.value);
}

static cul_status count_up(const race *r) {
    return cul_sequence(stream, r->output, NULL, NULL);
}

const algorithm transform_sum = {add, peer_add, "CUB", second_operand, 0};
const algorithm transform_custom = {scale, peer_affine, "CUB", float_results, 0};
const algorithm fill = {repeat, peer_fill, "CUB", set_value, 0};
const algorithm sequence = {count_up, peer_sequence, "Thrust", NULL, 0};

static void make_indices(race *r) {
    r->second_input = rig_reshape(r->second_input, CUL_U32, r->input.count);
    rig_generate(r, r->second_input,
                 (pattern){(pattern_kind)r->given.parameter, (uint32_t)r->input.count - 1});
}

static void make_sorted(race *r) {
    r->output = rig_reshape(r->output, CUL_U32, r->input.count);
    r->second_input.count = r->given.parameter;
    r->peer.parts = (int)r->given.parameter;
    rig_generate(r, r->second_input, (pattern){ASCENDING, r->given.input.n});
}

static cul_status pick(const race *r) {
    return cul_gather(stream, r->output, r->input, r->second_input, NULL);
}

static cul_status place(const race *r) {
    return cul_scatter(stream, r->output, r->input, r->second_input, NULL);
}

static cul_status search(const race *r) {
    return cul_lower_bound(stream, r->output, r->second_input, r->input, NULL);
}

const algorithm gather = {pick, peer_gather, "Thrust", make_indices, 0};
const algorithm scatter = {place, peer_scatter, "Thrust", make_indices, 0};
const algorithm lower_bound = {search, peer_bounds, "Thrust", make_sorted, 0};
