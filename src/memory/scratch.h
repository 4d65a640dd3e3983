/* Device memory for one call's own use. It is aligned to 256 bytes, and ends with the op. */
#ifndef CULVERT_MEMORY_SCRATCH_H
#define CULVERT_MEMORY_SCRATCH_H

#include "stream/stream.h"

/* Uninitialised memory from the pool. May be called several times in one op. */
cul_status culi_op_scratch(culi_op *op, size_t bytes, CUdeviceptr *address);

/* Memory that is all zero when the op's work starts, and that this work must leave all zero. The
 * stream keeps it for the next call, which therefore costs no memset, so keep it small. At most
 * once in an op. It is dropped if the op fails. */
cul_status culi_op_zeroed(culi_op *op, size_t bytes, CUdeviceptr *address);

#endif
