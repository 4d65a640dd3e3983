/* Selections and runs. */
#include "algorithms.h"

static void set_limit(race *r) {
    rig_set_value(r, r->given.parameter);
}

static void set_limit_for_indices(race *r) {
    set_limit(r);
    r->output = rig_reshape(r->output, CUL_U32, r->input.count);
}

static void make_flags(race *r) {
    const cul_span percents = rig_reshape(r->second_output, CUL_U8, r->input.count);
    const cul_operator keep = {
        sizeof keep, "keep", .source = "bool keep(uint8_t x, uint32_t limit) { return x < limit; }",
        .state = &r->given.parameter, .state_size = sizeof r->given.parameter};
    const cul_transform_options options = {sizeof options, &keep};
    r->second_input = rig_reshape(r->second_input, CUL_U8, r->input.count);
    rig_generate(r, percents, (pattern){WHOLE_BELOW, 100});
    CUL_CHECK(cul_transform(stream, r->second_input, &percents, 1, CUL_OP_CUSTOM, &options));
}

static cul_condition below(const race *r) {
    return (cul_condition){
        .size = sizeof(cul_condition), .test = CUL_TEST_LESS, .value = &r->peer.value};
}

static cul_status keep_if(const race *r, cul_condition condition) {
    return cul_select(stream, r->output, r->result, r->input, &condition, NULL);
}

static cul_status keep_below(const race *r) {
    return keep_if(r, below(r));
}

static cul_status keep_custom(const race *r) {
    const cul_operator less = {sizeof less, "less",
                               .source = "bool less(float x, float limit) { return x < limit; }",
                               .state = &r->peer.value, .state_size = sizeof(float)};
    return keep_if(r, (cul_condition){sizeof(cul_condition), CUL_TEST_CUSTOM, .predicate = &less});
}

static cul_status keep_flagged(const race *r) {
    return keep_if(
        r, (cul_condition){sizeof(cul_condition), CUL_TEST_FLAGGED, .flags = r->second_input});
}

static cul_status keep_indices(const race *r) {
    const cul_condition condition = below(r);
    return cul_select_indices(stream, r->output, r->result, r->input, &condition, NULL);
}

static cul_status split(const race *r) {
    const cul_condition condition = below(r);
    return cul_partition(stream, r->output, r->second_output, r->result, r->input, &condition,
                         NULL);
}

const algorithm select_below = {keep_below, peer_select, "CUB", set_limit, RESULT_IS_LENGTH};
const algorithm select_custom = {keep_custom, peer_select, "CUB", set_limit, RESULT_IS_LENGTH};
const algorithm select_flagged = {keep_flagged, peer_select_flagged, "CUB", make_flags,
                                  RESULT_IS_LENGTH};
const algorithm select_indices = {keep_indices, peer_select_indices, "CUB", set_limit_for_indices,
                                  RESULT_IS_LENGTH};
/* CUB leaves the others in reverse order, so only those that pass are compared. */
const algorithm partition = {split, peer_partition, "CUB", set_limit, RESULT_IS_LENGTH};

static void room_for_lengths(race *r) {
    r->second_output = rig_reshape(r->second_output, CUL_U32, r->input.count);
}

static void make_values(race *r) {
    rig_generate(r, r->second_input, (pattern){AROUND_ZERO, 3});
}

static cul_status drop_repeats(const race *r) {
    return cul_unique(stream, r->output, r->result, r->input, NULL);
}

static cul_status encode(const race *r) {
    return cul_run_length_encode(stream, r->output, r->second_output, r->result, r->input, NULL);
}

static cul_status sum_by_key(const race *r) {
    return cul_reduce_by_key(stream, r->output, r->second_output, r->result, r->input,
                             r->second_input, CUL_OP_SUM, NULL, NULL);
}

const algorithm unique = {drop_repeats, peer_unique, "CUB", NULL, RESULT_IS_LENGTH};
const algorithm run_length_encode = {encode, peer_encode, "CUB", room_for_lengths,
                                     RESULT_IS_LENGTH | CHECK_SECOND_OUTPUT};
const algorithm reduce_by_key = {sum_by_key, peer_sum_by_key, "CUB", make_values,
                                 RESULT_IS_LENGTH | CHECK_SECOND_OUTPUT};
