/* The paths that NVRTC tries for an #include, in its order. */
#ifndef CULVERT_MODULE_SEARCH_H
#define CULVERT_MODULE_SEARCH_H

#include "module/directives.h"
#include "module/plan.h"

#include <limits.h>

typedef struct culi_search {
    const culi_plan *plan;
    /* The path or the name of the text that has the directive. */
    const char *includer;
    culi_include include;
    /* Where it goes on: zero beside the includer, and from one in the plan's folders. */
    size_t place;
} culi_search;

/* Writes the next path, or returns false. A header in memory has none. */
bool culi_search_next(culi_search *search, char path[PATH_MAX]);

/* With its last slash; empty for the working folder. */
culi_bytes culi_folder_of(const char *path);

#endif
