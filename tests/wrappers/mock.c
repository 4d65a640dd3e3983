#include "mock.h"

#include "support/test.h"

#include <limits.h>

const char *use_mock(const char *variable, const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "lib/libmock_%s.so", name);
    TEST_ASSERT(setenv(variable, path, 1) == 0);
    return path;
}

const char *use_old_driver(void) {
    return use_mock("CULVERT_CUDA_LIBRARY", "old_driver");
}
