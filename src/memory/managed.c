/* Prefetch and advice for managed memory. */
#include "memory/span.h"

#include <string.h>

#if CUDA_VERSION >= 13000
static CUmemLocation place_of(const culi_device *device, cul_location location) {
    CUmemLocation place;
    memset(&place, 0, sizeof place);
    place.type =
        location == CUL_LOCATION_HOST ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE;
    place.id = location == CUL_LOCATION_HOST ? 0 : device->properties.ordinal;
    return place;
}
#else
static CUdevice place_of(const culi_device *device, cul_location location) {
    return location == CUL_LOCATION_HOST ? CU_DEVICE_CPU : device->native;
}
#endif

static cul_status resolve(culi_op *op, cul_span span, cul_location location, culi_range *range) {
    if (location != CUL_LOCATION_DEVICE && location != CUL_LOCATION_HOST) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%d is no location", location);
    }
    CUL_TRY(culi_op_span(op, span, "the span", range));
    if (range->buffer != NULL && range->buffer->memory != CUL_MEMORY_MANAGED) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "the span is not in managed memory");
    }
    if (!op->device->properties.concurrent_managed_access) {
        return culi_fail(CUL_ERROR_UNSUPPORTED, "device %d migrates managed memory by itself alone",
                         op->device->properties.ordinal);
    }
    return CUL_OK;
}

static cul_status prefetch(culi_op *op, cul_span span, cul_location location) {
    culi_range range;
    CUL_TRY(culi_op_refuse_capture(op, NULL));
    CUL_TRY(resolve(op, span, location, &range));
    if (range.bytes == 0) {
        return CUL_OK;
    }
#if CUDA_VERSION >= 13000
    return cul_cuMemPrefetchAsync(range.address, range.bytes, place_of(op->device, location), 0,
                                  op->native);
#else
    return cul_cuMemPrefetchAsync(range.address, range.bytes, place_of(op->device, location),
                                  op->native);
#endif
}

cul_status cul_prefetch(cul_stream stream, cul_span span, cul_location location) {
    return CULI_QUEUE(stream, prefetch(&scope, span, location));
}

static cul_status advise(culi_op *op, cul_span span, cul_advice advice, cul_location location) {
    static const CUmem_advise native[] = {
        [CUL_ADVICE_READ_MOSTLY] = CU_MEM_ADVISE_SET_READ_MOSTLY,
        [CUL_ADVICE_UNSET_READ_MOSTLY] = CU_MEM_ADVISE_UNSET_READ_MOSTLY,
        [CUL_ADVICE_PREFERRED_LOCATION] = CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
        [CUL_ADVICE_UNSET_PREFERRED_LOCATION] = CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
        [CUL_ADVICE_ACCESSED_BY] = CU_MEM_ADVISE_SET_ACCESSED_BY,
        [CUL_ADVICE_UNSET_ACCESSED_BY] = CU_MEM_ADVISE_UNSET_ACCESSED_BY};
    op->queues = false;
    if (advice < CUL_ADVICE_READ_MOSTLY || advice > CUL_ADVICE_UNSET_ACCESSED_BY) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%d is no advice", advice);
    }
    culi_range range;
    CUL_TRY(resolve(op, span, location, &range));
    return range.bytes == 0 ? CUL_OK
                            : cul_cuMemAdvise(range.address, range.bytes, native[advice],
                                              place_of(op->device, location));
}

cul_status cul_advise(cul_stream stream, cul_span span, cul_advice advice, cul_location location) {
    return CULI_QUEUE(stream, advise(&scope, span, advice, location));
}
