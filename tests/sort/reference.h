/* Arrays on both sides, and the plain C sort that the GPU's results are held against. */
#ifndef CULVERT_TESTS_SORT_REFERENCE_H
#define CULVERT_TESTS_SORT_REFERENCE_H

#include "keys.h"
#include "support/check.h"

#include <culvert/culvert.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Opened by open_gpu(), which skips the test if there is none. */
extern cul_device gpu;
extern cul_stream stream;
void open_gpu(void);

/* Whether to run a case of this size. CULVERT_TEST_MAX_COUNT lowers the limit for slow tools. */
bool affordable(uint64_t count);

/* Whether to try one of a test's many cases. CULVERT_TEST_SAMPLE=N keeps one in N. */
bool is_tried(uint64_t count);

/* Names the case in the messages of later checks. */
__attribute__((format(printf, 1, 2))) void name_case(const char *format, ...);

/* Elements on the host and in a buffer, where they lie at an odd offset between guard bytes. */
typedef struct array {
    cul_span span;
    unsigned char *host;
} array;

/* Filled with the guard byte. `size` counts only for CUL_STRUCT. */
array new_array(cul_type type, uint32_t size, uint64_t count);
array new_array_like(array like);
array new_keys(cul_type type, key_shape distribution, uint64_t count, uint64_t seed);
/* Random bytes. */
array new_values(uint32_t size, uint64_t count);
void upload(array elements);
/* Checks the guards too. */
void free_array(array elements);

uint64_t number_at(array elements, uint64_t index);
void set_number(array elements, uint64_t index, uint64_t value);

/* Numbers that order as the keys should, equal where those count as equal. Free it. */
uint64_t *ranks_of(array keys, bool descending);

/* The indices 0 to `count - 1`. Free it. */
uint64_t *identity(uint64_t count);

/* Sorts indices, stably, by their ranks. */
void reference_sort(uint64_t *indices, uint64_t count, const uint64_t *ranks);

/* The order of a stable sort. Free it. */
uint64_t *reference_order(array keys, bool descending);

/* Each compares the GPU's `out` with the host's `in` taken in `order`, and fails the test but goes
 * on. Keys alone may have their zeros, and their NaNs, in any order. */
void expect_moved(array out, array in, const uint64_t *order);
void expect_keys(array out, array in, const uint64_t *order);
void expect_indices(array out, const uint64_t *order);

#endif
