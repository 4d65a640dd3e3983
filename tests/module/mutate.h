/* Seeded damage, for the tests of parsers. */
#ifndef CULVERT_TESTS_MODULE_MUTATE_H
#define CULVERT_TESTS_MODULE_MUTATE_H

#include "support/test.h"

#include <string.h>

/* A copy with no spare byte behind it, so that a sanitizer sees any read past its end. */
static inline char *exact_copy(const void *data, size_t size) {
    char *copy = malloc(size + (size == 0));
    TEST_ASSERT(copy != NULL);
    return memcpy(copy, data, size);
}

/* Overwrites a few places with random bytes, or with runs that make sizes zero or huge. */
static inline void mutate(void *data, size_t size, uint64_t *seed) {
    TEST_ASSERT(size != 0);
    for (uint64_t edits = 1 + test_random(seed) % 4; edits > 0; edits--) {
        const uint64_t random = test_random(seed);
        const size_t reach = (random & 1) && size > 128 ? 128 : size;
        const size_t at = test_random(seed) % reach;
        const size_t run = (size_t)1 << (random >> 8) % 4;
        const int values[] = {0, 0xFF, (int)(random >> 16 & 0xFF), (int)(random >> 24 & 0x3F)};
        memset((char *)data + at, values[random >> 1 & 3], run < size - at ? run : size - at);
    }
}

#endif
