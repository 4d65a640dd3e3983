/* Modules: device code that is loaded on a device, and its kernels and globals. */
#ifndef CULVERT_MODULE_H
#define CULVERT_MODULE_H

#include <culvert/image.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cul_module_options {
    size_t size;
    /** For cul_leak_report() and messages. Copied. */
    const char *label;
} cul_module_options;

typedef struct cul_kernel_info {
    /** Set by the caller to the struct's size. */
    size_t size;
    /** The linker's name for it. Valid until the kernel is released. */
    const char *symbol;
    /** The handle that the module was loaded through; not a new hold. */
    cul_device device;
    /** -1 where the driver has no parameter table, as before CUDA 12.4. */
    int32_t parameter_count;
    /** What its registers and launch bounds allow. */
    int32_t max_threads_per_block;
    int32_t registers_per_thread;
    int32_t local_bytes_per_thread;
    int32_t static_shared_bytes;
    int32_t max_dynamic_shared_bytes;
    /** The cluster that its source demands, or zeros. */
    int32_t required_cluster[3];
} cul_kernel_info;

/* CUfunction and cudaFunction_t are pointers to this. */
struct CUfunc_st;

/** Loads a cubin, PTX or a fatbin, and keeps no pointer to it. Each load has its own globals. The
 *  driver may wait for running kernels.
 *  @param[out] module  Owned by the caller; end with cul_module_release(). */
CUL_API cul_status cul_module_load(cul_device device, const void *code, size_t bytes,
                                   const cul_module_options *options, cul_module *module);

/** Like cul_module_load(), from a file of up to 4 GiB. */
CUL_API cul_status cul_module_load_file(cul_device device, const char *path,
                                        const cul_module_options *options, cul_module *module);

/** Like cul_module_load(). The module knows the image's instantiations by name. */
CUL_API cul_status cul_module_load_image(cul_device device, cul_image image,
                                         const cul_module_options *options, cul_module *module);

/** The code is unloaded once no kernel, global, queued work or graph uses it. Does not wait. */
CUL_API cul_status cul_module_release(cul_module module);

/** Finds a kernel by its symbol, by an instantiation that was compiled, or by a C++ name such as
 *  "filters::blur" that only one kernel has. The message for a wrong name lists the right ones.
 *  The driver may wait for running kernels.
 *  @param[out] kernel  Keeps the module alive. Owned by the caller; end with cul_kernel_release().
 */
CUL_API cul_status cul_module_get_kernel(cul_module module, const char *name, cul_kernel *kernel);

/** Finds a `__device__`, `__constant__` or `__managed__` variable, named as a kernel would be.
 *  @param[out] buffer  Keeps the module alive. Owned by the caller; end with cul_buffer_release().
 */
CUL_API cul_status cul_module_get_global(cul_module module, const char *name, cul_buffer *buffer);

/** Queued launches and graphs are not disturbed. Does not wait. */
CUL_API cul_status cul_kernel_release(cul_kernel kernel);

/** @param[in,out] info  The caller sets `size`. */
CUL_API cul_status cul_kernel_get_info(cul_kernel kernel, cul_kernel_info *info);

/** The size of the parameter at `index`, counted from zero. */
CUL_API cul_status cul_kernel_parameter_size(cul_kernel kernel, size_t index, size_t *bytes);

/** How many blocks fit on one multiprocessor at once; zero if none does. A cooperative launch can
 *  have this many for each multiprocessor. */
CUL_API cul_status cul_kernel_occupancy(cul_kernel kernel, int32_t threads_per_block,
                                        size_t dynamic_shared_bytes, int32_t *blocks);

/** @param[out] native  Valid until the kernel is released. Wait for raw launches before that. */
CUL_API cul_status cul_kernel_native(cul_kernel kernel, struct CUfunc_st **native);

#ifdef __cplusplus
}
#endif

#endif
