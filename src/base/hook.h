#ifndef CULVERT_BASE_HOOK_H
#define CULVERT_BASE_HOOK_H

#include <culvert/status.h>

/* Runs the program's failure hook, if it has one and this thread is not already inside it. */
void culi_run_failure_hook(cul_status status, const char *message);

#endif
