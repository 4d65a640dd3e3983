/* DLPack's structs under names of our own, and their translation. Calls no driver. */
#ifndef CULVERT_EXCHANGE_TENSOR_H
#define CULVERT_EXCHANGE_TENSOR_H

#include "base/error.h"

#include <culvert/buffer.h>
#include <culvert/dlpack.h>

enum { CULI_DL_MAJOR = 1, CULI_DL_MINOR = 1, CULI_DL_READ_ONLY = 1, CULI_DL_PADDED = 4 };
enum { CULI_DL_CPU = 1, CULI_DL_CUDA = 2, CULI_DL_PINNED = 3, CULI_DL_MANAGED = 13 };

typedef struct culi_dl_tensor {
    void *data;
    int32_t device_type;
    int32_t device_id;
    int32_t rank;
    cul_dlpack_type type;
    int64_t *shape;
    int64_t *strides;
    uint64_t byte_offset;
} culi_dl_tensor;

typedef struct culi_dl_legacy {
    culi_dl_tensor tensor;
    void *owner;
    void (*deleter)(struct DLManagedTensor *self);
} culi_dl_legacy;

typedef struct culi_dl_versioned {
    uint32_t major;
    uint32_t minor;
    void *owner;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    culi_dl_tensor tensor;
} culi_dl_versioned;

/* Checks that the tensor lies in its span, and fills in its DLPack type and its strides. */
cul_status culi_tensor_complete(cul_tensor *tensor);

/* Checks a producer's tensor. The span gets the address of the lowest element, and no buffer. */
cul_status culi_tensor_from_dlpack(const culi_dl_tensor *theirs, cul_tensor *tensor);

#endif
