/* Finds and launches the library's own kernels.
 *
 * An instance is a kernel struct with its template arguments, named as in C++ and with no spaces:
 * "scan<sum<u32>>". It comes from an embedded fatbin if the build listed it and made code that this
 * GPU runs. Otherwise it is compiled from the embedded source, through the kernel cache. */
#ifndef CULVERT_ALGORITHMS_INSTANCE_H
#define CULVERT_ALGORITHMS_INSTANCE_H

#include "algorithms/users.h"

/* Valid until the op ends. */
typedef struct culi_instance {
    const struct culi_function *function;
    bool overlaps;
    const culi_users *users;
    /* Blocks in a cluster, for the next launches. Zero, as found, for no clusters. */
    unsigned cluster;
} culi_instance;

/* `users` may be NULL, and must outlive the instance. `file` is a path from kernels/. */
__attribute__((format(printf, 5, 6))) cul_status culi_instance_find(culi_op *op,
                                                                    culi_instance *instance,
                                                                    const culi_users *users,
                                                                    const char *file,
                                                                    const char *format, ...);

/* A one-dimensional launch. `shared_bytes` may be all that the device allows. */
cul_status culi_instance_launch(culi_op *op, const culi_instance *instance, uint64_t blocks,
                                unsigned threads, size_t shared_bytes, const void *arguments);

/* How many blocks to launch for `pieces` of work that they share out evenly: one for each piece
 * while those are few, and otherwise as many as fill the GPU. Fewer would not do, since a launch
 * that overlaps the one before crowds onto the multiprocessors that come free first. */
cul_status culi_instance_wave(const culi_op *op, const culi_instance *instance, uint64_t pieces,
                              unsigned threads, size_t shared_bytes, uint64_t *blocks);

/* The GPU to plan for. CULVERT_KERNEL_ARCHITECTURE=75 (or 80) in the environment makes a newer one
 * stand in for that: it runs the older GPU's code, within the older GPU's limits. */
typedef struct culi_target {
    int capability;
    unsigned multiprocessors;
    unsigned threads_per_multiprocessor;
    size_t shared_per_block;
    size_t shared_per_multiprocessor;
} culi_target;

culi_target culi_target_of(const culi_device *device);

#endif
