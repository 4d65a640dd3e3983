/* Graphs that are built node by node. */
#include "fixture.h"

SUITE(build)

static cul_node add_kernel(cul_graph graph, const cul_node *after, size_t count, cul_span out,
                           cul_span in, int32_t amount) {
    const cul_launch_config config = cul_items(out.count);
    const cul_argument arguments[] = {CUL_ARGUMENT(out), CUL_ARGUMENT(in), CUL_ARGUMENT(amount),
                                      CUL_ARGUMENT((uint32_t)out.count)};
    cul_node node;
    ASSERT_OK(cul_graph_add_kernel(graph, after, count, add, &config, arguments, 4, &node));
    return node;
}

static cul_graph new_graph(void) {
    cul_graph graph;
    ASSERT_OK(cul_graph_create(gpu, NULL, &graph));
    return graph;
}

CASE(build, every_kind_of_node_runs_in_order) {
    set_up();
    tally counted = {0};
    cul_event before;
    cul_event after;
    cul_node node;
    const cul_buffer a = filled(0);
    const cul_buffer b = filled(0);
    const cul_buffer c = filled(0);
    ASSERT_OK(cul_event_create(gpu, NULL, &before));
    ASSERT_OK(cul_event_create(gpu, NULL, &after));

    const cul_graph child = new_graph();
    ASSERT_OK(cul_graph_add_copy(child, NULL, 0, ints(b), ints(a), NULL));
    const cul_graph graph = new_graph();
    ASSERT_OK(cul_graph_add_event_wait(graph, NULL, 0, before, &node));
    ASSERT_OK(cul_graph_add_memset(graph, &node, 1, ints(a), 1, &node));
    ASSERT_OK(cul_graph_add_child(graph, &node, 1, child, &node));
    ASSERT_OK(cul_graph_add_empty(graph, &node, 1, &node));
    node = add_kernel(graph, &node, 1, ints(c), ints(b), 5);
    ASSERT_OK(cul_graph_add_host(graph, &node, 1, count_run, &counted, NULL, &node));
    ASSERT_OK(cul_graph_add_event_record(graph, &node, 1, after, &node));
    ASSERT_OK(cul_graph_release(child));

    const cul_node_kind kinds[] = {CUL_NODE_EVENT_WAIT,  CUL_NODE_MEMSET, CUL_NODE_CHILD,
                                   CUL_NODE_EMPTY,       CUL_NODE_KERNEL, CUL_NODE_HOST,
                                   CUL_NODE_EVENT_RECORD};
    cul_node nodes[8];
    size_t count;
    ASSERT_OK(cul_graph_nodes(graph, nodes, 8, &count));
    cr_assert_eq(count, 7);
    for (size_t at = 0; at < 7; at++) {
        cul_node_info info = {.size = sizeof info};
        ASSERT_OK(cul_graph_get_node(graph, nodes[at], &info));
        cr_assert_eq(info.kind, kinds[at]);
        ASSERT_OK(cul_graph_dependencies(graph, nodes[at], &node, 1, &count));
        cr_assert_eq(count, at > 0);
        cr_assert(at == 0 || node.id == nodes[at - 1].id);
    }

    const cul_executable executable = finish(graph);
    const test_gate gate = test_gate_close(other);
    ASSERT_OK(cul_event_record(other, before));
    ASSERT_OK(cul_executable_launch(stream, executable));
    ASSERT_OK(cul_event_release(before));
    ASSERT_OK(cul_buffer_release(a));
    ASSERT_OK(cul_executable_release(executable));
    ASSERT_STATUS(cul_event_wait_timeout(after, 20000000), CUL_TIMED_OUT);
    cr_assert_eq(counted.calls, 0);
    test_gate_open(gate);
    ASSERT_OK(cul_event_wait(after));
    cr_assert_eq(counted.calls, 1);
    expect_added(ints(c), 5, 0x01010106);
    expect_all(ints(b), 0x01010101);
}

CASE(build, a_released_buffer_lasts_through_churn) {
    set_up();
    const uint64_t before = live_buffers();
    const cul_buffer in = filled(2);
    const cul_buffer copied = filled(0);
    const cul_buffer added = filled(0);
    const cul_graph graph = new_graph();
    ASSERT_OK(cul_graph_add_copy(graph, NULL, 0, ints(copied), ints(in), NULL));
    add_kernel(graph, NULL, 0, ints(added), ints(in), 1);
    ASSERT_OK(cul_buffer_release(in));
    churn();
    const cul_executable executable = finish(graph);
    churn();
    ASSERT_OK(cul_executable_launch(stream, executable));
    expect_added(ints(added), 1, 0x02020203);
    expect_all(ints(copied), 0x02020202);

    /* A launch that is under way keeps it too. */
    ASSERT_OK(cul_memset(stream, ints(copied), 0));
    cul_stream third;
    ASSERT_OK(cul_stream_create(gpu, NULL, &third));
    ASSERT_OK(cul_stream_wait(stream));
    const test_gate gate = test_gate_close(third);
    ASSERT_OK(cul_executable_launch(third, executable));
    ASSERT_OK(cul_executable_release(executable));
    churn();
    test_gate_open(gate);
    ASSERT_OK(cul_stream_wait(third));
    expect_all(ints(copied), 0x02020202);
    ASSERT_OK(cul_buffer_release(copied));
    ASSERT_OK(cul_buffer_release(added));
    settle();
    cr_assert_eq(live_buffers(), before);
}

CASE(build, a_host_node_is_called_three_times_then_released) {
    set_up();
    tally counted = {0};
    const cul_graph child = new_graph();
    const cul_graph graph = new_graph();
    ASSERT_OK(cul_graph_add_host(child, NULL, 0, count_run, &counted, count_release, NULL));
    ASSERT_OK(cul_graph_add_child(graph, NULL, 0, child, NULL));
    ASSERT_OK(cul_graph_release(child));
    const cul_executable executable = finish(graph);
    const test_gate gate = test_gate_close(stream);
    for (int launch = 0; launch < 3; launch++) {
        ASSERT_OK(cul_executable_launch(stream, executable));
    }
    ASSERT_OK(cul_executable_release(executable));
    ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
    cr_assert_eq(counted.calls + counted.releases, 0);
    test_gate_open(gate);
    ASSERT_OK(cul_stream_wait(stream));
    ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
    cr_assert_eq(counted.calls, 3);
    cr_assert_eq(counted.releases, 1);
}

typedef struct inside {
    cul_event event;
    cul_status release;
    cul_status query;
} inside;

static void call_the_library(void *data) {
    inside *seen = data;
    seen->release = cul_event_release(seen->event);
    seen->query = cul_stream_query(other);
}

CASE(build, a_host_function_may_only_release) {
    set_up();
    inside seen = {0};
    ASSERT_OK(cul_event_create(gpu, NULL, &seen.event));
    ASSERT_OK(cul_launch_host(stream, call_the_library, &seen, NULL));
    settle();
    cr_assert_eq(seen.release, CUL_OK);
    cr_assert_eq(seen.query, CUL_ERROR_INVALID_STATE);
    ASSERT_STATUS(cul_event_query(seen.event), CUL_ERROR_INVALID_HANDLE);
}

CASE(build, arguments_read_back_as_given) {
    set_up();
    const cul_buffer in = filled(0);
    const cul_span out = cul_span_part(ints(filled(0)), 3, 7);
    const cul_graph graph = new_graph();
    cul_node node;
    struct {
        cul_span out;
        cul_buffer in;
        int32_t amount;
        uint32_t count;
    } given = {out, in, -9, 7};
    const cul_argument arguments[] = {{&given.out, sizeof given.out, CUL_ARGUMENT_SPAN},
                                      {&given.in, sizeof given.in, CUL_ARGUMENT_BUFFER},
                                      {&given.amount, 4, CUL_ARGUMENT_VALUE},
                                      {&given.count, 4, CUL_ARGUMENT_VALUE}};
    const cul_launch_config config = cul_grid(2, 32);
    ASSERT_OK(cul_graph_add_kernel(graph, NULL, 0, add, &config, arguments, 4, &node));
    memset(&given, 0xff, sizeof given);
    ASSERT_OK(cul_buffer_release(in));

    cul_argument got;
    ASSERT_OK(cul_graph_get_argument(graph, node, 0, &got));
    cr_assert_eq(got.kind, CUL_ARGUMENT_SPAN);
    cr_assert_arr_eq(got.value, &out, sizeof out);
    ASSERT_OK(cul_graph_get_argument(graph, node, 1, &got));
    cr_assert_eq(got.kind, CUL_ARGUMENT_BUFFER);
    cr_assert_eq(((const cul_buffer *)got.value)->id, in.id);
    ASSERT_OK(cul_graph_get_argument(graph, node, 2, &got));
    cr_assert(got.bytes == 4 && *(const int32_t *)got.value == -9);
    ASSERT_STATUS(cul_graph_get_argument(graph, node, 4, &got), CUL_ERROR_OUT_OF_RANGE);
    cul_node_info info = {.size = sizeof info};
    ASSERT_OK(cul_graph_get_node(graph, node, &info));
    cr_assert(info.kernel.id == add.id && info.argument_count == 4 && info.config.block.x == 32);
    ASSERT_OK(cul_executable_launch(stream, finish(graph)));
    expect_added(out, -9, -9);
}

CASE(build, bad_input_changes_nothing) {
    set_up();
    tally counted = {0};
    const cul_span span = ints(filled(0));
    const cul_graph graph = new_graph();
    const cul_graph stranger = new_graph();
    const cul_launch_config config = cul_items(1);
    cul_node nodes[2];
    cul_node foreign;
    ASSERT_OK(cul_graph_add_empty(stranger, NULL, 0, &foreign));
    ASSERT_OK(cul_graph_add_empty(graph, NULL, 0, &nodes[0]));
    ASSERT_STATUS(cul_graph_add_host(graph, &foreign, 1, count_run, &counted, count_release, NULL),
                  CUL_ERROR_INVALID_HANDLE);
    ASSERT_MESSAGE("after[0]: the handle is not of a node of this graph");
    ASSERT_STATUS(cul_graph_add_empty(graph, NULL, 1, NULL), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_STATUS(cul_graph_add_empty(graph, nodes, SIZE_MAX, NULL), CUL_ERROR_OUT_OF_RANGE);
    ASSERT_STATUS(cul_graph_add_host(graph, NULL, 0, NULL, NULL, NULL, NULL),
                  CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_STATUS(cul_graph_add_child(graph, NULL, 0, graph, NULL), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_STATUS(cul_graph_add_memset(graph, NULL, 0, cul_span_part(span, 1, COUNT), 0, NULL),
                  CUL_ERROR_OUT_OF_RANGE);
    ASSERT_STATUS(cul_graph_add_copy(graph, NULL, 0, cul_span_part(span, 0, 9),
                                     cul_span_part(span, 8, 9), NULL),
                  CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_STATUS(cul_graph_add_event_wait(graph, NULL, 0, (cul_event){stream.id}, NULL),
                  CUL_ERROR_INVALID_HANDLE);
    ASSERT_STATUS(cul_graph_add_kernel(graph, NULL, 0, add, &config, NULL, 0, NULL),
                  CUL_ERROR_INVALID_ARGUMENT);
    size_t count;
    ASSERT_OK(cul_graph_nodes(graph, NULL, 0, &count));
    cr_assert_eq(count, 1);

    /* A repeated dependency counts once, and a copy of nothing only orders. */
    cul_node last;
    cul_node_info info = {.size = sizeof info};
    nodes[1] = nodes[0];
    ASSERT_OK(cul_graph_add_copy(graph, nodes, 2, span, span, &last));
    ASSERT_OK(cul_graph_dependencies(graph, last, NULL, 0, &count));
    ASSERT_OK(cul_graph_get_node(graph, last, &info));
    cr_assert(count == 1 && info.kind == CUL_NODE_EMPTY);
    ASSERT_OK(cul_executable_launch(stream, finish(graph)));
    ASSERT_STATUS(cul_graph_nodes(graph, NULL, 0, &count), CUL_ERROR_INVALID_HANDLE);
    settle();
    cr_assert_eq(counted.releases, 0);
}

CASE(build, dot_keeps_a_label_as_text) {
    set_up();
    const cul_graph_options options = {sizeof options, "a\\\"]; &lt; é\nb"};
    const cul_span span = ints(filled(0));
    cul_graph graph;
    cul_node node;
    ASSERT_OK(cul_graph_create(gpu, &options, &graph));
    ASSERT_OK(cul_graph_add_memset(graph, NULL, 0, span, 0, &node));
    const cul_launch_config config = {.size = sizeof config, .grid = {2, 3}, .block = {64}};
    const cul_argument arguments[] = {CUL_ARGUMENT(span), CUL_ARGUMENT(span), CUL_ARGUMENT(1),
                                      CUL_ARGUMENT(1)};
    ASSERT_OK(cul_graph_add_kernel(graph, &node, 1, add, &config, arguments, 4, NULL));
    char text[256];
    size_t length;
    ASSERT_OK(cul_graph_write_dot(graph, text, sizeof text, &length));
    cr_assert_str_eq(text, "digraph {\n"
                           "    label=\"a\\\\\\\"]; &amp;lt; é\\nb\";\n"
                           "    n0 [label=\"0: memset\"];\n"
                           "    n1 [label=\"1: add\\ngrid 2 x 3\\nblock 64\", shape=box];\n"
                           "    n0 -> n1;\n"
                           "}\n");
    cr_assert_eq(length, strlen(text));
    size_t again;
    ASSERT_OK(cul_graph_write_dot(graph, text, 4, &again));
    cr_assert(strcmp(text, "dig") == 0 && again == length);
}

CASE(build, updates_reach_only_later_launches_of_one_executable) {
    set_up();
    const cul_span in = ints(filled(0));
    const cul_span first = ints(filled(0));
    const cul_span second = ints(filled(0));
    const cul_span copied = ints(filled(0));
    const cul_graph graph = new_graph();
    cul_node set;
    cul_node copy;
    cul_node late;
    cul_executable untouched;
    cul_executable executable;
    ASSERT_OK(cul_graph_add_memset(graph, NULL, 0, in, 1, &set));
    ASSERT_OK(cul_graph_add_copy(graph, &set, 1, copied, in, &copy));
    const cul_node kernel = add_kernel(graph, &copy, 1, first, in, 1);
    ASSERT_OK(cul_graph_instantiate(graph, &untouched));
    ASSERT_OK(cul_graph_instantiate(graph, &executable));
    ASSERT_OK(cul_graph_add_memset(graph, NULL, 0, in, 9, &late));
    ASSERT_OK(cul_graph_release(graph));
    ASSERT_STATUS(cul_executable_set_memset(executable, late, in, 0), CUL_ERROR_INVALID_HANDLE);
    ASSERT_STATUS(cul_executable_set_memset(executable, copy, in, 0), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("the node's kind is 'copy'");

    const cul_buffer fresh = filled(3);
    const cul_argument arguments[] = {CUL_ARGUMENT(second), CUL_ARGUMENT(fresh), CUL_ARGUMENT(2),
                                      CUL_ARGUMENT(COUNT)};
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_executable_launch(stream, executable));
    ASSERT_STATUS(cul_executable_set_arguments(executable, kernel, arguments, 3),
                  CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_OK(cul_executable_set_arguments(executable, kernel, arguments, 4));
    ASSERT_OK(cul_executable_set_copy(executable, copy, copied, ints(fresh)));
    ASSERT_OK(cul_executable_set_memset(executable, set, in, 4));
    test_gate_open(gate);
    expect_added(first, 1, 0x01010102);
    expect_all(copied, 0x01010101);

    const cul_launch_config nothing = cul_items(0);
    const cul_launch_config all = cul_items(COUNT);
    ASSERT_OK(cul_executable_set_kernel(executable, kernel, add, &nothing, arguments, 4));
    ASSERT_OK(cul_executable_launch(stream, executable));
    expect_added(first, 1, 0x01010102);
    expect_all(second, 0);
    ASSERT_OK(cul_executable_set_kernel(executable, kernel, add, &all, arguments, 4));
    ASSERT_OK(cul_kernel_release(add));
    ASSERT_OK(cul_executable_set_arguments(executable, kernel, arguments, 4));
    ASSERT_OK(cul_buffer_release(fresh));
    churn();
    ASSERT_OK(cul_executable_launch(stream, executable));
    expect_added(second, 2, 0x03030305);
    expect_all(copied, 0x03030303);
    expect_all(in, 0x04040404);
    cul_argument got;
    ASSERT_OK(cul_executable_get_argument(executable, kernel, 1, &got));
    cr_assert_eq(((const cul_buffer *)got.value)->id, fresh.id);

    ASSERT_OK(cul_executable_launch(stream, untouched));
    expect_added(first, 1, 0x01010102);
    expect_all(in, 0x01010101);
}

LONE_CASE(build, nodes_past_four_gibibytes) {
    REQUIRE_GPU();
    gpu = new_device(0);
    stream = new_stream(gpu);
    set_up();
    const uint64_t count = (UINT64_C(1) << 30) + COUNT;
    cul_buffer buffer;
    cul_node node;
    ASSERT_OK(cul_buffer_create(stream, 2 * count * sizeof(int32_t), NULL, &buffer));
    const cul_span low = cul_span_of(buffer, CUL_I32, 0, count);
    const cul_span high = cul_span_of(buffer, CUL_I32, count, count);
    const cul_graph graph = new_graph();
    ASSERT_OK(cul_graph_add_memset(graph, NULL, 0, low, 7, &node));
    ASSERT_OK(cul_graph_add_copy(graph, &node, 1, high, low, NULL));
    ASSERT_OK(cul_executable_launch(stream, finish(graph)));
    expect_all(cul_span_part(high, count - COUNT, COUNT), 0x07070707);
    ASSERT_OK(cul_device_close(gpu));
}

FAKE_CASE(build, other_devices_are_refused_and_a_reset_makes_graphs_stale) {
    set_up();
    cul_device far;
    cul_stream far_stream;
    cul_buffer far_buffer;
    ASSERT_OK(cul_device_open(FAKE_PEER, &far));
    ASSERT_OK(cul_stream_create(far, NULL, &far_stream));
    ASSERT_OK(cul_buffer_create(far_stream, BYTES, NULL, &far_buffer));
    const cul_graph graph = new_graph();
    ASSERT_STATUS(cul_graph_add_memset(graph, NULL, 0, ints(far_buffer), 0, NULL),
                  CUL_ERROR_WRONG_DEVICE);
    ASSERT_OK(cul_device_enable_peer(gpu, far));
    ASSERT_OK(cul_graph_add_copy(graph, NULL, 0, ints(filled(0)), ints(far_buffer), NULL));
    const cul_executable executable = finish(graph);
    ASSERT_STATUS(cul_executable_launch(far_stream, executable), CUL_ERROR_WRONG_DEVICE);
    ASSERT_OK(cul_executable_launch(stream, executable));
    ASSERT_OK(cul_stream_wait(stream));
    test_reset(FAKE_PEER);
    ASSERT_STATUS(cul_executable_launch(stream, executable), CUL_ERROR_DEVICE_RESET);
    ASSERT_OK(cul_device_close(far));
}
