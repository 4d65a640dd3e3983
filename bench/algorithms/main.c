#include "algorithms.h"

int main(int argc, char **argv) {
    bench_init(argc, argv);
    rig_open();
    /* The sweep times first calls, so it comes first. */
    bench_sweep();
    bench_cells();
    return rig_failed();
}
