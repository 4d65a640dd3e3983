/* Tensors for other libraries. */
#include "base/fork.h"
#include "exchange/reclaim.h"
#include "exchange/tensor.h"
#include "memory/span.h"
#include "stream/cache.h"

#include <inttypes.h>
#include <string.h>

/* No stream lives in the first page. */
enum { LOWEST_STREAM = 4096 };

typedef struct exported {
    culi_loan loan;
    /* The consumer gets one of these. */
    culi_dl_versioned versioned;
    culi_dl_legacy legacy;
    /* The shape, then the strides. */
    int64_t sizes[];
} exported;

/* A child of fork() leaves its copy alone: the memory is its parent's. */
static void delete_export(void *owner) {
    if (!culi_forked()) {
        culi_object_unref(owner);
    }
}

static void delete_versioned(struct DLManagedTensorVersioned *managed) {
    delete_export(((culi_dl_versioned *)managed)->owner);
}

static void delete_legacy(struct DLManagedTensor *managed) {
    delete_export(((culi_dl_legacy *)managed)->owner);
}

static void locate(const culi_buffer *buffer, int32_t *device_type, int32_t *device_id) {
    static const int32_t types[] = {[CUL_MEMORY_DEVICE] = CULI_DL_CUDA,
                                    [CUL_MEMORY_PINNED] = CULI_DL_PINNED,
                                    [CUL_MEMORY_MANAGED] = CULI_DL_MANAGED};
    *device_type = types[buffer->memory];
    *device_id =
        buffer->memory == CUL_MEMORY_PINNED ? 0 : buffer->resource.device->properties.ordinal;
}

static cul_status order_stream(culi_op *op, CUstream consumer) {
    CUstreamCaptureStatus capture;
    CUL_TRY(cul_cuStreamIsCapturing(consumer, &capture));
    if (capture != CU_STREAM_CAPTURE_STATUS_NONE) {
        return culi_fail(CUL_ERROR_CAPTURE,
                         "the consumer's stream is capturing; export before its capture begins");
    }
    CUevent event;
    CUL_TRY(culi_cache_take_event(op->device, &event));
    cul_status status = cul_cuEventRecord(event, op->native);
    if (status == CUL_OK) {
        status = cul_cuStreamWaitEvent(consumer, event, 0);
    }
    culi_cache_give_event(op->device, event);
    return status;
}

static cul_status order(culi_op *op, const culi_buffer *buffer, int64_t consumer) {
    if (consumer == CUL_DLPACK_UNORDERED) {
        return CUL_OK;
    }
    if (consumer < 0 || (consumer > CUL_DLPACK_PER_THREAD && consumer < LOWEST_STREAM)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the consumer's stream is %" PRId64 ", not -1, 0, 1, 2 or a CUstream",
                         consumer);
    }
    if (consumer == CUL_DLPACK_DEFAULT && buffer->memory != CUL_MEMORY_DEVICE) {
        return culi_op_wait(op);
    }
    /* DLPack's 1 and 2 are CUDA's own handles for the default streams. */
    CUstream stream = consumer == CUL_DLPACK_DEFAULT ? CU_STREAM_LEGACY : (CUstream)consumer;
    return stream == op->native ? CUL_OK : order_stream(op, stream);
}

static void describe(exported *made, const cul_tensor *tensor, culi_range range) {
    const culi_buffer *buffer = range.buffer;
    const size_t rank = (size_t)tensor->rank;
    culi_dl_tensor theirs = {
        .rank = tensor->rank,
        .type = tensor->dlpack_type,
        .shape = memcpy(made->sizes, tensor->shape, rank * sizeof(int64_t)),
        .strides = memcpy(made->sizes + rank, tensor->strides, rank * sizeof(int64_t))};
    locate(buffer, &theirs.device_type, &theirs.device_id);
    bool empty = false;
    for (size_t axis = 0; axis < rank; axis++) {
        empty |= tensor->shape[axis] == 0;
    }
    /* Consumers are known to ignore byte_offset, so the pointer is that of the first element. */
    const uintptr_t base = buffer->host != NULL ? (uintptr_t)buffer->host : buffer->address;
    const uint64_t offset =
        range.address - buffer->address + tensor->first * tensor->span.element_size;
    theirs.data = empty ? NULL : (void *)(base + offset);
    made->legacy = (culi_dl_legacy){theirs, made, delete_legacy};
    made->versioned = (culi_dl_versioned){CULI_DL_MAJOR,
                                          CULI_DL_MINOR,
                                          made,
                                          delete_versioned,
                                          tensor->read_only ? CULI_DL_READ_ONLY : 0,
                                          theirs};
}

static cul_status export_in(culi_op *op, cul_tensor *tensor, int64_t consumer, exported **made) {
    CUL_TRY(culi_op_refuse_capture(op, "export the tensor after the graph's launch"));
    culi_range range;
    CUL_TRY(culi_op_span(op, tensor->span, "the tensor's span", &range));
    if (range.buffer == NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the span is in no buffer, so nothing would keep its memory alive; wrap "
                         "that with cul_buffer_adopt");
    }
    const culi_device *home = range.buffer->resource.device;
    if (!culi_same_gpu(home, op->device)) {
        return culi_fail(CUL_ERROR_WRONG_DEVICE,
                         "the buffer is of GPU %d, and the stream of GPU %d",
                         (int)home->properties.ordinal, (int)op->device->properties.ordinal);
    }
    CUL_TRY(culi_tensor_complete(tensor));
    CUL_TRY(order(op, range.buffer, consumer));
    culi_loan *loan;
    CUL_TRY(culi_loan_create(range.buffer,
                             sizeof **made + 2 * (size_t)tensor->rank * sizeof(int64_t), &loan));
    *made = (exported *)loan;
    describe(*made, tensor, range);
    return CUL_OK;
}

/* `managed` points to a pointer to the struct of either form. */
static cul_status export_tensor(cul_stream stream, const cul_tensor *tensor, int64_t consumer,
                                bool legacy, void *managed) {
    CULI_REQUIRE(managed);
    memset(managed, 0, sizeof(void *));
    CULI_REQUIRE(tensor);
    cul_tensor ours;
    CUL_TRY(culi_read_options(&ours, sizeof ours, tensor));
    if (legacy && ours.read_only) {
        return culi_fail(CUL_ERROR_UNSUPPORTED,
                         "the legacy form cannot say that a tensor is read-only; use "
                         "cul_dlpack_export");
    }
    exported *made = NULL;
    CUL_TRY(CULI_IN_OP(stream, export_in(&scope, &ours, consumer, &made)));
    const void *result = legacy ? (void *)&made->legacy : (void *)&made->versioned;
    memcpy(managed, (const void *)&result, sizeof result);
    return CUL_OK;
}

cul_status cul_dlpack_export(cul_stream stream, const cul_tensor *tensor, int64_t consumer,
                             struct DLManagedTensorVersioned **managed) {
    return CULI_CALL(export_tensor(stream, tensor, consumer, false, (void *)managed));
}

cul_status cul_dlpack_export_legacy(cul_stream stream, const cul_tensor *tensor, int64_t consumer,
                                    struct DLManagedTensor **managed) {
    return CULI_CALL(export_tensor(stream, tensor, consumer, true, (void *)managed));
}

static cul_status device_of(cul_buffer handle, int32_t *device_type, int32_t *device_id) {
    CULI_REQUIRE(device_type);
    CULI_REQUIRE(device_id);
    culi_buffer *buffer;
    CUL_TRY(culi_buffer_get(handle, &buffer));
    locate(buffer, device_type, device_id);
    culi_buffer_unref(buffer);
    return CUL_OK;
}

cul_status cul_dlpack_device(cul_buffer buffer, int32_t *device_type, int32_t *device_id) {
    return CULI_CALL(device_of(buffer, device_type, device_id));
}
