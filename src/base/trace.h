/* CULVERT_TRACE=1 logs every wrapper's call to standard error. */
#ifndef CULVERT_BASE_TRACE_H
#define CULVERT_BASE_TRACE_H

#include <culvert/status.h>

/* Reads the environment once. */
bool culi_tracing(void);

/* Nanoseconds; never 0. */
int64_t culi_trace_clock(void);

void culi_trace(const char *name, const char *arguments, cul_status status, int64_t nanoseconds);

#endif
