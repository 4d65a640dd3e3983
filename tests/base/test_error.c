#include "base/error.h"
#include "support/check.h"

#include <pthread.h>
#include <signal.h>

static int hook_calls;
static int releases;

static void count_failure(cul_status status, const char *message, void *data) {
    (void)data;
    cr_assert(status != CUL_OK);
    cr_assert_str_eq(message, test_message());
    hook_calls++;
}

static void count_release(void *data) {
    (void)data;
    releases++;
}

static void install(void) {
    ASSERT_OK(cul_set_failure_hook(count_failure, NULL, count_release));
}

TestSuite(error, .init = install);

static cul_status inner(cul_status status) {
    return CULI_CALL(culi_fail(status, "the cause"));
}

static cul_status outer(cul_status status) {
    return CULI_CALL(inner(status));
}

Test(error, only_the_outermost_call_publishes) {
    ASSERT_STATUS(outer(CUL_ERROR_SYSTEM), CUL_ERROR_SYSTEM);
    cr_assert_str_eq(test_message(), "outer: the cause");
    cr_assert_eq(hook_calls, 1);
}

Test(error, answers_and_recovered_failures_leave_no_trace) {
    ASSERT_STATUS(outer(CUL_NOT_READY), CUL_NOT_READY);
    ASSERT_STATUS(outer(CUL_TIMED_OUT), CUL_TIMED_OUT);
    ASSERT_OK(CULI_CALL((inner(CUL_ERROR_SYSTEM), CUL_OK)));
    cr_assert_str_eq(test_message(), "");
    cr_assert_eq(hook_calls, 0);

    culi_call_begin();
    culi_call_end("later", CUL_ERROR_NOT_FOUND);
    cr_assert_str_eq(test_message(), "later: CUL_ERROR_NOT_FOUND");
}

Test(error, a_draft_can_gain_context_and_join_the_call) {
    culi_call_begin();
    inner(CUL_ERROR_COMPILE);
    culi_call_end("cul_launch", culi_fail(CUL_ERROR_COMPILE, "(saxpy): %s", culi_draft()));
    cr_assert_str_eq(test_message(), "cul_launch(saxpy): the cause");
}

Test(error, clean_up_and_callbacks_keep_the_draft) {
    culi_call_begin();
    const cul_status status = culi_fail(CUL_ERROR_CAPTURE, "the first cause");
    culi_quiet_begin();
    inner(CUL_ERROR_SYSTEM);
    cr_assert_eq(hook_calls, 0);
    const int depth = culi_call_suspend();
    inner(CUL_ERROR_NOT_FOUND);
    cr_assert_str_eq(test_message(), "inner: the cause");
    culi_call_resume(depth);
    culi_quiet_end();
    culi_call_end("call", status);
    cr_assert_str_eq(test_message(), "call: the first cause");
    cr_assert_eq(hook_calls, 2);
}

static void fail_and_remove_itself(cul_status status, const char *message, void *data) {
    count_failure(status, message, data);
    inner(CUL_ERROR_NOT_FOUND);
    ASSERT_OK(cul_set_failure_hook(NULL, NULL, NULL));
    cr_assert_eq(releases, 1, "a running hook's data was released");
}

Test(error, a_hook_may_fail_and_remove_itself) {
    ASSERT_OK(cul_set_failure_hook(fail_and_remove_itself, NULL, count_release));
    outer(CUL_ERROR_SYSTEM);
    cr_assert_str_eq(test_message(), "outer: the cause");
    cr_assert_eq(hook_calls, 1);
    cr_assert_eq(releases, 2);
}

static void *fail_on_a_thread(void *unused) {
    inner(CUL_ERROR_SYSTEM);
    return unused;
}

Test(error, messages_are_per_thread) {
    outer(CUL_ERROR_SYSTEM);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, fail_on_a_thread, NULL), 0);
    pthread_join(thread, NULL);
    cr_assert_str_eq(test_message(), "outer: the cause");
}

Test(error, a_short_buffer_gets_the_start_and_the_whole_length) {
    outer(CUL_ERROR_SYSTEM);
    char buffer[6];
    cr_assert_eq(cul_last_message(buffer, sizeof buffer), strlen("outer: the cause"));
    cr_assert_str_eq(buffer, "outer");
    cr_assert_eq(cul_last_message(NULL, 100), strlen("outer: the cause"));
}

Test(error, a_long_message_is_cut_between_characters) {
    static char accents[3 * CUL_MESSAGE_SIZE];
    for (size_t i = 0; i + 2 < sizeof accents; i += 2) {
        accents[i] = (char)0xc3;
        accents[i + 1] = (char)0xa9;
    }
    const char *calls[] = {"odd", "even"};
    for (int i = 0; i < 2; i++) {
        culi_call_begin();
        culi_call_end(calls[i], culi_fail(CUL_ERROR_COMPILE, "%s", accents));
        cr_assert_str_eq(test_message() + cul_last_message(NULL, 0) - 5, "\xc3\xa9...");
    }
}

static cul_status try_twice(int *calls) {
    CUL_TRY((++*calls, CUL_OK));
    CUL_TRY((++*calls, CUL_ERROR_SYSTEM));
    ++*calls;
    return CUL_OK;
}

Test(error, try_evaluates_once_and_returns_the_failure) {
    int calls = 0;
    ASSERT_STATUS(try_twice(&calls), CUL_ERROR_SYSTEM);
    cr_assert_eq(calls, 2);
}

Test(error, check_aborts, .signal = SIGABRT) {
    CUL_CHECK(outer(CUL_ERROR_SYSTEM));
}
