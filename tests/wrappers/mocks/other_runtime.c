/* A runtime of CUDA 11.8, which no build matches. */
#include <stdlib.h>

int cudaRuntimeGetVersion(int *version) {
    *version = 11080;
    return 0;
}

int cudaDeviceSynchronize(void) {
    abort();
}
