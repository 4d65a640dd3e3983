/* What the tests of the further libraries share. */
#ifndef CULVERT_TESTS_LIBRARIES_SETTING_H
#define CULVERT_TESTS_LIBRARIES_SETTING_H

#include "support/check.h"

#include <culvert/culvert.h>
#include <culvert/loader.h>

#include <dlfcn.h>

/* Where a GPU is required, so is the library. */
#define REQUIRE_LIBRARY(name)                                                                      \
    SKIP_UNLESS(cul_nvidia_library_load(name, NULL, NULL) == CUL_OK || test_has_gpu(),             \
                "needs NVIDIA's library")

/* A device that is current on this thread, and a stream on it. */
typedef struct setting {
    cul_device device;
    cul_device_scope scope;
    cul_stream stream;
    struct CUstream_st *native;
} setting;

static inline setting setting_open(int32_t ordinal) {
    setting made;
    ASSERT_OK(cul_device_open(ordinal, &made.device));
    ASSERT_OK(cul_stream_create(made.device, NULL, &made.stream));
    ASSERT_OK(cul_stream_native(made.stream, &made.native));
    ASSERT_OK(cul_device_enter(made.device, &made.scope));
    return made;
}

static inline void setting_close(setting at) {
    ASSERT_OK(cul_device_leave(at.scope));
    ASSERT_OK(cul_device_close(at.device));
}

static inline cul_span new_floats(setting at, size_t count) {
    cul_buffer buffer;
    ASSERT_OK(cul_buffer_create(at.stream, count * sizeof(float), NULL, &buffer));
    return cul_span_of(buffer, CUL_F32, 0, count);
}

/* The values arrive only after a pause, so a library that ignored the stream would miss them. */
static inline cul_span late_floats(setting at, const float *values, size_t count) {
    const cul_span early = new_floats(at, count);
    const cul_span late = new_floats(at, count);
    ASSERT_OK(cul_memset(at.stream, late, 0));
    ASSERT_OK(cul_upload(at.stream, early, values));
    ASSERT_OK(cul_sleep(at.stream, 50000000));
    ASSERT_OK(cul_copy(at.stream, late, early));
    return late;
}

static inline void *address_of(cul_span span) {
    void *address;
    ASSERT_OK(cul_span_address(span, &address));
    return address;
}

/* Whether a library with this major release is in the process. */
static inline bool is_loaded(const char *stem, int major) {
    char soname[64];
    snprintf(soname, sizeof soname, "%s.so.%d", stem, major);
    return dlopen(soname, RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

#endif
