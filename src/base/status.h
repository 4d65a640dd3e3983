/* The table behind the pure functions of <culvert/status.h>. */
#ifndef CULVERT_BASE_STATUS_H
#define CULVERT_BASE_STATUS_H

#include <culvert/status.h>

enum { CULI_ANSWER = 1, CULI_NEEDS_RESTART = 2 };

typedef struct culi_status_info {
    cul_status status;
    const char *name;
    cul_error_kind kind;
    unsigned flags;
    const char *cure; /* May be NULL. */
} culi_status_info;

/* Generated, and sorted by status. */
extern const culi_status_info culi_statuses[];
extern const size_t culi_status_count;

/* NULL for a status that no known release has. */
const culi_status_info *culi_status_find(cul_status status);

#endif
