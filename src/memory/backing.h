/* Where a pool's pages come from: the driver calls, and the limit on their total. The pool's lock
 * guards a backing, and its device is entered. */
#ifndef CULVERT_MEMORY_BACKING_H
#define CULVERT_MEMORY_BACKING_H

#include "base/list.h"
#include "device/device.h"
#include "memory/heap.h"

#include <culvert/buffer.h>

/* What a device handle holds from the driver, of one kind of memory. */
typedef struct culi_budget {
    _Atomic uint64_t reserved;
    _Atomic uint64_t peak;
    _Atomic uint64_t limit;
    _Atomic uint64_t growths;
    /* The buffers that have a driver allocation to themselves. */
    _Atomic uint64_t direct_bytes;
    _Atomic uint64_t direct_buffers;
    _Atomic uint64_t direct_allocations;
} culi_budget;

/* A reservation of addresses in which pages are mapped at will, or else one plain allocation. */
typedef struct culi_region {
    culi_link link;
    uint64_t address;
    uint64_t size;
    /* For each page of a reservation. */
    bool mapped[];
} culi_region;

typedef struct culi_backing {
    culi_device *device;
    culi_budget *budget;
    cul_memory_kind memory;
    /* Whether regions are reservations. */
    bool virtual_memory;
    uint64_t page;
    /* A bit for each ordinal of a GPU that may access the mappings. */
    uint64_t peers;
    culi_link regions;
    /* The reserved addresses with nothing mapped. */
    culi_heap vacant;
} culi_backing;

typedef struct culi_pages {
    culi_region *region;
    uint64_t address;
    uint64_t size;
} culi_pages;

enum { CULI_MOST_PEERS = 64 };

static inline uint64_t culi_round_up(uint64_t size, uint64_t power_of_two) {
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

/* One driver allocation, charged to the budget if there is one. */
cul_status culi_driver_allocate(culi_budget *budget, cul_memory_kind memory, uint64_t bytes,
                                CUdeviceptr *address);

/* Waits for the whole GPU. */
void culi_driver_free(cul_memory_kind memory, CUdeviceptr address);

/* Whether the device has virtual memory, and takes pages of this size. Needs no context. */
bool culi_can_map(const culi_device *device, uint64_t page);

/* Finds where `size` bytes could be mapped: at `wanted`, or else with room to grow. */
cul_status culi_backing_place(culi_backing *backing, uint64_t wanted, uint64_t size,
                              culi_pages *pages);

/* Maps the first `pages.size` bytes of that place. */
cul_status culi_backing_map(culi_backing *backing, culi_pages pages);

bool culi_backing_unmap(culi_backing *backing, culi_pages pages);

/* Without virtual memory: makes a region that is one allocation. */
cul_status culi_backing_allocate(culi_backing *backing, uint64_t size, culi_pages *pages);

/* Frees such a region, which has been taken off the list. Needs no lock, and waits for the GPU. */
void culi_backing_free(const culi_backing *backing, culi_region *region);

/* Lets a GPU access all mappings, present and future. */
cul_status culi_backing_add_peer(culi_backing *backing, int32_t ordinal);

/* Unmaps everything, which needs no context. Mappings, unlike allocations, survive a reset. */
void culi_backing_unmap_all(culi_backing *backing);

void culi_backing_destroy(culi_backing *backing);

#endif
