/* Checks on what callers pass: pointers, and structs that begin with their size. */
#ifndef CULVERT_BASE_ARGUMENT_H
#define CULVERT_BASE_ARGUMENT_H

#include "base/error.h"

/* Returns from the enclosing function if the parameter is NULL. */
#define CULI_REQUIRE(pointer)                                                                      \
    do {                                                                                           \
        if (CULI_UNLIKELY((pointer) == NULL)) {                                                    \
            return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s is NULL", #pointer);                  \
        }                                                                                          \
    } while (0)

/* Copies the caller's options, of an older or newer size or NULL, over `ours`, which is zeroed
 * first. Refuses options that this release does not know. */
cul_status culi_read_options(void *ours, size_t size, const void *theirs);

/* Fills the caller's struct, whose first field gives its size, from `ours`. */
cul_status culi_write_struct(void *theirs, const void *ours, size_t size);

#endif
