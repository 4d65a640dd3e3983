/* The copy is a pipeline of two stages, the processors' and the bus's, in the order that its
 * direction gives. The bus moves a chunk at a time, and only the caller drives it, so nobody queues
 * for the driver's locks. The processors share each chunk in slices, so the bus starts early. */
#include "memory/staging.h"

#include "memory/crew.h"
#include "memory/memory.h"
#include "stream/cache.h"

#include <string.h>

enum {
    SLOTS = 8,
    /* Each transfer costs the bus a few microseconds, but the first and the last overlap nothing.
     */
    SMALLEST_CHUNK = 256 << 10,
    LARGEST_CHUNK = 4 << 20,
    SLICE = 128 << 10,
    /* A thread takes about as long to wake as this takes to copy. */
    BYTES_PER_HELPER = 512 << 10,
    /* A larger download would only flush the caches. */
    LARGEST_CACHED = 32 << 20
};

typedef struct pipeline {
    bool up;
    bool streaming;
    char *host;
    char *ring;
    size_t bytes;
    size_t chunk;
    size_t chunks;
    size_t slice;
    /* The processors may copy up to this byte. SIZE_MAX tells them to stop. */
    _Alignas(CULI_CACHE_LINE) atomic_size_t open;
    _Alignas(CULI_CACHE_LINE) atomic_size_t claimed;
    /* The bytes of each slot's chunk that they have copied. */
    _Alignas(CULI_CACHE_LINE) atomic_size_t copied[SLOTS];
} pipeline;

static size_t least(size_t one, size_t other) {
    return one < other ? one : other;
}

static char *slot_of(const pipeline *line, size_t chunk) {
    return line->ring + chunk % SLOTS * line->chunk;
}

static size_t size_of(const pipeline *line, size_t chunk) {
    return least(line->chunk, line->bytes - chunk * line->chunk);
}

/* Returns false if no slice is open. */
static bool copy_a_slice(pipeline *line) {
    size_t at = atomic_load(&line->claimed);
    do {
        const size_t open = atomic_load(&line->open);
        if (at >= open || open == SIZE_MAX) {
            return false;
        }
    } while (!atomic_compare_exchange_weak(&line->claimed, &at, at + line->slice));
    const size_t chunk = at / line->chunk;
    const size_t bytes = least(line->slice, line->bytes - at);
    char *pinned = slot_of(line, chunk) + at % line->chunk;
    char *to = line->up ? pinned : line->host + at;
    const char *from = line->up ? line->host + at : pinned;
    if (line->streaming) {
        culi_copy_streaming(to, from, bytes);
    } else {
        memcpy(to, from, bytes);
    }
    atomic_fetch_add(&line->copied[chunk % SLOTS], bytes);
    return true;
}

static void help(void *data) {
    pipeline *line = data;
    unsigned turns = 0;
    while (atomic_load(&line->claimed) < line->bytes && atomic_load(&line->open) != SIZE_MAX) {
        if (copy_a_slice(line)) {
            turns = 0;
        } else {
            culi_pause(&turns);
        }
    }
}

static cul_status queue_chunk(const culi_op *op, const pipeline *line, CUdeviceptr device,
                              size_t chunk) {
    const CUdeviceptr far = device + chunk * line->chunk;
    const CUdeviceptr near = (uintptr_t)slot_of(line, chunk);
    return cul_cuMemcpyAsync(line->up ? far : near, line->up ? near : far, size_of(line, chunk),
                             op->native);
}

/* An upload's last chunks are left on the bus, for the caller's wait. */
static cul_status drive(const culi_op *op, pipeline *line, CUdeviceptr device,
                        const CUevent *events) {
    size_t queued = 0;
    size_t moved = 0;
    size_t copied = 0;
    const size_t watched = line->up ? line->chunks - least(line->chunks, SLOTS) : line->chunks;
    for (unsigned turns = 0; copied < line->chunks || queued < line->chunks;) {
        const size_t open = least((line->up ? moved + SLOTS : moved) * line->chunk, line->bytes);
        if (atomic_load_explicit(&line->open, memory_order_relaxed) != open) {
            atomic_store(&line->open, open);
        }
        if (copied < line->chunks &&
            atomic_load(&line->copied[copied % SLOTS]) == size_of(line, copied)) {
            atomic_store(&line->copied[copied++ % SLOTS], 0);
            continue;
        }
        if (queued < least(line->up ? copied : copied + SLOTS, line->chunks)) {
            CUL_TRY(queue_chunk(op, line, device, queued));
            CUL_TRY(queued < watched ? cul_cuEventRecord(events[queued % SLOTS], op->native)
                                     : CUL_OK);
            queued++;
            continue;
        }
        const cul_status status = moved < least(queued, watched)
                                      ? cul_cuEventQuery(events[moved % SLOTS])
                                      : CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY);
        if (status == CUL_OK) {
            moved++;
        } else if (status != CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY)) {
            return status;
        } else if (copy_a_slice(line)) {
            turns = 0;
        } else {
            culi_pause(&turns);
        }
    }
    return CUL_OK;
}

static cul_status run(culi_op *op, pipeline *line, CUdeviceptr device) {
    /* Otherwise the helpers would spin for as long as the stream's earlier work takes. */
    CUL_TRY(cul_cuStreamSynchronize(op->native));
    CUevent events[SLOTS] = {0};
    size_t count = 0;
    cul_status status = CUL_OK;
    while (count < least(line->chunks, SLOTS) &&
           (status = culi_cache_take_event(op->device, &events[count])) == CUL_OK) {
        count++;
    }
    if (status == CUL_OK) {
        const size_t wanted = line->bytes / BYTES_PER_HELPER;
        const bool helped = wanted > 1 && culi_crew_hire(wanted, help, line);
        status = drive(op, line, device, events);
        atomic_store(&line->open, SIZE_MAX);
        if (helped) {
            culi_crew_dismiss();
        }
    }
    while (count > 0) {
        culi_cache_give_event(op->device, events[--count]);
    }
    return status == CUL_OK ? culi_op_wait(op) : status;
}

static cul_status run_single(culi_op *op, const pipeline *line, CUdeviceptr device) {
    if (line->up) {
        /* The stream's earlier work may be what fills the host memory. */
        CUL_TRY(cul_cuStreamSynchronize(op->native));
        memcpy(line->ring, line->host, line->bytes);
    }
    CUL_TRY(queue_chunk(op, line, device, 0));
    CUL_TRY(culi_op_wait(op));
    if (!line->up) {
        memcpy(line->host, line->ring, line->bytes);
    }
    return CUL_OK;
}

cul_status culi_stage(culi_op *op, bool up, CUdeviceptr device, void *host, size_t bytes) {
    pipeline line = {.up = up, .host = host, .bytes = bytes, .chunk = SMALLEST_CHUNK};
    line.slice = SLICE;
    line.streaming = up || bytes > LARGEST_CACHED;
    while (line.chunk < LARGEST_CHUNK && line.chunk * 16 < bytes) {
        line.chunk *= 2;
    }
    line.chunks = (bytes + line.chunk - 1) / line.chunk;

    culi_memory *memory;
    culi_buffer *ring;
    const culi_request request = {.stream = op->stream,
                                  .bytes = least(bytes, SLOTS * line.chunk),
                                  .memory = CUL_MEMORY_PINNED};
    CUL_TRY(culi_memory_of(op->device, &memory));
    cul_status status = culi_memory_attempt(memory, &request, false, &ring);
    if (status != CUL_OK) {
        return cul_status_kind(status) == CUL_KIND_OUT_OF_MEMORY ? CUL_NOT_READY : status;
    }
    line.ring = ring->host;
    status = line.chunks == 1 ? run_single(op, &line, device) : run(op, &line, device);
    if (status == CUL_OK) {
        culi_buffer_unref(ring);
    } else {
        /* A chunk may still be on the bus. */
        culi_quiet_begin();
        op->queues = true;
        (void)culi_op_hold(op, &ring->resource);
        culi_quiet_end();
    }
    return status;
}
