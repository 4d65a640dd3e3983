/* Finishes what had to wait for the GPU: releases, for the most part.
 *
 * A release only joins a queue. The queues move when some later call collects, on that caller's
 * thread. */
#ifndef CULVERT_STREAM_COLLECT_H
#define CULVERT_STREAM_COLLECT_H

#include "stream/timeline.h"

typedef enum culi_effort {
    /* Resumes the waiters whose tickets have passed. Does not wait. */
    CULI_POLL,
    /* Also runs the blocking jobs. */
    CULI_FREE,
    /* Also waits for the tickets. */
    CULI_WAIT
} culi_effort;

/* Resumes the waiter, which belongs to `device`, once its ticket has passed. */
void culi_await(culi_device *device, culi_timeline *timeline, culi_waiter *waiter);

/* Queues a job that makes the driver wait for the whole GPU, as cuMemFree and cuModuleUnload do. */
void culi_defer_blocking(culi_device *device, culi_waiter *waiter);

/* Hold no lock. The caller keeps the device alive. Returns whether any waiters are left. */
bool culi_collect(culi_device *device, culi_effort effort);

/* Polls, but so seldom that a loop of calls spends a few percent of its time on it. */
void culi_collect_if_due(culi_device *device);

/* Waits for all of the device's streams, and collects. */
cul_status culi_drain(culi_device *device);

#endif
