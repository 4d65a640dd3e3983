/* Loaded code, as the other cores see it. Call these with the device entered. */
#ifndef CULVERT_MODULE_MODULE_H
#define CULVERT_MODULE_MODULE_H

#include "module/compile.h"
#include "stream/resource.h"

#include <culvert/module.h>

typedef struct culi_module culi_module;

/* A kernel of a module, which owns it. It may use all of the device's shared memory, and clusters
 * of more than eight blocks, with no further set-up. */
typedef struct culi_function {
    culi_module *module;
    CUfunction native;
    CUkernel kernel;
    /* Whether its code can wait for the kernel before it. PTX for an older GPU has no such step. */
    bool can_overlap;
    bool parameters_read;
    /* Its `parameter_count` is that of `parameter_sizes`. */
    cul_kernel_info info;
    uint32_t *parameter_sizes;
    /* The name that it was first looked up by, for messages. */
    char *name;
    /* The last answer from the occupancy calculator, which belongs to shape.c. */
    _Atomic uint64_t best_block;
    struct culi_function *next;
} culi_function;

/* It holds a reference to its device, so a part that keeps one must drop it in its `stop`. */
struct culi_module {
    culi_resource resource;
    CUlibrary library;
    /* NULL for embedded code. */
    culi_image *image;
    culi_bytes code;
    pthread_mutex_t lock;
    culi_function *functions;
    /* The driver keeps these for as long as the library, and compiles PTX when it sees fit. */
    CUjit_option jit_options[2];
    void *jit_values[2];
    char jit_log[CUL_MESSAGE_SIZE];
};

/* What a kernel handle names. It holds a reference to the function's module, so queued work need
 * hold only the kernel. */
typedef struct culi_kernel {
    culi_resource resource;
    culi_function *function;
} culi_kernel;

/* Loads code that lasts as long as the process, without copying it. Gives one reference and no
 * handle. Fails with CUL_ERROR_INVALID_IMAGE if it has nothing that the device can run. */
cul_status culi_module_load_embedded(culi_device *device, const void *code, size_t bytes,
                                     culi_module **module);

/* Likewise, and adds a reference to the image. */
cul_status culi_module_load(culi_device *device, culi_image *image, culi_module **module);

/* Enters the device itself, loads the image and gives a handle. `label` may be NULL. */
cul_status culi_module_open(cul_device device, culi_image *image, const char *label,
                            cul_module *module);

/* culi_compile_aim(), culi_compile() and culi_module_load() in one. `log` may be NULL. */
cul_status culi_module_compile(culi_device *device, const char *source,
                               const cul_compile_options *options, culi_image *const *more,
                               size_t more_count, culi_module **module, char **log);

/* Takes NULL. */
static inline void culi_module_unref(culi_module *module) {
    culi_object_unref((culi_object *)module);
}

/* Finds a kernel as cul_module_get_kernel() does. Takes a lock and compares names, so keep the
 * result, which lives as long as the module. */
cul_status culi_module_function(culi_module *module, const char *name, culi_function **function);

/* Only checked launches need this. The driver marks the table's end with an error, which
 * compute-sanitizer reports. */
cul_status culi_function_read_parameters(culi_function *function);

void culi_functions_free(culi_function *first);

/* Adds to a driver's failure to load the module's code what was wrong with that code. */
cul_status culi_module_explain(const culi_module *module, cul_status status);

/* Looks up a module and enters its device. Undo it with culi_module_end(). */
cul_status culi_module_begin(cul_module handle, culi_module **module, culi_context *context);

/* Passes `status` on. */
cul_status culi_module_end(culi_module *module, const culi_context *context, cul_status status);

static inline cul_status culi_kernel_get(cul_kernel handle, culi_kernel **kernel) {
    return culi_object_get(handle.id, CULI_KERNEL, (void *)kernel);
}

static inline void culi_kernel_unref(culi_kernel *kernel) {
    culi_object_unref(&kernel->resource.object);
}

#endif
