/* Exchanging tensors with other libraries through DLPack, without copying.
 *
 * DLPack's own header is not needed, and may be included before or after this one. */
#ifndef CULVERT_DLPACK_H
#define CULVERT_DLPACK_H

#include <culvert/span.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor;
struct DLManagedTensorVersioned;

enum { CUL_MAX_RANK = 64 };

/** Values for a consumer's stream, as in Python's `__dlpack__`. Any other is a CUstream. */
enum {
    /** The consumer does its own ordering. */
    CUL_DLPACK_UNORDERED = -1,
    /** Python's None: the legacy stream, or the host if it can read the memory. */
    CUL_DLPACK_DEFAULT = 0,
    CUL_DLPACK_LEGACY = 1,
    /** The calling thread's own default stream. */
    CUL_DLPACK_PER_THREAD = 2
};

/** DLPack's DLDataType. */
typedef struct cul_dlpack_type {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
} cul_dlpack_type;

/** An array of any rank over a span. */
typedef struct cul_tensor {
    /** Set by the caller to the struct's size. */
    size_t size;
    /** Holds every element, and is in a buffer. */
    cul_span span;
    /** The index in `span` of the element whose coordinates are all zero. */
    uint64_t first;
    /** Zero for a scalar. */
    int32_t rank;
    /** Says what a CUL_STRUCT span holds, such as bool or complex. Otherwise may be zeros. */
    cul_dlpack_type dlpack_type;
    /** False if the elements are compact and in row-major order; an export then ignores `strides`.
     */
    bool strided;
    /** A request to whoever has the tensor. Culvert does not enforce it. */
    bool read_only;
    int64_t shape[CUL_MAX_RANK];
    /** In elements. May be zero or negative. */
    int64_t strides[CUL_MAX_RANK];
} cul_tensor;

/** Describes a span as a tensor of rank one. Pure.
 *  @param[in,out] tensor  The caller sets `size`. */
CUL_API cul_status cul_tensor_from_span(cul_span span, cul_tensor *tensor);

/** Exports a tensor, and makes the `consumer` stream wait for the work queued on `stream` so far.
 *  Cannot be captured.
 *
 *  The export keeps the memory alive, even after cul_device_close(). Its deleter may run on any
 *  thread, and the memory is reused only after all work that the GPU had by then. The deleter waits
 *  for that work only after a close; this call does when deleted exports hold much memory.
 *  @param[out] managed  The consumer calls its deleter once. */
CUL_API cul_status cul_dlpack_export(cul_stream stream, const cul_tensor *tensor, int64_t consumer,
                                     struct DLManagedTensorVersioned **managed);

/** Like cul_dlpack_export(), in the form from before DLPack 1.0, which cannot be read-only. */
CUL_API cul_status cul_dlpack_export_legacy(cul_stream stream, const cul_tensor *tensor,
                                            int64_t consumer, struct DLManagedTensor **managed);

/** The value by which a producer knows this stream, as in `__dlpack__(stream=value)`. */
CUL_API cul_status cul_dlpack_stream(cul_stream stream, int64_t *value);

/** Takes over a tensor in device, pinned or managed memory, whose producer has ordered it on
 *  `stream`. Does not wait.
 *
 *  The deleter runs as the release function of cul_buffer_adopt() does. If this call fails, it is
 *  still the caller's to call.
 *  @param[in,out] tensor  The caller sets `size`, and ends `span.buffer` with cul_buffer_release().
 */
CUL_API cul_status cul_dlpack_import(cul_stream stream, struct DLManagedTensorVersioned *managed,
                                     cul_tensor *tensor);

/** Like cul_dlpack_import(), in the form from before DLPack 1.0. */
CUL_API cul_status cul_dlpack_import_legacy(cul_stream stream, struct DLManagedTensor *managed,
                                            cul_tensor *tensor);

/** What Python's `__dlpack_device__` returns for the buffer. */
CUL_API cul_status cul_dlpack_device(cul_buffer buffer, int32_t *device_type, int32_t *device_id);

/** Calls the deleter of a tensor that no consumer took. Takes NULL. */
CUL_API void cul_dlpack_delete(struct DLManagedTensorVersioned *managed);

/** Like cul_dlpack_delete(), in the form from before DLPack 1.0. */
CUL_API void cul_dlpack_delete_legacy(struct DLManagedTensor *managed);

#ifdef __cplusplus
}
#endif

#endif
