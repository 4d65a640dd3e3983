/* The copy is a pipeline of two stages, the processors' and the bus's, in the order that its
 * direction gives. The bus moves a chunk at a time, and only the caller drives it, so nobody queues
 * for the driver's locks. The processors share each chunk in pieces, so the bus starts early.
 * Offsets count the bytes that are copied, and so leave out the gaps between rows. */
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
    CHUNKS_WANTED = SLOTS,
    PIECE = 32 << 10,
    /* A thread takes about as long to wake as this takes to copy. */
    BYTES_PER_HELPER = 256 << 10,
    /* Up to here the caches hold the host's side. An upload then gains by writing around them,
     * where the bus reads faster, and a download by writing into them. Past it, the reverse. */
    LARGEST_CACHED = 32 << 20,
    SMALLEST_STREAMED = 32 << 10,
    /* Only whole cache lines can go around the caches. */
    SHORTEST_STREAMED_ROW = 512,
    /* Pinning a ring takes as long as staging saves on this many times its bytes. */
    PAYBACK = 4,
    SMALLEST_PINNED = 2 << 20,
    /* However short a copy is, staging saves as much as on this many bytes. */
    LEAST_COUNTED = 32 << 10
};

typedef struct pipeline {
    bool up;
    bool streaming;
    culi_box host;
    culi_box device;
    char *ring;
    size_t bytes;
    size_t chunk;
    size_t chunks;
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

static void copy_on_host(const pipeline *line, size_t at, size_t bytes) {
    const culi_box host = line->host;
    char *pinned = slot_of(line, at / line->chunk) + at % line->chunk;
    char *start = (char *)(uintptr_t)culi_box_row(&host, at / host.width);
    size_t row = at / host.width % host.rows;
    for (size_t column = at % host.width;; column = 0) {
        const size_t run = least(bytes, host.width - column);
        (line->streaming ? culi_copy_streaming : memcpy)(line->up ? pinned : start + column,
                                                         line->up ? start + column : pinned, run);
        if ((bytes -= run) == 0) {
            break;
        }
        pinned += run;
        row = row + 1 < host.rows ? row + 1 : 0;
        start += row > 0 ? host.row_pitch : host.slice_pitch - (host.rows - 1) * host.row_pitch;
    }
    if (line->streaming) {
        culi_finish_streaming();
    }
}

/* Returns false if no piece is open. */
static bool copy_a_piece(pipeline *line) {
    size_t at = atomic_load(&line->claimed);
    size_t bytes;
    do {
        const size_t open = atomic_load(&line->open);
        if (at >= open || open == SIZE_MAX) {
            return false;
        }
        bytes = least(PIECE, size_of(line, at / line->chunk) - at % line->chunk);
    } while (!atomic_compare_exchange_weak(&line->claimed, &at, at + bytes));
    copy_on_host(line, at, bytes);
    atomic_fetch_add(&line->copied[at / line->chunk % SLOTS], bytes);
    return true;
}

static void help(void *data) {
    pipeline *line = data;
    unsigned turns = 0;
    while (atomic_load(&line->claimed) < line->bytes && atomic_load(&line->open) != SIZE_MAX) {
        if (copy_a_piece(line)) {
            turns = 0;
        } else {
            culi_pause(&turns);
        }
    }
}

/* The largest box of the array that starts at a byte, and has at most `bytes`: whole slices, whole
 * rows of one slice, or a part of one row. */
static culi_box box_at(const culi_box *array, size_t at, size_t bytes) {
    const size_t row = at / array->width;
    const size_t column = at % array->width;
    culi_box box = *array;
    box.range.address = culi_box_row(array, row) + column;
    box.width = least(array->width - column, bytes);
    box.rows =
        box.width < array->width ? 1 : least(bytes / box.width, array->rows - row % array->rows);
    box.slices = box.rows > 1 && box.rows == array->rows && culi_slices_suit_driver(array)
                     ? bytes / (box.width * box.rows)
                     : 1;
    return box;
}

static cul_status queue_chunk(const culi_op *op, const pipeline *line, size_t chunk) {
    for (size_t done = 0, size = size_of(line, chunk); done < size;) {
        const culi_box far = box_at(&line->device, chunk * line->chunk + done, size - done);
        culi_box near = far;
        near.range.address = (uintptr_t)slot_of(line, chunk) + done;
        near.row_pitch = far.width;
        near.slice_pitch = far.width * far.rows;
        CUL_TRY(culi_box_queue_copy(line->up ? &far : &near, line->up ? &near : &far, op->native));
        done += near.slice_pitch * near.slices;
    }
    return CUL_OK;
}

/* How many chunks need an event. An upload's last ones are left on the bus, for the caller's wait.
 */
static size_t watched_chunks(const pipeline *line) {
    return line->up ? line->chunks - least(line->chunks, SLOTS) : line->chunks;
}

static cul_status drive(const culi_op *op, pipeline *line, const CUevent *events) {
    size_t queued = 0;
    size_t moved = 0;
    size_t copied = 0;
    const size_t watched = watched_chunks(line);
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
            CUL_TRY(queue_chunk(op, line, queued));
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
        } else if (copy_a_piece(line)) {
            turns = 0;
        } else {
            culi_pause(&turns);
        }
    }
    return CUL_OK;
}

static cul_status run(culi_op *op, pipeline *line) {
    /* Helpers would spin for as long as that work takes. */
    CUL_TRY(line->up ? CUL_OK : culi_finish_earlier_work(op));
    CUevent events[SLOTS] = {0};
    size_t count = 0;
    cul_status status = CUL_OK;
    while (count < least(watched_chunks(line), SLOTS) &&
           (status = culi_cache_take_event(op->device, &events[count])) == CUL_OK) {
        count++;
    }
    if (status == CUL_OK) {
        const size_t wanted = line->bytes / BYTES_PER_HELPER;
        const bool helped = wanted > 1 && culi_crew_hire(wanted, help, line);
        status = drive(op, line, events);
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

static cul_status run_single(culi_op *op, const pipeline *line) {
    if (line->up) {
        copy_on_host(line, 0, line->bytes);
    }
    CUL_TRY(queue_chunk(op, line, 0));
    CUL_TRY(culi_op_wait(op));
    if (!line->up) {
        copy_on_host(line, 0, line->bytes);
    }
    return CUL_OK;
}

/* Returns false if the rows would have to go one by one. */
static bool plan(pipeline *line) {
    culi_box *device = &line->device;
    culi_box_flatten(device, device);
    culi_box_flatten(&line->host, &line->host);
    line->bytes = device->width * device->rows * device->slices;
    line->streaming = line->host.width >= SHORTEST_STREAMED_ROW &&
                      line->bytes > SMALLEST_STREAMED &&
                      line->up == (line->bytes <= LARGEST_CACHED);
    line->chunk = SMALLEST_CHUNK;
    while (line->chunk < LARGEST_CHUNK && line->chunk * CHUNKS_WANTED < line->bytes) {
        line->chunk *= 2;
    }
    const size_t slice = device->width * device->rows;
    const size_t unit = slice < line->chunk ? slice : device->width;
    if (unit < line->chunk && line->chunk < line->bytes) {
        line->chunk -= line->chunk % unit;
    }
    line->chunks = (line->bytes + line->chunk - 1) / line->chunk;
    return device->rows == 1 || culi_rows_suit_driver(device);
}

/* A program that copies little should not pin a ring. So the driver gets the copies until that has
 * lost as much time as pinning takes, which at worst doubles that cost. */
static bool ring_pays(culi_memory *memory, size_t ring_bytes, size_t bytes) {
    const uint64_t price = PAYBACK * culi_round_up(ring_bytes, SMALLEST_PINNED);
    const uint64_t counted = bytes > LEAST_COUNTED ? bytes : LEAST_COUNTED;
    /* A short copy's ring would do nothing for the long ones. */
    _Atomic uint64_t *unstaged = &memory->unstaged_bytes[ring_bytes > SMALLEST_PINNED];
    return atomic_load(&memory->budgets[CUL_MEMORY_PINNED].reserved) >= ring_bytes ||
           atomic_fetch_add(unstaged, counted) + counted >= price;
}

__attribute__((noinline)) cul_status culi_stage(culi_op *op, bool up, bool optional,
                                                culi_box device, culi_box host) {
    pipeline line = {.up = up, .host = host, .device = device};
    if (!plan(&line)) {
        return CUL_NOT_READY;
    }
    culi_memory *memory;
    culi_buffer *ring;
    const culi_request request = {.stream = op->stream,
                                  .bytes = least(line.bytes, SLOTS * line.chunk),
                                  .memory = CUL_MEMORY_PINNED};
    CUL_TRY(culi_memory_of(op->device, &memory));
    if (optional && !ring_pays(memory, request.bytes, line.bytes)) {
        return CUL_NOT_READY;
    }
    cul_status status = culi_memory_attempt(memory, &request, false, &ring);
    if (status != CUL_OK) {
        return cul_status_kind(status) == CUL_KIND_OUT_OF_MEMORY ? CUL_NOT_READY : status;
    }
    line.ring = ring->host;
    status = line.chunks == 1 ? run_single(op, &line) : run(op, &line);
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
