/* Reductions and scans. */
#include "algorithms.h"

#include <stdlib.h>

static const cul_fold_options *custom_for(const race *r) {
    static const cul_operator larger = {
        sizeof larger, "larger",
        .source = "float larger(float a, float b) { return fmaxf(fabsf(a), fabsf(b)); }"};
    static const cul_operator mix = {
        sizeof mix, "mix",
        .source = "struct T { uint32_t x, y, z; };"
                  "T mix(T a, T b) { return {a.x + b.x, a.y ^ b.y, max(a.z, b.z)}; }"};
    static const cul_fold_options options[] = {{.size = sizeof *options, .custom = &larger},
                                               {.size = sizeof *options, .custom = &mix}};
    return &options[r->input.type == CUL_STRUCT];
}

static void one_result(race *r) {
    r->output.count = 1;
}

static void wide_results(race *r) {
    r->output = rig_reshape(r->output, CUL_I64, r->input.count);
}

static void one_wide_result(race *r) {
    r->output = rig_reshape(r->output, CUL_I64, 1);
}

static cul_status sum(const race *r) {
    return cul_reduce(stream, r->output, r->input, CUL_OP_SUM, NULL);
}

static cul_status maximum(const race *r) {
    return cul_reduce(stream, r->output, r->input, CUL_OP_MAX, NULL);
}

static cul_status custom(const race *r) {
    return cul_reduce(stream, r->output, r->input, CUL_OP_CUSTOM, custom_for(r));
}

static cul_status find_maximum(const race *r) {
    const cul_extreme_options options = {.size = sizeof options, .value = r->output};
    return cul_argmax(stream, r->result, r->input, &options);
}

const algorithm reduce_sum = {sum, peer_sum, "CUB", one_result, 0};
const algorithm reduce_wide = {sum, peer_wide_sum, "CUB", one_wide_result, 0};
const algorithm reduce_max = {maximum, peer_max, "CUB", one_result, 0};
const algorithm reduce_custom = {custom, peer_custom_reduce, "CUB", one_result, 0};
const algorithm argmax = {find_maximum, peer_argmax, "CUB", one_result, CHECK_RESULT};

static cul_status running_sum(const race *r) {
    return cul_inclusive_scan(stream, r->output, r->input, CUL_OP_SUM, NULL);
}

static cul_status running_maximum(const race *r) {
    return cul_inclusive_scan(stream, r->output, r->input, CUL_OP_MAX, NULL);
}

static cul_status running_custom(const race *r) {
    return cul_inclusive_scan(stream, r->output, r->input, CUL_OP_CUSTOM, custom_for(r));
}

const algorithm scan_sum = {running_sum, peer_scan, "CUB", NULL, 0};
const algorithm scan_wide = {running_sum, peer_wide_scan, "CUB", wide_results, 0};
const algorithm scan_max = {running_maximum, peer_max_scan, "CUB", NULL, 0};
const algorithm scan_custom = {running_custom, peer_custom_scan, "CUB", NULL, 0};

static void make_offsets(race *r) {
    const uint64_t count = r->input.count;
    const uint64_t mean = r->given.parameter;
    uint32_t *offsets = malloc((count + 1) * sizeof *offsets);
    if (offsets == NULL) {
        abort();
    }
    uint64_t segments = 0;
    uint64_t state = 1;
    for (uint64_t at = 0; at < count; segments++) {
        offsets[segments] = (uint32_t)at;
        state = state * UINT64_C(6364136223846793005) + 1442695040888963407;
        at += mean != 0 ? 1 + (uint32_t)(state >> 32) % (uint32_t)(2 * mean - 1)
                        : (UINT64_C(4) << 32) / ((state >> 32) + 1);
    }
    offsets[segments] = (uint32_t)count;
    r->second_input = rig_reshape(r->second_input, CUL_I32, segments + 1);
    r->peer.parts = (int)segments;
    CUL_CHECK(cul_upload(stream, r->second_input, offsets));
    free(offsets);
}

static void result_for_each_segment(race *r) {
    make_offsets(r);
    r->output.count = r->second_input.count - 1;
}

static void keys_for_the_peer(race *r) {
    make_offsets(r);
    const cul_span keys = rig_address(rig_reshape(r->second_output, CUL_U8, r->input.count));
    data_mark_segments(r->peer.stream, keys, rig_address(r->second_input));
    r->peer.second_input = keys.address;
}

static cul_status segment_sums(const race *r) {
    return cul_segmented_reduce(stream, r->output, r->input, r->second_input, CUL_OP_SUM, NULL);
}

static cul_status running_segment_sums(const race *r) {
    return cul_segmented_inclusive_scan(stream, r->output, r->input, r->second_input, CUL_OP_SUM,
                                        NULL);
}

const algorithm segmented_reduce = {segment_sums, peer_segmented_sum, "CUB",
                                    result_for_each_segment, 0};
const algorithm segmented_scan = {running_segment_sums, peer_scan_by_key, "CUB by key",
                                  keys_for_the_peer, 0};
