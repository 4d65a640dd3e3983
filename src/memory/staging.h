/* Copies between pageable host memory and a device, through a ring of pinned chunks. */
#ifndef CULVERT_MEMORY_STAGING_H
#define CULVERT_MEMORY_STAGING_H

#include "memory/box.h"

/* The driver sends a short upload inside its list of commands, which staging cannot beat. */
static inline bool culi_staging_pays(bool up, const culi_box *device) {
    enum { LONGEST_INLINE_UPLOAD = 32 << 10 };
    return !up || !culi_box_is_flat(device) || device->width > LONGEST_INLINE_UPLOAD;
}

/* Comes before anything reads pageable memory, which the stream's earlier work may be filling, and
 * before the driver is given any, since it may keep other threads out while it waits. */
static inline cul_status culi_finish_earlier_work(const culi_op *op) {
    culi_timeline *timeline = op->stream->timeline;
    return culi_timeline_passed(timeline, culi_timeline_ticket(timeline))
               ? CUL_OK
               : cul_cuStreamSynchronize(op->native);
}

/* Copies, and waits. Before an upload, finish the earlier work. Gives CUL_NOT_READY, with nothing
 * done, if the shape does not suit, if no pinned memory is to be had, or if the copy is `optional`
 * and pinning would not pay yet. */
cul_status culi_stage(culi_op *op, bool up, bool optional, culi_box device, culi_box host);

#endif
