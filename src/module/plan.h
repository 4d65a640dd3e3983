/* One run of NVRTC, worked out from the caller's options. */
#ifndef CULVERT_MODULE_PLAN_H
#define CULVERT_MODULE_PLAN_H

#include "base/vector.h"
#include "module/toolchain.h"

#include <culvert/compile.h>

/* How the flags say what to include first. */
#define CULI_PRELUDE_FLAG "--pre-include="

typedef struct culi_plan {
    const char *source;
    const char *name;
    /* For NVRTC, whole. */
    CULI_VECTOR(const char *) flags;
    /* The caller's, without the toolkit's. */
    CULI_VECTOR(cul_header) headers;
    /* A search tree of their names. */
    void *header_names;
    const char *const *instantiations;
    size_t instantiation_count;
    /* Where the flags tell it to search, and what they tell it to include first. */
    CULI_VECTOR(culi_bytes) folders;
    CULI_VECTOR(culi_bytes) preludes;
    culi_architecture architecture;
    /* What the caller gets, and what NVRTC makes on the way there. */
    cul_code_kind output;
    cul_code_kind compiled;
    bool cacheable;
    /* Whether the output records where its sources were. */
    bool debug;
    CULI_VECTOR(char *) owned;
} culi_plan;

/* The device toolkit, which is on every include path. */
extern const cul_header culi_toolkit_headers[] CULI_HIDDEN;
extern const size_t culi_toolkit_headers_count CULI_HIDDEN;

/* Checks the options. `plan` starts zeroed, and ends with culi_plan_free() however this goes. */
cul_status culi_plan_make(const culi_tool *nvrtc, const char *source,
                          const cul_compile_options *options, bool linked, culi_plan *plan);

/* Formats a string that lasts as long as the plan. */
__attribute__((format(printf, 3, 4))) cul_status culi_plan_own(culi_plan *plan, char **text,
                                                               const char *format, ...);

/* Copies neither string. */
cul_status culi_plan_add_header(culi_plan *plan, cul_header header);

bool culi_plan_has_header(const culi_plan *plan, const char *name);

void culi_plan_free(culi_plan *plan);

#endif
