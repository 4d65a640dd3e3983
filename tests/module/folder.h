/* A scratch working folder, with a cache in it, for tests of compiling. */
#ifndef CULVERT_TESTS_MODULE_FOLDER_H
#define CULVERT_TESTS_MODULE_FOLDER_H

#include "support/check.h"

#include <culvert/culvert.h>

#define OPTIONS(...)                                                                               \
    (&(cul_compile_options){.size = sizeof(cul_compile_options), .capability = 80, __VA_ARGS__})
#define COUNTED(type, ...)                                                                         \
    (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__}) / sizeof(type)
#define STRINGS(...)                                                                               \
    (const char *const[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)

#define CACHE_FOLDER "caché"
#define ENTRY_FOLDER CACHE_FOLDER "/kernels"

/* Its path has spaces and accents. */
void folder_enter(void);

void folder_leave(void);

/* Makes the file's folder, one level deep. */
void write_file(const char *path, const char *text);

/* Where the image came from. */
cul_origin compile_from(const char *source, const cul_compile_options *options);

/* Compiles `value` as the initial value of a global, and reads that back from the PTX.
 * `origin` may be NULL. */
long compile_value(const char *prelude, const char *value, const cul_compile_options *options,
                   cul_origin *origin);

cul_image_info info_of(cul_image image);

#endif
