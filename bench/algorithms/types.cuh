// From a cul_type to the C++ type.
#ifndef CULVERT_BENCH_ALGORITHMS_TYPES_CUH
#define CULVERT_BENCH_ALGORITHMS_TYPES_CUH

#include "peers.h"

#include <cstdio>
#include <cstdlib>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// A C++ type, and the element types that it stands for.
template <class T, cul_type... Types>
struct as {
    using type = T;

    static bool has(cul_type wanted) {
        return ((wanted == Types) || ...);
    }
};

using u8 = as<uint8_t, CUL_U8>;
using u16 = as<uint16_t, CUL_U16>;
using i32 = as<int32_t, CUL_I32>;
using u32 = as<uint32_t, CUL_U32>;
using u64 = as<uint64_t, CUL_U64>;
using f16 = as<__half, CUL_F16>;
using bf16 = as<__nv_bfloat16, CUL_BF16>;
using f32 = as<float, CUL_F32>;
using f64 = as<double, CUL_F64>;
using structs = as<triple, CUL_STRUCT>;

// Where elements are only moved, or are positive and compared, their bits will do.
using bits16 = as<uint16_t, CUL_U16, CUL_F16, CUL_BF16>;
using bits32 = as<uint32_t, CUL_I32, CUL_U32, CUL_F32>;
using bits64 = as<uint64_t, CUL_U64, CUL_F64>;

#define WIDTHS u8, bits16, bits32, bits64
#define NUMBERS u8, u16, u32, u64, f16, bf16, f32, f64

// Calls `work` with the choice that has `type`, and aborts unless that succeeds.
template <class... Choices, class Work>
void with_type(cul_type type, const char *name, Work work) {
    if (!((Choices::has(type) && work(Choices{}) == cudaSuccess) || ...)) {
        fprintf(stderr, "%s failed on type %d\n", name, int(type));
        abort();
    }
}

#endif
