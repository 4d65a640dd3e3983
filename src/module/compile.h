/* Compiling and linking through the cache. Needs no device. */
#ifndef CULVERT_MODULE_COMPILE_H
#define CULVERT_MODULE_COMPILE_H

#include "module/image.h"

#include <culvert/compile.h>

/* What a compiler gave. Start with a zeroed one, and end it with culi_build_end() however the call
 * went. */
typedef struct culi_build {
    culi_image *image;
    cul_origin origin;
    /* NULL if the compiler said nothing. */
    char *log;
} culi_build;

/* The options are of our own size, and give the capability. The source is also linked with `more`,
 * as with the options' `link`. */
cul_status culi_compile(const char *source, const cul_compile_options *options,
                        culi_image *const *more, size_t more_count, culi_build *build);

/* Sets the options' capability, unless it is given, to what suits a GPU of this capability: its
 * own, or PTX for the newest that the compiler knows. */
cul_status culi_compile_aim(int32_t capability, cul_compile_options *options);

/* Hands the log to `log`, which may be NULL, and drops the image. */
void culi_build_end(culi_build *build, char **log);

#endif
