/* Criterion tests that start with `gpu` and `stream` open, and end with a check that closing the
 * device leaves nothing behind. Add them with culvert_add_cases().
 *
 * On the fake, each case is a test of its own. On a real GPU a process pays half a second for its
 * context, so there a file's cases run one after another in one test. */
#ifndef CULVERT_TESTS_RIG_CASE_H
#define CULVERT_TESTS_RIG_CASE_H

#include "rig/make.h"
#include "support/check.h"

extern cul_device gpu;
extern cul_stream stream;

typedef enum case_kind {
    CASE_PLAIN,
    /* Runs with the pool, with CULVERT_POOL=off, and on the fake's GPU with no virtual memory. */
    CASE_ON_EACH_ALLOCATOR,
    /* Has a process to itself, with nothing opened. */
    CASE_ALONE
} case_kind;

typedef struct test_case {
    const char *suite;
    const char *name;
    void (*body)(void);
    case_kind kind;
    struct test_case *next;
} test_case;

void case_run(const test_case *one);
void case_add(test_case *one);
void case_run_suite(const char *suite);
__attribute__((noreturn)) void case_give_up(void);

enum { CASE_SECONDS = 60 };

#define CASE_BODY(suite, name) static void suite##_##name##_body(void)

#define CASE_AS_TEST(suite, name, kind)                                                            \
    CASE_BODY(suite, name);                                                                        \
    Test(suite, name, .timeout = CASE_SECONDS) {                                                   \
        case_run(&(test_case){#suite, #name, suite##_##name##_body, kind, NULL});                  \
    }                                                                                              \
    CASE_BODY(suite, name)

#ifdef CASES_ON_GPU

/* A failed assertion ends its case, and the next one runs. */
#define criterion_abort_test case_give_up

#define SUITE(suite)                                                                               \
    Test(suite, cases, .timeout = CASE_SECONDS) {                                                  \
        case_run_suite(#suite);                                                                    \
    }

#define CASE_OF_KIND(suite, name, kind)                                                            \
    CASE_BODY(suite, name);                                                                        \
    __attribute__((constructor)) static void suite##_##name##_add(void) {                          \
        static test_case added = {#suite, #name, suite##_##name##_body, kind, NULL};               \
        case_add(&added);                                                                          \
    }                                                                                              \
    CASE_BODY(suite, name)

#define FAKE_CASE_OF_KIND(suite, name, kind) __attribute__((unused)) CASE_BODY(suite, name)

#else

#define SUITE(suite)
#define CASE_OF_KIND CASE_AS_TEST
#define FAKE_CASE_OF_KIND CASE_AS_TEST

#endif

/* A file with any of the first two kinds also says SUITE(suite) once. */
#define CASE(suite, name) CASE_OF_KIND(suite, name, CASE_PLAIN)
#define ALLOCATOR_CASE(suite, name) CASE_OF_KIND(suite, name, CASE_ON_EACH_ALLOCATOR)
#define LONE_CASE(suite, name) CASE_AS_TEST(suite, name, CASE_ALONE)
#define FAKE_CASE(suite, name) FAKE_CASE_OF_KIND(suite, name, CASE_PLAIN)
#define LONE_FAKE_CASE(suite, name) FAKE_CASE_OF_KIND(suite, name, CASE_ALONE)

#define ASSERT_INVALID(call) ASSERT_STATUS(call, CUL_ERROR_INVALID_ARGUMENT)
#define ASSERT_DEAD(call) ASSERT_STATUS(call, CUL_ERROR_INVALID_HANDLE)
#define ASSERT_OUT_OF_RANGE(call) ASSERT_STATUS(call, CUL_ERROR_OUT_OF_RANGE)

#define ASSERT_EQUAL(got, expected)                                                                \
    do {                                                                                           \
        const long long left_ = (long long)(got), right_ = (long long)(expected);                  \
        cr_assert(left_ == right_, "%s is %lld, not %lld", #got, left_, right_);                   \
    } while (0)

#endif
