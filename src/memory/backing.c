#include "memory/backing.h"

#include <string.h>

/* Before mapping this much, ask whether the GPU has it: finding out page by page is slow. */
enum { LARGE_GROWTH = 64 << 20 };

static cul_status charge(culi_budget *budget, uint64_t bytes) {
    uint64_t reserved = atomic_load(&budget->reserved);
    do {
        if (reserved + bytes > atomic_load(&budget->limit)) {
            return CUL_ERROR_OUT_OF_MEMORY;
        }
    } while (!atomic_compare_exchange_weak(&budget->reserved, &reserved, reserved + bytes));
    return CUL_OK;
}

static cul_status settle_charge(culi_budget *budget, uint64_t bytes, cul_status status) {
    if (status == CUL_OK) {
        culi_raise(&budget->peak, atomic_load(&budget->reserved));
        atomic_fetch_add(&budget->growths, 1);
    } else {
        atomic_fetch_sub(&budget->reserved, bytes);
    }
    return status;
}

static cul_status allocate(cul_memory_kind memory, uint64_t bytes, CUdeviceptr *address) {
    if (memory == CUL_MEMORY_DEVICE) {
        return cul_cuMemAlloc(address, bytes);
    }
    if (memory == CUL_MEMORY_MANAGED) {
        return cul_cuMemAllocManaged(address, bytes, CU_MEM_ATTACH_GLOBAL);
    }
    /* With unified addressing, the host's address is every device's too. */
    void *host = NULL;
    CUL_TRY(cul_cuMemHostAlloc(&host, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    *address = (uintptr_t)host;
    return CUL_OK;
}

cul_status culi_driver_allocate(culi_budget *budget, cul_memory_kind memory, uint64_t bytes,
                                CUdeviceptr *address) {
    if (budget == NULL) {
        return allocate(memory, bytes, address);
    }
    CUL_TRY(charge(budget, bytes));
    return settle_charge(budget, bytes, allocate(memory, bytes, address));
}

void culi_driver_free(cul_memory_kind memory, CUdeviceptr address) {
    culi_quiet_begin();
    (void)(memory == CUL_MEMORY_PINNED ? cul_cuMemFreeHost((void *)(uintptr_t)address)
                                       : cul_cuMemFree(address));
    culi_quiet_end();
}

cul_status culi_backing_allocate(culi_backing *backing, uint64_t size, culi_pages *pages) {
    culi_region *region = calloc(1, sizeof *region);
    if (region == NULL) {
        return culi_fail_host_memory();
    }
    CUdeviceptr address = 0;
    const cul_status status =
        culi_driver_allocate(backing->budget, backing->memory, size, &address);
    if (status != CUL_OK) {
        free(region);
        return status;
    }
    region->address = address;
    region->size = size;
    culi_list_append(&backing->regions, &region->link);
    *pages = (culi_pages){region, address, size};
    return CUL_OK;
}

void culi_backing_free(const culi_backing *backing, culi_region *region) {
    culi_context context;
    if (culi_context_enter_to_clean(backing->device, &context)) {
        culi_driver_free(backing->memory, region->address);
        culi_context_leave(&context);
    }
    atomic_fetch_sub(&backing->budget->reserved, region->size);
    free(region);
}

static cul_status describe_pages(const culi_device *device, CUmemAllocationProp *properties) {
    int rdma = 0;
    CUL_TRY(cul_cuDeviceGetAttribute(
        &rdma, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED, device->native));
    memset(properties, 0, sizeof *properties);
    properties->type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties->location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties->location.id = device->properties.ordinal;
    /* As with cuMemAlloc, so that network cards can reach the memory. */
    properties->allocFlags.gpuDirectRDMACapable = rdma != 0;
    return CUL_OK;
}

bool culi_can_map(const culi_device *device, uint64_t page) {
    CUmemAllocationProp properties;
    size_t granularity = 0;
    culi_quiet_begin();
    const bool known =
        device->properties.virtual_memory && describe_pages(device, &properties) == CUL_OK &&
        cul_cuMemGetAllocationGranularity(&granularity, &properties,
                                          CU_MEM_ALLOC_GRANULARITY_MINIMUM) == CUL_OK;
    culi_quiet_end();
    return known && granularity != 0 && page % granularity == 0;
}

static cul_status reserve_region(culi_backing *backing, uint64_t least) {
    const uint64_t whole = culi_round_up(backing->device->properties.total_memory, backing->page);
    uint64_t size = whole > least ? whole : least;
    culi_region *region = calloc(1, sizeof *region + size / backing->page);
    if (region == NULL || !culi_heap_prepare(&backing->vacant)) {
        free(region);
        return culi_fail_host_memory();
    }
    CUdeviceptr address = 0;
    cul_status status = cul_cuMemAddressReserve(&address, size, backing->page, 0, 0);
    if (status == CUL_STATUS_CUDA(CUDA_ERROR_OUT_OF_MEMORY)) {
        /* The process's address space can be limited. */
        status = cul_cuMemAddressReserve(&address, size = least, backing->page, 0, 0);
    }
    if (status != CUL_OK) {
        free(region);
        return status;
    }
    region->address = address;
    region->size = size;
    culi_list_append(&backing->regions, &region->link);
    culi_heap_add(&backing->vacant, region, address, size);
    return CUL_OK;
}

/* The vacant block that has `size` bytes from `address` on, or else the largest. */
static culi_block *find_vacant(const culi_backing *backing, uint64_t address, uint64_t size) {
    culi_block *found = NULL;
    for (culi_block *block = culi_heap_first(&backing->vacant, size); block != NULL;
         block = culi_heap_next(&backing->vacant, block)) {
        if (block->size >= size && address - block->address <= block->size - size) {
            return block;
        }
        found = block->size >= size && (found == NULL || block->size > found->size) ? block : found;
    }
    return found;
}

cul_status culi_backing_place(culi_backing *backing, uint64_t wanted, uint64_t size,
                              culi_pages *pages) {
    const culi_block *block = find_vacant(backing, wanted, size);
    if (block == NULL) {
        CUL_TRY(reserve_region(backing, size));
        block = find_vacant(backing, wanted, size);
    }
    if (wanted - block->address > block->size - size) {
        /* Whoever has the pages below may want to go on from there. */
        const bool halve = block->address != block->region->address && block->size / 4 >= size;
        wanted = block->address + (halve ? culi_round_up(block->size / 2, backing->page) : 0);
    }
    *pages = (culi_pages){block->region, wanted, size};
    return CUL_OK;
}

static cul_status grant_access(culi_pages pages, int32_t owner, uint64_t peers) {
    CUmemAccessDesc access[CULI_MOST_PEERS + 1];
    size_t count = 0;
    for (int32_t ordinal = owner;; peers &= peers - 1) {
        memset(&access[count], 0, sizeof *access);
        access[count].location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        access[count].location.id = ordinal;
        access[count++].flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        if (peers == 0) {
            return cul_cuMemSetAccess(pages.address, pages.size, access, count);
        }
        ordinal = __builtin_ctzll(peers);
    }
}

static void set_mapped(const culi_backing *backing, culi_pages pages, bool mapped) {
    memset(pages.region->mapped + (pages.address - pages.region->address) / backing->page, mapped,
           pages.size / backing->page);
}

/* Each page is an allocation of its own, since only whole allocations can be unmapped. The mapping
 * is its one owner. */
static cul_status map_pages(const culi_backing *backing, culi_pages pages) {
    if (pages.size >= LARGE_GROWTH) {
        size_t unused = 0;
        size_t total = 0;
        CUL_TRY(cul_cuMemGetInfo(&unused, &total));
        CUL_TRY(unused < pages.size ? CUL_ERROR_OUT_OF_MEMORY : CUL_OK);
    }
    CUmemAllocationProp properties;
    cul_status status = describe_pages(backing->device, &properties);
    uint64_t done = 0;
    while (status == CUL_OK && done < pages.size) {
        CUmemGenericAllocationHandle page;
        if ((status = cul_cuMemCreate(&page, backing->page, &properties, 0)) == CUL_OK) {
            status = cul_cuMemMap(pages.address + done, backing->page, 0, page, 0);
            done += status == CUL_OK ? backing->page : 0;
            culi_quiet_begin();
            (void)cul_cuMemRelease(page);
            culi_quiet_end();
        }
    }
    if (status == CUL_OK) {
        status = grant_access(pages, backing->device->properties.ordinal, backing->peers);
    }
    if (status != CUL_OK && done > 0) {
        culi_quiet_begin();
        (void)cul_cuMemUnmap(pages.address, done);
        culi_quiet_end();
    }
    return status;
}

cul_status culi_backing_map(culi_backing *backing, culi_pages pages) {
    if (!culi_heap_prepare(&backing->vacant)) {
        return culi_fail_host_memory();
    }
    CUL_TRY(charge(backing->budget, pages.size));
    CUL_TRY(settle_charge(backing->budget, pages.size, map_pages(backing, pages)));
    culi_heap_cut(&backing->vacant, find_vacant(backing, pages.address, pages.size), pages.address,
                  pages.size);
    set_mapped(backing, pages, true);
    return CUL_OK;
}

static cul_status unmap(culi_backing *backing, culi_pages pages) {
    CUL_TRY(cul_cuMemUnmap(pages.address, pages.size));
    set_mapped(backing, pages, false);
    atomic_fetch_sub(&backing->budget->reserved, pages.size);
    return CUL_OK;
}

bool culi_backing_unmap(culi_backing *backing, culi_pages pages) {
    culi_quiet_begin();
    const bool done = culi_heap_prepare(&backing->vacant) && unmap(backing, pages) == CUL_OK;
    culi_quiet_end();
    if (done) {
        culi_heap_add(&backing->vacant, pages.region, pages.address, pages.size);
    }
    return done;
}

/* Goes on after a failure, and gives the last one. */
static cul_status each_mapped_run(culi_backing *backing,
                                  cul_status (*visit)(culi_backing *backing, culi_pages pages)) {
    cul_status result = CUL_OK;
    CULI_EACH(link, &backing->regions) {
        culi_region *region = CULI_CONTAINER(link, culi_region, link);
        const uint64_t count = backing->virtual_memory ? region->size / backing->page : 0;
        for (uint64_t first = 0, end = 0; first < count; first = ++end) {
            while (end < count && region->mapped[end]) {
                end++;
            }
            const culi_pages run = {region, region->address + first * backing->page,
                                    (end - first) * backing->page};
            const cul_status status = end > first ? visit(backing, run) : CUL_OK;
            result = status != CUL_OK ? status : result;
        }
    }
    return result;
}

static cul_status grant_peers(culi_backing *backing, culi_pages pages) {
    return grant_access(pages, backing->device->properties.ordinal, backing->peers);
}

cul_status culi_backing_add_peer(culi_backing *backing, int32_t ordinal) {
    const uint64_t before = backing->peers;
    backing->peers |= UINT64_C(1) << ordinal;
    const cul_status status =
        backing->peers == before ? CUL_OK : each_mapped_run(backing, grant_peers);
    if (status != CUL_OK) {
        backing->peers = before;
    }
    return status;
}

void culi_backing_unmap_all(culi_backing *backing) {
    culi_quiet_begin();
    (void)each_mapped_run(backing, unmap);
    culi_quiet_end();
}

void culi_backing_destroy(culi_backing *backing) {
    culi_backing_unmap_all(backing);
    for (culi_link *link; (link = culi_list_pop(&backing->regions)) != NULL;) {
        culi_region *region = CULI_CONTAINER(link, culi_region, link);
        if (backing->virtual_memory) {
            (void)cul_cuMemAddressFree(region->address, region->size);
            free(region);
        } else {
            culi_backing_free(backing, region);
        }
    }
    culi_heap_destroy(&backing->vacant);
}
