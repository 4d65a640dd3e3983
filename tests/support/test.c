#include "support/test.h"

#include <dlfcn.h>
#include <string.h>

static bool variable_is(const char *name, const char *value) {
    const char *found = getenv(name);
    return found && strcmp(found, value) == 0;
}

bool test_on_fake(void) {
    return variable_is("CULVERT_TEST_DRIVER", "fake");
}

/* Asks the driver directly, so that a broken loader fails tests and cannot skip them. */
static bool driver_has_device(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*init)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : NULL;
    return init && init(0) == 0;
}

bool test_has_gpu(void) {
    if (test_on_fake()) {
        return false;
    }
    const bool found = driver_has_device();
    if (!found && variable_is("CULVERT_REQUIRE_GPU", "1")) {
        fputs("CULVERT_REQUIRE_GPU=1, but there is no usable GPU\n", stderr);
        abort();
    }
    return found;
}

void test_exit_without_driver(void) {
    if (!test_on_fake() && !test_has_gpu()) {
        puts("skipped: no GPU");
        exit(TEST_EXIT_SKIPPED);
    }
}

uint64_t test_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}
