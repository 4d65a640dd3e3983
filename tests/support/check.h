/* Assertions and skips for Criterion tests. */
#ifndef CULVERT_TESTS_SUPPORT_CHECK_H
#define CULVERT_TESTS_SUPPORT_CHECK_H

#include "support/test.h"

#include <criterion/criterion.h>
#include <string.h>

#define SKIP_UNLESS(condition, reason)                                                             \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            cr_skip_test(reason);                                                                  \
        }                                                                                          \
    } while (0)

#define REQUIRE_GPU() SKIP_UNLESS(test_has_gpu(), "needs a GPU")
#define REQUIRE_FAKE() SKIP_UNLESS(test_on_fake(), "needs the fake driver")
#define REQUIRE_DRIVER() SKIP_UNLESS(test_on_fake() || test_has_gpu(), "needs a GPU")

#define ASSERT_STATUS(call, expected)                                                              \
    do {                                                                                           \
        const cul_status got_ = (call);                                                            \
        const cul_status expected_ = (expected);                                                   \
        cr_assert(got_ == expected_, "%s gave %s, not %s (last message: %s)", #call,               \
                  cul_status_name(got_), cul_status_name(expected_), test_message());              \
    } while (0)

#define ASSERT_OK(call) ASSERT_STATUS(call, CUL_OK)

/* The last failure's message contains `text`. */
#define ASSERT_MESSAGE(text)                                                                       \
    cr_assert(strstr(test_message(), (text)) != NULL, "\"%s\" is not in \"%s\"", (text),           \
              test_message())

#endif
