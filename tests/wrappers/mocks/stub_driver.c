/* Answers as the toolkit's stub does. */
#include <cuda.h>

CUresult cuInit(unsigned Flags) {
    (void)Flags;
    return CUDA_ERROR_STUB_LIBRARY;
}
