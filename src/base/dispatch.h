/* The callback thread, on which users' callbacks and release functions run with no lock held.
 *
 * The library's own driver calls stay on its callers' threads, where they cannot race with a reset
 * or an exit that the program has ordered after them. */
#ifndef CULVERT_BASE_DISPATCH_H
#define CULVERT_BASE_DISPATCH_H

#include "base/error.h"
#include "base/list.h"

#include <culvert/handles.h>

typedef struct culi_job {
    culi_link link;
    void (*run)(struct culi_job *job);
} culi_job;

/* Set while the driver runs a user's host function on this thread, where CUDA may not be called. */
extern _Thread_local bool culi_in_host_function CULI_HIDDEN;

/* Starts the thread, if need be. Call it before accepting what will later have to be posted. */
cul_status culi_dispatch_start(void);

/* Queues a job. Does not block, so the driver's threads may call it. */
void culi_dispatch_post(culi_job *job);

/* Waits for the jobs posted so far. Gives CUL_TIMED_OUT, or on the callback thread an error. */
cul_status culi_dispatch_wait(int64_t timeout_ns);

/* A user's release function and its data, ready to be posted without allocating. */
typedef struct culi_release culi_release;

/* Gives NULL for a NULL function. Until it is posted, free() cancels it. */
cul_status culi_release_prepare(cul_release_fn function, void *data, culi_release **release);

/* Runs it on the callback thread, and frees it. Takes NULL. */
void culi_release_post(culi_release *release);

#endif
