/* Timing and CSV rows for the benchmarks, in C and in CUDA C++. */
#ifndef CULVERT_BENCH_SUPPORT_BENCH_H
#define CULVERT_BENCH_SUPPORT_BENCH_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*bench_fn)(void *data);

/* Reads the command line and prints the CSV's header. Each argument is a filter: a shell pattern
 * that may match any part of a cell's name. With none, every cell is wanted. */
void bench_init(int argc, char **argv);

bool bench_wanted(const char *cell);

double bench_now_us(void);

/* Sorts `values`. */
double bench_median(double *values, size_t count);

/* The median microseconds per call over batches of back-to-back calls, each ended by `wait` (or
 * by nothing, if NULL). Warms up first. Takes about 50 ms, or 7 calls if that is longer. */
double bench_time(bench_fn call, bench_fn wait, void *data);

/* Prints a row: cell,ours_us,reference_us,ratio,reference. */
void bench_report(const char *cell, double ours_us, double reference_us, const char *reference);

#ifdef __cplusplus
}

template <class Call, class Wait>
double bench_time(Call call, Wait wait) {
    struct Both {
        Call &call;
        Wait &wait;
    } both{call, wait};
    return bench_time([](void *data) { static_cast<Both *>(data)->call(); },
                      [](void *data) { static_cast<Both *>(data)->wait(); }, &both);
}
#endif

#endif
