/* What can be known of a GPU without a context. */
#include "device/device.h"

#include <stdio.h>

cul_status culi_device_count(int32_t *count) {
    CULI_REQUIRE(count);
    const cul_status status = cul_cuInit(0);
    if (status == CUL_STATUS_CUDA(CUDA_ERROR_NO_DEVICE)) {
        *count = 0;
        return CUL_OK;
    }
    CUL_TRY(status);
    return cul_cuDeviceGetCount(count);
}

cul_status cul_device_count(int32_t *count) {
    return CULI_CALL(culi_device_count(count));
}

static cul_status find_native(int32_t ordinal, CUdevice *native) {
    int count = 0;
    CUL_TRY(cul_cuInit(0));
    CUL_TRY(cul_cuDeviceGetCount(&count));
    if (ordinal < 0 || ordinal >= count) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "there is no device %d among the %d visible",
                         ordinal, count);
    }
    return cul_cuDeviceGet(native, ordinal);
}

static void write_uuid(char *text, const CUuuid *uuid) {
    text += sprintf(text, "GPU");
    for (int at = 0; at < 16; at++) {
        const bool starts_group = at == 0 || at == 4 || at == 6 || at == 8 || at == 10;
        text += sprintf(text, starts_group ? "-%02x" : "%02x", (unsigned char)uuid->bytes[at]);
    }
}

static cul_status read_attributes(CUdevice native, cul_device_properties *p) {
    int major = 0;
    int minor = 0;
    const struct {
        CUdevice_attribute attribute;
        int *number;
        bool *flag;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major, NULL},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor, NULL},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &p->multiprocessors, NULL},
        {CU_DEVICE_ATTRIBUTE_WARP_SIZE, &p->warp_size, NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &p->max_threads_per_block, NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &p->max_threads_per_multiprocessor,
         NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &p->max_block[0], NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &p->max_block[1], NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &p->max_block[2], NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &p->max_grid[0], NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &p->max_grid[1], NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &p->max_grid[2], NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &p->max_shared_per_block, NULL},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
         &p->max_shared_per_multiprocessor, NULL},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &p->l2_cache_bytes, NULL},
        {CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, NULL, &p->virtual_memory},
        {CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY, NULL, &p->managed_memory},
        {CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, NULL, &p->concurrent_managed_access},
        {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, NULL, &p->cooperative_launch},
        {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, NULL, &p->cluster_launch},
    };
    for (size_t at = 0; at < sizeof wanted / sizeof *wanted; at++) {
        int value = 0;
        CUL_TRY(cul_cuDeviceGetAttribute(&value, wanted[at].attribute, native));
        if (wanted[at].number != NULL) {
            *wanted[at].number = value;
        } else if (wanted[at].flag != NULL) {
            *wanted[at].flag = value != 0;
        }
    }
    p->capability = 10 * major + minor;
    return CUL_OK;
}

cul_status culi_device_describe(int32_t ordinal, CUdevice *found,
                                cul_device_properties *properties) {
    CUuuid uuid;
    size_t total = 0;
    *properties = (cul_device_properties){.size = sizeof *properties, .ordinal = ordinal};
    CUL_TRY(find_native(ordinal, found));
    const CUdevice native = *found;
    CUL_TRY(cul_cuDeviceGetName(properties->name, sizeof properties->name, native));
    CUL_TRY(cul_cuDeviceGetPCIBusId(properties->pci_bus_id, sizeof properties->pci_bus_id, native));
    /* Under MIG the older call names the whole card. */
    CUL_TRY(cul_cuDeviceGetUuid_v2(&uuid, native));
    CUL_TRY(cul_cuDeviceTotalMem(&total, native));
    write_uuid(properties->uuid, &uuid);
    properties->total_memory = total;
    return read_attributes(native, properties);
}

cul_status culi_device_is_prohibited(CUdevice native, bool *prohibited) {
    int mode = CU_COMPUTEMODE_DEFAULT;
    CUL_TRY(cul_cuDeviceGetAttribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, native));
    *prohibited = mode == CU_COMPUTEMODE_PROHIBITED;
    return CUL_OK;
}

static cul_status describe(int32_t ordinal, cul_device_properties *properties) {
    CULI_REQUIRE(properties);
    cul_device_properties found;
    CUL_TRY(culi_device_describe(ordinal, &(CUdevice){0}, &found));
    return culi_write_struct(properties, &found, sizeof found);
}

cul_status cul_device_describe(int32_t ordinal, cul_device_properties *properties) {
    return CULI_CALL(describe(ordinal, properties));
}

static cul_status get_properties(cul_device handle, cul_device_properties *properties) {
    CULI_REQUIRE(properties);
    culi_device *device;
    CUL_TRY(culi_device_get(handle, &device));
    const cul_status status =
        culi_write_struct(properties, &device->properties, sizeof device->properties);
    culi_object_unref(&device->object);
    return status;
}

cul_status cul_device_get_properties(cul_device device, cul_device_properties *properties) {
    return CULI_CALL(get_properties(device, properties));
}
