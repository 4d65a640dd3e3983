/* Copies and memsets on a stream. */
#include "memory/box.h"
#include "memory/detour.h"
#include "memory/pointer.h"
#include "memory/staging.h"

#include <culvert/copy.h>

#include <string.h>

/* The contexts of a copy between GPUs with no peer access, or else both NULL. */
typedef struct route {
    CUcontext to;
    CUcontext from;
} route;

static cul_status queue_whole(const culi_op *op, const culi_box *to, const culi_box *from,
                              route peers) {
    const CUdeviceptr destination = to->range.address;
    const CUdeviceptr source = from->range.address;
    if (peers.to == NULL) {
        return culi_box_queue_copy(to, from, op->native);
    }
    if (culi_box_is_flat(to)) {
        return cul_cuMemcpyPeerAsync(destination, peers.to, source, peers.from, to->width,
                                     op->native);
    }
    const CUDA_MEMCPY3D copy = culi_box_copy(to, from);
    const CUDA_MEMCPY3D_PEER across = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                       .srcDevice = source,
                                       .srcContext = peers.from,
                                       .srcPitch = copy.srcPitch,
                                       .srcHeight = copy.srcHeight,
                                       .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                       .dstDevice = destination,
                                       .dstContext = peers.to,
                                       .dstPitch = copy.dstPitch,
                                       .dstHeight = copy.dstHeight,
                                       .WidthInBytes = copy.WidthInBytes,
                                       .Height = copy.Height,
                                       .Depth = copy.Depth};
    return cul_cuMemcpy3DPeerAsync(&across, op->native);
}

/* The piece of the box, of `rows` x `slices`, that starts at a row of a slice. */
static culi_box piece_of(const culi_box *box, uint64_t row, uint64_t slice, uint64_t rows,
                         uint64_t slices) {
    culi_box piece = *box;
    piece.range.address += row * box->row_pitch + slice * box->slice_pitch;
    piece.rows = rows;
    piece.slices = slices;
    return piece;
}

__attribute__((noinline)) static cul_status queue_pieces(const culi_op *op, culi_box to,
                                                         culi_box from, route peers) {
    const bool by_rows = !culi_rows_suit_driver(&to) || !culi_rows_suit_driver(&from);
    const bool by_slices =
        by_rows || !culi_slices_suit_driver(&to) || !culi_slices_suit_driver(&from);
    const uint64_t rows = by_rows ? 1 : to.rows;
    const uint64_t slices = by_slices ? 1 : to.slices;
    for (uint64_t slice = 0; slice < to.slices; slice += slices) {
        for (uint64_t row = 0; row < to.rows; row += rows) {
            const culi_box destination = piece_of(&to, row, slice, rows, slices);
            const culi_box source = piece_of(&from, row, slice, rows, slices);
            CUL_TRY(queue_whole(op, &destination, &source, peers));
        }
    }
    return CUL_OK;
}

static cul_status queue_copy(const culi_op *op, const culi_box *to, const culi_box *from,
                             route peers) {
    if (to->width == 0) {
        return CUL_OK;
    }
    return CULI_LIKELY(culi_box_is_flat(to)) ? queue_whole(op, to, from, peers)
                                             : queue_pieces(op, *to, *from, peers);
}

static bool is_on_a_gpu(const culi_buffer *buffer) {
    return buffer != NULL && buffer->memory == CUL_MEMORY_DEVICE;
}

static cul_status find_route(const culi_op *op, const culi_buffer *to, const culi_buffer *from,
                             route *peers) {
    *peers = (route){0};
    if (is_on_a_gpu(to) && is_on_a_gpu(from) &&
        (!culi_buffer_in_reach(to, op->device) || !culi_buffer_in_reach(from, op->device))) {
        CUL_TRY(culi_op_refuse_capture(op, "call cul_device_enable_peer first"));
        CUL_TRY(culi_device_verify(to->resource.device));
        CUL_TRY(culi_device_verify(from->resource.device));
        *peers = (route){to->resource.device->context, from->resource.device->context};
        return CUL_OK;
    }
    CUL_TRY(to != NULL ? culi_buffer_check_reach(to, op->device, "the destination") : CUL_OK);
    return from != NULL ? culi_buffer_check_reach(from, op->device, "the source") : CUL_OK;
}

/* Hands the reference to the op if `status` is CUL_OK, and otherwise drops it. */
static cul_status hold(culi_op *op, culi_buffer *buffer, cul_status status) {
    if (status != CUL_OK || buffer == NULL) {
        culi_buffer_unref(buffer);
        return status;
    }
    return culi_op_hold(op, &buffer->resource);
}

static cul_status prepare(culi_op *op, cul_pitched destination, cul_pitched source, culi_box *to,
                          culi_box *from, route *peers) {
    CUL_TRY(culi_box_resolve_pair(destination, source, to, from));
    const cul_status status = find_route(op, to->range.buffer, from->range.buffer, peers);
    return hold(op, from->range.buffer, hold(op, to->range.buffer, status));
}

static cul_status copy(culi_op *op, cul_pitched destination, cul_pitched source) {
    culi_box to;
    culi_box from;
    route peers;
    const cul_status status = prepare(op, destination, source, &to, &from, &peers);
    if (CULI_UNLIKELY(status != CUL_OK)) {
        return status == CUL_ERROR_WRONG_DEVICE
                   ? culi_detour(op, cul_copy_pitched, destination, source)
                   : status;
    }
    return queue_copy(op, &to, &from, peers);
}

CULI_HOT cul_status cul_copy(cul_stream stream, cul_span destination, cul_span source) {
    return CULI_QUEUE(stream, copy(&scope, culi_pitched_of(destination), culi_pitched_of(source)));
}

CULI_HOT cul_status cul_copy_pitched(cul_stream stream, cul_pitched destination,
                                     cul_pitched source) {
    return CULI_QUEUE(stream, copy(&scope, destination, source));
}

/* Host memory in the shape of `array`. */
static cul_pitched host_array(cul_pitched array, const void *host, size_t row_pitch,
                              size_t slice_pitch) {
    array.row.buffer.id = 0;
    array.row.address = (void *)host;
    array.row.offset = 0;
    /* Where these overflow, so does the array that they mirror, which is refused. */
    array.row_pitch = row_pitch != 0 ? row_pitch : array.row.count * array.row.element_size;
    array.slice_pitch = slice_pitch != 0 ? slice_pitch : array.rows * array.row_pitch;
    return array;
}

static cul_status upload_array(cul_stream stream, cul_pitched array, cul_pitched host) {
    return cul_upload_pitched(stream, array, host.row.address, host.row_pitch, host.slice_pitch);
}

static cul_status download_array(cul_stream stream, cul_pitched array, cul_pitched host) {
    return cul_download_pitched(stream, host.row.address, host.row_pitch, host.slice_pitch, array);
}

static cul_status transfer(culi_op *op, bool up, cul_pitched array, const void *address,
                           size_t row_pitch, size_t slice_pitch) {
    const cul_pitched host = host_array(array, address, row_pitch, slice_pitch);
    CUL_TRY(culi_op_refuse_capture(op, "use cul_copy with a pinned buffer"));
    if (host.row.address == NULL && array.row.count != 0 && array.rows != 0 && array.slices != 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s is NULL", up ? "source" : "destination");
    }
    culi_box to;
    culi_box from;
    route peers;
    const cul_status prepared =
        prepare(op, up ? array : host, up ? host : array, &to, &from, &peers);
    if (CULI_UNLIKELY(prepared != CUL_OK)) {
        return prepared == CUL_ERROR_WRONG_DEVICE
                   ? culi_detour(op, up ? upload_array : download_array, array, host)
                   : prepared;
    }
    const culi_box *near = up ? &from : &to;
    const culi_box *far = up ? &to : &from;
    culi_pointer pointer = {0};
    if (near->width != 0) {
        CUL_TRY(culi_pointer_describe(host.row.address, &pointer));
    }
    /* The driver refuses a run that starts in page-locked memory and leaves it. */
    const bool partly_locked = pointer.type == CU_MEMORYTYPE_HOST &&
                               !culi_pointer_holds(&pointer, address, near->range.bytes);
    if (far->width != 0 && (pointer.type == 0 || partly_locked)) {
        CUL_TRY(up ? culi_finish_earlier_work(op) : CUL_OK);
        if (partly_locked || culi_staging_pays(up, far)) {
            /* The driver can be a hundred times slower with rows. */
            const bool optional = !partly_locked && culi_box_is_flat(far);
            const cul_status status = culi_stage(op, up, optional, *far, *near);
            if (status != CUL_NOT_READY) {
                return status;
            }
            CUL_TRY(up ? CUL_OK : culi_finish_earlier_work(op));
        }
    }
    /* Even after a failure, no piece may still be using the caller's memory. */
    const cul_status status = queue_copy(op, &to, &from, peers);
    if (status != CUL_OK) {
        culi_quiet_begin();
        (void)culi_op_wait(op);
        culi_quiet_end();
        return status;
    }
    return culi_op_wait(op);
}

CULI_HOT cul_status cul_upload(cul_stream stream, cul_span destination, const void *source) {
    return CULI_QUEUE(stream, transfer(&scope, true, culi_pitched_of(destination), source, 0, 0));
}

CULI_HOT cul_status cul_download(cul_stream stream, void *destination, cul_span source) {
    return CULI_QUEUE(stream, transfer(&scope, false, culi_pitched_of(source), destination, 0, 0));
}

cul_status cul_upload_pitched(cul_stream stream, cul_pitched destination, const void *source,
                              size_t row_pitch, size_t slice_pitch) {
    return CULI_QUEUE(stream, transfer(&scope, true, destination, source, row_pitch, slice_pitch));
}

cul_status cul_download_pitched(cul_stream stream, void *destination, size_t row_pitch,
                                size_t slice_pitch, cul_pitched source) {
    return CULI_QUEUE(stream, transfer(&scope, false, source, destination, row_pitch, slice_pitch));
}

/* The driver sets a plane in each call, so the planes go across whichever axis needs fewer. */
static culi_box with_fewest_slices(culi_box box) {
    if (box.slices > box.rows && box.slice_pitch <= CULI_LARGEST_PITCH) {
        return (culi_box){box.range, box.width,       box.slices,
                          box.rows,  box.slice_pitch, box.row_pitch};
    }
    return box;
}

static cul_status set(culi_op *op, cul_pitched destination, uint8_t value) {
    culi_box box;
    CUL_TRY(culi_box_resolve(destination, "the destination", &box));
    route peers;
    CUL_TRY(hold(op, box.range.buffer, find_route(op, box.range.buffer, NULL, &peers)));
    culi_box_flatten(&box, &box);
    box = with_fewest_slices(box);
    const uint64_t rows = culi_rows_suit_driver(&box) ? box.rows : 1;
    for (uint64_t slice = 0; slice < box.slices && box.width != 0; slice++) {
        for (uint64_t row = 0; row < box.rows; row += rows) {
            const CUdeviceptr start = piece_of(&box, row, slice, rows, 1).range.address;
            CUL_TRY(rows == 1 ? cul_cuMemsetD8Async(start, value, box.width, op->native)
                              : cul_cuMemsetD2D8Async(start, box.row_pitch, value, box.width, rows,
                                                      op->native));
        }
    }
    return CUL_OK;
}

CULI_HOT cul_status cul_memset(cul_stream stream, cul_span destination, uint8_t value) {
    return CULI_QUEUE(stream, set(&scope, culi_pitched_of(destination), value));
}

CULI_HOT cul_status cul_memset_pitched(cul_stream stream, cul_pitched destination, uint8_t value) {
    return CULI_QUEUE(stream, set(&scope, destination, value));
}
