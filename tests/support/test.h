/* What any test may need, with or without Criterion, in C or CUDA C++. */
#ifndef CULVERT_TESTS_SUPPORT_TEST_H
#define CULVERT_TESTS_SUPPORT_TEST_H

#include <culvert/status.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { TEST_EXIT_SKIPPED = 77 };

/* Whether this run has the fake driver in place of NVIDIA's. */
bool test_on_fake(void);

/* Whether NVIDIA's driver is in use and has a device. Initialises the driver. Under
 * CULVERT_REQUIRE_GPU=1 a missing GPU aborts, which fails the test. */
bool test_has_gpu(void);

/* For plain tests: exits as skipped unless there is a GPU or the fake. */
void test_exit_without_driver(void);

/* The next number of a seeded sequence (SplitMix64). */
uint64_t test_random(uint64_t *state);

/* This thread's last failure message, valid until the thread's next use of this function. */
static inline const char *test_message(void) {
    static __thread char message[CUL_MESSAGE_SIZE];
    cul_last_message(message, sizeof message);
    return message;
}

/* An assertion for plain tests, which holds under NDEBUG too. */
#define TEST_ASSERT(condition)                                                                     \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#ifdef __cplusplus
}
#endif

#endif
