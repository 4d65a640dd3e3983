/* What the examples in the docs take for granted. Each is put in a function after GIVEN, and then
 * after its page's own declarations in given.py. */
#ifndef CULVERT_TESTS_DOCS_GIVEN_H
#define CULVERT_TESTS_DOCS_GIVEN_H

#include <culvert/cuda.h>
#include <culvert/cudart.h>
#include <culvert/culvert.h>

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define GIVEN                                                                                      \
    cul_device gpu;                                                                                \
    cul_stream stream;                                                                             \
    CUL_CHECK(cul_device_open(0, &gpu));                                                           \
    CUL_CHECK(cul_stream_create(gpu, NULL, &stream));                                              \
    const size_t count = 100;                                                                      \
    const size_t bytes = count * sizeof(float);                                                    \
    float host[100] = {0};                                                                         \
    cul_span span = new_span(stream, CUL_F32, count);                                              \
    cul_buffer buffer = span.buffer

static inline cul_span span_in(cul_memory_kind memory, cul_stream stream, cul_type type,
                               size_t count) {
    const cul_buffer_options options = {.size = sizeof options, .memory = memory};
    cul_buffer buffer;
    CUL_CHECK(cul_buffer_create(stream, count * cul_type_size(type), &options, &buffer));
    return cul_span_of(buffer, type, 0, count);
}

static inline cul_span new_span(cul_stream stream, cul_type type, size_t count) {
    return span_in(CUL_MEMORY_DEVICE, stream, type, count);
}

static inline cul_kernel new_kernel(cul_device gpu, const char *parameters) {
    char source[200];
    cul_module module;
    cul_kernel kernel;
    snprintf(source, sizeof source, "__global__ void kernel(%s) {}", parameters);
    CUL_CHECK(cul_module_compile(gpu, source, NULL, &module, NULL));
    CUL_CHECK(cul_module_get_kernel(module, "kernel", &kernel));
    return kernel;
}

static inline struct DLManagedTensorVersioned *produce(cul_stream stream, int64_t consumer) {
    cul_tensor tensor = {.size = sizeof tensor};
    struct DLManagedTensorVersioned *managed;
    CUL_CHECK(cul_tensor_from_span(new_span(stream, CUL_F32, 1), &tensor));
    CUL_CHECK(cul_dlpack_export(stream, &tensor, consumer, &managed));
    return managed;
}

#endif
