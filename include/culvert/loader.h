/* Asks about NVIDIA's libraries, which Culvert loads on first use. Needs no CUDA header. */
#ifndef CULVERT_LOADER_H
#define CULVERT_LOADER_H

#include <culvert/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Culvert's version, such as "0.1.0". The string is static. Pure. */
CUL_API const char *cul_version(void);

/** The CUDA release whose headers the library was built with, as in CUDA_VERSION: 13020 is 13.2.
 *  It decides the wrappers' signatures and layouts. Pure. */
CUL_API int cul_built_cuda_version(void);

/** The name of a library that this build wraps, such as "cuda" or "nvrtc", or NULL if `index` is
 *  past the last. The string is static. Pure. */
CUL_API const char *cul_nvidia_library_name(size_t index);

/** The release of a library's headers that this build wraps, or 0 if it has no such library. That
 *  is cul_built_cuda_version(), except for a library with numbers of its own: NCCL 2.28 is 2280.
 *  Pure. */
CUL_API int cul_nvidia_library_built_version(const char *name);

/** Loads one of NVIDIA's libraries now, unless it is loaded already. Any thread.
 *
 *  @param[out] path     The file that was loaded, valid until the process ends. May be NULL.
 *  @param[out] version  Its CUDA release as in CUDA_VERSION, or 0 if it does not say. May be NULL.
 */
CUL_API cul_status cul_nvidia_library_load(const char *name, const char **path, int *version);

/** Whether the wrapper of a function, such as "cuMemAlloc", would reach NVIDIA's code. Loads the
 *  function's library. Sets no message and calls no hook. Any thread. */
CUL_API bool cul_function_available(const char *name);

typedef void (*cul_function)(void);

/** NVIDIA's own entry point behind a wrapper, to be cast to its type, or else the failure that the
 *  wrapper would give. "NAME_ptsz" is NAME's per-thread variant. Any thread. */
CUL_API cul_status cul_function_address(const char *name, cul_function *address);

#ifdef __cplusplus
}
#endif

#endif
