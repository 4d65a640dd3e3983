/* The kernels' fatbins and source, which the build puts into the library. Each list ends with a
 * zeroed entry. */
#ifndef CULVERT_ALGORITHMS_EMBEDDED_H
#define CULVERT_ALGORITHMS_EMBEDDED_H

/* A zero byte lies at `end`. */
typedef struct culi_embedded_file {
    const char *name;
    const char *start;
    const char *end;
} culi_embedded_file;

typedef struct culi_precompiled {
    const char *instance;
    const char *symbol;
    int image;
} culi_precompiled;

extern const culi_embedded_file culi_kernel_images[];
extern const culi_embedded_file culi_kernel_sources[];
extern const culi_precompiled culi_precompiled_kernels[];

#endif
