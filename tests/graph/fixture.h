/* A second stream, a kernel and some checks for the graph tests. */
#ifndef CULVERT_TESTS_GRAPH_FIXTURE_H
#define CULVERT_TESTS_GRAPH_FIXTURE_H

#include "rig/case.h"

enum { COUNT = 1000, BYTES = COUNT * sizeof(int32_t) };

extern cul_stream other;
/* add(int *out, const int *in, int amount, unsigned count) */
extern cul_kernel add;

/* Makes those two. */
void set_up(void);

cul_span ints(cul_buffer buffer);

/* COUNT integers, each byte of which is `byte`. */
cul_buffer filled(uint8_t byte);

/* Downloads on `stream`, and checks that each integer is `value`. */
void expect_all(cul_span span, int32_t value);

/* Waits for `stream`, and checks that its last kernel was add(out, _, amount), which left `value`.
 */
void expect_added(cul_span out, int32_t amount, int32_t value);

cul_graph end_capture(void);

/* Instantiates the graph, and releases it. */
cul_executable finish(cul_graph graph);

/* Allocates from both streams, overwrites on `other` and releases, as a busy program would. */
void churn(void);

uint64_t live_buffers(void);

/* Waits for the device's work, and for the release functions that it brings on. */
void settle(void);

/* A host function whose data is a tally. It checks that it has not been released yet. */
void count_run(void *data);

#endif
