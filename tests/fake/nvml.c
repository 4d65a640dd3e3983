/* A fake NVML for the GPUs in hardware.h. It sees them all whatever CUDA_VISIBLE_DEVICES says, and
 * lists them in reverse, so that only their UUIDs match the driver's. */
#include "fake/hardware.h"

#include <dirent.h>
#include <nvml.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct nvmlDevice_st {
    int index;
};

static struct nvmlDevice_st devices[FAKE_DEVICES] = {{3}, {2}, {1}, {0}};
static atomic_int users;

nvmlReturn_t nvmlInit(void) {
    ++users;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
    if (users == 0) {
        return NVML_ERROR_UNINITIALIZED;
    }
    --users;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount(unsigned *count) {
    *count = FAKE_DEVICES;
    return users ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device) {
    if (index >= FAKE_DEVICES) {
        return NVML_ERROR_INVALID_ARGUMENT;
    }
    *device = &devices[index];
    return users ? NVML_SUCCESS : NVML_ERROR_UNINITIALIZED;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    for (unsigned i = 0; i < FAKE_DEVICES; ++i) {
        char text[48];
        snprintf(text, sizeof text, devices[i].index == FAKE_INSTANCE ? "MIG" : "GPU");
        for (int k = 0; k < 16; ++k) {
            const bool dash = k == 0 || (k >= 4 && k <= 10 && k % 2 == 0);
            const size_t length = strlen(text);
            snprintf(text + length, sizeof text - length, "%s%02x", dash ? "-" : "",
                     fake_uuid_byte(devices[i].index, k));
        }
        if (strcmp(text, uuid) == 0) {
            return nvmlDeviceGetHandleByIndex(i, device);
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count,
                                                  nvmlProcessInfo_t *processes) {
    if (users == 0) {
        return NVML_ERROR_UNINITIALIZED;
    }
    const unsigned room = *count;
    *count = 0;
    const char *path = getenv(FAKE_PROCESS_FOLDER);
    DIR *folder = path ? opendir(path) : NULL;
    if (!folder) {
        return NVML_SUCCESS;
    }
    for (const struct dirent *file; (file = readdir(folder));) {
        if (file->d_name[0] == '0' + device->index && (*count)++ < room) {
            const unsigned pid = (unsigned)strtoul(file->d_name + 2, NULL, 10);
            processes[*count - 1] = (nvmlProcessInfo_t){.pid = pid};
        }
    }
    closedir(folder);
    return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}
