/* Every algorithm in a graph, on several streams at once, and over and over. */
#include "model.h"

#include <pthread.h>

TestSuite(concurrency, .init = open_gpu);

enum { COUNT = 1 << 21, SEGMENTS = 1000, FLOAT_OUTPUTS = 12, WORD_OUTPUTS = 5, LANES = 4 };

/* The outputs of all calls, side by side. */
typedef struct lane {
    cul_stream stream;
    array floats, words;
} lane;

static array values, keys, offsets, edges;
static lane reference;

static cul_status queue_everything(const lane *l) {
    static const cul_operator larger = {
        sizeof larger, "larger",
        .source = "float larger(float a, float b) { return a < b ? b : a; }"};
    static const cul_fold_options custom = {.size = sizeof custom, .custom = &larger};
    static const float half = 0.5F;
    const cul_condition small = {.size = sizeof small, .test = CUL_TEST_LESS, .value = &half};
    const cul_stream s = l->stream;
    const cul_span in = values.span;
    cul_span f[FLOAT_OUTPUTS];
    cul_span w[WORD_OUTPUTS];
    cul_span single[8];
    for (uint64_t i = 0; i < FLOAT_OUTPUTS; i++) {
        f[i] = cul_span_part(l->floats.span, i * COUNT, COUNT);
        w[i % WORD_OUTPUTS] = cul_span_part(l->words.span, i % WORD_OUTPUTS * COUNT, COUNT);
        single[i % 8] = cul_span_part(l->words.span, i % 8, 1);
    }
    CUL_TRY(cul_fill(s, l->floats.span, &half));
    CUL_TRY(cul_sequence(s, l->words.span, NULL, NULL));
    CUL_TRY(cul_sleep(s, 1000));
    CUL_TRY(cul_reduce(s, cul_span_part(f[0], 0, 1), in, CUL_OP_SUM, NULL));
    CUL_TRY(cul_reduce(s, cul_span_part(f[0], 1, 1), in, CUL_OP_CUSTOM, &custom));
    CUL_TRY(cul_segmented_reduce(s, cul_span_part(f[0], 2, SEGMENTS), in, offsets.span, CUL_OP_SUM,
                                 NULL));
    CUL_TRY(cul_argmin(s, single[0], in, NULL));
    CUL_TRY(cul_argmax(s, single[1], in, NULL));
    CUL_TRY(cul_inclusive_scan(s, f[1], in, CUL_OP_SUM, NULL));
    CUL_TRY(cul_exclusive_scan(s, f[2], f[1], CUL_OP_SUM, NULL));
    CUL_TRY(cul_segmented_inclusive_scan(s, f[3], in, offsets.span, CUL_OP_SUM, NULL));
    CUL_TRY(cul_transform(s, f[4], (cul_span[]){f[2], f[3]}, 2, CUL_OP_PRODUCT, NULL));
    CUL_TRY(cul_gather(s, f[5], in, keys.span, NULL));
    CUL_TRY(cul_scatter(s, f[6], in, w[1], NULL));
    CUL_TRY(cul_select(s, f[7], single[2], in, &small, NULL));
    CUL_TRY(cul_partition(s, f[8], f[9], single[3], in, &small, NULL));
    CUL_TRY(cul_unique(s, f[10], single[4], f[5], NULL));
    CUL_TRY(cul_run_length_encode(s, w[1], w[2], single[5], keys.span, NULL));
    CUL_TRY(cul_reduce_by_key(s, w[3], f[11], single[6], keys.span, in, CUL_OP_SUM, NULL, NULL));
    CUL_TRY(cul_histogram_even(s, cul_span_part(w[0], 100, 70000), in, 0, 1, NULL));
    CUL_TRY(cul_histogram_edges(s, cul_span_part(w[0], 10, 9), in, edges.span, NULL));
    return cul_lower_bound(s, w[4], edges.span, in, NULL);
}

static lane new_lane(void) {
    lane l = {
        {0}, new_array(CUL_F32, FLOAT_OUTPUTS * COUNT), new_array(CUL_U32, WORD_OUTPUTS * COUNT)};
    ASSERT_OK(cul_stream_create(gpu, NULL, &l.stream));
    return l;
}

/* Runs everything once on a quiet GPU; the other tests show that those results are right. */
static void prepare(lane *lanes, int count) {
    begin_case(COUNT, "everything");
    values = new_array(CUL_F32, COUNT);
    keys = new_array(CUL_U32, COUNT);
    offsets = new_array(CUL_U32, SEGMENTS + 1);
    edges = new_array(CUL_F32, 10);
    for (uint64_t i = 0; i < COUNT; i++) {
        put(values, i, (number){0, (double)random_below(1000003) / 1000003});
        put(keys, i, whole(i * i / COUNT / 50));
        put(offsets, i % (SEGMENTS + 1), whole(i % (SEGMENTS + 1) * (i % (SEGMENTS + 1)) * 2));
        put(edges, i % 10, (number){0, (double)(i % 10) / 9});
    }
    reference = new_lane();
    for (int i = 0; i < count; i++) {
        lanes[i] = new_lane();
    }
    send_arrays();
    ASSERT_OK(cul_stream_wait(stream));
    ASSERT_OK(queue_everything(&reference));
    ASSERT_OK(cul_stream_wait(reference.stream));
}

static void expect_reference(const lane *lanes, int count) {
    ASSERT_OK(cul_device_wait(gpu));
    fetch_arrays();
    for (int i = 0; i < count; i++) {
        expect_same(lanes[i].floats, reference.floats);
        expect_same(lanes[i].words, reference.words);
    }
}

Test(concurrency, every_algorithm_runs_in_a_graph) {
    lane l;
    prepare(&l, 1);
    cul_graph graph;
    cul_executable executable;
    ASSERT_OK(cul_capture_begin(l.stream));
    ASSERT_OK(queue_everything(&l));
    ASSERT_OK(cul_capture_end(l.stream, NULL, &graph));
    ASSERT_OK(cul_graph_instantiate(graph, &executable));
    ASSERT_OK(cul_graph_release(graph));
    for (int round = 0; round < 3; round++) {
        ASSERT_OK(cul_memset(l.stream, l.floats.span, 0xff));
        ASSERT_OK(cul_executable_launch(l.stream, executable));
        ASSERT_OK(queue_everything(&reference));
        expect_reference(&l, 1);
    }
}

static void *keep_busy(void *l) {
    for (int round = 0; round < 25; round++) {
        CUL_CHECK(queue_everything(l));
    }
    return NULL;
}

Test(concurrency, streams_share_a_busy_gpu) {
    lane lanes[LANES];
    pthread_t threads[LANES];
    prepare(lanes, LANES);
    for (int i = 0; i < LANES; i++) {
        cr_assert_eq(pthread_create(&threads[i], NULL, keep_busy, &lanes[i]), 0);
    }
    for (int i = 0; i < LANES; i++) {
        cr_assert_eq(pthread_join(threads[i], NULL), 0);
    }
    expect_reference(lanes, LANES);
}

Test(concurrency, a_float_scan_gives_the_same_bits_100_times) {
    enum { LONG = 20000003 };
    begin_case(LONG, "100 scans");
    const array input = new_array(CUL_F32, LONG);
    const array first = new_array(CUL_F32, LONG);
    const array again = new_array(CUL_F32, LONG);
    const array differences = new_array(CUL_U32, 100);
    for (uint64_t i = 0; i < LONG; i++) {
        put(input, i, (number){0, (double)random_below(1000003) / 999 - 400});
    }
    cul_span bits[] = {first.span, again.span};
    bits[0].type = bits[1].type = CUL_U32;
    send_arrays();
    ASSERT_OK(cul_inclusive_scan(stream, first.span, input.span, CUL_OP_SUM, NULL));
    for (uint64_t i = 0; i < 100; i++) {
        ASSERT_OK(cul_inclusive_scan(stream, again.span, input.span, CUL_OP_SUM, NULL));
        ASSERT_OK(cul_transform(stream, bits[1], bits, 2, CUL_OP_XOR, NULL));
        ASSERT_OK(
            cul_reduce(stream, cul_span_part(differences.span, i, 1), bits[1], CUL_OP_OR, NULL));
    }
    fetch_arrays();
    expect_same(differences, (array){differences.span, (uint32_t[100]){0}});
}
