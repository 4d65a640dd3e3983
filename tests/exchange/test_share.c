/* The fake opens a token in the process that made it; processes.c has the real thing. */
#include "fake/fake.h"
#include "fake/hardware.h"
#include "rig/rig.h"
#include "support/check.h"

static cul_device device;
static cul_stream stream;
static cul_buffer buffer;
static cul_event event;
static cul_token buffer_token;
static cul_token event_token;

static void share_both(void) {
    REQUIRE_DRIVER();
    const cul_buffer_options buffer_options = {.size = sizeof buffer_options, .shareable = true};
    const cul_event_options event_options = {.size = sizeof event_options, .shareable = true};
    ASSERT_OK(cul_device_open(0, &device));
    ASSERT_OK(cul_stream_create(device, NULL, &stream));
    ASSERT_OK(cul_buffer_create(stream, 100, &buffer_options, &buffer));
    ASSERT_OK(cul_event_create(device, &event_options, &event));
    ASSERT_OK(cul_buffer_share(buffer, &buffer_token));
    ASSERT_OK(cul_event_share(event, &event_token));
}

static void close_sharer(void) {
    (void)cul_device_close(device);
}

TestSuite(share, .init = share_both, .fini = close_sharer);

Test(share, a_token_may_be_opened_twice) {
    REQUIRE_FAKE();
    cul_buffer opened[2];
    ASSERT_OK(cul_buffer_open(device, &buffer_token, &opened[0]));
    ASSERT_OK(cul_buffer_open(device, &buffer_token, &opened[1]));
    ASSERT_OK(cul_buffer_release(opened[0]));
    ASSERT_OK(cul_device_wait(device));
    ASSERT_OK(cul_memset(stream, cul_span_of(opened[1], CUL_U8, 0, 100), 3));
    ASSERT_OK(cul_stream_wait(stream));
}

Test(share, an_opened_buffer_is_the_same_bytes_and_no_more) {
    REQUIRE_FAKE();
    cul_buffer opened;
    cul_event opened_event;
    const size_t allocations = fake()->counts(0).allocations;
    ASSERT_OK(cul_buffer_open(device, &buffer_token, &opened));
    ASSERT_OK(cul_event_open(device, &event_token, &opened_event));
    const test_gate gate = test_gate_close(stream);
    ASSERT_OK(cul_memset(stream, cul_span_of(opened, CUL_U8, 0, 100), 3));
    ASSERT_OK(cul_event_record(stream, event));
    ASSERT_STATUS(cul_event_query(opened_event), CUL_NOT_READY);
    ASSERT_STATUS(cul_memset(stream, cul_span_of(opened, CUL_U8, 0, 101), 3),
                  CUL_ERROR_OUT_OF_RANGE);
    ASSERT_STATUS(cul_buffer_share(opened, &buffer_token), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_OK(cul_buffer_release(opened));
    test_gate_open(gate);
    ASSERT_OK(cul_device_wait(device));
    cr_assert_eq(fake()->counts(0).allocations, allocations);
    uint8_t byte;
    ASSERT_OK(cul_download(stream, &byte, cul_span_of(buffer, CUL_U8, 99, 1)));
    cr_assert_eq(byte, 3);
}

Test(share, needs_the_option) {
    cul_buffer pooled;
    cul_event plain;
    ASSERT_OK(cul_buffer_create(stream, 100, NULL, &pooled));
    ASSERT_OK(cul_event_create(device, NULL, &plain));
    ASSERT_STATUS(cul_buffer_share(pooled, &buffer_token), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("`shareable`");
    ASSERT_STATUS(cul_event_share(plain, &event_token), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("only an event");
}

Test(share, a_wrong_token_says_how) {
    cul_buffer opened;
    ASSERT_STATUS(cul_buffer_open(device, &event_token, &opened), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("names no buffer");
    ASSERT_STATUS(cul_buffer_open(device, &(cul_token){{0}}, &opened), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("no token");
    if (test_on_fake()) {
        cul_device other;
        ASSERT_OK(cul_device_open(FAKE_PEER, &other));
        ASSERT_STATUS(cul_buffer_open(other, &buffer_token, &opened), CUL_ERROR_WRONG_DEVICE);
        ASSERT_OK(cul_device_close(other));
        fake()->fail("cuIpcOpenMemHandle", 1, CUDA_ERROR_INVALID_CONTEXT);
    }
    cr_assert_neq(cul_buffer_open(device, &buffer_token, &opened), CUL_OK);
    ASSERT_MESSAGE("this process's own");
    memset(buffer_token.bytes + 128, 0, 128);
    ASSERT_STATUS(cul_buffer_open(device, &buffer_token, &opened), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("damaged");
}

Test(share, an_empty_buffer_travels_too) {
    const cul_buffer_options options = {.size = sizeof options, .shareable = true};
    ASSERT_OK(cul_buffer_create(stream, 0, &options, &buffer));
    ASSERT_OK(cul_buffer_share(buffer, &buffer_token));
    ASSERT_OK(cul_buffer_open(device, &buffer_token, &buffer));
    cul_buffer_info info = {.size = sizeof info};
    ASSERT_OK(cul_buffer_get_info(buffer, &info));
    cr_assert_eq(info.bytes, 0);
}
