/* Buffers, as the other cores see them. */
#ifndef CULVERT_MEMORY_BUFFER_H
#define CULVERT_MEMORY_BUFFER_H

#include "stream/stream.h"

#include <culvert/buffer.h>

typedef struct culi_buffer {
    culi_resource resource;
    CUdeviceptr address;
    /* NULL for device memory. */
    void *host;
    uint64_t bytes;
    cul_memory_kind memory;
    /* A whole cuMemAlloc allocation, as cuIpcGetMemHandle needs. */
    bool shareable;
    /* Whether cul_buffer_release() must see it ended. */
    bool release_waits;
    /* Set when it has, under the device's `blocking` lock, while that call is waiting. */
    bool *ended;

    /* For a pooled buffer. Its arena orders the uses on the `home` timeline, and `ticket` covers
     * the work of the memory's last owner there. */
    struct culi_arena *arena;
    struct culi_block *block;
    uint64_t home;
    uint64_t ticket;
    struct culi_buffer *next_spare;

    /* For any other. */
    void (*give_back)(struct culi_buffer *buffer);
    culi_release *release;
    /* The budget that its own driver allocation is charged to. */
    struct culi_budget *budget;
} culi_buffer;

static inline cul_status culi_buffer_get(cul_buffer handle, culi_buffer **buffer) {
    return culi_object_get(handle.id, CULI_BUFFER, (void *)buffer);
}

/* Takes NULL. */
static inline void culi_buffer_unref(culi_buffer *buffer) {
    culi_object_unref((culi_object *)buffer);
}

/* For culi_type. */
uint64_t culi_buffer_bytes(const culi_object *buffer);

/* Gives a buffer with one reference and no handle. */
cul_status culi_buffer_create(culi_stream *stream, size_t bytes, cul_memory_kind memory,
                              bool shareable, culi_buffer **buffer);

/* Gives a buffer for memory from elsewhere, with one reference and no handle. The caller fills in
 * the address, the size and the kind. `give_back` may be NULL; it is the driver call that ends the
 * memory, may wait for the GPU, and runs with the device entered unless the context is gone. */
cul_status culi_buffer_wrap(culi_device *device, void (*give_back)(culi_buffer *buffer),
                            culi_buffer **buffer);

/* Whether kernels on the device can use the buffer. */
bool culi_buffer_in_reach(const culi_buffer *buffer, culi_device *device);

/* Fails unless kernels on the device can use the buffer. `name` says which argument it is. */
cul_status culi_buffer_check_reach(const culi_buffer *buffer, culi_device *device,
                                   const char *name);

#endif
