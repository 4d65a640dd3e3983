// Every feature of the cores, beside plain CUDA.
#include "rig.h"

int main(int argc, char **argv) {
    bench_init(argc, argv);
    sweep_cold();
    start_sharer();
    rig_open();
    sweep_streams();
    sweep_kernels();
    sweep_graphs();
    sweep_buffers();
    sweep_copies();
    sweep_threads();
    sweep_exchange();
    rig_close();
    return rig.failed ? 1 : 0;
}
