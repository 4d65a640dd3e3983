/* The cache key of a compilation: all that NVRTC is given, and each file that it could read. */
#ifndef CULVERT_MODULE_KEY_H
#define CULVERT_MODULE_KEY_H

#include "module/manifest.h"
#include "module/plan.h"

culi_key culi_key_of(const culi_tool *nvrtc, const culi_plan *plan);

#endif
