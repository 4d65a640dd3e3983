/* The kernels' fatbins and source, which kernels/embed.cmake puts into the library. */
#ifndef CULVERT_ALGORITHMS_EMBEDDED_H
#define CULVERT_ALGORITHMS_EMBEDDED_H

#include <culvert/compile.h>

typedef struct culi_precompiled {
    const char *instance;
    const char *symbol;
    const char *image;
    const size_t *image_size;
} culi_precompiled;

/* Ends with a zeroed entry. */
extern const culi_precompiled culi_precompiled_kernels[];

extern const cul_header culi_kernel_sources[];
extern const size_t culi_kernel_sources_count;

#endif
