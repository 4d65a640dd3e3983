/* Updates that the driver will not make in place. */
#include "fixture.h"

SUITE(update)

static cul_span zeros_in(cul_memory_kind memory, bool shareable) {
    const cul_buffer_options options = {
        .size = sizeof options, .memory = memory, .shareable = shareable};
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_create(stream, BYTES, &options, &buffer));
    ASSERT_OK(cul_memset(stream, ints(buffer), 0));
    return ints(buffer);
}

CASE(update, a_copy_moves_between_all_kinds_of_memory) {
    const cul_span spans[] = {
        zeros_in(CUL_MEMORY_DEVICE, false), zeros_in(CUL_MEMORY_DEVICE, true),
        zeros_in(CUL_MEMORY_PINNED, false), zeros_in(CUL_MEMORY_MANAGED, false),
        cul_span_at(pointer_to(zeros_in(CUL_MEMORY_MANAGED, false)), CUL_I32, COUNT)};
    cul_node nodes[2];
    ASSERT_OK(cul_capture_begin(stream));
    ASSERT_OK(cul_memset(stream, spans[0], 0));
    ASSERT_OK(cul_copy(stream, spans[1], spans[0]));
    const cul_graph graph = end_capture();
    ASSERT_OK(cul_graph_nodes(graph, nodes, 2, &(size_t){0}));
    const cul_executable executable = finish(graph);
    uint8_t value = 0;
    for (size_t from = 0; from < COUNT_OF(spans); from++) {
        for (size_t to = 0; to < COUNT_OF(spans); to++) {
            ASSERT_OK(cul_executable_set_memset(executable, nodes[0], spans[from], ++value));
            ASSERT_OK(cul_executable_set_copy(executable, nodes[1], spans[to], spans[from]));
            ASSERT_OK(cul_executable_launch(stream, executable));
            expect_all(spans[to], 0x01010101 * value);
        }
    }
}

CASE(update, instantiating_again_keeps_the_other_updates_and_the_order_of_launches) {
    set_up();
    const cul_span in = ints(filled(0)), out = ints(filled(0)), spared = ints(filled(7));
    const cul_span plain = zeros_in(CUL_MEMORY_DEVICE, true), first = ints(filled(0));
    const cul_launch_config config = cul_items(COUNT);
    int32_t amount = 1;
    const cul_argument arguments[] = {CUL_ARGUMENT(out),
                                      CUL_ARGUMENT(in),
                                      {&amount, sizeof amount, CUL_ARGUMENT_VALUE},
                                      CUL_ARGUMENT(COUNT)};
    cul_graph graph;
    cul_node set, off, copy, kernel;
    cul_executable executable;
    ASSERT_OK(cul_graph_create(gpu, NULL, &graph));
    ASSERT_OK(cul_graph_add_memset(graph, NULL, 0, in, 1, &set));
    ASSERT_OK(cul_graph_add_memset(graph, NULL, 0, spared, 1, &off));
    ASSERT_OK(cul_graph_add_copy(graph, &set, 1, first, in, &copy));
    ASSERT_OK(cul_graph_add_kernel(graph, &copy, 1, add, &config, arguments, 4, &kernel));
    ASSERT_OK(cul_graph_instantiate(graph, &executable));
    ASSERT_OK(cul_graph_add_memset(graph, &off, 1, spared, 9, NULL));
    ASSERT_OK(cul_executable_set_memset(executable, off, cul_span_part(spared, 0, 0), 1));
    ASSERT_OK(cul_executable_launch(stream, executable));
    ASSERT_OK(cul_stream_wait(stream));

    const test_gate gate = test_gate_close(other);
    ASSERT_OK(cul_executable_launch(other, executable));
    amount = 2;
    ASSERT_OK(cul_executable_set_arguments(executable, kernel, arguments, 4));
    ASSERT_OK(cul_executable_set_memset(executable, set, in, 3));
    ASSERT_OK(cul_executable_set_copy(executable, copy, plain, in));
    ASSERT_OK(cul_executable_launch(stream, executable));
    ASSERT_STATUS(cul_stream_wait_timeout(stream, 20 * MILLISECOND), CUL_TIMED_OUT);
    test_gate_open(gate);
    expect_added(out, 2, 0x03030305);
    expect_all(first, 0x01010101);
    expect_all(plain, 0x03030303);
    expect_all(spared, 0x07070707);

    ASSERT_OK(cul_executable_set_memset(executable, off, spared, 5));
    ASSERT_OK(cul_executable_launch(stream, executable));
    expect_all(spared, 0x05050505);
}

FAKE_CASE(update, a_failure_to_instantiate_again_changes_nothing) {
    const cul_span in = ints(filled(1)), out = ints(filled(0));
    const cul_span plain = zeros_in(CUL_MEMORY_DEVICE, true);
    cul_graph graph;
    cul_node copy;
    ASSERT_OK(cul_graph_create(gpu, NULL, &graph));
    ASSERT_OK(cul_graph_add_copy(graph, NULL, 0, out, in, &copy));
    const cul_executable executable = finish(graph);
    fake()->fail("cuGraphInstantiateWithFlags", 1, CUDA_ERROR_OUT_OF_MEMORY);
    ASSERT_STATUS(cul_executable_set_copy(executable, copy, plain, in),
                  CUL_STATUS_CUDA(CUDA_ERROR_OUT_OF_MEMORY));
    ASSERT_OK(cul_executable_launch(stream, executable));
    expect_all(out, 0x01010101);
    expect_all(plain, 0);
}

/* The fake would really move the bytes, so there the graph is only made. */
CASE(update, nodes_may_cover_more_than_4_gib) {
    const size_t bytes = ((size_t)4 << 30) + KIB;
    const cul_span from = new_bytes(stream, bytes), to = new_bytes(stream, bytes);
    cul_graph graph;
    cul_node set;
    ASSERT_OK(cul_graph_create(gpu, NULL, &graph));
    ASSERT_OK(cul_graph_add_memset(graph, NULL, 0, from, 6, &set));
    ASSERT_OK(cul_graph_add_copy(graph, &set, 1, to, from, NULL));
    const cul_executable executable = finish(graph);
    if (!test_on_fake()) {
        ASSERT_OK(cul_executable_launch(stream, executable));
        cr_assert(holds(stream, cul_span_part(to, bytes - MIB, MIB), 6));
    }
}
