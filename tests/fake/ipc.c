/* Sharing memory and events. Unlike NVIDIA's, these handles open in the process that made them, and
 * in no other. */
#include "fake/driver.h"

#include <unistd.h>

typedef struct token {
    uint64_t process;
    uint64_t place;
    uint64_t serial;
} token;

static void write_token(char reserved[CU_IPC_HANDLE_SIZE], uint64_t place, uint64_t serial) {
    const token written = {(uint64_t)getpid(), place, serial};
    memset(reserved, 0, CU_IPC_HANDLE_SIZE);
    memcpy(reserved, &written, sizeof written);
}

static token read_token(const char reserved[CU_IPC_HANDLE_SIZE]) {
    token found;
    memcpy(&found, reserved, sizeof found);
    return found.process == (uint64_t)getpid() ? found : (token){0};
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    FAKE_ENTER(FAKE_CONTEXT);
    const fake_range *range = fake_memory_at(address);
    FAKE_REQUIRE(handle && range && range->kind == FAKE_DEVICE_MEMORY);
    write_token(handle->reserved, range->base, range->serial);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
    FAKE_ENTER(FAKE_UNSAFE);
    const token found = read_token(handle.reserved);
    const fake_range *original = fake_memory_at(found.place);
    FAKE_REQUIRE(address && flags <= 1 && original && original->serial == found.serial);
    for (size_t i = 0; i < fake_allocations.count; ++i) {
        fake_range *open = &fake_allocations.items[i];
        if (open->kind == FAKE_IMPORTED && open->physical == original->physical &&
            open->context == fake_current()) {
            ++open->reopened;
            *address = open->base;
            return CUDA_SUCCESS;
        }
    }
    ++original->physical->references;
    *address = fake_find_room(original->bytes, 512, 0);
    fake_range_add(&fake_allocations, (fake_range){.base = *address,
                                                   .bytes = original->bytes,
                                                   .kind = FAKE_IMPORTED,
                                                   .context = fake_current(),
                                                   .physical = original->physical});
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    FAKE_ENTER(FAKE_UNSAFE);
    fake_range *range = fake_memory_at(address);
    if (range && range->base == address && range->reopened) {
        --range->reopened;
        return CUDA_SUCCESS;
    }
    return fake_free(address, FAKE_IMPORTED);
}

CUresult cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent event) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_check(event, FAKE_EVENT));
    FAKE_REQUIRE(handle);
    FAKE_TRY(event->flags & CU_EVENT_INTERPROCESS && !event->original ? CUDA_SUCCESS
                                                                      : CUDA_ERROR_INVALID_HANDLE);
    write_token(handle->reserved, (uintptr_t)event, event->object.serial);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenEventHandle(CUevent *event, CUipcEventHandle handle) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_REQUIRE(event);
    const token found = read_token(handle.reserved);
    FAKE_EACH(CUevent, original, FAKE_EVENT) {
        if (original->object.serial == found.serial) {
            *event = fake_create(FAKE_EVENT, sizeof **event, fake_current());
            (*event)->flags = original->flags;
            (*event)->original = original;
            (*event)->original_serial = found.serial;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}
