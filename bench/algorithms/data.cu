#include "data.h"
#include "types.cuh"

#include <culvert/device/index.cuh>
#include <type_traits>

constexpr int blocks = 2048;
constexpr int threads = 256;

static __device__ double number_at(uint64_t i, uint64_t count, uint64_t bits, pattern what) {
    const double unit = double(bits >> 40) * 0x1p-24;
    const double fourth = unit * unit * unit * unit;
    switch (what.kind) {
    case UNIFORM:
        return unit;
    case AROUND_ZERO:
        return floor(unit * (2 * what.n + 1)) - what.n;
    case BELOW:
        return unit * what.n;
    case WHOLE_BELOW:
        return double(__umul64hi(bits, what.n));
    case SKEWED:
        return fourth * fourth * what.n;
    case ASCENDING:
        return count == 1 ? 0 : floor(double(i) * what.n / double(count - 1));
    case RUNS:
        return double(uint32_t(i) / what.n % 128);
    case SHUFFLED:
        // A prime above every count.
        return double(i * 2654435761u % count);
    default:
        return what.n;
    }
}

template <class T>
static __global__ void generate(T *output, uint64_t count, pattern what) {
    for (const uint64_t i : cul::grid_stride(count)) {
        uint64_t bits = (i + 1) * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits ^= bits >> 31;
        const double number = number_at(i, count, bits, what);
        if constexpr (std::is_integral_v<T>) {
            output[i] = what.kind == UNIFORM ? T(bits) : T(int64_t(number));
        } else {
            output[i] = T(number);
        }
    }
}

void data_generate(CUstream_st *stream, cul_span span, pattern what) {
    if (span.type == CUL_STRUCT) {
        span = cul_span_at(span.address, CUL_U32, 3 * span.count);
    }
    with_type<NUMBERS, i32, as<int64_t, CUL_I64>>(span.type, __func__, [&](auto choice) {
        using T = typename decltype(choice)::type;
        generate<<<blocks, threads, 0, stream>>>(static_cast<T *>(span.address), span.count, what);
        return cudaGetLastError();
    });
}

static __global__ void mark(uint8_t *bytes, const uint32_t *offsets, uint64_t segments) {
    for (uint64_t s = blockIdx.x; s < segments; s += gridDim.x) {
        for (const uint32_t i : cul::block_stride(offsets[s + 1] - offsets[s])) {
            bytes[offsets[s] + i] = s % 2;
        }
    }
}

void data_mark_segments(CUstream_st *stream, cul_span bytes, cul_span offsets) {
    mark<<<4 * blocks, cul::warp_size, 0, stream>>>(static_cast<uint8_t *>(bytes.address),
                                                    static_cast<const uint32_t *>(offsets.address),
                                                    offsets.count - 1);
}

template <class T>
static __global__ void compare(const T *ours, const T *theirs, uint64_t count, uint32_t *differs) {
    for (const uint64_t i : cul::grid_stride(count)) {
        bool same = ours[i] == theirs[i];
        if constexpr (std::is_same_v<T, float>) {
            same |= fabsf(ours[i] - theirs[i]) <= 1e-4f * theirs[i];
        }
        if (!same) {
            *differs = 1;
        }
    }
}

void data_compare(CUstream_st *stream, cul_span ours, const void *theirs, uint32_t *differs) {
    using words = as<uint32_t, CUL_STRUCT>;
    with_type<f32, WIDTHS, as<uint64_t, CUL_I64>, words>(ours.type, __func__, [&](auto choice) {
        using T = typename decltype(choice)::type;
        compare<<<blocks, threads, 0, stream>>>(
            static_cast<const T *>(ours.address), static_cast<const T *>(theirs),
            ours.count * ours.element_size / sizeof(T), differs);
        return cudaGetLastError();
    });
}
