/* Images: device code in host memory. They belong to no device, and need no driver. */
#ifndef CULVERT_IMAGE_H
#define CULVERT_IMAGE_H

#include <culvert/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Immutable device code, with the symbols of the instantiations that were compiled into it. */
typedef struct cul_image {
    uint64_t id;
} cul_image;

typedef enum cul_code_kind {
    /** Machine code for one architecture. */
    CUL_CODE_CUBIN = 0,
    /** Text that the driver compiles for its own or any later architecture. */
    CUL_CODE_PTX,
    /** Input to cul_image_link(), which optimises across images. */
    CUL_CODE_LTO_IR,
    /** A container of the other kinds, as from `nvcc -fatbin`. */
    CUL_CODE_FATBIN
} cul_code_kind;

/** Where a call found the code. */
typedef enum cul_origin {
    CUL_ORIGIN_CALLER = 0,
    CUL_ORIGIN_COMPILER,
    CUL_ORIGIN_MEMORY_CACHE,
    CUL_ORIGIN_DISK_CACHE
} cul_origin;

typedef struct cul_image_info {
    /** Set by the caller to the struct's size. */
    size_t size;
    /** Valid until the image is released. A zero byte follows it. */
    const void *code;
    uint64_t bytes;
    cul_code_kind kind;
    /** As in cul_device_properties. A fatbin gives its highest; zero if the code does not say. */
    int32_t capability;
    cul_origin origin;
} cul_image_info;

/** Copies and checks a cubin, PTX, LTO-IR or a fatbin. PTX needs no terminator.
 *  @param[out] image  Owned by the caller; end with cul_image_release(). */
CUL_API cul_status cul_image_create(const void *code, size_t bytes, cul_image *image);

/** Like cul_image_create(), from a file of up to 4 GiB. */
CUL_API cul_status cul_image_read(const char *path, cul_image *image);

/** Modules that were loaded from it are not disturbed. */
CUL_API cul_status cul_image_release(cul_image image);

/** @param[in,out] info  The caller sets `size`. */
CUL_API cul_status cul_image_get_info(cul_image image, cul_image_info *info);

/** The symbol that one of cul_compile_options' `instantiations` became.
 *  @param[out] symbol  Valid until the image is released. */
CUL_API cul_status cul_image_get_symbol(cul_image image, const char *instantiation,
                                        const char **symbol);

#ifdef __cplusplus
}
#endif

#endif
