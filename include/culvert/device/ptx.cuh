// Single PTX instructions that CUDA C++ has no builtin for: special registers, clocks, ordered
// loads and stores, and conversions.
#ifndef CULVERT_DEVICE_PTX_CUH
#define CULVERT_DEVICE_PTX_CUH

#include <culvert/device/types.cuh>

namespace cul {

// NOLINTBEGIN(bugprone-macro-parentheses): these macros take types and keywords.
#define CULI_REGISTER(type, name, constraint, qualifier, instruction)                              \
    CUL_FN type name() {                                                                           \
        type value;                                                                                \
        asm qualifier(instruction : constraint(value));                                            \
        return value;                                                                              \
    }

/** Masks of the lanes below, up to, at, from and above the calling one. */
CULI_REGISTER(u32, lanes_below, "=r", , "mov.u32 %0, %%lanemask_lt;")
CULI_REGISTER(u32, lanes_up_to, "=r", , "mov.u32 %0, %%lanemask_le;")
CULI_REGISTER(u32, lane_bit, "=r", , "mov.u32 %0, %%lanemask_eq;")
CULI_REGISTER(u32, lanes_from, "=r", , "mov.u32 %0, %%lanemask_ge;")
CULI_REGISTER(u32, lanes_above, "=r", , "mov.u32 %0, %%lanemask_gt;")
/** The multiprocessor that runs this thread now, and a bound on those numbers. */
CULI_REGISTER(u32, sm_id, "=r", volatile, "mov.u32 %0, %%smid;")
CULI_REGISTER(u32, sm_id_limit, "=r", , "mov.u32 %0, %%nsmid;")
/** The shared memory that the launch asked for. */
CULI_REGISTER(u32, dynamic_shared_bytes, "=r", , "mov.u32 %0, %%dynamic_smem_size;")
/** This multiprocessor's cycle counter. */
CULI_REGISTER(u64, clock_cycles, "=l", volatile, "mov.u64 %0, %%clock64;")
/** The device's wall clock. It may advance in steps of a microsecond. */
CULI_REGISTER(u64, clock_nanoseconds, "=l", volatile, "mov.u64 %0, %%globaltimer;")

namespace detail {
CULI_REGISTER(u32, lane_register, "=r", , "mov.u32 %0, %%laneid;")
} // namespace detail

#undef CULI_REGISTER

/** Asks the L2 cache to fetch the line that holds a global address. */
CUL_FN void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/** Orders this thread's earlier accesses before its later ones, for the whole device. With a
 *  relaxed store after it, it releases; with a relaxed load before it, it acquires. */
CUL_FN void fence() {
    asm volatile("fence.acq_rel.gpu;" : : : "memory");
}

/** In a kernel launched to overlap the one before it (sm_90 on), waits until that one has ended
 *  and its writes are visible. Otherwise it does nothing. */
CUL_FN void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

/** Once every block has called this, a kernel launched to overlap this one may start. */
CUL_FN void allow_next_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

namespace detail {

#define CULI_RELAXED(type, suffix, out, in)                                                        \
    CUL_FN type load_relaxed_word(const type *address) {                                           \
        conditional<sizeof(type) == 1, u16, type> value;                                           \
        asm volatile("ld.relaxed.gpu." suffix " %0, [%1];"                                         \
                     : out(value)                                                                  \
                     : "l"(address)                                                                \
                     : "memory");                                                                  \
        return type(value);                                                                        \
    }                                                                                              \
    CUL_FN void store_relaxed_word(type *address, type value) {                                    \
        const conditional<sizeof(type) == 1, u16, type> held = value;                              \
        asm volatile("st.relaxed.gpu." suffix " [%0], %1;" : : "l"(address), in(held) : "memory"); \
    }
CULI_RELAXED(u8, "u8", "=h", "h")
CULI_RELAXED(u16, "u16", "=h", "h")
CULI_RELAXED(u32, "u32", "=r", "r")
CULI_RELAXED(u64, "u64", "=l", "l")
#undef CULI_RELAXED
// NOLINTEND(bugprone-macro-parentheses)

CUL_FN f32 f16_to_f32(u16 bits) {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

CUL_FN u16 f32_to_f16(f32 value) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

} // namespace detail
} // namespace cul

#endif
