/* Processes that exit with live objects and queued callbacks, and children of fork().
 * `test_exits N` makes N such exits: by default 100 on the fake, and a few on a real GPU. */
#include "rig/make.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static cul_stream stream;

static void queue_more(cul_status status, void *data) {
    cul_buffer buffer;
    if (status == CUL_OK && cul_buffer_create(stream, KIB, NULL, &buffer) == CUL_OK) {
        (void)cul_memset(stream, cul_span_of(buffer, CUL_U8, 0, KIB), 1);
        (void)cul_buffer_release(buffer);
        (void)cul_stream_callback(stream, queue_more, data, NULL);
    }
}

static void exit_now(cul_status status, void *data) {
    exit(status == CUL_OK && !data ? 0 : 1);
}

static cul_device device;

/* Registered before the driver is loaded, so it runs after the driver has shut down. */
static void close_late(void) {
    (void)cul_stream_release(stream);
    (void)cul_device_close(device);
}

static int leave_a_mess(int variant) {
    if (variant % 4 == 1) {
        atexit(close_late);
    }
    device = new_device(0);
    stream = new_stream(device);
    TEST_ASSERT(holds(stream, new_filled(stream, 4 * MIB, 1), 1));
    new_memory(stream, CUL_MEMORY_MANAGED, KIB);
    CUL_CHECK(cul_event_record(stream, new_event(device, true)));
    if (variant % 4 == 2) {
        test_gate_open_after(test_gate_close(stream), 200);
    }
    for (int i = 0; i < 20; ++i) {
        CUL_CHECK(cul_stream_callback(stream, queue_more, NULL, NULL));
    }
    if (variant % 4 == 3) {
        CUL_CHECK(cul_stream_callback(stream, exit_now, NULL, NULL));
        pause();
    }
    usleep((useconds_t)variant * 20);
    return 0;
}

static void expect_clean_exit(void) {
    int status;
    TEST_ASSERT(wait(&status) > 0);
    if (status != 0) {
        fprintf(stderr, "a child ended with the wait status %#x\n", status);
        exit(1);
    }
}

static void check_exits(int count) {
    enum { AT_ONCE = 4 };
    for (int i = 0; i < count + AT_ONCE; ++i) {
        if (i >= AT_ONCE) {
            expect_clean_exit();
        }
        char variant[16];
        snprintf(variant, sizeof variant, "%d", i);
        char *arguments[] = {"test_exits", "child", variant, NULL};
        TEST_ASSERT(i >= count || posix_spawn(&(pid_t){0}, "/proc/self/exe", NULL, NULL, arguments,
                                              environ) == 0);
    }
}

static void call_in_child(cul_span span, cul_event event) {
    const cul_status statuses[] = {
        cul_device_count(&(int32_t){0}),
        cul_device_open(0, &(cul_device){0}),
        cul_device_check(device),
        cul_stream_create(device, NULL, &(cul_stream){0}),
        cul_buffer_create(stream, KIB, NULL, &(cul_buffer){0}),
        cul_memset(stream, span, 0),
        cul_stream_wait(stream),
        cul_event_query(event),
        cul_buffer_release(span.buffer),
        cul_callbacks_wait(CUL_FOREVER),
        cul_leak_report((cul_device){0}, NULL, 0, NULL, NULL),
        cul_device_close(device),
    };
    for (size_t i = 0; i < COUNT_OF(statuses); ++i) {
        TEST_ASSERT(statuses[i] == CUL_ERROR_FORKED);
    }
    TEST_ASSERT(strstr(test_message(), "fork"));
}

/* The callback thread keeps taking the library's locks meanwhile. */
static void check_forks(void) {
    device = new_device(0);
    stream = new_stream(device);
    const cul_span span = new_filled(stream, 4 * MIB, 1);
    const cul_event event = new_event(device, false);
    CUL_CHECK(cul_stream_callback(stream, queue_more, NULL, NULL));
    for (int i = 0; i < 10; ++i) {
        if (fork() == 0) {
            alarm(20);
            call_in_child(span, event);
            _exit(0);
        }
        expect_clean_exit();
    }
    TEST_ASSERT(holds(stream, span, 1));
    CUL_CHECK(cul_device_close(device));
}

int main(int count, char **arguments) {
    if (count == 3) {
        alarm(60);
        return leave_a_mess((int)strtol(arguments[2], NULL, 10));
    }
    test_exit_without_driver();
    check_exits(count == 2 ? (int)strtol(arguments[1], NULL, 10) : test_on_fake() ? 100 : 4);
    check_forks();
    return 0;
}
