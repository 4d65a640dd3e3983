// What the sweeps of the cores share. Their peer is the driver's API, with the context current.
#ifndef CULVERT_BENCH_CORES_RIG_H
#define CULVERT_BENCH_CORES_RIG_H

#include "support/bench.h"

#include <culvert/cuda.h>
#include <culvert/culvert.h>

struct Kernel {
    cul_kernel ours;
    CUfunction theirs;
};

struct Rig {
    cul_device gpu;
    CUcontext context;
    cul_stream stream;
    // The peer's own stream.
    CUstream native;
    cul_image image;
    cul_module module;
    // One u32, which `count` adds 1 to.
    cul_span counter;
    CUdeviceptr counter_address;
    Kernel count;
    bool failed;
};

extern Rig rig;
extern const char kernel_source[];

void rig_open();
void rig_close();

Kernel kernel_named(const char *name);
CUdeviceptr address_of(cul_buffer buffer);
CUstream new_native_stream();
cul_stream new_stream();

// Runs one thread of a kernel that takes the counter.
inline cul_status launch_on(cul_stream stream, const Kernel &kernel) {
    return CUL_LAUNCH(stream, kernel.ours, cul_grid(1, 1), rig.counter);
}

inline cul_status launch_on(CUstream stream, const Kernel &kernel) {
    void *arguments[] = {&rig.counter_address};
    return cul_cuLaunchKernel(kernel.theirs, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
}

// The least work that reaches the GPU.
template <class Stream>
cul_status count_on(Stream stream) {
    return launch_on(stream, rig.count);
}

struct Name {
    char text[96];

    __attribute__((format(printf, 2, 3))) explicit Name(const char *format, ...);
    operator const char *() const {
        return text;
    }
};

// Refers to a lambda that gives a status.
struct Call {
    cul_status (*function)(const void *lambda);
    const void *lambda;

    template <class Lambda>
    Call(const Lambda &given)
        : function([](const void *self) { return (*static_cast<const Lambda *>(self))(); }),
          lambda(&given) {}
    cul_status operator()() const {
        return function(lambda);
    }
};

struct Timing {
    double budget_ms = 8;
    // How many operations one call stands for.
    double operations = 1;
};

// Times the two in turns, each of which ends with a wait for the rig's streams, and prints the
// row. Returns false if the cell is not wanted, or if a call fails, which fails the run at its end.
bool compare(const char *cell, const char *reference, Call ours, Call theirs, Timing timing = {});

// Fails the run at its end, unless `good`.
void expect(bool good, const char *cell, const char *problem);

// These two fork, so they come before this process touches CUDA.
void sweep_cold();
void start_sharer();

void sweep_buffers();
void sweep_copies();
void sweep_exchange();
void sweep_graphs();
void sweep_kernels();
void sweep_streams();
void sweep_threads();

#endif
