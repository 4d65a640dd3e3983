#include "blocks.cuh"
#include "cub_for_clang.cuh"

#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

// CUB's storage needs a barrier before it is used again.
template <cub::BlockReduceAlgorithm Algorithm>
struct cub_reduction {
    using collective = cub::BlockReduce<float, threads, Algorithm>;
    using storage = typename collective::TempStorage;

    __device__ static void run(storage &shared, float (&items)[1]) {
        const float total = collective(shared).Sum(items[0]);
        items[0] = threadIdx.x == 0 ? total : items[0];
        __syncthreads();
    }
};

template <cub::BlockScanAlgorithm Algorithm>
struct cub_scan {
    using collective = cub::BlockScan<uint32_t, threads, Algorithm>;
    using storage = typename collective::TempStorage;

    __device__ static void run(storage &shared, uint32_t (&items)[1]) {
        collective(shared).InclusiveSum(items[0], items[0]);
        __syncthreads();
    }
};

template <int Bits>
struct cub_radix_sort {
    using collective = cub::BlockRadixSort<uint32_t, threads, sort_items, cub::NullType, Bits>;
    using storage = typename collective::TempStorage;

    __device__ static void run(storage &shared, uint32_t (&keys)[sort_items]) {
        scramble(keys);
        collective(shared).Sort(keys);
        __syncthreads();
    }
};

struct cub_merge_sort {
    using collective = cub::BlockMergeSort<uint32_t, threads, sort_items>;
    using storage = collective::TempStorage;

    __device__ static void run(storage &shared, uint32_t (&keys)[sort_items]) {
        scramble(keys);
        collective(shared).Sort(keys, cuda::std::less<>{});
        __syncthreads();
    }
};

std::vector<block_kernel> cub_reductions() {
    return {repeat<cub_reduction<cub::BLOCK_REDUCE_WARP_REDUCTIONS>, float, 1>,
            repeat<cub_reduction<cub::BLOCK_REDUCE_RAKING>, float, 1>,
            repeat<cub_reduction<cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>, float, 1>};
}

std::vector<block_kernel> cub_scans() {
    return {repeat<cub_scan<cub::BLOCK_SCAN_RAKING>, uint32_t, 1>,
            repeat<cub_scan<cub::BLOCK_SCAN_RAKING_MEMOIZE>, uint32_t, 1>,
            repeat<cub_scan<cub::BLOCK_SCAN_WARP_SCANS>, uint32_t, 1>};
}

std::vector<block_kernel> cub_sorts() {
    return {repeat<cub_radix_sort<4>, uint32_t, sort_items>,
            repeat<cub_radix_sort<5>, uint32_t, sort_items>,
            repeat<cub_merge_sort, uint32_t, sort_items>};
}
