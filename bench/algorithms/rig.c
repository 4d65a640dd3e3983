#include "rig.h"

#include <stdarg.h>
#include <stdio.h>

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

/* The words of RESULTS. */
enum { OUR_RESULT, PEER_RESULT, DIFFERS, VALUE, WORDS };

enum { QUICK_MS = 6 };

static cul_buffer buffers[BUFFERS];
static uint64_t buffer_bytes = UINT64_C(4) << 30;
static struct CUstream_st *native;
static bool failed;
cul_stream stream;

void rig_open(void) {
    cul_device gpu;
    uint64_t free_bytes;
    uint64_t total_bytes;
    CUL_CHECK(cul_device_open(0, &gpu));
    CUL_CHECK(cul_device_memory(gpu, &free_bytes, &total_bytes));
    while (buffer_bytes * (BUFFERS + 1) > free_bytes) {
        buffer_bytes /= 2;
    }
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));
    CUL_CHECK(cul_stream_native(stream, &native));
    for (int i = 0; i < BUFFERS; i++) {
        const size_t bytes = i == RESULTS ? WORDS * sizeof(uint64_t) : buffer_bytes + 256;
        CUL_CHECK(cul_buffer_create(stream, bytes, NULL, &buffers[i]));
    }
    /* The peer runs on the same thread, and makes the device current in any case. */
    cul_device_scope scope;
    CUL_CHECK(cul_device_enter(gpu, &scope));
}

bool rig_failed(void) {
    return failed;
}

static uint32_t size_of(cul_type type) {
    return type == CUL_STRUCT ? sizeof(triple) : cul_type_size(type);
}

cul_span rig_reshape(cul_span span, cul_type type, uint64_t count) {
    span.type = type;
    span.element_size = size_of(type);
    span.offset -= span.offset % span.element_size;
    span.count = count;
    return span;
}

static cul_span span_in(int buffer, cul_type type, uint64_t first, uint64_t count) {
    return rig_reshape(cul_span_of(buffers[buffer], CUL_U8, first * size_of(type), 0), type, count);
}

cul_span rig_address(cul_span span) {
    cul_span plain = {.type = span.type, .element_size = span.element_size, .count = span.count};
    CUL_CHECK(cul_span_address(span, &plain.address));
    return plain;
}

/* The same place in another buffer. */
static void *address_in(int buffer, cul_span span) {
    span.buffer = buffers[buffer];
    return rig_address(span).address;
}

void rig_generate(const race *r, cul_span span, pattern what) {
    data_generate(r->peer.stream, rig_address(span), what);
}

void rig_set_value(race *r, uint32_t number) {
    const cul_span one = rig_reshape(span_in(RESULTS, CUL_U64, VALUE, 1), r->input.type, 1);
    rig_generate(r, one, (pattern){CONSTANT, number});
    CUL_CHECK(cul_download(stream, &r->peer.value, one));
}

typedef struct timed {
    const algorithm *which;
    const race *r;
} timed;

static void call_ours(void *data) {
    const timed *t = data;
    CUL_CHECK(t->which->ours(t->r));
}

static void call_peer(void *data) {
    const timed *t = data;
    t->which->peer(&t->r->peer);
}

static void wait_for_stream(void *data) {
    (void)data;
    CUL_CHECK(cul_stream_wait(stream));
}

static double time_once(bench_side side) {
    const double start = bench_now_us();
    side.call(side.data);
    side.wait(side.data);
    return bench_now_us() - start;
}

enum { COPY_BYTES = 1 << 30 };

static void copy(void *data) {
    (void)data;
    CUL_CHECK(cul_copy(stream, span_in(SCRATCH, CUL_U8, 0, COPY_BYTES),
                       span_in(INPUT, CUL_U8, 0, COPY_BYTES)));
}

static double floor_of(const race *r) {
    static double per_byte;
    if (per_byte == 0) {
        per_byte = bench_time(copy, wait_for_stream, NULL) / (2.0 * COPY_BYTES);
    }
    return per_byte * (double)(r->input.count * r->input.element_size +
                               r->second_input.count * r->second_input.element_size +
                               r->output.count * r->output.element_size);
}

static bool agrees(const algorithm *which, race r) {
    const cul_span flag = rig_reshape(span_in(RESULTS, CUL_U64, DIFFERS, 1), CUL_U32, 1);
    uint32_t *on_gpu = rig_address(flag).address;
    rig_generate(&r, flag, (pattern){CONSTANT, 0});
    if (which->checks & RESULT_IS_LENGTH) {
        uint64_t length;
        CUL_CHECK(cul_download(stream, &length, r.result));
        r.output.count = r.second_output.count = length < r.input.count ? length : r.input.count;
    }
    data_compare(native, rig_address(r.output), r.peer.output, on_gpu);
    if (which->checks & (CHECK_RESULT | RESULT_IS_LENGTH)) {
        data_compare(native, rig_address(r.result), r.peer.result, on_gpu);
    }
    if (which->checks & CHECK_SECOND_OUTPUT) {
        data_compare(native, rig_address(r.second_output), r.peer.second_output, on_gpu);
    }
    uint32_t differs;
    CUL_CHECK(cul_download(stream, &differs, flag));
    return differs == 0;
}

static race set_up(const algorithm *which, workload given) {
    race r = {given,
              span_in(INPUT, given.type, given.skew, given.count),
              span_in(SECOND_INPUT, given.type, 0, given.count),
              span_in(OUTPUT, given.type, given.skew, given.count),
              span_in(SECOND_OUTPUT, given.type, 0, given.count),
              span_in(RESULTS, CUL_I64, OUR_RESULT, 1),
              {.stream = native,
               .scratch = rig_address(span_in(SCRATCH, CUL_U8, 0, 1)).address,
               .scratch_bytes = buffer_bytes,
               .type = given.type,
               .result = rig_address(span_in(RESULTS, CUL_I64, PEER_RESULT, 1)).address,
               .count = (int)given.count}};
    rig_generate(&r, r.input, given.input);
    if (which->prepare != NULL) {
        which->prepare(&r);
    }
    /* What an earlier race left must not pass for a result. */
    rig_generate(&r, r.output, (pattern){CONSTANT, 111});
    r.peer.input = rig_address(r.input).address;
    if (r.peer.second_input == NULL) {
        r.peer.second_input = rig_address(r.second_input).address;
    }
    r.peer.output = address_in(PEER_OUTPUT, r.output);
    r.peer.second_output = address_in(PEER_SECOND_OUTPUT, r.second_output);
    wait_for_stream(NULL);
    return r;
}

void rig_race(const algorithm *which, workload given, race_mode mode, const char *format, ...) {
    char name[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    /* Outputs may be indices, whatever the input is. */
    const uint64_t widest = size_of(given.type) < 4 ? 4 : size_of(given.type);
    if (!bench_wanted(name) || given.count * widest > buffer_bytes) {
        return;
    }
    const race r = set_up(which, given);
    timed t = {which, &r};
    const bench_side sides[] = {{call_ours, wait_for_stream, &t}, {call_peer, wait_for_stream, &t}};
    double us[2];
    if (mode == QUICK) {
        bench_turns(QUICK_MS, 2, sides, us);
    } else {
        us[0] =
            mode == FIRST_CALL ? time_once(sides[0]) : bench_time(call_ours, wait_for_stream, &t);
        us[1] =
            mode == AGAINST_PEER ? bench_time(call_peer, wait_for_stream, &t) : time_once(sides[1]);
    }
    if (!agrees(which, r)) {
        fprintf(stderr, "%s: the results differ from the peer's\n", name);
        failed = true;
    } else if (mode == AGAINST_FLOOR) {
        bench_report(name, us[0], floor_of(&r), "floor");
    } else {
        bench_report(name, us[0], us[1], which->peer_name);
    }
}
