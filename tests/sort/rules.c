/* What all the sorting calls promise: refusals, graphs, streams, equal bits and scratch. */
#include "reference.h"

TestSuite(rules, .init = open_gpu, .timeout = 600);

static const cul_operator by_value = {
    .size = sizeof by_value,
    .name = "before",
    .source = "__device__ bool before(unsigned a, unsigned b) { return a < b; }"};

#define ASSERT_REFUSED(call, text)                                                                 \
    do {                                                                                           \
        ASSERT_STATUS(call, CUL_ERROR_INVALID_ARGUMENT);                                           \
        ASSERT_MESSAGE(text);                                                                      \
    } while (0)

Test(rules, bad_arguments_are_refused) {
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_create(stream, 4000, NULL, &buffer));
    const cul_span a = cul_span_of(buffer, CUL_U32, 0, 100);
    const cul_span b = cul_span_of(buffer, CUL_U32, 100, 100);
    const cul_span c = cul_span_of(buffer, CUL_U32, 200, 100);
    const cul_span shifted = cul_span_of(buffer, CUL_U32, 1, 100);
    const cul_span longer = cul_span_of(buffer, CUL_U32, 300, 200);
    const cul_span floats = cul_span_of(buffer, CUL_F32, 500, 100);
    const cul_span structs = cul_span_of_structs(buffer, 4, 600, 100);
    const cul_sort_options custom = {sizeof custom, false, &by_value};

    ASSERT_REFUSED(cul_sort(stream, floats, a, NULL), "keys_out has type f32");
    ASSERT_REFUSED(cul_sort(stream, longer, a, NULL), "keys_out has 200 elements");
    ASSERT_REFUSED(cul_sort(stream, shifted, a, NULL), "partly overlaps");
    ASSERT_REFUSED(cul_sort(stream, structs, structs, NULL), "options.comparator");
    ASSERT_REFUSED(cul_sort_pairs(stream, a, a, a, b, NULL), "keys_out overlaps values_out");
    ASSERT_REFUSED(cul_sort_pairs(stream, b, a, a, b, NULL), "keys_out overlaps values_in");
    ASSERT_REFUSED(cul_sort_pairs(stream, a, longer, a, longer, NULL), "values_in has 200");
    ASSERT_REFUSED(cul_sort_pairs(stream, a, floats, a, b, NULL), "values_out has type f32");
    ASSERT_REFUSED(cul_argsort(stream, floats, a, NULL), "indices_out has type f32");
    ASSERT_REFUSED(cul_argsort(stream, a, a, NULL), "indices_out overlaps keys");
    ASSERT_REFUSED(cul_argsort(stream, longer, a, NULL), "indices_out has 200");
    ASSERT_REFUSED(cul_segmented_sort(stream, a, a, floats, NULL), "offsets has type f32");
    ASSERT_REFUSED(cul_segmented_sort(stream, a, a, cul_span_part(b, 0, 0), NULL), "is empty");
    ASSERT_REFUSED(cul_segmented_sort(stream, a, b, a, NULL), "keys_out overlaps offsets");
    ASSERT_REFUSED(cul_segmented_sort(stream, a, a, b, &custom), "takes no comparator");
    ASSERT_REFUSED(cul_merge(stream, c, a, b, NULL), "must have 200");
    ASSERT_REFUSED(cul_merge(stream, longer, a, floats, NULL), "second has type f32");
    ASSERT_REFUSED(cul_merge(stream, longer, a, cul_span_part(longer, 100, 100), NULL), "overlaps");
    ASSERT_REFUSED(cul_top_k(stream, longer, (cul_span){0}, a, NULL), "keys_in has only 100");
    ASSERT_REFUSED(cul_top_k(stream, b, cul_span_part(c, 0, 5), a, NULL), "indices_out has 5");
    ASSERT_REFUSED(cul_top_k(stream, a, b, a, NULL), "keys_out overlaps keys_in");
    ASSERT_REFUSED(cul_top_k(stream, (cul_span){0}, (cul_span){0}, a, NULL), "both left out");
    cr_assert_neq(cul_sort(stream, a, cul_span_of(buffer, CUL_U32, 950, 100), NULL), CUL_OK);
    ASSERT_MESSAGE("keys_in");
    ASSERT_OK(cul_buffer_release(buffer));
}

/* One call of each kind on the same keys. */
typedef struct workload {
    array keys, offsets, sorted, indices, segmented, compared, top, few;
} workload;

static workload new_workload(uint64_t count) {
    const workload work = {new_array(CUL_U32, 0, count), new_array(CUL_U32, 0, 2),
                           new_array(CUL_U32, 0, count), new_array(CUL_U32, 0, count),
                           new_array(CUL_U32, 0, count), new_array(CUL_U32, 0, count),
                           new_array(CUL_U32, 0, 2800),  new_array(CUL_U32, 0, 10)};
    set_number(work.offsets, 1, count);
    upload(work.offsets);
    return work;
}

static void set_keys(workload work, key_shape distribution) {
    const key_source source = {distribution, 32, 0, work.keys.span.count, distribution};
    for (uint64_t i = 0; i < source.count; i++) {
        set_number(work.keys, i, key_at(source, i));
    }
    upload(work.keys);
}

static void queue(cul_stream on, workload work) {
    const cul_span keys = work.keys.span;
    const cul_sort_options custom = {sizeof custom, false, &by_value};
    const cul_top_k_options smallest = {sizeof smallest, true};
    ASSERT_OK(cul_sort(on, work.sorted.span, keys, NULL));
    ASSERT_OK(cul_argsort(on, work.indices.span, keys, NULL));
    ASSERT_OK(cul_segmented_sort(on, work.segmented.span, keys, work.offsets.span, NULL));
    ASSERT_OK(cul_sort(on, work.compared.span, keys, &custom));
    ASSERT_OK(cul_top_k(on, (cul_span){0}, work.top.span, keys, &smallest));
    ASSERT_OK(cul_top_k(on, (cul_span){0}, work.few.span, keys, &smallest));
}

static void expect_done(workload work) {
    uint64_t *order = reference_order(work.keys, false);
    expect_moved(work.sorted, work.keys, order);
    expect_indices(work.indices, order);
    expect_moved(work.segmented, work.keys, order);
    expect_moved(work.compared, work.keys, order);
    expect_indices(work.top, order);
    expect_indices(work.few, order);
    free(order);
}

static void free_workload(workload work) {
    const array arrays[] = {work.keys,      work.offsets,  work.sorted, work.indices,
                            work.segmented, work.compared, work.top,    work.few};
    for (size_t i = 0; i < LENGTH(arrays); i++) {
        free_array(arrays[i]);
    }
}

Test(rules, a_graph_sorts_whatever_it_is_given) {
    const workload work = new_workload(affordable(300000) ? 300000 : 50000);
    cul_graph graph;
    ASSERT_OK(cul_capture_begin(stream));
    queue(stream, work);
    ASSERT_OK(cul_capture_end(stream, NULL, &graph));
    cul_executable executable;
    ASSERT_OK(cul_graph_instantiate(graph, &executable));
    const key_shape distributions[] = {KEYS_UNIFORM, KEYS_MAGNITUDES, KEYS_EQUAL};
    for (size_t i = 0; i < LENGTH(distributions); i++) {
        name_case("launch %zu", i);
        set_keys(work, distributions[i]);
        ASSERT_OK(cul_executable_launch(stream, executable));
        expect_done(work);
    }
    ASSERT_OK(cul_executable_release(executable));
    ASSERT_OK(cul_graph_release(graph));
    free_workload(work);
}

/* Each kernel would fill the GPU alone, so here none has all its blocks running. */
Test(rules, streams_share_a_busy_gpu) {
    enum { STREAMS = 4 };
    const bool fast = affordable(700000);
    cul_stream streams[STREAMS];
    workload works[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        const cul_stream_options options = {.size = sizeof options, .priority = -i};
        ASSERT_OK(cul_stream_create(gpu, &options, &streams[i]));
        works[i] = new_workload((fast ? 700000 : 20000) + i);
        set_keys(works[i], i % 2 == 0 ? KEYS_HASHED_ZIPF : KEYS_UNIFORM);
    }
    for (int i = 0; i < STREAMS * (fast ? 20 : 1); i++) {
        queue(streams[i % STREAMS], works[i % STREAMS]);
    }
    for (int i = 0; i < STREAMS; i++) {
        name_case("stream %d", i);
        ASSERT_OK(cul_stream_wait(streams[i]));
        expect_done(works[i]);
        free_workload(works[i]);
    }
}

Test(rules, zeros_and_nans_land_alike_on_every_run) {
    const array keys = new_keys(CUL_F32, KEYS_SPECIAL, affordable(200000) ? 200000 : 20000, 1);
    const array out = new_array_like(keys);
    uint64_t *unmoved = identity(keys.span.count);
    for (int run = 0; run < (affordable(200000) ? 100 : 2); run++) {
        ASSERT_OK(cul_sort(stream, out.span, keys.span, NULL));
        if (run == 0) {
            ASSERT_OK(cul_download(stream, out.host, out.span));
        }
        expect_moved(out, out, unmoved);
    }
    free(unmoved);
    free_array(keys);
    free_array(out);
}

Test(rules, scratch_is_about_one_more_copy) {
    const size_t bytes = 256 << 20;
    SKIP_UNLESS(affordable(bytes / 4), "too large");
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_create(stream, bytes, NULL, &buffer));
    const cul_span keys = cul_span_of(buffer, CUL_U32, 0, bytes / 4);
    ASSERT_OK(cul_memset(stream, keys, 1));
    ASSERT_OK(cul_pool_set_limit(gpu, CUL_MEMORY_DEVICE, bytes + bytes / 2));
    cr_assert_eq(cul_status_kind(cul_sort(stream, keys, keys, NULL)), CUL_KIND_OUT_OF_MEMORY);
    ASSERT_OK(cul_pool_set_limit(gpu, CUL_MEMORY_DEVICE, 2 * bytes + bytes / 4));
    ASSERT_OK(cul_sort(stream, keys, keys, NULL));
    ASSERT_OK(cul_stream_wait(stream));
    ASSERT_OK(cul_buffer_release(buffer));
}
