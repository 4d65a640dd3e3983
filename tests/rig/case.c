#include "rig/case.h"

#include <setjmp.h>

cul_device gpu;
cul_stream stream;

static test_case *cases;
static jmp_buf *recovery;

/* Our own hold keeps the context alive, which saves making it again and would otherwise free
 * whatever the library had leaked in it. Gives the number of such holds. */
static size_t hold_context(int ordinal) {
    static unsigned held;
    if (!(held & 1U << ordinal)) {
        test_retain(ordinal);
        held |= 1U << ordinal;
    }
    return (size_t)__builtin_popcount(held);
}

static void run_on(const test_case *one, int ordinal, const char *pool) {
    setenv("CULVERT_POOL", pool, 1);
    const size_t holds = hold_context(ordinal);
    const size_t handles = handles_of((cul_device){0});
    gpu = new_device(ordinal);
    stream = new_stream(gpu);

    one->body();

    test_gates_open_all();
    const cul_status closed = cul_device_close(gpu);
    cr_assert(closed == CUL_OK || closed == CUL_ERROR_INVALID_HANDLE);
    ASSERT_OK(cul_callbacks_wait(5000 * MILLISECOND));
    cr_expect(handles_of((cul_device){0}) == handles, "%s left handles open", one->name);
    cr_expect(current_context() == NULL, "%s left a context current", one->name);
    if (test_on_fake()) {
        /* What a graph kept is let go of by way of the driver's thread, and then the library's. */
        fake()->settle();
        ASSERT_OK(cul_callbacks_wait(CUL_FOREVER));
        cr_assert(driver_is_clean(), "a leak on device %d with the pool %s", ordinal, pool);
        ASSERT_EQUAL(fake()->counts(FAKE_ALL_DEVICES).retains, holds);
    }
}

void case_run(const test_case *one) {
    REQUIRE_DRIVER();
    if (one->kind == CASE_ALONE) {
        one->body();
        return;
    }
    run_on(one, 0, "on");
    if (one->kind == CASE_ON_EACH_ALLOCATOR) {
        run_on(one, 0, "off");
    }
    if (one->kind == CASE_ON_EACH_ALLOCATOR && test_on_fake()) {
        run_on(one, FAKE_OLD, "on");
    }
}

void case_add(test_case *one) {
    test_case **end = &cases;
    while (*end) {
        end = &(*end)->next;
    }
    *end = one;
}

static void run_and_recover(const test_case *one) {
    const double start = test_seconds();
    jmp_buf here;
    recovery = &here;
    if (setjmp(here) == 0) {
        case_run(one);
        fprintf(stderr, "%s/%s took %.3f s\n", one->suite, one->name, test_seconds() - start);
    } else {
        fprintf(stderr, "%s/%s FAILED\n", one->suite, one->name);
        test_gates_open_all();
        (void)cul_device_close(gpu);
        (void)cul_cuCtxSetCurrent(NULL);
    }
    recovery = NULL;
}

void case_run_suite(const char *suite) {
    REQUIRE_DRIVER();
    for (const test_case *one = cases; one; one = one->next) {
        if (strcmp(one->suite, suite) == 0) {
            run_and_recover(one);
        }
    }
}

void case_give_up(void) {
    if (recovery) {
        longjmp(*recovery, 1);
    }
    criterion_abort_test();
}
