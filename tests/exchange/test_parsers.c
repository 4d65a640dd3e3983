/* Descriptors and tokens, which come from other libraries and processes. */
#include "exchange/tensor.h"
#include "exchange/token.h"
#include "module/mutate.h"
#include "support/check.h"

static const cul_dlpack_type f32 = {2, 32, 1};

Test(tensor, has_the_layout_that_dlpack_specifies) {
    cr_assert(sizeof(culi_dl_tensor) == 48 && offsetof(culi_dl_tensor, type) == 20);
    cr_assert(sizeof(culi_dl_legacy) == 64 && offsetof(culi_dl_legacy, deleter) == 56);
    cr_assert(sizeof(culi_dl_versioned) == 80 && offsetof(culi_dl_versioned, tensor) == 32);
}

/* Visits each element, which is the plain way to learn what the strides reach. */
static void reach_of(const int64_t *shape, const int64_t *strides, int rank, int64_t index,
                     int64_t ends[2]) {
    if (rank == 0) {
        ends[0] = index < ends[0] ? index : ends[0];
        ends[1] = index > ends[1] ? index : ends[1];
    }
    for (int64_t at = 0; rank != 0 && at < *shape; at++) {
        reach_of(shape + 1, strides + 1, rank - 1, index + at * *strides, ends);
    }
}

Test(tensor, spans_exactly_the_elements_that_its_strides_reach) {
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        int64_t shape[4];
        int64_t strides[4];
        const int rank = round % 5;
        for (int axis = 0; axis < rank; axis++) {
            shape[axis] = (int64_t)(test_random(&seed) % 5);
            strides[axis] = (int64_t)(test_random(&seed) % 21) - 10;
        }
        int64_t ends[2] = {INT64_MAX, INT64_MIN};
        reach_of(shape, strides, rank, 0, ends);
        const culi_dl_tensor theirs = {
            (void *)0x100000, CULI_DL_CUDA, 0, rank, f32, shape, strides, 8};
        cul_tensor tensor;
        ASSERT_OK(culi_tensor_from_dlpack(&theirs, &tensor));
        ASSERT_OK(culi_tensor_complete(&tensor));
        if (ends[0] > ends[1]) {
            TEST_ASSERT(tensor.span.count == 0);
            continue;
        }
        TEST_ASSERT((intptr_t)tensor.span.address == 0x100008 + 4 * ends[0]);
        TEST_ASSERT((int64_t)tensor.span.count == ends[1] - ends[0] + 1);
        TEST_ASSERT((int64_t)tensor.first == -ends[0] && tensor.span.type == CUL_F32);
        tensor.span.count--;
        TEST_ASSERT(culi_tensor_complete(&tensor) == CUL_ERROR_OUT_OF_RANGE);
        tensor.span.count++;
        tensor.first--;
        TEST_ASSERT(culi_tensor_complete(&tensor) == CUL_ERROR_OUT_OF_RANGE);
    }
}

Test(tensor, reads_a_negative_stride_that_was_divided_unsigned) {
    int64_t stride = (int64_t)((uint64_t)-24 / 4);
    const culi_dl_tensor theirs = {(void *)0x1000, CULI_DL_CUDA, 0, 1, f32,
                                   &(int64_t){3},  &stride,      0};
    cul_tensor tensor;
    ASSERT_OK(culi_tensor_from_dlpack(&theirs, &tensor));
    cr_assert(tensor.strides[0] == -6 && tensor.first == 12 && tensor.span.count == 13);
}

Test(tensor, a_damaged_descriptor_is_refused_or_consistent) {
    uint64_t seed = 2;
    int accepted = 0;
    for (int round = 0; round < 100000; round++) {
        int64_t sizes[2][CUL_MAX_RANK] = {{2, 3, 4}, {12, 4, 1}};
        culi_dl_tensor theirs = {(void *)0x100000, CULI_DL_CUDA, 0, 3, f32, NULL, NULL, 0};
        mutate(round % 3 == 2 ? (void *)&theirs : sizes[round % 3],
               round % 3 == 2 ? sizeof theirs : 24, &seed);
        theirs.shape = sizes[0];
        theirs.strides = round % 2 ? sizes[1] : NULL;
        cul_tensor tensor;
        if (culi_tensor_from_dlpack(&theirs, &tensor) == CUL_OK) {
            accepted++;
            const uintptr_t room = UINTPTR_MAX - (uintptr_t)tensor.span.address;
            TEST_ASSERT(tensor.span.count <= room / tensor.span.element_size);
            TEST_ASSERT(culi_tensor_complete(&tensor) == CUL_OK);
        }
    }
    cr_assert(accepted > 1000 && accepted < 99000);
}

Test(token, is_read_only_when_whole) {
    const culi_shared shared = {CULI_TOKEN_BUFFER, 7, 100, "GPU-1", "handle"};
    cul_token token;
    culi_shared read;
    culi_token_write(&shared, &token);
    ASSERT_OK(culi_token_read(&token, CULI_TOKEN_BUFFER, &read));
    cr_assert_arr_eq(&read, &shared, sizeof read);
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        cul_token copy = token;
        mutate(&copy, sizeof copy, &seed);
        TEST_ASSERT((culi_token_read(&copy, CULI_TOKEN_BUFFER, &read) == CUL_OK) ==
                    (memcmp(&copy, &token, sizeof copy) == 0));
    }
}
