// Copies from global to shared memory that run behind the thread that starts them.
//
// Addresses are aligned to the size of a copy. For bulk copies, they and the size are multiples
// of 16.
#ifndef CULVERT_DEVICE_ASYNC_COPY_CUH
#define CULVERT_DEVICE_ASYNC_COPY_CUH

#include <culvert/device/types.cuh>

/** 1 where the bulk copy engine exists: from sm_90 on. */
#if __CUDA_ARCH__ >= 900
#define CUL_HAS_BULK_COPY 1
#else
#define CUL_HAS_BULK_COPY 0
#endif

namespace cul {

/** The 32-bit address that PTX uses for a pointer into shared memory. */
CUL_FN u32 shared_address(const void *pointer) {
    return u32(__cvta_generic_to_shared(pointer));
}

/** Starts a copy of 4, 8 or 16 bytes. Before sm_80 it is an ordinary copy. */
template <int Bytes = 16>
CUL_FN void async_copy(void *shared, const void *global) {
#if __CUDA_ARCH__ >= 800
    if constexpr (Bytes == 16) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     :
                     : "r"(shared_address(shared)), "l"(global)
                     : "memory");
    } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                     :
                     : "r"(shared_address(shared)), "l"(global), "n"(Bytes)
                     : "memory");
    }
#else
    *static_cast<word_of<Bytes> *>(shared) = *static_cast<const word_of<Bytes> *>(global);
#endif
}

/** Makes one batch of this thread's async_copy() calls since the last batch. */
CUL_FN void async_commit() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" : : : "memory");
#endif
}

/** Waits until no more than this thread's `Pending` newest batches are unfinished. Other threads
 *  see the data after a barrier. */
template <int Pending = 0>
CUL_FN void async_wait() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" : : "n"(Pending) : "memory");
#endif
}

namespace detail {
// Neighbouring stretches of 2 MiB may be separate mappings, and memory checkers refuse one access
// that spans two. Calls `piece(offset, bytes)` for each side.
template <class Piece>
CUL_FN void split_at_mappings(const void *global, u32 bytes, Piece piece) {
    constexpr u32 mapping = 2 << 20;
    const u32 room = mapping - u32(reinterpret_cast<u64>(global) % mapping);
    piece(0, room < bytes ? room : bytes);
    if (room < bytes) {
        piece(room, bytes - room);
    }
}
} // namespace detail

/** Asks the L2 cache to fetch up to 2 MiB of global memory. Before sm_90 it does nothing. */
CUL_FN void bulk_prefetch([[maybe_unused]] const void *global, [[maybe_unused]] u32 bytes) {
#if CUL_HAS_BULK_COPY
    detail::split_at_mappings(global, bytes, [&](u32 offset, u32 size) {
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
                     :
                     : "l"(static_cast<const u8 *>(global) + offset), "r"(size));
    });
#endif
}

/** One bulk copy at a time, started by one thread and awaited by any. Declare it __shared__, and
 *  use it only where CUL_HAS_BULK_COPY is 1. */
class bulk_loader {
    u64 barrier;

  public:
    /** The thread that starts the copies calls this once, and a block barrier follows. */
    CUL_FN void init() {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;"
                     :
                     : "r"(shared_address(&barrier))
                     : "memory");
    }

    /** Earlier users of `shared` must have passed a barrier. At most 2^20 - 16 bytes. */
    CUL_FN void start(void *shared, const void *global, u32 bytes) {
        asm volatile("fence.proxy.async.shared::cta;\n"
                     "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                     :
                     : "r"(shared_address(&barrier)), "r"(bytes)
                     : "memory");
        detail::split_at_mappings(global, bytes, [&](u32 offset, u32 size) {
            asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                         " [%0], [%1], %2, [%3];"
                         :
                         : "r"(shared_address(shared) + offset),
                           "l"(static_cast<const u8 *>(global) + offset), "r"(size),
                           "r"(shared_address(&barrier))
                         : "memory");
        });
    }

    /** Waits for this loader's copy number `copy`, counted from 0. */
    CUL_FN void wait(u32 copy) {
        for (;;) {
            u32 done;
            asm volatile("{ .reg .pred p;\n"
                         "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;\n"
                         "selp.u32 %0, 1, 0, p; }"
                         : "=r"(done)
                         : "r"(shared_address(&barrier)), "r"(copy & 1)
                         : "memory");
            if (done != 0) {
                return;
            }
        }
    }
};

} // namespace cul

#endif
