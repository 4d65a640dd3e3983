// Many phases in one launch, each seeing all that the earlier ones wrote.
//
// A phase has as many tasks as the grid has blocks, and a block draws a ticket for each task. It
// waits only for earlier tickets, whose holders are running: a busy GPU can delay the kernel but
// never hang it. All blocks stop in the same phase, each with one of that phase's tasks.
#ifndef CULVERT_KERNELS_SORT_PHASES_CUH
#define CULVERT_KERNELS_SORT_PHASES_CUH

#include "sort/rows.cuh"

namespace culi::sorting {

struct phases {
    culi_sort_tickets *tickets;

    CUL_FN void begin() const {
        if (threadIdx.x == 0) {
            await(atomic_add(&tickets->drawn, 1));
        }
        __syncthreads();
    }

    // Reports the task done, and takes another.
    CUL_FN void advance() const {
        __syncthreads();
        if (threadIdx.x == 0) {
            const u32 ticket = atomic_add(&tickets->drawn, 1);
            fence();
            atomic_add(&tickets->done, 1);
            await(ticket);
        }
        __syncthreads();
    }

    // The last block to call this zeroes the first `bytes` at `tickets`.
    CUL_FN void leave(u32 bytes) const {
        __syncthreads();
        if (my_warp() == 0) {
            const bool last = threadIdx.x == 0 && atomic_add(&tickets->left, 1) == gridDim.x - 1;
            if (warp_any(last)) {
                for (u32 i = threadIdx.x; i < bytes / 4; i += warp_size) {
                    reinterpret_cast<u32 *>(tickets)[i] = 0;
                }
            }
        }
    }

  private:
    CUL_FN void await(u32 ticket) const {
        const u32 needed = ticket - ticket % gridDim.x;
        if (needed != 0) {
            while (load_relaxed(&tickets->done) < needed) {
                __nanosleep(40);
            }
            fence();
        }
        common().phase = ticket / gridDim.x;
        common().task = ticket - needed;
    }
};

} // namespace culi::sorting

#endif
