/* Device arrays with a copy on the host, guard bytes at both ends and any alignment.
 *
 * A case makes arrays, edits their host copies, sends them, calls an algorithm, fetches, compares
 * and ends. A failed comparison names the case, and the test goes on. */
#ifndef CULVERT_TESTS_ALGORITHMS_ARRAYS_H
#define CULVERT_TESTS_ALGORITHMS_ARRAYS_H

#include "support/check.h"

#include <culvert/culvert.h>

#define LENGTH(list) (sizeof(list) / sizeof((list)[0]))
#define EACH_TYPE(type) for (cul_type type = CUL_I8; (type) <= CUL_F64; (type)++)

typedef struct array {
    cul_span span;
    /* The elements on the host. */
    void *data;
} array;

extern cul_device gpu;
extern cul_stream stream;
extern uint64_t seed;

/* A suite's `init`: opens the device, or skips the test. */
void open_gpu(void);

static inline uint64_t random_below(uint64_t limit) {
    return test_random(&seed) % limit;
}

/* Starts a case of `count` elements, ending the one before. Gives false for a case that a sampled
 * run leaves out: CULVERT_TEST_SAMPLE=N keeps one in N, for the sanitizers' sake. */
__attribute__((format(printf, 2, 3))) bool begin_case(uint64_t count, const char *format, ...);

/* Counts on both sides of every tile boundary, for elements of `size` bytes. */
enum { SIZE_COUNT = 26 };
uint64_t size_at(size_t index, uint32_t size);

/* Full of one odd byte, at a random alignment. Lasts until the case ends, and then poisons the
 * pool from which scratch comes. */
array new_array(cul_type type, uint64_t count);
array new_structs(uint32_t size, uint32_t alignment, uint64_t count);

/* One of the four index types. */
cul_type random_index_type(void);

/* Like new_array(), on the host alone, for what is expected. */
array new_model(array like);

void *element(array of, uint64_t index);

/* Copies all of the case's arrays to the device, and back. Fetching checks the guard bytes. */
void send_arrays(void);
void fetch_arrays(void);

/* Sends, makes the call, and fetches. */
#define RUN(call)                                                                                  \
    do {                                                                                           \
        send_arrays();                                                                             \
        ASSERT_OK(call);                                                                           \
        fetch_arrays();                                                                            \
    } while (0)

/* The same bytes, except that any NaN matches any other. */
void expect_same(array got, array wanted);

void expect_count(array got, uint64_t wanted);

#endif
