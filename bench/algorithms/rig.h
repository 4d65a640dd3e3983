/* The memory, data and timing that the algorithms' cells share. */
#ifndef CULVERT_BENCH_ALGORITHMS_RIG_H
#define CULVERT_BENCH_ALGORITHMS_RIG_H

#include "peers.h"
#include "support/bench.h"

#include <culvert/culvert.h>

#define LENGTH(list) (sizeof(list) / sizeof((list)[0]))

enum { MOST_ITEMS = 1 << 28 };

/* Our arguments, and the peer's, whose outputs lie elsewhere. */
typedef struct cell {
    char name[96];
    cul_span input, second_input, output, second_output, result;
    peer_call peer;
} cell;

typedef cul_status ours_fn(const cell *c);

extern cul_stream stream;

void rig_open(void);

/* False if the cell is not wanted. Otherwise its input is `count` uniform elements (floats in
 * [0, 1)) that start `skew` elements past an aligned address, and its outputs are as long. */
__attribute__((format(printf, 5, 6))) bool cell_begin(cell *c, cul_type type, uint64_t count,
                                                      uint64_t skew, const char *format, ...);

/* Sets element i of a span to a C expression of `i` and its random `bits`. */
void rig_generate(cul_span span, const char *type, const char *expression);

/* "2^20", or the number itself. */
const char *rig_count_name(uint64_t count);

double cell_time(const cell *c, ours_fn *ours);
double cell_time_peer(const cell *c, peer_fn *peer);

/* The time of moving `bytes` at the rate of a large copy. */
double rig_floor(uint64_t bytes);

/* Aborts unless `ours` is what lies at `theirs`; f32 may differ by rounding. */
void cell_check(const cell *c, cul_span ours, void *theirs);

/* Times both, checks the output, and reports. */
void cell_race(const cell *c, ours_fn *ours, peer_fn *peer);

void bench_folds(void);
void bench_selections(void);
void bench_others(void);

#endif
