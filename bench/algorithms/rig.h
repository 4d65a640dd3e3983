/* Runs one of Culvert's algorithms beside its peer: memory, timing and the check of results. */
#ifndef CULVERT_BENCH_ALGORITHMS_RIG_H
#define CULVERT_BENCH_ALGORITHMS_RIG_H

#include "data.h"
#include "support/bench.h"

#include <culvert/culvert.h>

#define LENGTH(list) (sizeof(list) / sizeof((list)[0]))

/* What an algorithm is given. */
typedef struct workload {
    cul_type type;
    uint64_t count;
    /* How many elements past an aligned address the input and output start. */
    uint64_t skew;
    pattern input;
    /* The algorithm gives this its meaning. */
    uint32_t parameter;
} workload;

/* Our arguments, and the peer's, whose outputs lie elsewhere. */
typedef struct race {
    workload given;
    cul_span input, second_input, output, second_output, result;
    peer_call peer;
} race;

/* What is compared beside `output`. */
enum { CHECK_RESULT = 1, CHECK_SECOND_OUTPUT = 2, RESULT_IS_LENGTH = 4 };

typedef struct algorithm {
    cul_status (*ours)(const race *r);
    peer_fn *peer;
    const char *peer_name;
    /* Finds the input made, and all spans but `result` like it. Changes what differs. May be
     * NULL. */
    void (*prepare)(race *r);
    int checks;
} algorithm;

typedef enum race_mode {
    AGAINST_PEER,
    /* Against the time to copy as many bytes as the input, the output and any second input have. */
    AGAINST_FLOOR,
    /* Against the peer, in a few milliseconds. */
    QUICK,
    /* Against the peer, with one call each and no warm-up. */
    FIRST_CALL
} race_mode;

extern cul_stream stream;

void rig_open(void);

/* If a cell of this name is wanted and fits the GPU, times it, checks it and reports it. */
__attribute__((format(printf, 4, 5))) void rig_race(const algorithm *which, workload given,
                                                    race_mode mode, const char *format, ...);

/* Whether any result differed from the peer's. */
bool rig_failed(void);

/* A span with another type and count, where `span` starts or at the aligned address before. */
cul_span rig_reshape(cul_span span, cul_type type, uint64_t count);

/* The span by its address, as data.h wants it. */
cul_span rig_address(cul_span span);

void rig_generate(const race *r, cul_span span, pattern what);

/* Sets `peer.value` to `number` in the input's type. */
void rig_set_value(race *r, uint32_t number);

#endif
