/* What a test can ask of the fake driver: `fake()->hold(stream)`.
 *
 * The fake runs no kernels, but it performs copies, memsets and host functions, late and in a
 * seeded random order that respects streams and events. Its devices are in hardware.h. The host
 * cannot touch its device memory. It recycles handles and addresses as soon as it can.
 *
 * What NVIDIA leaves undefined is a violation here, which prints its cause and aborts: a dead
 * handle, work for a context that is not current, a copy that leaves its allocation, unmapping
 * memory that queued work uses, a call from a host function. */
#ifndef CULVERT_TESTS_FAKE_FAKE_H
#define CULVERT_TESTS_FAKE_FAKE_H

#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* What callers have made and not yet ended. */
typedef struct fake_counts {
    size_t contexts;
    size_t retains;
    size_t streams;
    size_t events;
    size_t modules;
    size_t graphs;
    size_t executables;
    size_t user_objects;
    /* Device, managed, pinned, registered and imported memory, and cuMemCreate's. */
    size_t allocations;
    size_t reservations;
    size_t mappings;
    size_t device_bytes;
    size_t pinned_bytes;
} fake_counts;

enum { FAKE_ALL_DEVICES = -1, FAKE_ARGUMENT_BYTES = 4096 };

typedef struct fake_launch {
    char name[256];
    unsigned grid[3];
    unsigned block[3];
    unsigned cluster[3];
    unsigned shared_bytes;
    bool cooperative;
    /* Whether it may start before the kernel before it has ended. */
    bool overlaps;
    /* Laid out as the kernel takes them. Known only for kernels that were loaded from PTX. */
    size_t argument_bytes;
    unsigned char arguments[FAKE_ARGUMENT_BYTES];
} fake_launch;

typedef struct fake_control {
    /* Stops the stream at the end of its present work, until let_go() gets the result. The default
     * streams' handles need a current context. */
    uint64_t (*hold)(CUstream stream);
    void (*let_go)(uint64_t hold);
    /* Queues what a kernel's trap does: a sticky CUDA_ERROR_LAUNCH_FAILED for the device. */
    void (*fault)(CUstream stream);

    /* While paused, work runs only in step(), in calls that wait, and a little after each query
     * that finds it unfinished. So a seed fixes its order. */
    void (*pause)(bool paused);
    void (*seed)(uint64_t seed);
    /* Runs up to `count` pieces of work, and gives how many it ran. */
    size_t (*step)(size_t count);
    /* Runs all that is not held, and waits for host functions and user objects' destructors. */
    void (*settle)(void);

    /* Makes the `nth` call from now (from 1) of that function, or with NULL of any, do nothing and
     * give `result`. Zero cancels. Names here have no suffix such as "_v2". */
    void (*fail)(const char *name, uint64_t nth, CUresult result);
    /* The function that the last fail() hit, or NULL. */
    const char *(*failed)(void);
    /* Calls so far of that function, or with NULL of all. */
    uint64_t (*calls)(const char *name);
    /* This thread's calls so far that wait for the GPU, whether or not it was busy. */
    uint64_t (*waits)(void);
    /* The threads that are blocked on the GPU now. */
    size_t (*waiting)(void);

    /* Graphs, executables, user objects, libraries and reservations belong to no one device. */
    fake_counts (*counts)(int ordinal);
    void (*set_memory)(int ordinal, size_t total_bytes);
    /* Sets the compute mode in which nobody may use the device. */
    void (*prohibit)(int ordinal);
    /* The smallest page of virtual memory, which is 2 MiB at first. */
    void (*set_granularity)(int ordinal, size_t bytes);
    /* Whether queued work on any stream still reads or writes some of these bytes. */
    bool (*busy)(CUdeviceptr address, size_t bytes);
    /* Gives how many kernels have run, and describes the last. `last` may be NULL. */
    uint64_t (*launches)(fake_launch *last);

    /* Makes violations give an error and be counted, without aborting. */
    void (*tolerate)(bool tolerant);
    uint64_t (*violations)(void);
} fake_control;

static inline const fake_control *fake(void) {
    const char *path = getenv("CULVERT_CUDA_LIBRARY");
    void *driver = path ? dlopen(path, RTLD_NOW) : NULL;
    const void *control = driver ? dlsym(driver, "culvert_fake_control") : NULL;
    if (!control) {
        fputs("CULVERT_CUDA_LIBRARY does not name the fake driver\n", stderr);
        abort();
    }
    return (const fake_control *)control;
}

#endif
