/* Copies between pageable host memory and a device, through a ring of pinned chunks. */
#ifndef CULVERT_MEMORY_STAGING_H
#define CULVERT_MEMORY_STAGING_H

#include "memory/box.h"

/* Copies, and waits. Gives CUL_NOT_READY, with nothing done, if the shape does not suit or no
 * pinned memory is to be had. */
cul_status culi_stage(culi_op *op, bool up, const culi_box *device, const culi_box *host);

#endif
