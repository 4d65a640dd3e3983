#define CUDA_API_PER_THREAD_DEFAULT_STREAM

#include "mock.h"
#include "support/check.h"

#include <culvert/cuda.h>

Test(per_thread, the_macro_selects_the_per_thread_entry) {
    use_old_driver();
    ASSERT_OK(cul_cuStreamQuery(NULL)); /* The mock's ordinary entry says "not ready". */
}
