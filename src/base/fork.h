/* CUDA does not survive fork(): a child inherits the driver's locks, but not its threads. */
#ifndef CULVERT_BASE_FORK_H
#define CULVERT_BASE_FORK_H

#include "base/error.h"

/* Written only by the fork handler, while the child has one thread. */
extern bool culi_is_forked_child CULI_HIDDEN;

/* Whether this process is a child of one that had already used CUDA through the library. */
static inline bool culi_forked(void) {
    return CULI_UNLIKELY(culi_is_forked_child);
}

/* Called before the first use of CUDA. From then on, a child of fork() is refused. */
void culi_watch_for_fork(void);

/* Drafts the message for such a child, and returns CUL_ERROR_FORKED. */
static inline cul_status culi_fail_forked(void) {
    return culi_fail(CUL_ERROR_FORKED,
                     "CUDA cannot be used in a child of fork() once the parent has used it; "
                     "fork before the first call, or start the child with exec");
}

#endif
