#include "rig.h"

static cul_condition lower_half(const cell *c) {
    static const uint8_t narrow = 1U << 7;
    static const uint32_t wide = 1U << 31;
    return (cul_condition){.size = sizeof(cul_condition),
                           .test = CUL_TEST_LESS,
                           .value = c->input.type == CUL_U8 ? (const void *)&narrow : &wide};
}

static cul_status select_half(const cell *c) {
    const cul_condition condition = lower_half(c);
    return cul_select(stream, c->output, c->result, c->input, &condition, NULL);
}

static cul_status partition(const cell *c) {
    const cul_condition condition = lower_half(c);
    return cul_partition(stream, c->output, c->second_output, c->result, c->input, &condition,
                         NULL);
}

static cul_status unique(const cell *c) {
    return cul_unique(stream, c->output, c->result, c->input, NULL);
}

static cul_status encode(const cell *c) {
    return cul_run_length_encode(stream, c->output, c->second_output, c->result, c->input, NULL);
}

static cul_status sum_by_key(const cell *c) {
    return cul_reduce_by_key(stream, c->output, c->second_output, c->result, c->input,
                             c->second_input, CUL_OP_SUM, NULL, NULL);
}

static const struct {
    const char *name;
    ours_fn *ours;
    peer_fn *peer;
    cul_type type;
    /* The input as an expression, or NULL for uniform. */
    const char *keys;
} selections[] = {{"select.u32", select_half, peer_select_u32, CUL_U32, NULL},
                  {"select.u8", select_half, peer_select_u8, CUL_U8, NULL},
                  {"partition.u32", partition, peer_partition_u32, CUL_U32, NULL},
                  {"unique.u32.mean2", unique, peer_unique_u32, CUL_U32, "bits >> 63"},
                  {"run_length_encode.u32.mean2", encode, peer_encode_u32, CUL_U32, "bits >> 63"},
                  {"run_length_encode.u32.mean500", encode, peer_encode_u32, CUL_U32, "i / 500"},
                  {"reduce_by_key.u32.mean2", sum_by_key, peer_sum_by_key, CUL_U32, "bits >> 63"},
                  {"reduce_by_key.u32.mean500", sum_by_key, peer_sum_by_key, CUL_U32, "i / 500"}};

void bench_selections(void) {
    static const uint64_t counts[] = {1 << 16, MOST_ITEMS, 1000, 1 << 20, 5000011, 1 << 24};
    for (size_t s = 0; s < LENGTH(selections); s++) {
        for (size_t i = 0; i < (s == 0 ? LENGTH(counts) : 2); i++) {
            cell c;
            if (!cell_begin(&c, selections[s].type, counts[i], 0, "%s.%s", selections[s].name,
                            rig_count_name(counts[i]))) {
                continue;
            }
            if (selections[s].keys != NULL) {
                rig_generate(c.input, "uint32_t", selections[s].keys);
                CUL_CHECK(cul_sequence(stream, c.second_input, NULL, NULL));
            }
            const double ours = cell_time(&c, selections[s].ours);
            const double theirs = cell_time_peer(&c, selections[s].peer);
            uint64_t kept;
            CUL_CHECK(cul_download(stream, &kept, c.result));
            cell_check(&c, c.result, c.peer.result);
            cell_check(&c, cul_span_part(c.output, 0, kept), c.peer.output);
            if (selections[s].ours == encode || selections[s].ours == sum_by_key) {
                cell_check(&c, cul_span_part(c.second_output, 0, kept), c.peer.second_output);
            }
            bench_report(c.name, ours, theirs, "CUB");
        }
    }
}
