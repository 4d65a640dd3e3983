/* Copies and memsets, which block the host only where NVIDIA says that they may. */
#include "fake/driver.h"

#include <limits.h>

/* A pageable upload of more than this waits for the stream's earlier work. */
enum { STAGED_AT_ONCE = 64 << 10 };

static bool is_pageable(const fake_side *side) {
    return side->serial == 0;
}

static bool is_host(const fake_side *side) {
    return is_pageable(side) || (!fake_is_device_address(side->address) &&
                                 fake_memory_at(side->address)->kind != FAKE_MANAGED);
}

/* Takes the source's bytes now, so that the call can return before they land. */
static void stage(fake_work *work) {
    char *next = work->staged = fake_resize(NULL, work->rows * work->slices, work->width);
    for (size_t slice = 0; slice < work->slices; ++slice) {
        const char *rows = (const char *)work->from.address + slice * work->from.slice_pitch;
        for (size_t row = 0; row < work->rows; ++row, next += work->width) {
            memcpy(next, rows + row * work->from.row_pitch, work->width);
        }
    }
    work->from =
        (fake_side){(CUdeviceptr)work->staged, work->width, work->width * work->rows, 0, 0};
}

static CUresult submit(fake_work work, CUstream stream, bool synchronous) {
    FAKE_TRY(fake_stream_resolve_current(&stream));
    if (work.width == 0 || work.rows == 0 || work.slices == 0) {
        return CUDA_SUCCESS;
    }
    CUcontext context = stream->object.context;
    FAKE_TRY(fake_work_check(&work, context));
    if (work.kind == FAKE_MEMSET || stream->capture) {
        return fake_submit(stream, work);
    }
    const bool from_host = is_host(&work.from);
    const bool to_host = is_host(&work.to);
    bool waits =
        is_pageable(&work.to) || (from_host && to_host) || (synchronous && (from_host || to_host));
    if (is_pageable(&work.from) && !to_host) {
        if (synchronous || work.width * work.rows * work.slices > STAGED_AT_ONCE) {
            FAKE_TRY(fake_submit(stream, (fake_work){0}));
            fake_wait(fake_queue_end(stream->queue));
            FAKE_TRY(fake_check_usable(stream, FAKE_STREAM));
        }
        stage(&work);
        waits = false;
    }
    FAKE_TRY(fake_submit(stream, work));
    if (waits) {
        fake_wait(fake_queue_end(stream->queue));
    }
    return waits ? fake_look_for_fault(context) : CUDA_SUCCESS;
}

static fake_work flat_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    return (fake_work){.kind = FAKE_COPY,
                       .to.address = to,
                       .from.address = from,
                       .width = bytes,
                       .rows = 1,
                       .slices = 1};
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream,
                     bool synchronous) {
    if (to != from && to < from + bytes && from < to + bytes) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "the source and destination overlap");
    }
    return submit(flat_copy(to, from, bytes), stream, synchronous);
}

static CUresult check_type(CUmemorytype type, CUdeviceptr address) {
    if (type == CU_MEMORYTYPE_HOST && fake_is_device_address(address)) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "%#llx is not host memory", address);
    }
    if (type == CU_MEMORYTYPE_DEVICE && !fake_memory_at(address)) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "%#llx is not device memory", address);
    }
    FAKE_REQUIRE(type == CU_MEMORYTYPE_HOST || type == CU_MEMORYTYPE_DEVICE ||
                 type == CU_MEMORYTYPE_UNIFIED);
    return CUDA_SUCCESS;
}

static CUresult upload(CUdeviceptr to, const void *from, size_t bytes, CUstream stream,
                       bool synchronous) {
    FAKE_TRY(bytes ? check_type(CU_MEMORYTYPE_DEVICE, to) : CUDA_SUCCESS);
    FAKE_TRY(check_type(CU_MEMORYTYPE_HOST, (CUdeviceptr)from));
    return copy(to, (CUdeviceptr)from, bytes, stream, synchronous);
}

static CUresult download(void *to, CUdeviceptr from, size_t bytes, CUstream stream,
                         bool synchronous) {
    FAKE_TRY(bytes ? check_type(CU_MEMORYTYPE_DEVICE, from) : CUDA_SUCCESS);
    FAKE_TRY(check_type(CU_MEMORYTYPE_HOST, (CUdeviceptr)to));
    return copy((CUdeviceptr)to, from, bytes, stream, synchronous);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    FAKE_ENTER(FAKE_UNSAFE);
    return copy(to, from, bytes, NULL, true);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
    FAKE_ENTER(FAKE_UNSAFE);
    return upload(to, from, bytes, NULL, true);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
    FAKE_ENTER(FAKE_UNSAFE);
    return download(to, from, bytes, NULL, true);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    return copy(to, from, bytes, stream, false);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    return upload(to, from, bytes, stream, false);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    return download(to, from, bytes, stream, false);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    return copy(to, from, bytes, stream, false);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_context_check(to_context));
    FAKE_TRY(fake_context_check(from_context));
    fake_work work = flat_copy(to, from, bytes);
    work.across = true;
    return submit(work, stream, false);
}

/* The three structs for pitched copies name their fields alike. */
#define PLANE_OF(copy, side)                                                                       \
    .side##XInBytes = (copy)->side##XInBytes, .side##Y = (copy)->side##Y,                          \
    .side##MemoryType = (copy)->side##MemoryType, .side##Host = (copy)->side##Host,                \
    .side##Device = (copy)->side##Device, .side##Pitch = (copy)->side##Pitch

#define DESCRIBE_SIDE(copy, side, described)                                                       \
    describe_side(copy, (copy)->side##MemoryType,                                                  \
                  (copy)->side##MemoryType == CU_MEMORYTYPE_HOST ? (CUdeviceptr)(copy)->side##Host \
                                                                 : (copy)->side##Device,           \
                  (size_t[]){(copy)->side##XInBytes, (copy)->side##Y, (copy)->side##Z},            \
                  (copy)->side##Pitch, (copy)->side##Height, described)

static CUresult describe_side(const CUDA_MEMCPY3D *box, CUmemorytype type, CUdeviceptr address,
                              const size_t origin[3], size_t pitch, size_t height,
                              fake_side *side) {
    FAKE_TRY(check_type(type, address));
    if (box->Height > 1 || box->Depth > 1) {
        FAKE_REQUIRE(pitch >= origin[0] + box->WidthInBytes && pitch <= INT_MAX);
    }
    FAKE_REQUIRE(box->Depth <= 1 || height >= origin[1] + box->Height);
    *side = (fake_side){.address = address + origin[0] + (origin[1] + origin[2] * height) * pitch,
                        .row_pitch = pitch,
                        .slice_pitch = pitch * height};
    return CUDA_SUCCESS;
}

CUresult fake_describe_copy(const CUDA_MEMCPY3D *box, fake_work *work) {
    FAKE_REQUIRE(box);
    *work = (fake_work){
        .kind = FAKE_COPY, .width = box->WidthInBytes, .rows = box->Height, .slices = box->Depth};
    FAKE_TRY(DESCRIBE_SIDE(box, src, &work->from));
    return DESCRIBE_SIDE(box, dst, &work->to);
}

static CUresult copy_box(const CUDA_MEMCPY3D *box, bool across, CUstream stream) {
    fake_work work;
    FAKE_TRY(fake_describe_copy(box, &work));
    work.across = across;
    return submit(work, stream, false);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *plane, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_REQUIRE(plane);
    const CUDA_MEMCPY3D box = {PLANE_OF(plane, src), PLANE_OF(plane, dst),
                               .WidthInBytes = plane->WidthInBytes, .Height = plane->Height,
                               .Depth = 1};
    return copy_box(&box, false, stream);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *box, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    return copy_box(box, false, stream);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *peer, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_REQUIRE(peer);
    const CUDA_MEMCPY3D box = {PLANE_OF(peer, src),
                               PLANE_OF(peer, dst),
                               .srcZ = peer->srcZ,
                               .srcHeight = peer->srcHeight,
                               .dstZ = peer->dstZ,
                               .dstHeight = peer->dstHeight,
                               .WidthInBytes = peer->WidthInBytes,
                               .Height = peer->Height,
                               .Depth = peer->Depth};
    return copy_box(&box, true, stream);
}

CUresult fake_describe_memset(const CUDA_MEMSET_NODE_PARAMS *set, fake_work *work) {
    FAKE_REQUIRE(set && (set->elementSize == 1 || set->elementSize == 2 || set->elementSize == 4));
    FAKE_REQUIRE(set->dst % set->elementSize == 0);
    FAKE_REQUIRE(set->height <= 1 || set->pitch >= set->width * set->elementSize);
    *work = (fake_work){.kind = FAKE_MEMSET,
                        .to = {.address = set->dst, .row_pitch = set->pitch},
                        .width = set->width * set->elementSize,
                        .rows = set->height,
                        .slices = 1,
                        .value = set->value,
                        .element_size = set->elementSize};
    return CUDA_SUCCESS;
}

static CUresult fill(CUdeviceptr to, size_t pitch, unsigned value, unsigned element_size,
                     size_t width, size_t height, CUstream stream) {
    const CUDA_MEMSET_NODE_PARAMS set = {to, pitch, value, element_size, width, height};
    fake_work work;
    FAKE_TRY(fake_describe_memset(&set, &work));
    return submit(work, stream, false);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
    FAKE_ENTER(FAKE_UNSAFE);
    return fill(to, 0, value, 1, count, 1, NULL);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    return fill(to, 0, value, 1, count, 1, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    return fill(to, 0, value, 4, count, 1, stream);
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                           size_t height, CUstream stream) {
    FAKE_ENTER(FAKE_CONTEXT);
    return fill(to, pitch, value, 1, width, height, stream);
}
