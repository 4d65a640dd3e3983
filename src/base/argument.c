#include "base/argument.h"

#include <string.h>

/* No struct is near this size, so a larger one was never set. */
enum { LARGEST_STRUCT = 4096 };

static cul_status read_size(const void *theirs, size_t expected, size_t *size) {
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > LARGEST_STRUCT) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "the struct's `size` is %zu; set it to the struct's size, %zu", *size,
                         expected);
    }
    return CUL_OK;
}

cul_status culi_read_options(void *ours, size_t size, const void *theirs) {
    memset(ours, 0, size);
    if (theirs == NULL) {
        return CUL_OK;
    }
    size_t given;
    CUL_TRY(read_size(theirs, size, &given));
    for (size_t at = size; at < given; at++) {
        if (((const char *)theirs)[at] != 0) {
            return culi_fail(CUL_ERROR_UNSUPPORTED,
                             "the option at byte %zu needs a newer release of Culvert", at);
        }
    }
    memcpy(ours, theirs, given < size ? given : size);
    return CUL_OK;
}

cul_status culi_write_struct(void *theirs, const void *ours, size_t size) {
    size_t given;
    CUL_TRY(read_size(theirs, size, &given));
    memset(theirs, 0, given);
    memcpy(theirs, ours, given < size ? given : size);
    memcpy(theirs, &given, sizeof given);
    return CUL_OK;
}
