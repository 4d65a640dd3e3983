/* What can be asked of a device without a context. */
#include "fake/driver.h"

#include <limits.h>

struct CUctx_st fake_contexts[FAKE_DEVICES];
int fake_device_count;

CUresult fake_device(CUdevice device, CUcontext *context) {
    if (device < 0 || device >= fake_device_count) {
        return CUDA_ERROR_INVALID_DEVICE;
    }
    *context = &fake_contexts[device];
    return CUDA_SUCCESS;
}

bool fake_can_be_peers(CUcontext one, CUcontext other) {
    return one != other && one->hardware.linked && other->hardware.linked;
}

CUresult cuDeviceGetCount(int *count) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(count);
    *count = fake_device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(device);
    CUcontext context;
    FAKE_TRY(fake_device(ordinal, &context));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(name && length > 0);
    CUcontext context;
    FAKE_TRY(fake_device(device, &context));
    snprintf(name, (size_t)length, "%s", context->hardware.name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(uuid);
    CUcontext context;
    FAKE_TRY(fake_device(device, &context));
    for (int i = 0; i < 16; ++i) {
        uuid->bytes[i] = (char)fake_uuid_byte(context->index, i);
    }
    return CUDA_SUCCESS;
}

#if CUDA_VERSION < 13000
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    return cuDeviceGetUuid_v2(uuid, device);
}
#endif

CUresult cuDeviceGetPCIBusId(char *text, int length, CUdevice device) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(text && length > 0);
    CUcontext context;
    FAKE_TRY(fake_device(device, &context));
    snprintf(text, (size_t)length, "0000:%02X:00.0", 0x1a + context->index);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(bytes);
    CUcontext context;
    FAKE_TRY(fake_device(device, &context));
    *bytes = context->total_bytes;
    return CUDA_SUCCESS;
}

static int attribute_of(const fake_hardware *hardware, CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return hardware->capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return hardware->capability % 10;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return hardware->multiprocessors;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
        return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:
        return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
        return 64;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
        return INT_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
        return 65535;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return 2048;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
        return 65536;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
        return 48 << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return hardware->shared_kibibytes << 10;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        return (hardware->shared_kibibytes + 1) << 10;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return 40 << 20;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
        return 512;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
        return hardware->modern;
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
        return hardware->capability >= 90;
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
        return 1;
    default:
        return 0;
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(value && attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX);
    CUcontext context;
    FAKE_TRY(fake_device(device, &context));
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE && context->prohibited
                 ? CU_COMPUTEMODE_PROHIBITED
                 : attribute_of(&context->hardware, attribute);
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *possible, CUdevice device, CUdevice peer) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(possible);
    CUcontext one, other;
    FAKE_TRY(fake_device(device, &one));
    FAKE_TRY(fake_device(peer, &other));
    *possible = fake_can_be_peers(one, other);
    return CUDA_SUCCESS;
}
