#include "rig.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    INPUT,
    SECOND_INPUT,
    OUTPUT,
    SECOND_OUTPUT,
    PEER_OUTPUT,
    PEER_SECOND_OUTPUT,
    SCRATCH,
    RESULTS,
    BUFFERS
};

static const size_t buffer_bytes = sizeof(float) * MOST_ITEMS + 256;
static cul_buffer buffers[BUFFERS];
cul_stream stream;

static void *address_of(cul_span span) {
    void *address;
    CUL_CHECK(cul_span_address(span, &address));
    return address;
}

void rig_open(void) {
    cul_device gpu;
    CUL_CHECK(cul_device_open(0, &gpu));
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));
    for (int i = 0; i < BUFFERS; i++) {
        CUL_CHECK(cul_buffer_create(stream, i == RESULTS ? 64 : buffer_bytes, NULL, &buffers[i]));
    }
    /* The peer runs on the same thread, and makes the device current in any case. */
    cul_device_scope scope;
    CUL_CHECK(cul_device_enter(gpu, &scope));
}

void rig_generate(cul_span span, const char *type, const char *expression) {
    char source[512];
    snprintf(source, sizeof source,
             "%s make(uint64_t i) { uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;"
             "bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9; bits ^= bits >> 31; return %s; }",
             type, expression);
    const cul_operator make = {sizeof make, "make", .source = source};
    CUL_CHECK(cul_tabulate(stream, span, &make));
}

const char *rig_count_name(uint64_t count) {
    static char name[24];
    const bool is_power = (count & (count - 1)) == 0;
    snprintf(name, sizeof name, "%s%" PRIu64, is_power ? "2^" : "",
             is_power ? (uint64_t)__builtin_ctzll(count) : count);
    return name;
}

bool cell_begin(cell *c, cul_type type, uint64_t count, uint64_t skew, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(c->name, sizeof c->name, format, arguments);
    va_end(arguments);
    if (!bench_wanted(c->name)) {
        return false;
    }
    c->input = cul_span_of(buffers[INPUT], type, skew, count);
    c->second_input = cul_span_of(buffers[SECOND_INPUT], type, 0, count);
    c->output = cul_span_of(buffers[OUTPUT], type, skew, count);
    c->second_output = cul_span_of(buffers[SECOND_OUTPUT], type, 0, count);
    c->result = cul_span_of(buffers[RESULTS], CUL_I64, 0, 1);
    c->peer = (peer_call){.scratch = address_of(cul_span_of(buffers[SCRATCH], CUL_U8, 0, 1)),
                          .scratch_bytes = buffer_bytes,
                          .input = address_of(c->input),
                          .second_input = address_of(c->second_input),
                          .output = address_of(cul_span_of(buffers[PEER_OUTPUT], type, skew, 1)),
                          .second_output =
                              address_of(cul_span_of(buffers[PEER_SECOND_OUTPUT], type, 0, 1)),
                          .result = address_of(cul_span_of(buffers[RESULTS], CUL_I64, 1, 1)),
                          .count = (int)count};
    CUL_CHECK(cul_stream_native(stream, &c->peer.stream));
    if (type == CUL_F32) {
        rig_generate(c->input, "float", "(bits >> 40) * 0x1p-24f");
    } else {
        rig_generate(
            cul_span_of(buffers[INPUT], CUL_U64, 0, (count + skew) * cul_type_size(type) / 8 + 1),
            "uint64_t", "bits");
    }
    return true;
}

typedef struct timed {
    const cell *c;
    ours_fn *ours;
    peer_fn *peer;
} timed;

static void call_ours(void *data) {
    const timed *t = data;
    CUL_CHECK(t->ours(t->c));
}

static void call_peer(void *data) {
    const timed *t = data;
    t->peer(&t->c->peer);
}

static void wait_for_stream(void *data) {
    (void)data;
    CUL_CHECK(cul_stream_wait(stream));
}

double cell_time(const cell *c, ours_fn *ours) {
    return bench_time(call_ours, wait_for_stream, &(timed){c, ours, NULL});
}

double cell_time_peer(const cell *c, peer_fn *peer) {
    return bench_time(call_peer, wait_for_stream, &(timed){c, NULL, peer});
}

static cul_status copy(const cell *c) {
    (void)c;
    return cul_copy(stream, cul_span_of(buffers[PEER_SECOND_OUTPUT], CUL_F32, 0, MOST_ITEMS),
                    cul_span_of(buffers[INPUT], CUL_F32, 0, MOST_ITEMS));
}

double rig_floor(uint64_t bytes) {
    static double per_byte;
    if (per_byte == 0) {
        per_byte = cell_time(NULL, copy) / (2.0 * sizeof(float) * MOST_ITEMS);
    }
    return per_byte * (double)bytes;
}

void cell_check(const cell *c, cul_span ours, void *theirs) {
    const bool rounds = ours.type == CUL_F32;
    const uint64_t count = rounds ? ours.count : ours.count * ours.element_size;
    const cul_operator differs = {
        sizeof differs, "differs",
        .source = rounds ? "bool differs(float a, float b) { return !(fabsf(a - b) <= 1e-4f * b); }"
                         : "bool differs(uint8_t a, uint8_t b) { return a != b; }"};
    const cul_transform_options options = {sizeof options, &differs};
    const cul_type type = rounds ? CUL_F32 : CUL_U8;
    const cul_span both[] = {cul_span_at(address_of(ours), type, count),
                             cul_span_at(theirs, type, count)};
    const cul_span flags = cul_span_of(buffers[SCRATCH], CUL_U8, 0, count);
    const cul_span total = cul_span_of(buffers[RESULTS], CUL_U64, 2, 1);
    uint64_t wrong;
    CUL_CHECK(cul_transform(stream, flags, both, 2, CUL_OP_CUSTOM, &options));
    CUL_CHECK(cul_reduce(stream, total, flags, CUL_OP_SUM, NULL));
    CUL_CHECK(cul_download(stream, &wrong, total));
    if (wrong != 0) {
        fprintf(stderr, "%s: %" PRIu64 " differences from the peer\n", c->name, wrong);
        abort();
    }
}

void cell_race(const cell *c, ours_fn *ours, peer_fn *peer) {
    const double our_time = cell_time(c, ours);
    const double peer_time = cell_time_peer(c, peer);
    cell_check(c, c->output, c->peer.output);
    bench_report(c->name, our_time, peer_time, "CUB");
}
