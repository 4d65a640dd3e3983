/* Tensors from other libraries. */
#include "exchange/tensor.h"
#include "memory/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct offer {
    const culi_dl_tensor *tensor;
    bool read_only;
    void *managed;
    cul_release_fn release;
} offer;

void cul_dlpack_delete(struct DLManagedTensorVersioned *managed) {
    const culi_dl_versioned *theirs = (const culi_dl_versioned *)managed;
    if (theirs != NULL && theirs->deleter != NULL) {
        theirs->deleter(managed);
    }
}

void cul_dlpack_delete_legacy(struct DLManagedTensor *managed) {
    const culi_dl_legacy *theirs = (const culi_dl_legacy *)managed;
    if (theirs != NULL && theirs->deleter != NULL) {
        theirs->deleter(managed);
    }
}

static void release_versioned(void *managed) {
    cul_dlpack_delete(managed);
}

static void release_legacy(void *managed) {
    cul_dlpack_delete_legacy(managed);
}

static cul_status check_place(const culi_dl_tensor *theirs, const culi_device *device) {
    switch (theirs->device_type) {
    case CULI_DL_CUDA:
        return theirs->device_id == device->properties.ordinal
                   ? CUL_OK
                   : culi_fail(CUL_ERROR_WRONG_DEVICE,
                               "the tensor is on GPU %" PRId32 ", and the stream on GPU %" PRId32,
                               theirs->device_id, device->properties.ordinal);
    case CULI_DL_PINNED:
    case CULI_DL_MANAGED:
        return CUL_OK;
    case CULI_DL_CPU:
        return culi_fail(CUL_ERROR_UNSUPPORTED,
                         "the tensor is in plain host memory; copy it with cul_upload");
    default:
        return culi_fail(CUL_ERROR_UNSUPPORTED,
                         "the tensor's DLPack device type is %" PRId32 ", which is not CUDA's",
                         theirs->device_type);
    }
}

/* The producer's work is on the stream, so the deleter has to wait for that stream too. It joins
 * the buffer last, since a call that fails must not run it. */
static cul_status tie(culi_op *op, cul_buffer handle, culi_release *release) {
    culi_buffer *buffer;
    CUL_TRY(culi_buffer_get(handle, &buffer));
    CUL_TRY(culi_op_hold(op, &buffer->resource));
    buffer->release = release;
    return CUL_OK;
}

static cul_status adopt(culi_op *op, culi_release *release, cul_span *span) {
    const cul_device device = {culi_object_id(&op->device->object)};
    CUL_TRY(cul_buffer_adopt(device, span->address, span->count * span->element_size, NULL, NULL,
                             &span->buffer));
    span->address = NULL;
    const cul_status status = tie(op, span->buffer, release);
    if (status != CUL_OK) {
        culi_quiet_begin();
        (void)culi_object_release(span->buffer.id, CULI_BUFFER);
        culi_quiet_end();
    }
    return status;
}

static cul_status import_in(culi_op *op, const offer *offered, cul_tensor *tensor) {
    CUL_TRY(check_place(offered->tensor, op->device));
    cul_tensor ours;
    CUL_TRY(culi_tensor_from_dlpack(offered->tensor, &ours));
    ours.read_only = offered->read_only;
    culi_release *release;
    CUL_TRY(culi_release_prepare(offered->release, offered->managed, &release));
    const cul_status status = adopt(op, release, &ours.span);
    if (status != CUL_OK) {
        free(release);
        return status;
    }
    return culi_write_struct(tensor, &ours, sizeof ours);
}

static cul_status import_offer(cul_stream stream, const offer *offered, cul_tensor *tensor) {
    CULI_REQUIRE(tensor);
    if (tensor->size < sizeof *tensor) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the tensor's `size` is %zu; set it to the struct's size, %zu",
                         tensor->size, sizeof *tensor);
    }
    CUL_TRY(culi_write_struct(tensor, &(cul_tensor){0}, sizeof *tensor));
    return CULI_IN_OP(stream, import_in(&scope, offered, tensor));
}

static cul_status import_versioned(cul_stream stream, culi_dl_versioned *managed,
                                   cul_tensor *tensor) {
    CULI_REQUIRE(managed);
    if (managed->major != CULI_DL_MAJOR) {
        return culi_fail(CUL_ERROR_UNSUPPORTED,
                         "the tensor is of DLPack %" PRIu32 ".%" PRIu32 ", and Culvert reads %d.x",
                         managed->major, managed->minor, CULI_DL_MAJOR);
    }
    if ((managed->flags & CULI_DL_PADDED) != 0 && managed->tensor.type.bits % 8 != 0) {
        return culi_fail(CUL_ERROR_UNSUPPORTED,
                         "the tensor's lanes of %d bits are padded; export it packed, or as bytes",
                         managed->tensor.type.bits);
    }
    const offer offered = {&managed->tensor, (managed->flags & CULI_DL_READ_ONLY) != 0, managed,
                           release_versioned};
    return import_offer(stream, &offered, tensor);
}

cul_status cul_dlpack_import(cul_stream stream, struct DLManagedTensorVersioned *managed,
                             cul_tensor *tensor) {
    return CULI_CALL(import_versioned(stream, (culi_dl_versioned *)managed, tensor));
}

static cul_status import_legacy(cul_stream stream, culi_dl_legacy *managed, cul_tensor *tensor) {
    CULI_REQUIRE(managed);
    return import_offer(stream, &(offer){&managed->tensor, false, managed, release_legacy}, tensor);
}

cul_status cul_dlpack_import_legacy(cul_stream stream, struct DLManagedTensor *managed,
                                    cul_tensor *tensor) {
    return CULI_CALL(import_legacy(stream, (culi_dl_legacy *)managed, tensor));
}

static cul_status stream_value(cul_stream stream, int64_t *value) {
    CULI_REQUIRE(value);
    CUstream native;
    CUL_TRY(cul_stream_native(stream, &native));
    *value = native == NULL ? CUL_DLPACK_LEGACY : (int64_t)(intptr_t)native;
    return CUL_OK;
}

cul_status cul_dlpack_stream(cul_stream stream, int64_t *value) {
    return CULI_CALL(stream_value(stream, value));
}
