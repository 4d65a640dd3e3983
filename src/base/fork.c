#include "base/fork.h"

bool culi_is_forked_child;

cul_status culi_fail_forked(void) {
    return culi_fail(CUL_ERROR_FORKED,
                     "CUDA cannot be used in a child of fork() once the parent has used it; "
                     "fork before the first call, or start the child with exec");
}
