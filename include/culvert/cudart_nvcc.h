/* Part of <culvert/cudart.h>.
 *
 * nvcc links a private copy of the runtime unless it is given `-cudart shared`, and a failed
 * <<<>>> launch leaves its error in that copy. So in code that nvcc compiles, the two wrappers
 * that read the last error ask the program's runtime as well as the one that Culvert loaded. */
#ifndef CULVERT_CUDART_NVCC_H
#define CULVERT_CUDART_NVCC_H

#ifdef __CUDACC__

#include <culvert/cudart.h>

static inline cul_status cul_last_error_of_both(const char *name, cudaError_t (*own)(void),
                                                cul_status (*wrapper)(void)) {
    const cudaError_t error = own();
    return error == cudaSuccess
               ? wrapper()
               : cul_status_report(cul_status_make(CUL_DOMAIN_CUDART, error), name);
}

#define cul_cudaGetLastError()                                                                     \
    cul_last_error_of_both("cudaGetLastError", cudaGetLastError, cul_cudaGetLastError)
#define cul_cudaPeekAtLastError()                                                                  \
    cul_last_error_of_both("cudaPeekAtLastError", cudaPeekAtLastError, cul_cudaPeekAtLastError)

#endif

#endif
