/* Prefetching and advice, which are only remembered, and for a whole allocation at a time. */
#include "fake/driver.h"

static CUresult find_managed(CUdeviceptr address, size_t bytes, fake_range **found) {
    fake_range *range = fake_memory_at(address);
    FAKE_REQUIRE(bytes && range && range->kind == FAKE_MANAGED);
    FAKE_REQUIRE(bytes <= range->base + range->bytes - address);
    *found = range;
    return CUDA_SUCCESS;
}

static CUresult check_location(CUdevice location) {
    if (location == CU_DEVICE_CPU) {
        return CUDA_SUCCESS;
    }
    CUcontext context;
    FAKE_TRY(fake_device(location, &context));
    return context->hardware.modern ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static CUresult prefetch(CUdeviceptr address, size_t bytes, CUdevice location, CUstream stream) {
    fake_range *range;
    FAKE_TRY(fake_stream_resolve_current(&stream));
    FAKE_TRY(fake_capture_refuse(stream));
    FAKE_TRY(find_managed(address, bytes, &range));
    FAKE_TRY(check_location(location));
    FAKE_TRY(check_location(stream->object.context->ordinal));
    range->prefetched = location;
    return fake_submit(stream,
                       (fake_work){.to.address = address, .width = bytes, .rows = 1, .slices = 1});
}

static CUresult advise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice location) {
    fake_range *range;
    FAKE_TRY(find_managed(address, bytes, &range));
    switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY:
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
        range->read_mostly = advice == CU_MEM_ADVISE_SET_READ_MOSTLY;
        return CUDA_SUCCESS;
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
        FAKE_TRY(check_location(location));
        range->preferred = location;
        return CUDA_SUCCESS;
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
        range->preferred = CU_DEVICE_INVALID;
        return CUDA_SUCCESS;
    case CU_MEM_ADVISE_SET_ACCESSED_BY:
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
        FAKE_TRY(check_location(location));
        range->accessed_by = advice == CU_MEM_ADVISE_SET_ACCESSED_BY ? location : CU_DEVICE_INVALID;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

#if CUDA_VERSION < 13000
CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice location, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    return prefetch(address, bytes, location, stream);
}

CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice location) {
    FAKE_ENTER(FAKE_CONTEXT);
    return advise(address, bytes, advice, location);
}
#endif

#if CUDA_VERSION >= 12020
static CUdevice device_at(CUmemLocation location) {
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id
           : location.type == CU_MEM_LOCATION_TYPE_HOST ? CU_DEVICE_CPU
                                                        : CU_DEVICE_INVALID;
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, CUmemLocation location,
                               unsigned flags, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_REQUIRE(flags == 0);
    return prefetch(address, bytes, device_at(location), stream);
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                        CUmemLocation location) {
    FAKE_ENTER(FAKE_CONTEXT);
    return advise(address, bytes, advice, device_at(location));
}
#endif

CUresult cuMemRangeGetAttribute(void *data, size_t size, CUmem_range_attribute attribute,
                                CUdeviceptr address, size_t bytes) {
    FAKE_ENTER(FAKE_CONTEXT);
    fake_range *range;
    FAKE_TRY(find_managed(address, bytes, &range));
    FAKE_REQUIRE(data && size == sizeof(int));
    switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY:
        *(int *)data = range->read_mostly;
        return CUDA_SUCCESS;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
        *(int *)data = range->preferred;
        return CUDA_SUCCESS;
    case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY:
        *(int *)data = range->accessed_by;
        return CUDA_SUCCESS;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
        *(int *)data = range->prefetched;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}
