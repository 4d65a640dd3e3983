/* A slow owner and a guest pass a buffer there and back, ordered by a shared event. */
#include "rig/rig.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 3 << 20 };

static cul_device device;
static cul_stream stream;

static void start(void) {
    test_exit_without_driver();
    CUL_CHECK(cul_device_open(0, &device));
    CUL_CHECK(cul_stream_create(device, NULL, &stream));
}

static uint8_t last_byte(cul_buffer buffer) {
    uint8_t byte;
    CUL_CHECK(cul_download(stream, &byte, cul_span_of(buffer, CUL_U8, BYTES - 1, 1)));
    return byte;
}

static void tell(int other) {
    TEST_ASSERT(write(other, "", 1) == 1);
}

static void hear(int other) {
    char byte;
    TEST_ASSERT(read(other, &byte, 1) == 1);
}

/* The other process is told as soon as the work is queued, well before it has run. */
static void fill_slowly(cul_buffer buffer, cul_event done, uint8_t value, int other) {
    test_gate_open_after(test_gate_close(stream), 200);
    CUL_CHECK(cul_memset(stream, cul_span_of(buffer, CUL_U8, 0, BYTES), value));
    CUL_CHECK(cul_event_record(stream, done));
    tell(other);
}

static void expect(cul_buffer buffer, cul_event done, uint8_t value, int other) {
    hear(other);
    CUL_CHECK(cul_stream_wait_event(stream, done));
    TEST_ASSERT(last_byte(buffer) == value);
}

static void be_guest(int owner) {
    start();
    cul_token tokens[2];
    cul_buffer buffer;
    cul_event event;
    TEST_ASSERT(recv(owner, tokens, sizeof tokens, MSG_WAITALL) == sizeof tokens);
    CUL_CHECK(cul_buffer_open(device, &tokens[0], &buffer));
    CUL_CHECK(cul_event_open(device, &tokens[1], &event));
    tell(owner);
    expect(buffer, event, 1, owner);
    fill_slowly(buffer, event, 2, owner);
    hear(owner);
    CUL_CHECK(cul_buffer_release(buffer));
    CUL_CHECK(cul_event_release(event));
    CUL_CHECK(cul_device_wait(device));
    tell(owner);

    hear(owner);
    TEST_ASSERT(cul_buffer_open(device, &tokens[0], &buffer) != CUL_OK);
    TEST_ASSERT(strstr(test_message(), "still hold what it shared") != NULL);
    CUL_CHECK(cul_device_close(device));
}

static void be_owner(int guest) {
    start();
    const cul_buffer_options buffer_options = {.size = sizeof buffer_options, .shareable = true};
    const cul_event_options event_options = {.size = sizeof event_options, .shareable = true};
    cul_token tokens[2];
    cul_buffer buffer;
    cul_event event;
    CUL_CHECK(cul_buffer_create(stream, BYTES, &buffer_options, &buffer));
    CUL_CHECK(cul_event_create(device, &event_options, &event));
    CUL_CHECK(cul_buffer_share(buffer, &tokens[0]));
    CUL_CHECK(cul_event_share(event, &tokens[1]));
    TEST_ASSERT(write(guest, tokens, sizeof tokens) == sizeof tokens);
    hear(guest);
    fill_slowly(buffer, event, 1, guest);
    expect(buffer, event, 2, guest);
    tell(guest);
    hear(guest);
    CUL_CHECK(cul_device_close(device));
    tell(guest);
}

int main(void) {
    int ends[2];
    TEST_ASSERT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    /* Before either touches CUDA, which a child could not use afterwards. */
    const pid_t guest = fork();
    close(ends[guest == 0]);
    if (guest == 0) {
        be_guest(ends[0]);
        return 0;
    }
    be_owner(ends[1]);
    int status;
    TEST_ASSERT(waitpid(guest, &status, 0) == guest && status == 0);
    return 0;
}
