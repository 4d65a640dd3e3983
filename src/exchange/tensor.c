#include "exchange/tensor.h"

#include "base/argument.h"

#include <inttypes.h>
#include <string.h>

enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4 };

static const cul_dlpack_type types[CUL_STRUCT] = {
    [CUL_I8] = {DL_INT, 8, 1},       [CUL_U8] = {DL_UINT, 8, 1},    [CUL_I16] = {DL_INT, 16, 1},
    [CUL_U16] = {DL_UINT, 16, 1},    [CUL_I32] = {DL_INT, 32, 1},   [CUL_U32] = {DL_UINT, 32, 1},
    [CUL_I64] = {DL_INT, 64, 1},     [CUL_U64] = {DL_UINT, 64, 1},  [CUL_F16] = {DL_FLOAT, 16, 1},
    [CUL_BF16] = {DL_BFLOAT, 16, 1}, [CUL_F32] = {DL_FLOAT, 32, 1}, [CUL_F64] = {DL_FLOAT, 64, 1}};

/* The indices of a tensor's lowest and highest elements, from the one at the origin. */
typedef struct reach {
    bool empty;
    int64_t lowest;
    int64_t highest;
} reach;

static cul_type type_of(cul_dlpack_type type) {
    for (int ours = CUL_I8; ours < CUL_STRUCT; ours++) {
        if (memcmp(&types[ours], &type, sizeof type) == 0) {
            return (cul_type)ours;
        }
    }
    return CUL_STRUCT;
}

static cul_status size_of(cul_dlpack_type type, uint32_t *size) {
    const uint32_t bits = (uint32_t)type.bits * type.lanes;
    if (bits == 0 || bits % 8 != 0) {
        return culi_fail(CUL_ERROR_UNSUPPORTED,
                         "the DLPack type has %d lanes of %d bits, which fill no whole bytes",
                         type.lanes, type.bits);
    }
    *size = bits / 8;
    return CUL_OK;
}

static cul_status check_rank(int32_t rank) {
    if (rank < 0 || rank > CUL_MAX_RANK) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "the rank is %" PRId32 ", outside 0 to %d", rank,
                         CUL_MAX_RANK);
    }
    return CUL_OK;
}

static cul_status fail_overflow(void) {
    return culi_fail(CUL_ERROR_OUT_OF_RANGE, "the tensor's shape and strides overflow");
}

/* Makes the strides row-major, unless it is `strided`; and clears that if they are already. */
static cul_status settle_strides(cul_tensor *tensor, bool *empty) {
    *empty = false;
    bool compact = true;
    int64_t step = 1;
    for (int32_t axis = tensor->rank; axis-- > 0;) {
        const int64_t length = tensor->shape[axis];
        if (length < 0) {
            return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "shape[%" PRId32 "] is %" PRId64, axis,
                             length);
        }
        if (!tensor->strided) {
            tensor->strides[axis] = step;
        }
        *empty |= length == 0;
        compact &= length == 1 || tensor->strides[axis] == step;
        if (length != 0 && __builtin_mul_overflow(step, length, &step)) {
            return fail_overflow();
        }
    }
    tensor->strided = !compact && !*empty;
    return CUL_OK;
}

static cul_status measure(cul_tensor *tensor, reach *found) {
    *found = (reach){0};
    CUL_TRY(settle_strides(tensor, &found->empty));
    for (int32_t axis = 0; axis < tensor->rank && !found->empty; axis++) {
        int64_t distance;
        int64_t *end = tensor->strides[axis] < 0 ? &found->lowest : &found->highest;
        if (__builtin_mul_overflow(tensor->shape[axis] - 1, tensor->strides[axis], &distance) ||
            __builtin_add_overflow(*end, distance, end)) {
            return fail_overflow();
        }
    }
    return CUL_OK;
}

static cul_status complete_type(cul_tensor *tensor) {
    const cul_span *span = &tensor->span;
    if (tensor->dlpack_type.bits == 0) {
        if (span->type < CUL_I8 || span->type >= CUL_STRUCT) {
            return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                             "DLPack has no structs; say in `dlpack_type` what the elements are");
        }
        tensor->dlpack_type = types[span->type];
    }
    uint32_t size;
    CUL_TRY(size_of(tensor->dlpack_type, &size));
    if (size != span->element_size) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "`dlpack_type` has %" PRIu32 " bytes, but the span's elements %" PRIu32,
                         size, span->element_size);
    }
    if (span->type != CUL_STRUCT && span->type != type_of(tensor->dlpack_type)) {
        return culi_fail(
            CUL_ERROR_INVALID_ARGUMENT,
            "`dlpack_type` is not the span's %s; leave it zero, or give a span of structs",
            cul_type_name(span->type));
    }
    return CUL_OK;
}

cul_status culi_tensor_complete(cul_tensor *tensor) {
    CUL_TRY(check_rank(tensor->rank));
    CUL_TRY(complete_type(tensor));
    reach found;
    CUL_TRY(measure(tensor, &found));
    const uint64_t count = tensor->span.count;
    if (found.empty ? tensor->first <= count
                    : tensor->first < count && -(uint64_t)found.lowest <= tensor->first &&
                          (uint64_t)found.highest < count - tensor->first) {
        return CUL_OK;
    }
    return culi_fail(CUL_ERROR_OUT_OF_RANGE,
                     "the tensor reaches from %" PRId64 " to %" PRId64
                     " elements past element %" PRIu64 ", but its span has %" PRIu64,
                     found.lowest, found.highest, tensor->first, count);
}

static cul_status place(const culi_dl_tensor *theirs, reach found, cul_tensor *tensor) {
    cul_span *span = &tensor->span;
    if (theirs->data == NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the tensor has elements, but its data is NULL");
    }
    tensor->first = -(uint64_t)found.lowest;
    uint64_t address;
    uint64_t before;
    uint64_t bytes;
    uint64_t end;
    if (__builtin_add_overflow((uintptr_t)theirs->data, theirs->byte_offset, &address) ||
        __builtin_add_overflow(tensor->first, (uint64_t)found.highest + 1, &span->count) ||
        __builtin_mul_overflow(tensor->first, span->element_size, &before) ||
        __builtin_mul_overflow(span->count, span->element_size, &bytes) || before >= address ||
        __builtin_add_overflow(address - before, bytes, &end)) {
        return fail_overflow();
    }
    span->address = (void *)(uintptr_t)(address - before);
    return CUL_OK;
}

/* CuPy divides a negative stride in bytes as an unsigned number, which gives the same addresses. */
static int64_t signed_stride(int64_t stride, uint32_t element_size) {
    uint64_t bytes;
    return stride > 0 && !__builtin_mul_overflow((uint64_t)stride, element_size, &bytes) &&
                   (int64_t)bytes % element_size == 0
               ? (int64_t)bytes / element_size
               : stride;
}

cul_status culi_tensor_from_dlpack(const culi_dl_tensor *theirs, cul_tensor *tensor) {
    CUL_TRY(check_rank(theirs->rank));
    *tensor = (cul_tensor){.size = sizeof *tensor,
                           .span.type = type_of(theirs->type),
                           .rank = theirs->rank,
                           .dlpack_type = theirs->type,
                           .strided = theirs->strides != NULL};
    CUL_TRY(size_of(theirs->type, &tensor->span.element_size));
    if (theirs->rank != 0 && theirs->shape == NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "the tensor's shape is NULL");
    }
    for (int32_t axis = 0; axis < theirs->rank; axis++) {
        tensor->shape[axis] = theirs->shape[axis];
        if (theirs->strides != NULL) {
            tensor->strides[axis] = signed_stride(theirs->strides[axis], tensor->span.element_size);
        }
    }
    reach found;
    CUL_TRY(measure(tensor, &found));
    return found.empty ? CUL_OK : place(theirs, found, tensor);
}

static cul_status from_span(cul_span span, cul_tensor *tensor) {
    CULI_REQUIRE(tensor);
    const cul_tensor flat = {
        .span = span, .rank = 1, .shape = {(int64_t)span.count}, .strides = {1}};
    return culi_write_struct(tensor, &flat, sizeof flat);
}

cul_status cul_tensor_from_span(cul_span span, cul_tensor *tensor) {
    return CULI_CALL(from_span(span, tensor));
}
