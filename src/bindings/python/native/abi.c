/* The System V ABI of x86-64, and AAPCS64. Both fill the integer and the floating-point registers
 * independently and leave the stack to the caller, so a function ignores arguments that it lacks.
 */
#include "abi.h"

#include <string.h>

enum { FLOAT_REGISTERS = 8, SHORT_STACK = 16 };

static unsigned words_in(culi_abi_type type) {
    return (type.size + 7) / 8;
}

static bool on_stack(culi_abi_layout *layout, culi_abi_type type, culi_abi_place *place) {
    *place = (culi_abi_place){.words = {(uint8_t)(CULI_ABI_STACK + layout->stack)}};
    layout->stack += words_in(type);
    return CULI_ABI_STACK + layout->stack <= CULI_ABI_COPIES;
}

#if defined(__x86_64__) && defined(__linux__) && defined(__LP64__)

#define INTEGERS_AFTER_RESULT(X) X(0), X(1), X(2), X(3), X(4)
#define INTEGERS(X) INTEGERS_AFTER_RESULT(X), X(5)

bool culi_abi_assign(culi_abi_layout *layout, culi_abi_type type, culi_abi_place *place) {
    const unsigned count = words_in(type), floats = (type.floating & 1) + (type.floating >> 1 & 1);
    const unsigned registers = layout->returns_struct ? 5 : 6;
    if (count > 2 || layout->integers + count - floats > registers ||
        layout->floats + floats > FLOAT_REGISTERS) {
        return on_stack(layout, type, place);
    }
    *place = (culi_abi_place){.piece = 8};
    for (unsigned i = 0; i < count; i++) {
        place->words[i] = type.floating >> i & 1 ? CULI_ABI_FLOATS + layout->floats++
                                                 : CULI_ABI_INTEGERS + layout->integers++;
    }
    return true;
}

#elif defined(__aarch64__) && defined(__linux__) && defined(__AARCH64EL__)

#define INTEGERS(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7)
#define INTEGERS_AFTER_RESULT INTEGERS

bool culi_abi_assign(culi_abi_layout *layout, culi_abi_type type, culi_abi_place *place) {
    const bool floats = type.uniform && type.size <= 4 * type.uniform;
    if (!floats && type.size > 16) {
        culi_abi_place pointer;
        const bool fits = culi_abi_assign(layout, (culi_abi_type){.size = 8}, &pointer);
        *place = (culi_abi_place){.words = {CULI_ABI_COPIES + layout->copies, pointer.words[0]},
                                  .indirect = true};
        layout->copies += words_in(type);
        return fits && CULI_ABI_COPIES + layout->copies <= CULI_ABI_WORDS;
    }
    unsigned *used = floats ? &layout->floats : &layout->integers;
    const unsigned count = floats ? type.size / type.uniform : words_in(type);
    if (*used + count > 8) {
        *used = 8;
        return on_stack(layout, type, place);
    }
    *place = (culi_abi_place){.piece = floats ? type.uniform : 8};
    for (unsigned i = 0; i < count; i++) {
        place->words[i] = (floats ? CULI_ABI_FLOATS : CULI_ABI_INTEGERS) + (*used)++;
    }
    return true;
}

#else
#error "The Python package supports Linux on x86-64 and AArch64."
#endif

void culi_abi_clear(const culi_abi_layout *layout, culi_abi_frame *frame) {
    uint64_t *words = frame->words;
    memset(words + CULI_ABI_INTEGERS, 0, 8 * sizeof *words);
    memset(words + CULI_ABI_FLOATS, 0, FLOAT_REGISTERS * sizeof *words);
    if (layout->stack || layout->returns_struct) {
        const bool brief = layout->stack <= SHORT_STACK && !layout->returns_struct;
        const size_t count = brief ? SHORT_STACK : CULI_ABI_COPIES - CULI_ABI_STACK;
        memset(words + CULI_ABI_STACK, 0, count * sizeof *words);
    }
}

void culi_abi_store(culi_abi_frame *frame, const culi_abi_place *place, const void *value,
                    size_t size) {
    const size_t piece = place->piece ? place->piece : size;
    for (size_t at = 0, i = 0; at < size; at += piece, i++) {
        memcpy(&frame->words[place->words[i]], (const char *)value + at,
               size - at < piece ? size - at : piece);
    }
    if (place->indirect) {
        frame->words[place->words[1]] = (uintptr_t)&frame->words[place->words[0]];
    }
}

static double as_double(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#define INTEGER_TYPE(i) uint64_t
#define FLOAT_TYPE(i) double
#define WORD(i) frame->words[i]
#define FLOAT(i) as_double(WORD(i))
#define EIGHT(X, i)                                                                                \
    X(i), X((i) + 1), X((i) + 2), X((i) + 3), X((i) + 4), X((i) + 5), X((i) + 6), X((i) + 7)
#define SIXTEEN(X, i) EIGHT(X, i), EIGHT(X, (i) + 8)

/* Each begins with its comma. */
#define NO_STACK(X)
#define SHORT(X) , SIXTEEN(X, CULI_ABI_STACK)
#define LONG(X)                                                                                    \
    SHORT(X), SIXTEEN(X, CULI_ABI_STACK + 16), SIXTEEN(X, CULI_ABI_STACK + 32),                    \
        SIXTEEN(X, CULI_ABI_STACK + 48)

#define CALL(Result, integers, stack)                                                              \
    ((Result (*)(integers(INTEGER_TYPE), EIGHT(FLOAT_TYPE, 0) stack(INTEGER_TYPE)))function)(      \
        integers(WORD), EIGHT(FLOAT, CULI_ABI_FLOATS) stack(WORD))

void culi_abi_call(const culi_abi_layout *layout, void (*function)(void),
                   const culi_abi_frame *frame, culi_abi_struct *result) {
    if (layout->returns_struct) {
        *result = CALL(culi_abi_struct, INTEGERS_AFTER_RESULT, LONG);
    } else if (layout->stack == 0) {
        result->words[0] = CALL(uint64_t, INTEGERS, NO_STACK);
    } else if (layout->stack <= SHORT_STACK) {
        result->words[0] = CALL(uint64_t, INTEGERS, SHORT);
    } else {
        result->words[0] = CALL(uint64_t, INTEGERS, LONG);
    }
}
