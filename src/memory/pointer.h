/* What the driver knows of an address. */
#ifndef CULVERT_MEMORY_POINTER_H
#define CULVERT_MEMORY_POINTER_H

#include "device/device.h"

typedef struct culi_pointer {
    /* Zero for pageable host memory. */
    CUmemorytype type;
    unsigned managed;
    int ordinal;
    CUdeviceptr on_device;
    /* The allocation or reservation that it lies in. */
    CUdeviceptr start;
    size_t size;
} culi_pointer;

static inline cul_status culi_pointer_describe(const void *address, culi_pointer *pointer) {
    *pointer = (culi_pointer){0};
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&pointer->type,      &pointer->managed, &pointer->ordinal,
                      &pointer->on_device, &pointer->start,   &pointer->size};
    return cul_cuPointerGetAttributes(sizeof values / sizeof *values, attributes, values,
                                      (uintptr_t)address);
}

/* Whether the allocation holds `bytes` from `address` on, as far as the driver says. */
static inline bool culi_pointer_holds(const culi_pointer *pointer, const void *address,
                                      size_t bytes) {
    const uint64_t offset = (uintptr_t)address - pointer->start;
    return offset >= pointer->size || bytes <= pointer->size - offset;
}

#endif
