/* A copy between the host and a buffer that its stream's GPU cannot reach. The driver promises that
 * only on a stream of the buffer's own GPU, so it goes on one, between two waits. */
#ifndef CULVERT_MEMORY_DETOUR_H
#define CULVERT_MEMORY_DETOUR_H

#include "memory/buffer.h"

typedef cul_status (*culi_copy_fn)(cul_stream stream, cul_pitched one, cul_pitched other);

/* Makes the copy on the GPU of whichever array is out of the op's reach, in the op's place. */
CULI_COLD cul_status culi_detour(const culi_op *op, culi_copy_fn copy, cul_pitched one,
                                 cul_pitched other);

#endif
