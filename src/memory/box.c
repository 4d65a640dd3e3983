#include "memory/box.h"

#include <inttypes.h>
#include <string.h>

/* The bytes that `count` things of `size` cover at a pitch, or UINT64_MAX on overflow. */
static uint64_t reach(uint64_t size, uint64_t count, uint64_t pitch) {
    uint64_t bytes;
    if (size == 0 || count == 0) {
        return 0;
    }
    return __builtin_mul_overflow(count - 1, pitch, &bytes) ||
                   __builtin_add_overflow(bytes, size, &bytes)
               ? UINT64_MAX
               : bytes;
}

cul_status culi_box_resolve(cul_pitched array, const char *name, culi_box *box) {
    const uint64_t width = reach(array.row.element_size, array.row.count, array.row.element_size);
    const uint64_t slice = reach(width, array.rows, array.row_pitch);
    const uint64_t bytes = reach(slice, array.slices, array.slice_pitch);
    *box = (culi_box){.width = bytes == 0 ? 0 : width,
                      .rows = bytes == 0 ? 1 : array.rows,
                      .slices = bytes == 0 ? 1 : array.slices};
    box->row_pitch = box->rows == 1 ? box->width : array.row_pitch;
    box->slice_pitch = box->slices == 1 ? box->rows * box->row_pitch : array.slice_pitch;
    if (box->row_pitch < box->width || (box->slices > 1 && box->slice_pitch < slice)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "%s has rows of %" PRIu64 " bytes and slices of %" PRIu64
                         ", which overlap at pitches of %" PRIu64 " and %" PRIu64,
                         name, width, slice, array.row_pitch, array.slice_pitch);
    }
    return culi_span_resolve_bytes(array.row, bytes, name, &box->range);
}

/* Two parts of one array interleave without touching, so their rows are compared in order. */
__attribute__((noinline)) static bool rows_overlap(culi_box one, culi_box other) {
    const uint64_t count = one.rows * one.slices;
    for (uint64_t ours = 0, theirs = 0; ours < count && theirs < count;) {
        const uint64_t a = culi_box_row(&one, ours);
        const uint64_t b = culi_box_row(&other, theirs);
        if ((a < b ? b - a : a - b) < one.width) {
            return true;
        }
        *(a < b ? &ours : &theirs) += 1;
    }
    return false;
}

static cul_status check_pair(cul_pitched destination, cul_pitched source, culi_box *to,
                             culi_box *from) {
    if (destination.row.type != source.row.type ||
        destination.row.element_size != source.row.element_size) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the destination holds %s (%" PRIu32 " bytes), but the source %s (%" PRIu32
                         " bytes)",
                         cul_type_name(destination.row.type), destination.row.element_size,
                         cul_type_name(source.row.type), source.row.element_size);
    }
    if (destination.row.count != source.row.count || destination.rows != source.rows ||
        destination.slices != source.slices) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the destination has %" PRIu64 " x %" PRIu64 " x %" PRIu64
                         " elements, but the source %" PRIu64 " x %" PRIu64 " x %" PRIu64,
                         destination.row.count, destination.rows, destination.slices,
                         source.row.count, source.rows, source.slices);
    }
    culi_box_flatten(to, from);
    if (to->range.address == from->range.address && to->row_pitch == from->row_pitch &&
        to->slice_pitch == from->slice_pitch) {
        to->width = from->width = 0;
    } else if (culi_ranges_overlap(to->range, from->range) && rows_overlap(*to, *from)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "the destination overlaps the source");
    }
    return CUL_OK;
}

cul_status culi_box_resolve_pair(cul_pitched destination, cul_pitched source, culi_box *to,
                                 culi_box *from) {
    CUL_TRY(culi_box_resolve(destination, "the destination", to));
    cul_status status = culi_box_resolve(source, "the source", from);
    if (status == CUL_OK && (status = check_pair(destination, source, to, from)) != CUL_OK) {
        culi_buffer_unref(from->range.buffer);
    }
    if (status != CUL_OK) {
        culi_buffer_unref(to->range.buffer);
    }
    return status;
}

static void fold_slices(culi_box *box) {
    box->row_pitch = box->rows == 1 ? box->slice_pitch : box->row_pitch;
    box->rows *= box->slices;
    box->slices = 1;
    box->slice_pitch = box->rows * box->row_pitch;
}

static void fold_rows(culi_box *box) {
    box->width = box->row_pitch = box->width * box->rows;
    box->rows = 1;
    fold_slices(box);
}

static bool slices_fold(const culi_box *box) {
    return box->rows == 1 || box->slice_pitch == box->rows * box->row_pitch;
}

void culi_box_flatten(culi_box *one, culi_box *other) {
    if (one->slices > 1 && slices_fold(one) && slices_fold(other)) {
        fold_slices(one);
        if (other != one) {
            fold_slices(other);
        }
    }
    if (one->rows > 1 && one->row_pitch == one->width && other->row_pitch == other->width) {
        fold_rows(one);
        if (other != one) {
            fold_rows(other);
        }
    }
}

CUDA_MEMCPY3D culi_box_copy(const culi_box *to, const culi_box *from) {
    CUDA_MEMCPY3D copy;
    memset(&copy, 0, sizeof copy);
    copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
    copy.srcDevice = from->range.address;
    copy.srcPitch = from->row_pitch;
    copy.srcHeight = from->slices > 1 ? from->slice_pitch / from->row_pitch : from->rows;
    copy.dstDevice = to->range.address;
    copy.dstPitch = to->row_pitch;
    copy.dstHeight = to->slices > 1 ? to->slice_pitch / to->row_pitch : to->rows;
    copy.WidthInBytes = to->width;
    copy.Height = to->rows;
    copy.Depth = to->slices;
    return copy;
}

cul_status culi_box_queue_copy(const culi_box *to, const culi_box *from, CUstream stream) {
    if (culi_box_is_flat(to)) {
        return cul_cuMemcpyAsync(to->range.address, from->range.address, to->width, stream);
    }
    const CUDA_MEMCPY3D copy = culi_box_copy(to, from);
    return cul_cuMemcpy3DAsync(&copy, stream);
}
