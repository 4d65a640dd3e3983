/* The algorithms' checks on spans, and the kernels' names for element types. */
#ifndef CULVERT_ALGORITHMS_CHECK_H
#define CULVERT_ALGORITHMS_CHECK_H

#include "arguments.h"
#include "memory/span.h"

/* A span that has been checked and that the op holds. `name` is for messages. */
typedef struct culi_array {
    const char *name;
    CUdeviceptr address;
    uint64_t count;
    cul_type type;
    uint32_t size;
} culi_array;

cul_status culi_array_get(culi_op *op, cul_span span, const char *name, culi_array *array);

/* Like culi_array_get(), for 32-bit or 64-bit integers that must be able to hold `largest`. */
cul_status culi_array_get_indices(culi_op *op, cul_span span, const char *name, uint64_t largest,
                                  culi_array *array);

/* Whether the span is all zero, as an optional one is when it is left out. */
static inline bool culi_span_is_absent(cul_span span) {
    return span.type == 0 && span.buffer.id == 0 && span.address == NULL && span.count == 0;
}

static inline culi_indices culi_indices_of(const culi_array *array) {
    return (culi_indices){array->address, array->size};
}

cul_status culi_check_same_type(const culi_array *one, const culi_array *other);
cul_status culi_check_same_count(const culi_array *one, const culi_array *other);
cul_status culi_check_count(const culi_array *array, uint64_t count);

/* Refuses CUL_STRUCT. `instead` says what to do, and may be NULL. */
cul_status culi_check_number(const culi_array *array, const char *instead);

/* Refuses elements above CULI_MAX_ELEMENT bytes. */
cul_status culi_check_element_size(const culi_array *array);

/* Refuses any overlap. An array with no address overlaps nothing. */
cul_status culi_check_apart(const culi_array *one, const culi_array *other);

/* Like culi_check_apart(), but lets the two start at one address with one element size. */
cul_status culi_check_in_place_or_apart(const culi_array *one, const culi_array *other);

static inline bool culi_type_is_float(cul_type type) {
    return type >= CUL_F16 && type <= CUL_F64;
}

static inline bool culi_type_is_signed(cul_type type) {
    return type == CUL_I8 || type == CUL_I16 || type == CUL_I32 || type == CUL_I64;
}

/* The top bit of a number of `size` bytes. */
static inline uint64_t culi_sign_bit(uint32_t size) {
    return UINT64_C(1) << (8 * size - 1);
}

/* The bits of a float type's infinity; zero for other types. */
uint64_t culi_type_infinity(cul_type type);

/* "u8", "u16", "u32" or "u64". */
const char *culi_unsigned_name(uint32_t size);

/* The kernels' type for a number: floats as they are, and integers as unsigned. */
const char *culi_storage_name(cul_type type);

/* The largest power of two up to 16 that divides `bits`, an OR of sizes and addresses. */
static inline uint32_t culi_alignment_of(uint64_t bits) {
    return (uint32_t)((bits | 16) & -(bits | 16));
}

typedef struct culi_type_text {
    char text[32];
} culi_type_text;

/* The kernels' type for elements that a user's operator sees: "i32", or "blob<12,4>" for a struct.
 * `addresses` is the OR of the addresses of all other arrays of that type. */
culi_type_text culi_element_name(const culi_array *array, uint64_t addresses);

static inline uint64_t culi_div_up(uint64_t value, uint64_t divisor) {
    if (divisor == 0) {
        __builtin_unreachable();
    }
    return value / divisor + (value % divisor != 0);
}

static inline uint64_t culi_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t culi_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

#endif
