/* The address space. Device addresses are only numbers, from a stretch in which Linux puts nothing,
 * so reserving them is free and the host crashes on touching one. Their bytes are elsewhere. */
#include "fake/driver.h"

#include <sys/mman.h>

#define DEVICE_START 0x400000000000ULL
#define DEVICE_END 0x500000000000ULL

fake_ranges fake_allocations, fake_mappings;

bool fake_is_device_address(CUdeviceptr address) {
    return address >= DEVICE_START && address < DEVICE_END;
}

/* The index of the first range that ends after the address. */
static size_t search(const fake_ranges *ranges, CUdeviceptr address) {
    size_t low = 0;
    for (size_t high = ranges->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (ranges->items[middle].base + ranges->items[middle].bytes <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

fake_range *fake_range_find(const fake_ranges *ranges, CUdeviceptr address, size_t bytes) {
    const size_t index = search(ranges, address);
    const bool found = index < ranges->count && ranges->items[index].base < address + bytes;
    return found ? &ranges->items[index] : NULL;
}

fake_range *fake_range_add(fake_ranges *ranges, fake_range range) {
    const size_t index = search(ranges, range.base);
    ranges->items = fake_resize(ranges->items, ranges->count + 1, sizeof range);
    fake_range *added = &ranges->items[index];
    memmove(added + 1, added, (ranges->count++ - index) * sizeof range);
    *added = range;
    added->serial = fake_serial();
    return added;
}

void fake_range_remove(fake_ranges *ranges, fake_range *range) {
    if (range->physical) {
        fake_physical_unref(range->physical);
    }
    --ranges->count;
    memmove(range, range + 1, (size_t)(ranges->items + ranges->count - range) * sizeof *range);
}

CUdeviceptr fake_find_room(size_t bytes, size_t alignment, CUdeviceptr wish) {
    if (bytes > DEVICE_END - DEVICE_START) {
        return 0;
    }
    CUdeviceptr address = wish;
    if (!fake_is_device_address(wish) || fake_range_find(&fake_allocations, wish, bytes)) {
        address = DEVICE_START;
    }
    for (const fake_range *taken; (taken = fake_range_find(&fake_allocations, address, bytes));) {
        address = (taken->base + taken->bytes + alignment - 1) / alignment * alignment;
    }
    return address + bytes <= DEVICE_END ? address : 0;
}

fake_range *fake_memory_at(CUdeviceptr address) {
    fake_range *range = fake_range_find(&fake_allocations, address, 1);
    const bool reserved = range && range->kind == FAKE_RESERVATION;
    return reserved ? fake_range_find(&fake_mappings, address, 1) : range;
}

char *fake_translate(CUdeviceptr address, size_t *bytes) {
    if (!fake_is_device_address(address)) {
        return (char *)address;
    }
    const fake_range *range = fake_memory_at(address);
    const size_t offset = address - range->base;
    *bytes = *bytes < range->bytes - offset ? *bytes : range->bytes - offset;
    return range->physical->data + offset;
}

static bool can_reach(const fake_range *range, CUcontext user) {
    if (range->kind == FAKE_MAPPING) {
        return range->access & 1U << user->ordinal;
    }
    return range->kind != FAKE_DEVICE_MEMORY || range->context == user ||
           user->peers & 1U << range->context->ordinal;
}

CUresult fake_check_access(CUdeviceptr address, size_t bytes, CUcontext user) {
    const fake_range *whole = fake_range_find(&fake_allocations, address, 1);
    if (!whole && !fake_is_device_address(address)) {
        if (address && !user) {
            return CUDA_SUCCESS;
        }
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "the GPU cannot reach %#llx", address);
    }
    if (!whole || bytes > whole->base + whole->bytes - address) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE,
                              "%zu bytes at %#llx are not in one live allocation", bytes, address);
    }
    for (CUdeviceptr at = address; at < address + bytes;) {
        const fake_range *range = fake_memory_at(at);
        if (!range) {
            return fake_violation(CUDA_ERROR_INVALID_VALUE, "%#llx is not mapped", at);
        }
        if (!can_reach(range, user ? user : range->context)) {
            return fake_violation(CUDA_ERROR_INVALID_VALUE, "the GPU has no access to %#llx", at);
        }
        at = range->base + range->bytes;
    }
    return CUDA_SUCCESS;
}

CUresult fake_physical_create(CUcontext owner, size_t bytes, fake_physical **physical) {
    if (owner && bytes > owner->total_bytes - owner->used_bytes) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    char *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) {
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    /* Callers must not count on zeros. Spoiling every page would make big allocations dear. */
    memset(data, 0xcd, bytes < 4096 ? bytes : 4096);
    fake_physical *made = fake_create(FAKE_PHYSICAL, sizeof *made, owner);
    made->object.hidden = true;
    made->data = data;
    made->bytes = bytes;
    made->references = 1;
    if (owner) {
        owner->used_bytes += bytes;
    }
    *physical = made;
    return CUDA_SUCCESS;
}

void fake_physical_unref(fake_physical *physical) {
    if (--physical->references == 0) {
        if (physical->object.context) {
            physical->object.context->used_bytes -= physical->bytes;
        }
        munmap(physical->data, physical->bytes);
        fake_destroy(physical);
    }
}
