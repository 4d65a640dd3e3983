/* Calls a C function whose signature is known only at run time.
 *
 * libffi classifies the arguments again on each call, which takes longer than the driver's quicker
 * functions do. Here each argument is given its place once, and a call only fills a frame. */
#ifndef CULVERT_PYTHON_ABI_H
#define CULVERT_PYTHON_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where each part of a frame begins. */
enum {
    CULI_ABI_INTEGERS = 0,
    CULI_ABI_FLOATS = 8,
    CULI_ABI_STACK = 16,
    /* Of the structs that AArch64 passes by address. */
    CULI_ABI_COPIES = 80,
    CULI_ABI_WORDS = 144
};

typedef struct culi_abi_frame {
    uint64_t words[CULI_ABI_WORDS];
} culi_abi_frame;

/* A number, a pointer, or a struct that is aligned to at most 8 bytes. */
typedef struct culi_abi_type {
    unsigned size;
    /* Bit i: bytes 8i to 8i + 7 hold floating-point numbers and nothing else. */
    unsigned floating;
    /* The size of each member, if all are floating-point numbers of one size. */
    unsigned uniform;
} culi_abi_type;

/* The words that one function's arguments take. Starts as zeros. */
typedef struct culi_abi_layout {
    /* Of more than 16 bytes, and at most culi_abi_struct's. Set before any argument is placed. */
    bool returns_struct;
    unsigned integers, floats, stack, copies;
} culi_abi_layout;

typedef struct culi_abi_place {
    /* A number or a pointer is stored, widened, in words[0]. */
    uint8_t words[4];
    /* The bytes that go in each of `words`; zero if all follow on from words[0]. */
    uint8_t piece;
    /* words[1] gets the address of words[0]. */
    bool indirect;
} culi_abi_place;

typedef struct culi_abi_struct {
    uint64_t words[16];
} culi_abi_struct;

/* Places the next argument. False if a frame has no room for it. */
bool culi_abi_assign(culi_abi_layout *layout, culi_abi_type type, culi_abi_place *place);

void culi_abi_clear(const culi_abi_layout *layout, culi_abi_frame *frame);
void culi_abi_store(culi_abi_frame *frame, const culi_abi_place *place, const void *value,
                    size_t size);

/* An integer or a pointer comes back in result->words[0], with any bits above its own. */
void culi_abi_call(const culi_abi_layout *layout, void (*function)(void),
                   const culi_abi_frame *frame, culi_abi_struct *result);

#endif
