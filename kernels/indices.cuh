// Indices, offsets and counts whose width is known only at run time.
#ifndef CULVERT_KERNELS_INDICES_CUH
#define CULVERT_KERNELS_INDICES_CUH

#include "arguments.h"
#include "entry.cuh"

#include <culvert/device/atomic.cuh>

namespace culi {

CUL_FN u64 read_index(const culi_indices &indices, u64 at) {
    if (indices.size == 8) {
        return pointer<const u64>(indices.address)[at];
    }
    return pointer<const u32>(indices.address)[at];
}

CUL_FN void write_index(const culi_indices &indices, u64 at, u64 value) {
    if (indices.size == 8) {
        pointer<u64>(indices.address)[at] = value;
    } else {
        pointer<u32>(indices.address)[at] = u32(value);
    }
}

CUL_FN void add_to_index(const culi_indices &indices, u64 at, u64 value) {
    if (indices.size == 8) {
        atomic_add(pointer<u64>(indices.address) + at, value);
    } else {
        atomic_add(pointer<u32>(indices.address) + at, u32(value));
    }
}

} // namespace culi

#endif
