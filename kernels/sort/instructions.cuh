// Instruction sequences that the compiler does not find by itself.
#ifndef CULVERT_KERNELS_SORT_INSTRUCTIONS_CUH
#define CULVERT_KERNELS_SORT_INSTRUCTIONS_CUH

#include "entry.cuh"

#include <culvert/device/async_copy.cuh>

namespace culi::sorting {

// threadIdx.x, read anew. The compiler would move all that follows from threadIdx.x out of the
// outermost loops, and then find no registers for it.
CUL_FN u32 me() {
    u32 index = 0;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
    __builtin_assume(index < 1024);
    return index;
}

// The value, but the compiler no longer knows how it came about, and so cannot spread its terms
// over every use.
CUL_FN u32 opaque(u32 value) {
    asm("" : "+r"(value));
    return value;
}

CUL_FN u64 opaque(u64 value) {
    asm("" : "+l"(value));
    return value;
}

// The lanes of a whole warp whose `value & bit` is the same as this one's. `minus_one` must be
// unknown to the compiler: the negation is then a multiplication, whose pipeline has less to do.
CUL_FN u32 lanes_that_agree(u32 value, u32 bit, u32 minus_one) {
    u32 lanes = 0;
    asm volatile("{ .reg .pred set;\n"
                 "and.b32 %0, %1, %2;\n"
                 "setp.ne.u32 set, %0, 0;\n"
                 "vote.sync.ballot.b32 %0, set, 0xffffffff;\n"
                 "@!set mad.lo.u32 %0, %0, %3, %3; }"
                 : "=r"(lanes)
                 : "r"(value), "r"(bit), "r"(minus_one));
    return lanes;
}

CUL_FN void add_if(bool condition, f32 &sum, f32 term) {
    asm("{ .reg .pred set;\n"
        "setp.ne.u32 set, %1, 0;\n"
        "@set add.f32 %0, %0, %2; }"
        : "+f"(sum)
        : "r"(u32(condition)), "f"(term));
}

CUL_FN u32 and_of_three(u32 x, u32 y, u32 z) {
    u32 result = 0;
    asm("lop3.b32 %0, %1, %2, %3, 0x80;" : "=r"(result) : "r"(x), "r"(y), "r"(z));
    return result;
}

// Bulk stores run behind the thread that starts them. Without the copy engine the fences and waits
// do nothing.

// Every thread that wrote what a bulk store reads calls this, before a barrier.
CUL_FN void release_to_bulk_stores() {
#if CUL_HAS_BULK_COPY
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
#endif
}

// Orders this thread's ordinary accesses to global memory and bulk stores.
CUL_FN void fence_bulk_stores() {
#if CUL_HAS_BULK_COPY
    asm volatile("fence.proxy.async;" : : : "memory");
#endif
}

// The addresses and the size are multiples of 16.
CUL_FN void start_bulk_store(void *global, const void *shared, u32 bytes) {
    detail::split_at_mappings(global, bytes, [&](u32 offset, u32 size) {
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;\n"
                     "cp.async.bulk.commit_group;"
                     :
                     : "l"(static_cast<u8 *>(global) + offset),
                       "r"(shared_address(shared) + offset), "r"(size)
                     : "memory");
    });
}

// Waits until this thread's bulk stores have read their shared memory.
CUL_FN void await_bulk_reads() {
#if CUL_HAS_BULK_COPY
    asm volatile("cp.async.bulk.wait_group.read 0;" : : : "memory");
#endif
}

CUL_FN void await_bulk_stores() {
#if CUL_HAS_BULK_COPY
    asm volatile("cp.async.bulk.wait_group 0;" : : : "memory");
#endif
    fence_bulk_stores();
}

} // namespace culi::sorting

#endif
