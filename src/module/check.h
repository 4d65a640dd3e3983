/* The checks of a user's launch, for streams and graphs alike. */
#ifndef CULVERT_MODULE_CHECK_H
#define CULVERT_MODULE_CHECK_H

#include "module/shape.h"

/* A kernel's parameters take at most 32764 bytes. */
enum { CULI_PARAMETER_BYTES = 32764 };

typedef struct culi_checked {
    /* Is given the kernel and then each buffer, and takes over a reference even when it fails. */
    cul_status (*keep)(void *keeper, culi_resource *resource);
    void *keeper;
    /* The caller gives one of each for every argument. A parameter comes to point to its
     * argument's value, or else to its address. */
    void **parameters;
    CUdeviceptr *addresses;

    /* Lives as long as what was kept. */
    const culi_function *function;
    culi_shape shape;
} culi_checked;

/* Refuses a list that is not there, or that no kernel could take. */
static inline cul_status culi_check_argument_list(const cul_argument *arguments, size_t count) {
    if (CULI_UNLIKELY(count > CULI_PARAMETER_BYTES)) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "no kernel takes %zu arguments", count);
    }
    if (count != 0) {
        CULI_REQUIRE(arguments);
    }
    return CUL_OK;
}

/* The list has been checked, and the device is entered. Takes over a reference to the kernel. */
cul_status culi_check_launch(culi_device *device, culi_kernel *kernel,
                             const cul_launch_config *config, const cul_argument *arguments,
                             size_t count, culi_checked *checked);

#endif
