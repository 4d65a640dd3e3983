// Include this before CUB. CUB 3.2 marks some deduction guides __host__, which clang, and so the
// linter, refuses. An unmarked function is a host function anyway.
#ifndef CULVERT_BENCH_ALGORITHMS_CUB_FOR_CLANG_CUH
#define CULVERT_BENCH_ALGORITHMS_CUB_FOR_CLANG_CUH

#ifdef __clang__
#include <cuda/std/detail/__config>
#undef _CCCL_HOST
#define _CCCL_HOST
#endif

#endif
