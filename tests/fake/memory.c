/* Device, managed, pinned and registered memory, and what can be asked about a pointer. */
#include "fake/driver.h"

enum { DEVICE_ALIGNMENT = 512 };
#define MOST_HOST_BYTES (64ULL << 30)

CUresult fake_allocate_device(CUcontext context, size_t bytes, CUdeviceptr *address) {
    FAKE_REQUIRE(address && bytes);
    fake_range range = {.bytes = bytes, .kind = FAKE_DEVICE_MEMORY, .context = context};
    FAKE_TRY(fake_physical_create(context, bytes, &range.physical));
    *address = range.base = fake_find_room(bytes, DEVICE_ALIGNMENT, 0);
    fake_range_add(&fake_allocations, range);
    return CUDA_SUCCESS;
}

static CUresult allocate_host(fake_range_kind kind, size_t bytes, void *address) {
    FAKE_REQUIRE(address && bytes);
    if (bytes > MOST_HOST_BYTES) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    fake_range range = {.bytes = bytes,
                        .kind = kind,
                        .context = fake_current(),
                        .preferred = CU_DEVICE_INVALID,
                        .accessed_by = CU_DEVICE_INVALID,
                        .prefetched = CU_DEVICE_INVALID};
    FAKE_TRY(fake_physical_create(NULL, bytes, &range.physical));
    range.base = (CUdeviceptr)range.physical->data;
    fake_range_add(&fake_allocations, range);
    memcpy(address, &range.base, sizeof range.base);
    return CUDA_SUCCESS;
}

CUresult fake_free(CUdeviceptr address, fake_range_kind kind) {
    const fake_range *before = fake_range_find(&fake_allocations, address, 1);
    if (before && before->context) {
        fake_wait_context(before->context);
    }
    fake_range *range = fake_range_find(&fake_allocations, address, 1);
    if (!range || range->base != address || range->kind != kind) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "%#llx starts no such allocation", address);
    }
    if (fake_busy(address, range->bytes)) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "queued work still uses %#llx", address);
    }
    fake_range_remove(&fake_allocations, range);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    FAKE_ENTER(FAKE_CONTEXT);
    if (free_bytes) {
        *free_bytes = fake_current()->total_bytes - fake_current()->used_bytes;
    }
    if (total_bytes) {
        *total_bytes = fake_current()->total_bytes;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    FAKE_ENTER(FAKE_UNSAFE);
    return fake_allocate_device(fake_current(), bytes, address);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
    FAKE_ENTER(FAKE_UNSAFE);
    FAKE_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return allocate_host(FAKE_MANAGED, bytes, address);
}

CUresult cuMemFree(CUdeviceptr address) {
    FAKE_ENTER(FAKE_UNSAFE);
    const fake_range_kind kind =
        fake_is_device_address(address) ? FAKE_DEVICE_MEMORY : FAKE_MANAGED;
    return address ? fake_free(address, kind) : CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
    FAKE_ENTER(FAKE_UNSAFE);
    FAKE_REQUIRE(flags < 8);
    return allocate_host(FAKE_PINNED, bytes, address);
}

CUresult cuMemAllocHost(void **address, size_t bytes) {
    FAKE_ENTER(FAKE_UNSAFE);
    return allocate_host(FAKE_PINNED, bytes, address);
}

CUresult cuMemFreeHost(void *address) {
    FAKE_ENTER(FAKE_UNSAFE);
    return address ? fake_free((CUdeviceptr)address, FAKE_PINNED) : CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *host, size_t bytes, unsigned flags) {
    FAKE_ENTER(FAKE_UNSAFE);
    const CUdeviceptr address = (CUdeviceptr)host;
    FAKE_REQUIRE(host && bytes && bytes <= MOST_HOST_BYTES && flags < 16);
    FAKE_REQUIRE(!fake_is_device_address(address));
    const fake_range *taken = fake_range_find(&fake_allocations, address, bytes);
    if (taken) {
        return taken->kind == FAKE_REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                              : CUDA_ERROR_INVALID_VALUE;
    }
    const fake_range range = {
        .base = address, .bytes = bytes, .kind = FAKE_REGISTERED, .context = fake_current()};
    fake_range_add(&fake_allocations, range);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *host) {
    FAKE_ENTER(FAKE_UNSAFE);
    if (!fake_memory_at((CUdeviceptr)host)) {
        return fake_violation(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "%p is not registered", host);
    }
    return fake_free((CUdeviceptr)host, FAKE_REGISTERED);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned flags) {
    FAKE_ENTER(FAKE_CONTEXT);
    const fake_range *range = fake_memory_at((CUdeviceptr)host);
    FAKE_REQUIRE(address && flags == 0 && range && !fake_is_device_address(range->base));
    *address = (CUdeviceptr)host;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *bytes, CUdeviceptr address) {
    FAKE_ENTER(FAKE_CONTEXT);
    const fake_range *range = fake_memory_at(address);
    if (!range) {
        return CUDA_ERROR_NOT_FOUND;
    }
    if (base) {
        *base = range->base;
    }
    if (bytes) {
        *bytes = range->bytes;
    }
    return CUDA_SUCCESS;
}

static CUresult put_narrow(void *data, int value) {
    memcpy(data, &value, sizeof value);
    return CUDA_SUCCESS;
}

static CUresult put_wide(void *data, uint64_t value) {
    memcpy(data, &value, sizeof value);
    return CUDA_SUCCESS;
}

static CUresult get_attribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    const fake_range *range = fake_memory_at(address);
    const fake_range *whole = range ? fake_range_find(&fake_allocations, address, 1) : NULL;
    const bool pinned = range && (range->kind == FAKE_PINNED || range->kind == FAKE_REGISTERED);
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return put_wide(data, whole ? (uintptr_t)whole->context : 0);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return put_narrow(data, !range ? 0 : pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return put_wide(data, range ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return put_wide(data, fake_is_device_address(address) ? 0 : address);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return put_narrow(data, range && range->kind == FAKE_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return put_narrow(data, range ? range->context->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return put_wide(data, range ? range->serial : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return put_wide(data, whole ? whole->base : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return put_wide(data, whole ? whole->bytes : 0);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return put_narrow(data, range && range->kind == FAKE_DEVICE_MEMORY);
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(data && fake_memory_at(address));
    FAKE_REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER ||
                 !fake_is_device_address(address));
    return get_attribute(data, attribute, address);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr address) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(count && attributes && data);
    for (unsigned i = 0; i < count; ++i) {
        FAKE_TRY(get_attribute(data[i], attributes[i], address));
    }
    return CUDA_SUCCESS;
}
