/* NVRTC cannot read a file that begins with a byte order mark, so it is given a copy in memory. */
#ifndef CULVERT_MODULE_UNMARK_H
#define CULVERT_MODULE_UNMARK_H

#include "module/plan.h"

/* Makes a plan for the same code that has such copies, and points into `plan`. Its source is NULL
 * if no file needs one. It starts zeroed, and ends with culi_plan_free() however this goes. */
cul_status culi_plan_unmark(const culi_plan *plan, culi_plan *unmarked);

#endif
