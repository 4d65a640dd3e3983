/* Handles, and the rules that every core shares.
 *
 * A handle is a plain value, and zero is never valid. A released handle, or one of another kind,
 * gives CUL_ERROR_INVALID_HANDLE. Every function may be called from any thread, and leaves that
 * thread's current CUDA context as it was. A call that fails takes nothing over and never calls
 * back. An options pointer may be NULL; otherwise set its `size` to the struct's, and leave zero in
 * each field that should have its default. */
#ifndef CULVERT_HANDLES_H
#define CULVERT_HANDLES_H

#include <culvert/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A hold on one GPU, with its own memory pool. */
typedef struct cul_device {
    uint64_t id;
} cul_device;

/** A queue of work on a device. */
typedef struct cul_stream {
    uint64_t id;
} cul_stream;

/** A point in a stream's work. */
typedef struct cul_event {
    uint64_t id;
} cul_event;

/** A run of memory that a device can reach. */
typedef struct cul_buffer {
    uint64_t id;
} cul_buffer;

/** Device code, loaded on one device. */
typedef struct cul_module {
    uint64_t id;
} cul_module;

/** One kernel of a module. */
typedef struct cul_kernel {
    uint64_t id;
} cul_kernel;

/** A description of work, and of the order within it. */
typedef struct cul_graph {
    uint64_t id;
} cul_graph;

/** One step of a graph. */
typedef struct cul_node {
    uint64_t id;
} cul_node;

/** A graph made ready to launch. */
typedef struct cul_executable {
    uint64_t id;
} cul_executable;

/* CUstream and cudaStream_t are pointers to the first of these, and likewise for the rest. */
struct CUstream_st;
struct CUevent_st;
struct CUctx_st;
struct CUgraph_st;

/** As a timeout in nanoseconds: no limit. Any negative timeout means the same. */
enum { CUL_FOREVER = -1 };

/** Ends the life of the data that was handed over with it. Runs exactly once, on Culvert's
 *  callback thread, and may call the library. */
typedef void (*cul_release_fn)(void *data);

#ifdef __cplusplus
}
#endif

#endif
