#include "module/hash.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "CUDA's hosts are little-endian");

static const uint64_t initial[8] = {0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b,
                                    0xa54ff53a5f1d36f1, 0x510e527fade682d1, 0x9b05688c2b3e6c1f,
                                    0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};

/* Each round's order of the block's words, one hexadecimal digit each. */
static const uint64_t schedule[10] = {0x0123456789abcdef, 0xea489fd61c02b753, 0xb8c052fdae367194,
                                      0x7931dcbe265a40f8, 0x905724afe1bc683d, 0x2c6a0b834d75fe19,
                                      0xc51fed4a0763928b, 0xdb7ec13950f4862a, 0x6fe9b308c2d714a5,
                                      0xa2847615fb9e3cd0};

static inline uint64_t rotate(uint64_t word, int bits) {
    return word >> bits | word << (64 - bits);
}

static void compress(culi_hash *hash, const unsigned char *block, bool last) {
    uint64_t words[16];
    uint64_t v[16];
    memcpy(words, block, sizeof words);
    memcpy(v, hash->state, sizeof hash->state);
    memcpy(v + 8, initial, sizeof initial);
    v[12] ^= hash->total;
    v[14] ^= last ? UINT64_MAX : 0;
    /* Unrolled, every index is a constant and `v` lives in registers. */
#pragma GCC unroll 96
    for (int step = 0; step < 96; step++) {
        const int turn = step % 8;
        const int diagonal = turn / 4;
        const uint64_t order = schedule[step / 8 % 10] >> (56 - 8 * turn);
        uint64_t *a = &v[turn % 4];
        uint64_t *b = &v[4 + (turn + diagonal) % 4];
        uint64_t *c = &v[8 + (turn + 2 * diagonal) % 4];
        uint64_t *d = &v[12 + (turn + 3 * diagonal) % 4];
        *a += *b + words[order >> 4 & 15];
        *d = rotate(*d ^ *a, 32);
        *c += *d;
        *b = rotate(*b ^ *c, 24);
        *a += *b + words[order & 15];
        *d = rotate(*d ^ *a, 16);
        *c += *d;
        *b = rotate(*b ^ *c, 63);
    }
    for (int at = 0; at < 8; at++) {
        hash->state[at] ^= v[at] ^ v[at + 8];
    }
}

void culi_hash_begin(culi_hash *hash) {
    memcpy(hash->state, initial, sizeof initial);
    hash->state[0] ^= 0x01010000 | sizeof(culi_digest);
    hash->total = 0;
    hash->filled = 0;
}

void culi_hash_add(culi_hash *hash, const void *data, size_t size) {
    const unsigned char *next = data;
    while (size > 0) {
        if (hash->filled == sizeof hash->block) {
            compress(hash, hash->block, false);
            hash->filled = 0;
        }
        const size_t room = sizeof hash->block - hash->filled;
        const size_t part = size < room ? size : room;
        hash->total += part;
        if (hash->filled == 0 && size > part) {
            compress(hash, next, false);
        } else {
            memcpy(hash->block + hash->filled, next, part);
            hash->filled += part;
        }
        next += part;
        size -= part;
    }
}

culi_digest culi_hash_end(culi_hash *hash) {
    memset(hash->block + hash->filled, 0, sizeof hash->block - hash->filled);
    compress(hash, hash->block, true);
    culi_digest digest;
    memcpy(&digest, hash->state, sizeof digest);
    return digest;
}
