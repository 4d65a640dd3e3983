/* Compiling CUDA C++ at run time with NVRTC, linking with nvJitLink, and the cache of both.
 *
 * Each `log` may be NULL. Otherwise it gets the whole of what the compiler said, on success and on
 * failure, or NULL if it said nothing; end it with cul_log_free(). A failure's message holds the
 * log's first few thousand bytes. */
#ifndef CULVERT_COMPILE_H
#define CULVERT_COMPILE_H

#include <culvert/image.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A file that exists only in memory. */
typedef struct cul_header {
    /** As an #include spells it. */
    const char *name;
    const char *text;
} cul_header;

typedef struct cul_compile_options {
    size_t size;
    /** The module's label, and the log's name for source that is not from a file. */
    const char *name;
    /** NVRTC's options, one in each string, such as "-DTILE=32" or "-I/some folder". */
    const char *const *flags;
    size_t flag_count;
    /** Found before files on disk. So are Culvert's own, <culvert/device/...>. */
    const cul_header *headers;
    size_t header_count;
    /** Templates to instantiate, such as "scale<float>", and later to look up by that text. */
    const char *const *instantiations;
    size_t instantiation_count;
    /** Images to link the source with, as by cul_image_link(). */
    const cul_image *link;
    size_t link_count;
    /** The architecture, as in cul_device_properties. For a module, zero means its device's. */
    int32_t capability;
    /** Whether to use what only that very architecture has, as "sm_90a" does. */
    bool specific;
    /** Whether to leave the cache out, for both reading and writing. */
    bool uncached;
    /** Any kind but a fatbin. */
    cul_code_kind output;
} cul_compile_options;

typedef struct cul_link_options {
    size_t size;
    /** nvJitLink's options, one in each string. */
    const char *const *flags;
    size_t flag_count;
    /** Zero means the highest among the inputs. */
    int32_t capability;
    /** As in cul_compile_options. */
    bool specific;
    bool uncached;
    /** A cubin, or PTX if all inputs are LTO-IR. */
    cul_code_kind output;
} cul_link_options;

typedef struct cul_cache_options {
    size_t size;
    /** NULL means $CULVERT_CACHE_DIR, or else "culvert" in the user's XDG cache folder. Copied. */
    const char *folder;
    /** The bound on the folder's entries. Zero means 1 GiB. */
    uint64_t disk_bytes;
    /** The bound on the entries in memory. Zero means 64 MiB. */
    uint64_t memory_bytes;
    bool no_disk;
    bool no_memory;
} cul_cache_options;

/** Compiles source for the device, or finds it in the cache, and loads it as cul_module_load()
 * does.
 *  @param[out] module  Owned by the caller; end with cul_module_release(). */
CUL_API cul_status cul_module_compile(cul_device device, const char *source,
                                      const cul_compile_options *options, cul_module *module,
                                      char **log);

/** Like cul_module_compile(), from a UTF-8 file, which may include the files beside it. */
CUL_API cul_status cul_module_compile_file(cul_device device, const char *path,
                                           const cul_compile_options *options, cul_module *module,
                                           char **log);

/** Compiles source, or finds it in the cache. Needs no GPU, so the options give the capability.
 *  @param[out] image  Owned by the caller; end with cul_image_release(). */
CUL_API cul_status cul_image_compile(const char *source, const cul_compile_options *options,
                                     cul_image *image, char **log);

/** Like cul_image_compile(), from a UTF-8 file, which may include the files beside it. */
CUL_API cul_status cul_image_compile_file(const char *path, const cul_compile_options *options,
                                          cul_image *image, char **log);

/** Links LTO-IR, PTX, relocatable cubins and fatbins of those into one cubin, which knows the
 *  instantiations of them all. Needs no GPU.
 *  @param[out] image  Owned by the caller; end with cul_image_release(). */
CUL_API cul_status cul_image_link(const cul_image *inputs, size_t count,
                                  const cul_link_options *options, cul_image *image, char **log);

/** Takes NULL. */
CUL_API void cul_log_free(char *log);

/** Sets up the process's cache afresh, and forgets the entries in memory. Needed only to change
 *  the defaults. */
CUL_API cul_status cul_cache_configure(const cul_cache_options *options);

/** Removes every entry, in memory and on disk. Images and modules are not disturbed. */
CUL_API cul_status cul_cache_clear(void);

#ifdef __cplusplus
}
#endif

#endif
