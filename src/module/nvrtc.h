/* Runs NVRTC. */
#ifndef CULVERT_MODULE_NVRTC_H
#define CULVERT_MODULE_NVRTC_H

#include "module/plan.h"

/* Fills a build that has no image yet. */
cul_status culi_nvrtc_run(const culi_plan *plan, culi_build *build);

/* The newest capability that NVRTC knows, up to `capability`; or zero. */
cul_status culi_nvrtc_nearest(int32_t capability, int32_t *nearest);

#endif
