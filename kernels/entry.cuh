// How a kernel struct becomes an entry point.
//
// A kernel is a struct with `arguments`, `threads`, `blocks` (how many should fit on a
// multiprocessor) and `run(arguments, state)`. The build and the run-time compiler both wrap it
// with the macros here, so one source serves both.
#ifndef CULVERT_KERNELS_ENTRY_CUH
#define CULVERT_KERNELS_ENTRY_CUH

#include <culvert/device/half.cuh>
#include <culvert/device/math.cuh>

namespace culi {

using namespace cul;
// Instances name these, and a user's source may define the same names differently.
using cul::bf16, cul::f16, cul::f32, cul::f64;
using cul::i16, cul::i32, cul::i64, cul::i8;
using cul::u16, cul::u32, cul::u64, cul::u8;

// The states of the user's operators, one after the other.
using user_state = const u8 *;

template <int Bytes>
struct alignas(16) state_bytes {
    u8 bytes[Bytes];
};

// An element of which we know only the size.
template <int Size, int Alignment>
struct blob {
    word_of<Alignment> words[Size / Alignment];
};

template <class T>
CUL_FN T *pointer(u64 address) {
    T *result = reinterpret_cast<T *>(address);
    __builtin_assume(__isGlobal(result));
    return result;
}

#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ / 100 == 10
constexpr int resident_threads = 2048;
#elif __CUDA_ARCH__ > 800
constexpr int resident_threads = 1536;
#else
constexpr int resident_threads = 1024;
#endif

template <class Kernel>
constexpr int resident_blocks = cul::clamp(resident_threads / Kernel::threads, 1, Kernel::blocks);

template <class Kernel>
CUL_FN auto prepare(const typename Kernel::arguments &arguments, int)
    -> decltype(Kernel::prepare(arguments)) {
    Kernel::prepare(arguments);
}

template <class Kernel>
CUL_FN void prepare(const typename Kernel::arguments &, long) {}

// Launches overlap the end of the kernel before, which hides most of their latency. A kernel's
// `prepare`, if it has one, runs during that overlap: it may prefetch, but not read or write.
// A kernel of one thread, such as a sleep, does not have the next one fill the GPU and wait.
template <class Kernel>
CUL_FN void enter(const typename Kernel::arguments &arguments, user_state state) {
    prepare<Kernel>(arguments, 0);
    wait_for_previous_kernel();
    if constexpr (Kernel::threads > 1) {
        allow_next_kernel();
    }
    Kernel::run(arguments, state);
}

} // namespace culi

#define CULI_ENTRY(symbol, ...)                                                                    \
    using symbol##_kernel = __VA_ARGS__;                                                           \
    extern "C" __global__ void __launch_bounds__(symbol##_kernel::threads,                         \
                                                 resident_blocks<symbol##_kernel>) symbol

#define CULI_KERNEL(symbol, ...)                                                                   \
    CULI_ENTRY(symbol,                                                                             \
               __VA_ARGS__)(const __grid_constant__ symbol##_kernel::arguments arguments) {        \
        enter<symbol##_kernel>(arguments, nullptr);                                                \
    }

#define CULI_KERNEL_WITH_STATE(symbol, size, ...)                                                  \
    CULI_ENTRY(symbol, __VA_ARGS__)(const __grid_constant__ symbol##_kernel::arguments arguments,  \
                                    const __grid_constant__ state_bytes<size> state) {             \
        enter<symbol##_kernel>(arguments, state.bytes);                                            \
    }

#endif
