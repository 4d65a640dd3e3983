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

/* One side of a comparison. `wait` ends each batch of calls, and may be NULL. */
typedef struct bench_side {
    bench_fn call;
    bench_fn wait;
    void *data;
} bench_side;

enum { BENCH_MOST_SIDES = 4 };

/* Sets `us` to each side's median microseconds per call. The sides take short turns, so the
 * machine's drift reaches all alike. Takes about `budget_ms` in all, or 4 calls of each side if
 * that is longer; the first call is a warm-up. */
void bench_turns(double budget_ms, size_t count, const bench_side *sides, double *us);

/* bench_turns() for two sides, and the row. Does nothing if the cell is not wanted. */
void bench_compare(const char *cell, double budget_ms, bench_side ours, bench_side theirs,
                   const char *reference);

/* Prints a row: cell,ours_us,reference_us,ratio,reference. */
void bench_report(const char *cell, double ours_us, double reference_us, const char *reference);

#ifdef __cplusplus
}

template <class Call, class Wait>
struct BenchSide {
    Call call;
    Wait wait;

    operator bench_side() {
        return {[](void *self) { static_cast<BenchSide *>(self)->call(); },
                [](void *self) { static_cast<BenchSide *>(self)->wait(); }, this};
    }
};

// Converts to a bench_side that is valid for as long as the result lives.
template <class Call, class Wait>
BenchSide<Call, Wait> bench_side_of(Call call, Wait wait) {
    return {call, wait};
}

template <class Call, class Wait>
double bench_time(Call call, Wait wait) {
    auto both = bench_side_of(call, wait);
    const bench_side side = both;
    return bench_time(side.call, side.wait, side.data);
}
#endif

#endif
