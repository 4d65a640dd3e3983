/* Copies between pageable host memory and a device, through a ring of pinned chunks. */
#ifndef CULVERT_MEMORY_STAGING_H
#define CULVERT_MEMORY_STAGING_H

#include "stream/stream.h"

/* Copies, and waits. Gives CUL_NOT_READY, with nothing done, if no pinned memory is to be had. */
cul_status culi_stage(culi_op *op, bool up, CUdeviceptr device, void *host, size_t bytes);

#endif
