/* What compiling and linking have in common: their libraries, architectures and logs. */
#ifndef CULVERT_MODULE_TOOLCHAIN_H
#define CULVERT_MODULE_TOOLCHAIN_H

#include "module/compile.h"
#include "module/hash.h"

enum { CULI_TOOL_FOLDERS = 2 };

typedef enum culi_tool_index { CULI_NVRTC, CULI_NVJITLINK } culi_tool_index;

typedef struct culi_tool {
    /* Differs between any two builds of the library, and any two forms of the cache. */
    culi_digest identity;
    /* The CUDA headers that were installed with it. The last may be NULL. */
    char *include_folders[CULI_TOOL_FOLDERS];
} culi_tool;

typedef struct culi_architecture {
    int32_t capability;
    /* "", or a letter as in "sm_90a". */
    char suffix[2];
} culi_architecture;

static inline culi_architecture culi_architecture_of(int32_t capability, bool specific) {
    return (culi_architecture){capability, {specific ? 'a' : '\0'}};
}

/* Loads the library. */
cul_status culi_tool_get(culi_tool_index index, const culi_tool **tool);

/* `name` is that of the options' field. */
cul_status culi_check_strings(const char *const *strings, size_t count, const char *name);

/* Adds to the build's log, as far as memory allows. */
void culi_build_log(culi_build *build, const char *text);

/* Fills the build from the cache, if the key is there. */
bool culi_build_from_cache(culi_build *build, const culi_digest *key);

/* Fails with CUL_ERROR_COMPILE, and quotes the log. */
cul_status culi_build_fail(const culi_build *build, const char *what);

/* Links through the cache, for `architecture` in place of the options' own. The build has no image
 * yet, and its log grows. */
cul_status culi_link_for(culi_architecture architecture, culi_image *const *inputs, size_t count,
                         const cul_link_options *options, culi_build *build);

#endif
