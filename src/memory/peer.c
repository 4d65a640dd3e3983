/* One GPU's access to another's memory. */
#include "memory/memory.h"

static bool has_peer(culi_memory *memory, const culi_device *peer) {
    const uint64_t id = culi_object_id(&peer->object);
    bool found = false;
    pthread_mutex_lock(&memory->lock);
    for (size_t at = 0; at < memory->peers.count && !found; at++) {
        found = memory->peers.items[at] == id;
    }
    pthread_mutex_unlock(&memory->lock);
    return found;
}

bool culi_buffer_in_reach(const culi_buffer *buffer, culi_device *device) {
    if (buffer->memory != CUL_MEMORY_DEVICE || culi_same_gpu(buffer->resource.device, device)) {
        return true;
    }
    culi_memory *memory = atomic_load(&device->parts[CULI_PART_MEMORY]);
    return memory != NULL && has_peer(memory, buffer->resource.device);
}

cul_status culi_buffer_check_reach(const culi_buffer *buffer, culi_device *device,
                                   const char *name) {
    culi_device *owner = buffer->resource.device;
    if (CULI_LIKELY(owner == device)) {
        return CUL_OK;
    }
    CUL_TRY(culi_device_verify(owner));
    if (culi_buffer_in_reach(buffer, device)) {
        return CUL_OK;
    }
    return culi_fail(CUL_ERROR_WRONG_DEVICE,
                     "%s is on device %d, and the work on %d; copy it over, or call "
                     "cul_device_enable_peer",
                     name, owner->properties.ordinal, device->properties.ordinal);
}

static cul_status can_access(culi_device *device, culi_device *peer, void *possible) {
    CULI_REQUIRE(possible);
    int answer = 1;
    if (!culi_same_gpu(device, peer)) {
        CUL_TRY(cul_cuDeviceCanAccessPeer(&answer, device->native, peer->native));
    }
    *(bool *)possible = answer != 0;
    return CUL_OK;
}

static cul_status enable(culi_device *device, culi_device *peer, void *unused) {
    (void)unused;
    const int32_t ordinal = device->properties.ordinal;
    bool possible = false;
    culi_memory *ours;
    culi_memory *theirs;
    CUL_TRY(culi_memory_of(device, &ours));
    CUL_TRY(culi_memory_of(peer, &theirs));
    if (culi_same_gpu(device, peer) || has_peer(ours, peer)) {
        return CUL_OK;
    }
    CUL_TRY(can_access(device, peer, &possible));
    if (!possible || ordinal >= CULI_MOST_PEERS) {
        return culi_fail(CUL_ERROR_UNSUPPORTED,
                         "device %d cannot access the memory of device %d; cul_copy still works",
                         ordinal, peer->properties.ordinal);
    }
    /* The context's access covers plain allocations; mappings each need their own. */
    cul_status status = cul_cuCtxEnablePeerAccess(peer->context, 0);
    if (status != CUL_STATUS_CUDA(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)) {
        CUL_TRY(status);
    }
    CUL_TRY(culi_pool_add_peer(&theirs->pools[CULI_POOL_SMALL], ordinal));
    CUL_TRY(culi_pool_add_peer(&theirs->pools[CULI_POOL_LARGE], ordinal));
    pthread_mutex_lock(&ours->lock);
    if ((status = CULI_RESERVE(ours->peers, 1)) == CUL_OK) {
        CULI_PUSH(ours->peers, culi_object_id(&peer->object));
    }
    pthread_mutex_unlock(&ours->lock);
    return status;
}

static cul_status
with_pair(cul_device handle, cul_device peer_handle,
          cul_status (*action)(culi_device *device, culi_device *peer, void *data), void *data) {
    culi_device *device;
    culi_device *peer;
    culi_context context;
    CUL_TRY(culi_device_begin(handle, &device, &context));
    cul_status status = culi_device_get(peer_handle, &peer);
    if (status == CUL_OK) {
        if ((status = culi_device_verify(peer)) == CUL_OK) {
            status = action(device, peer, data);
        }
        culi_object_unref(&peer->object);
    }
    return culi_device_end(device, &context, status);
}

cul_status cul_device_can_access_peer(cul_device device, cul_device peer, bool *possible) {
    return CULI_CALL(with_pair(device, peer, can_access, possible));
}

cul_status cul_device_enable_peer(cul_device device, cul_device peer) {
    return CULI_CALL(with_pair(device, peer, enable, NULL));
}
