/* What the fuzzers share. Each asserts what must hold of an input that its parser accepts. */
#ifndef CULVERT_TESTS_FUZZ_FUZZ_H
#define CULVERT_TESTS_FUZZ_FUZZ_H

#include "exchange/tensor.h"
#include "module/hash.h"
#include "module/mutate.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size);

/* The key of every cache entry. */
static const culi_digest fuzz_key = {{1, 2, 3, 4}};

/* The input of fuzz_dlpack, before its pairs of a length and a stride. */
typedef struct fuzz_tensor {
    uint64_t data;
    uint64_t byte_offset;
    cul_dlpack_type type;
    int16_t rank;
    uint8_t has_shape;
    uint8_t has_strides;
} fuzz_tensor;

/* A terminated copy. End it with free(). */
static inline char *text_of(culi_bytes bytes) {
    char *text = calloc(bytes.size + 1, 1);
    TEST_ASSERT(text != NULL);
    return memcpy(text, bytes.data, bytes.size);
}

static inline bool lies_in(culi_bytes part, culi_bytes whole) {
    return culi_bytes_hold(whole, (uintptr_t)part.data - (uintptr_t)whole.data, part.size);
}

#endif
