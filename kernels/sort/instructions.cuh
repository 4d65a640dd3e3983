// Instruction sequences that the compiler does not find by itself.
#ifndef CULVERT_KERNELS_SORT_INSTRUCTIONS_CUH
#define CULVERT_KERNELS_SORT_INSTRUCTIONS_CUH

#include "entry.cuh"

namespace culi::sorting {

// threadIdx.x, read anew. The compiler would move all that follows from threadIdx.x out of the
// outermost loops, and then find no registers for it.
CUL_FN u32 me() {
    u32 index = 0;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
    __builtin_assume(index < 1024);
    return index;
}

// The lanes of a whole warp whose `value & bit` is the same as this one's.
CUL_FN u32 lanes_that_agree(u32 value, u32 bit) {
    u32 lanes = 0;
    asm volatile("{ .reg .pred set;\n"
                 "and.b32 %0, %1, %2;\n"
                 "setp.ne.u32 set, %0, 0;\n"
                 "vote.sync.ballot.b32 %0, set, 0xffffffff;\n"
                 "@!set not.b32 %0, %0; }"
                 : "=r"(lanes)
                 : "r"(value), "r"(bit));
    return lanes;
}

} // namespace culi::sorting

#endif
