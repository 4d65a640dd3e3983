#include "support/bench.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A batch is long enough that its one wait, about 5 us, is lost in it. */
enum { BATCH_US = 3000, BATCHES = 5, MAX_BATCHES = 11, BUDGET_US = 50000 };

static char **filters;
static int filter_count;

void bench_init(int argc, char **argv) {
    filters = argv + 1;
    filter_count = argc - 1;
    puts("cell,ours_us,reference_us,ratio,reference");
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

void bench_report(const char *cell, double ours_us, double reference_us, const char *reference) {
    printf("%s,%.6g,%.6g,%.3f,\"%s\"\n", cell, ours_us, reference_us, reference_us / ours_us,
           reference);
    fflush(stdout);
}
