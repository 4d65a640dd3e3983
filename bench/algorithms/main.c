#include "rig.h"

int main(int argc, char **argv) {
    bench_init(argc, argv);
    rig_open();
    bench_folds();
    bench_selections();
    bench_others();
    return 0;
}
