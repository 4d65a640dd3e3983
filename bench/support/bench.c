#include "support/bench.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A batch is long enough that its one wait, about 5 us, is lost in it. */
enum { BATCH_US = 3000, BATCHES = 5, MAX_BATCHES = 11, BUDGET_US = 50000 };

/* Shorter turns suit short budgets, at the price of a wait that shows a little on both sides. */
enum { TURNS_WANTED = 7, FEWEST_TURNS = 3, MOST_TURNS = 201, LONGEST_TURN_US = 2000 };

static char **filters;
static int filter_count;

void bench_init(int argc, char **argv) {
    filters = argv + 1;
    filter_count = argc - 1;
    puts("cell,ours_us,reference_us,ratio,reference");
    fflush(stdout);
}

bool bench_wanted(const char *cell) {
    for (int i = 0; i < filter_count; i++) {
        char pattern[256];
        snprintf(pattern, sizeof pattern, "*%s*", filters[i]);
        if (fnmatch(pattern, cell, 0) == 0) {
            return true;
        }
    }
    return filter_count == 0;
}

double bench_now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *a, const void *b) {
    const double x = *(const double *)a;
    const double y = *(const double *)b;
    return (x > y) - (x < y);
}

double bench_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static double time_batch(bench_fn call, bench_fn wait, void *data, size_t calls) {
    const double start = bench_now_us();
    for (size_t i = 0; i < calls; i++) {
        call(data);
    }
    if (wait) {
        wait(data);
    }
    return bench_now_us() - start;
}

double bench_time(bench_fn call, bench_fn wait, void *data) {
    time_batch(call, wait, data, 1);
    size_t calls = 1;
    while (time_batch(call, wait, data, calls) < BATCH_US) {
        calls *= 2;
    }
    double per_call[MAX_BATCHES];
    size_t count = 0;
    const double start = bench_now_us();
    while (count < BATCHES || (count < MAX_BATCHES && bench_now_us() - start < BUDGET_US)) {
        per_call[count++] = time_batch(call, wait, data, calls) / (double)calls;
    }
    return bench_median(per_call, count);
}

/* Finds how many calls fill a turn, and gives the time of each in the last batch that it tried. */
static double calibrate(const bench_side *side, double turn_us, size_t *calls) {
    time_batch(side->call, side->wait, side->data, 1);
    for (*calls = 1;;) {
        const double us = time_batch(side->call, side->wait, side->data, *calls);
        if (us > turn_us / 2) {
            return us / (double)*calls;
        }
        *calls *= us < turn_us / 8 ? 4 : 2;
    }
}

void bench_turns(double budget_ms, size_t count, const bench_side *sides, double *us) {
    const double fair_us = budget_ms * 1e3 / (double)(count * (TURNS_WANTED + 2));
    const double end = bench_now_us() + budget_ms * 1e3;
    size_t calls[BENCH_MOST_SIDES];
    double times[BENCH_MOST_SIDES][MOST_TURNS];
    for (size_t at = 0; at < count; at++) {
        times[at][0] = calibrate(&sides[at], fair_us < LONGEST_TURN_US ? fair_us : LONGEST_TURN_US,
                                 &calls[at]);
    }
    size_t turns = 1;
    for (; turns < FEWEST_TURNS || (turns < MOST_TURNS && bench_now_us() < end); turns++) {
        for (size_t at = 0; at < count; at++) {
            times[at][turns] =
                time_batch(sides[at].call, sides[at].wait, sides[at].data, calls[at]) /
                (double)calls[at];
        }
    }
    for (size_t at = 0; at < count; at++) {
        us[at] = bench_median(times[at], turns);
    }
}

void bench_compare(const char *cell, double budget_ms, bench_side ours, bench_side theirs,
                   const char *reference) {
    if (bench_wanted(cell)) {
        double us[2];
        bench_turns(budget_ms, 2, (const bench_side[]){ours, theirs}, us);
        bench_report(cell, us[0], us[1], reference);
    }
}

void bench_report(const char *cell, double ours_us, double reference_us, const char *reference) {
    printf("%s,%.6g,%.6g,%.3f,\"%s\"\n", cell, ours_us, reference_us, reference_us / ours_us,
           reference);
    fflush(stdout);
}
