/* DLPack descriptors, on their way in and on their way out, against 128-bit arithmetic. */
#include "fuzz/fuzz.h"

/* The indices in the span of the lowest and the highest element. Returns false if there are none.
 */
static bool find_ends(const cul_tensor *tensor, __int128 ends[2]) {
    ends[0] = ends[1] = tensor->first;
    for (int axis = 0; axis < tensor->rank; axis++) {
        TEST_ASSERT(tensor->shape[axis] >= 0);
        if (tensor->shape[axis] == 0) {
            return false;
        }
    }
    for (int axis = 0; axis < tensor->rank; axis++) {
        ends[tensor->strides[axis] > 0] +=
            (__int128)(tensor->shape[axis] - 1) * tensor->strides[axis];
    }
    return true;
}

static void check_import(const culi_dl_tensor *theirs, cul_tensor *tensor) {
    const cul_span span = tensor->span;
    __int128 ends[2];
    TEST_ASSERT(span.element_size * 8 == (uint32_t)theirs->type.bits * theirs->type.lanes);
    if (find_ends(tensor, ends)) {
        const __int128 start = (uintptr_t)span.address;
        TEST_ASSERT(ends[0] == 0 && ends[1] + 1 == span.count);
        TEST_ASSERT(start != 0 && start + (__int128)span.count * span.element_size <= UINT64_MAX);
        TEST_ASSERT(start + (__int128)tensor->first * span.element_size ==
                    (__int128)(uintptr_t)theirs->data + theirs->byte_offset);
    } else {
        TEST_ASSERT(span.count == 0);
    }
    for (int axis = 0; theirs->strides != NULL && axis < theirs->rank; axis++) {
        TEST_ASSERT((uint64_t)tensor->strides[axis] * span.element_size ==
                    (uint64_t)theirs->strides[axis] * span.element_size);
    }
    /* What came in can go out. */
    TEST_ASSERT(culi_tensor_complete(tensor) == CUL_OK);
}

/* The descriptor's numbers once more, as a caller's tensor. */
static void check_export(const fuzz_tensor *head, int64_t *const sizes[2]) {
    cul_tensor tensor = {.span = cul_span_at_structs(NULL, head->type.bits / 8, head->data),
                         .first = head->byte_offset,
                         .rank = head->rank,
                         .dlpack_type = head->type,
                         .strided = head->has_strides != 0};
    for (int axis = 0; axis < head->rank && axis < CUL_MAX_RANK; axis++) {
        tensor.shape[axis] = sizes[0][axis];
        tensor.strides[axis] = sizes[1][axis];
    }
    __int128 ends[2];
    TEST_ASSERT(culi_tensor_complete(&tensor) != CUL_OK || !find_ends(&tensor, ends) ||
                (ends[0] >= 0 && ends[1] < tensor.span.count));
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    const culi_bytes input = {data, size};
    fuzz_tensor head;
    if (!culi_bytes_read(input, 0, &head, sizeof head)) {
        return 0;
    }
    const size_t count = head.rank > 0 ? (size_t)head.rank : 0;
    int64_t *const sizes[2] = {calloc(count, sizeof(int64_t)), calloc(count, sizeof(int64_t))};
    for (size_t at = 0; at < 2 * count && culi_bytes_read(input, sizeof head + at * sizeof(int64_t),
                                                          &sizes[at % 2][at / 2], sizeof(int64_t));
         at++) {
    }
    const culi_dl_tensor theirs = {.data = (void *)head.data,
                                   .rank = head.rank,
                                   .type = head.type,
                                   .shape = head.has_shape ? sizes[0] : NULL,
                                   .strides = head.has_strides ? sizes[1] : NULL,
                                   .byte_offset = head.byte_offset};
    cul_tensor tensor;
    if (culi_tensor_from_dlpack(&theirs, &tensor) == CUL_OK) {
        check_import(&theirs, &tensor);
    }
    check_export(&head, sizes);
    free(sizes[0]);
    free(sizes[1]);
    return 0;
}
