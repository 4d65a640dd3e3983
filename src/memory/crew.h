/* Threads that help one caller at a time to copy host memory. They start on first need, sleep when
 * idle, keep to the process's CPU affinity and never call the driver. */
#ifndef CULVERT_MEMORY_CREW_H
#define CULVERT_MEMORY_CREW_H

#include "base/error.h"

/* Has up to `wanted` threads call `work`. Returns false if none will, as when another caller has
 * them. */
bool culi_crew_hire(size_t wanted, void (*work)(void *data), void *data);

/* After a hire that succeeded: waits for the threads that are inside `work`, which must be about to
 * return. */
void culi_crew_dismiss(void);

/* memcpy that goes around the caches, for data that this processor will not read soon. */
void *culi_copy_streaming(void *destination, const void *source, size_t bytes);

/* Until this call, other processors and the GPU may miss what this thread has streamed. */
void culi_finish_streaming(void);

#endif
