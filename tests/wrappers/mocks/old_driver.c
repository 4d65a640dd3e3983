/* A driver of CUDA 11.8 with only a few functions. Its arguments choose its results. */
#include <cuda.h>

#include <stdatomic.h>

atomic_int mock_loads;

__attribute__((constructor)) static void count_load(void) {
    mock_loads++;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = 11080;
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned Flags) {
    return (CUresult)Flags;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    if (!dptr) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *dptr = 0x1000;
    return bytesize > 1 << 30 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev) {
    *pi = (int)attrib;
    return dev == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuModuleLoad(CUmodule *module, const char *fname) {
    *module = NULL;
    return fname ? CUDA_ERROR_FILE_NOT_FOUND : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamQuery(CUstream hStream) {
    (void)hStream;
    return CUDA_ERROR_NOT_READY;
}

CUresult cuStreamQuery_ptsz(CUstream hStream) {
    (void)hStream;
    return CUDA_SUCCESS;
}
