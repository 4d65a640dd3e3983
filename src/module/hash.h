/* BLAKE2b with a 256-bit result (RFC 7693), for the cache's keys and checksums. */
#ifndef CULVERT_MODULE_HASH_H
#define CULVERT_MODULE_HASH_H

#include "module/bytes.h"

typedef struct culi_digest {
    uint64_t words[4];
} culi_digest;

typedef struct culi_hash {
    uint64_t state[8];
    uint64_t total;
    size_t filled;
    unsigned char block[128];
} culi_hash;

void culi_hash_begin(culi_hash *hash);

void culi_hash_add(culi_hash *hash, const void *data, size_t size);

culi_digest culi_hash_end(culi_hash *hash);

static inline void culi_hash_number(culi_hash *hash, uint64_t number) {
    culi_hash_add(hash, &number, sizeof number);
}

/* Adds the length too, so that no two lists of fields run together into the same bytes. */
static inline void culi_hash_field(culi_hash *hash, culi_bytes field) {
    culi_hash_number(hash, field.size);
    culi_hash_add(hash, field.data, field.size);
}

static inline void culi_hash_strings(culi_hash *hash, const char *const *strings, size_t count) {
    culi_hash_number(hash, count);
    for (size_t at = 0; at < count; at++) {
        culi_hash_field(hash, culi_bytes_of(strings[at]));
    }
}

static inline culi_digest culi_digest_of(const void *data, size_t size) {
    culi_hash hash;
    culi_hash_begin(&hash);
    culi_hash_add(&hash, data, size);
    return culi_hash_end(&hash);
}

static inline bool culi_digests_equal(const culi_digest *one, const culi_digest *other) {
    return memcmp(one, other, sizeof *one) == 0;
}

#endif
