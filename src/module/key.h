/* The cache key of a compilation: all that NVRTC is given, and each file that it could read. */
#ifndef CULVERT_MODULE_KEY_H
#define CULVERT_MODULE_KEY_H

#include "module/manifest.h"
#include "module/plan.h"

culi_key culi_key_of(const culi_tool *nvrtc, const culi_plan *plan);

/* The path of a file that the log names and that begins with a byte order mark, or NULL. End it
 * with free(). */
char *culi_find_marked_file(const culi_plan *plan, const char *log);

#endif
