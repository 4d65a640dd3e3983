/* What the cores and their tests take for granted of the driver, as tables. The same rows run on
 * the fake and on NVIDIA's, so a row that holds on only one of them is a fault of the fake. */
#ifndef CULVERT_TESTS_CONFORMANCE_CONFORMANCE_H
#define CULVERT_TESTS_CONFORMANCE_CONFORMANCE_H

#include "rig/make.h"

#define CODE(name) CUL_STATUS_CUDA(CUDA_ERROR_##name)

enum { PAGE = 2 << 20 };

/* One object of each kind, in the current context. A call that ends one sets it to zero. */
typedef struct world {
    CUcontext context;
    /* Both are non-blocking. */
    CUstream stream;
    CUstream other;
    /* It has timing, and has been reached. */
    CUevent event;
    /* Each has a page. `mapped` is the first of two reserved ones. */
    CUdeviceptr plain;
    CUdeviceptr mapped;
    CUdeviceptr managed;
    void *pinned;
    void *registered;
    /* It has `kernel`, which is "store", and the global "table". */
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    /* It has one empty node. */
    CUgraph graph;
    CUgraphExec executable;
    CUdeviceptr reservation;
} world;

world world_make(void);

void world_end(const world *ended);

CUmemAllocationProp page_properties(void);

/* Maps a new page for device 0. */
cul_status map_page(CUdeviceptr address);

cul_status launch_store(const world *in, unsigned threads, unsigned shared_bytes);

CUDA_MEMCPY3D flat_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes);

/* These two count and print a mismatch, and go on. */
void expect_status(const char *row, const char *column, cul_status got, cul_status expected);
void expect_number(const char *row, const char *column, long long got, long long expected);

void check_calls(void);

/* Afterwards the process cannot use the GPU. */
void check_calls_after_a_fault(void);

void check_facts(void);

void check_updates(void);

/* Resets device 0. */
void check_reset(void);

#endif
