/* The virtual memory calls. They need no context, outlive a reset, and never wait for the GPU. */
#include "fake/driver.h"

enum { PAGE = 2 << 20 };

static CUresult locate(const CUmemLocation *location, CUcontext *context) {
    FAKE_REQUIRE(location->type == CU_MEM_LOCATION_TYPE_DEVICE);
    FAKE_TRY(fake_device(location->id, context));
    return (*context)->hardware.modern ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

static CUresult find_physical(CUmemGenericAllocationHandle handle, fake_physical **physical) {
    *physical = (fake_physical *)handle;
    FAKE_TRY(fake_check(*physical, FAKE_PHYSICAL));
    if ((*physical)->released) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "the allocation has been released");
    }
    return CUDA_SUCCESS;
}

static CUresult check_whole_mappings(CUdeviceptr address, size_t bytes) {
    CUdeviceptr at = address;
    for (const fake_range *range; at < address + bytes; at += range->bytes) {
        range = fake_range_find(&fake_mappings, at, 1);
        if (!range || range->base != at) {
            break;
        }
    }
    if (bytes == 0 || at != address + bytes) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "%zu bytes at %#llx are not whole mappings",
                              bytes, address);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(granularity && properties && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    CUcontext context;
    FAKE_TRY(locate(&properties->location, &context));
    *granularity = context->granularity;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t bytes, size_t alignment, CUdeviceptr wish,
                             unsigned long long flags) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(address && bytes && bytes % PAGE == 0 && wish % PAGE == 0 && flags == 0);
    FAKE_REQUIRE((alignment & (alignment - 1)) == 0);
    const CUdeviceptr base = fake_find_room(bytes, alignment > PAGE ? alignment : PAGE, wish);
    if (!base) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    fake_range_add(&fake_allocations,
                   (fake_range){.base = base, .bytes = bytes, .kind = FAKE_RESERVATION});
    *address = base;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
    FAKE_ENTER(FAKE_INIT);
    const fake_range *range = fake_range_find(&fake_allocations, address, 1);
    if (range && (range->bytes != bytes || fake_range_find(&fake_mappings, address, bytes))) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "%#llx is mapped, or of another size",
                              address);
    }
    return fake_free(address, FAKE_RESERVATION);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(handle && bytes && bytes % PAGE == 0 && properties && flags == 0);
    FAKE_REQUIRE(properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    CUcontext context;
    FAKE_TRY(locate(&properties->location, &context));
    FAKE_REQUIRE(bytes % context->granularity == 0);
    fake_physical *physical;
    FAKE_TRY(fake_physical_create(context, bytes, &physical));
    physical->object.hidden = false;
    *handle = (uintptr_t)physical;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    FAKE_ENTER(FAKE_INIT);
    fake_physical *physical;
    FAKE_TRY(find_physical(handle, &physical));
    physical->released = true;
    fake_physical_unref(physical);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    FAKE_ENTER(FAKE_INIT);
    fake_physical *physical;
    FAKE_TRY(find_physical(handle, &physical));
    FAKE_REQUIRE(address % PAGE == 0 && flags == 0);
    if (offset != 0 || bytes != physical->bytes) {
        return fake_violation(CUDA_ERROR_NOT_SUPPORTED, "only a whole allocation can be mapped");
    }
    const fake_range *room = fake_range_find(&fake_allocations, address, 1);
    if (!room || room->kind != FAKE_RESERVATION || bytes > room->base + room->bytes - address ||
        fake_range_find(&fake_mappings, address, bytes)) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "%#llx is not reserved and free", address);
    }
    ++physical->references;
    fake_range_add(&fake_mappings, (fake_range){.base = address,
                                                .bytes = bytes,
                                                .kind = FAKE_MAPPING,
                                                .context = physical->object.context,
                                                .physical = physical});
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(check_whole_mappings(address, bytes));
    if (fake_busy(address, bytes)) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "queued work still uses %#llx", address);
    }
    for (fake_range *range; (range = fake_range_find(&fake_mappings, address, bytes));) {
        fake_range_remove(&fake_mappings, range);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                        size_t count) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(access && count);
    FAKE_TRY(check_whole_mappings(address, bytes));
    for (CUdeviceptr at = address; at < address + bytes;) {
        fake_range *range = fake_range_find(&fake_mappings, at, 1);
        for (size_t i = 0; i < count; ++i) {
            CUcontext user;
            FAKE_TRY(locate(&access[i].location, &user));
            if (user != range->context && !fake_can_be_peers(user, range->context)) {
                return CUDA_ERROR_INVALID_DEVICE;
            }
            range->access &= ~(1U << user->ordinal);
            range->access |= (unsigned)(access[i].flags != 0) << user->ordinal;
        }
        at += range->bytes;
    }
    return CUDA_SUCCESS;
}
