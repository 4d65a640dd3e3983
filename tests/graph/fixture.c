#include "fixture.h"

cul_stream other;
cul_kernel add;

static const char ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry add(.param .u64 out, .param .u64 in, .param .u32 amount, .param .u32 count)\n"
    "{\n"
    ".reg .pred p; .reg .b32 r<7>; .reg .b64 d<3>;\n"
    "mov.u32 r0, %ctaid.x; mov.u32 r1, %ntid.x; mov.u32 r2, %tid.x; mad.lo.u32 r3, r0, r1, r2;\n"
    "ld.param.u32 r4, [count]; setp.ge.u32 p, r3, r4; @p ret;\n"
    "ld.param.u64 d0, [out]; ld.param.u64 d1, [in]; ld.param.u32 r5, [amount];\n"
    "mul.wide.u32 d2, r3, 4; add.u64 d0, d0, d2; add.u64 d1, d1, d2;\n"
    "ld.u32 r6, [d1]; add.u32 r6, r6, r5; st.u32 [d0], r6; ret;\n"
    "}\n";

void set_up(void) {
    cul_module module;
    other = new_stream(gpu);
    ASSERT_OK(cul_module_load(gpu, ptx, sizeof ptx, NULL, &module));
    ASSERT_OK(cul_module_get_kernel(module, "add", &add));
    ASSERT_OK(cul_module_release(module));
}

cul_span ints(cul_buffer buffer) {
    return cul_span_of(buffer, CUL_I32, 0, COUNT);
}

cul_buffer filled(uint8_t byte) {
    const cul_span span = new_filled(stream, BYTES, byte);
    ASSERT_OK(cul_stream_wait(stream));
    return span.buffer;
}

void expect_all(cul_span span, int32_t value) {
    int32_t got[COUNT];
    ASSERT_OK(cul_download(stream, got, span));
    uint64_t right = 0;
    while (right < span.count && got[right] == value) {
        right++;
    }
    cr_assert_eq(right, span.count, "item %lu is %#x, and not %#x", right, got[right], value);
}

void expect_added(cul_span out, int32_t amount, int32_t value) {
    ASSERT_OK(cul_stream_wait(stream));
    if (!test_on_fake()) {
        expect_all(out, value);
        return;
    }
    fake_launch last;
    void *address;
    fake()->launches(&last);
    ASSERT_OK(cul_span_address(out, &address));
    cr_assert_str_eq(last.name, "add");
    cr_assert_arr_eq(last.arguments, (const void *)&address, sizeof address);
    cr_assert_arr_eq(last.arguments + 2 * sizeof address, &amount, sizeof amount);
}

cul_graph end_capture(void) {
    cul_graph graph;
    ASSERT_OK(cul_capture_end(stream, NULL, &graph));
    return graph;
}

cul_executable finish(cul_graph graph) {
    cul_executable executable;
    ASSERT_OK(cul_graph_instantiate(graph, &executable));
    ASSERT_OK(cul_graph_release(graph));
    return executable;
}

void churn(void) {
    const cul_stream streams[] = {other, stream};
    for (int on = 0; on < 2; on++) {
        cul_buffer buffers[32];
        for (int at = 0; at < 32; at++) {
            ASSERT_OK(cul_buffer_create(streams[on], BYTES, NULL, &buffers[at]));
            ASSERT_OK(cul_memset(other, ints(buffers[at]), 0xee));
        }
        for (int at = 0; at < 32; at++) {
            ASSERT_OK(cul_buffer_release(buffers[at]));
        }
    }
    ASSERT_OK(cul_stream_wait(other));
}

uint64_t live_buffers(void) {
    return statistics_of(gpu, CUL_MEMORY_DEVICE).live_buffers;
}

void settle(void) {
    ASSERT_OK(cul_device_wait(gpu));
    ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
}

void count_run(void *data) {
    TEST_ASSERT(((tally *)data)->releases == 0);
    count_call(CUL_OK, data);
}
