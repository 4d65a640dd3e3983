// PyTorch's C++ allocator behind two C functions. build_torch_pool compiles it on the GPU's host.
#if __has_include(<c10/cuda/CUDACachingAllocator.h>)

#include <c10/cuda/CUDACachingAllocator.h>

namespace pool = c10::cuda::CUDACachingAllocator;

extern "C" void *torch_pool_take(size_t bytes, cudaStream_t stream) {
    [[maybe_unused]] static const bool ready = (pool::init(c10::cuda::device_count()), true);
    return pool::raw_alloc_with_stream(bytes, stream);
}

extern "C" void torch_pool_give(void *block, cudaStream_t) {
    pool::raw_delete(block);
}

#endif
