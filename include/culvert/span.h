/* Typed views of memory.
 *
 * Making a view checks nothing and cannot fail. The call that uses one checks it against its
 * buffer's bounds, and refuses a view whose making went out of range. */
#ifndef CULVERT_SPAN_H
#define CULVERT_SPAN_H

#include <culvert/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cul_type {
    CUL_I8 = 1,
    CUL_U8,
    CUL_I16,
    CUL_U16,
    CUL_I32,
    CUL_U32,
    CUL_I64,
    CUL_U64,
    CUL_F16,
    CUL_BF16,
    CUL_F32,
    CUL_F64,
    /** The caller's own type, of any size. */
    CUL_STRUCT
} cul_type;

/** A run of elements in a buffer, or at an address that other code owns. */
typedef struct cul_span {
    /** Zero if the span is at `address`. */
    cul_buffer buffer;
    /** NULL if the span is in `buffer`. */
    void *address;
    /** In bytes, from the buffer's start or from `address`. */
    uint64_t offset;
    uint64_t count;
    cul_type type;
    uint32_t element_size;
} cul_span;

/** Elements in a row, rows in a slice, and slices: a 2D array has one slice. */
typedef struct cul_extent {
    uint64_t columns;
    uint64_t rows;
    uint64_t slices;
} cul_extent;

/** A 2D or 3D array: copies of a row, at even distances. */
typedef struct cul_pitched {
    /** The first row. */
    cul_span row;
    uint64_t rows;
    uint64_t slices;
    /** Bytes from one row's start to the next's. */
    uint64_t row_pitch;
    /** Bytes from one slice's start to the next's. */
    uint64_t slice_pitch;
} cul_pitched;

/** The type's size in bytes; zero for CUL_STRUCT and for what is no type. Pure. */
CUL_API uint32_t cul_type_size(cul_type type);

/** A static string such as "f32". Pure. */
CUL_API const char *cul_type_name(cul_type type);

/** `count` elements, from the element at index `first`. Pure. */
CUL_API cul_span cul_span_of(cul_buffer buffer, cul_type type, uint64_t first, uint64_t count);

/** Like cul_span_of(), for the caller's own type. Pure. */
CUL_API cul_span cul_span_of_structs(cul_buffer buffer, uint32_t element_size, uint64_t first,
                                     uint64_t count);

/** `count` elements at an address that the device can reach. Culvert can neither check their
 *  bounds nor keep them alive; cul_buffer_adopt() gives both. Pure. */
CUL_API cul_span cul_span_at(void *address, cul_type type, uint64_t count);

/** Like cul_span_at(), for the caller's own type. Pure. */
CUL_API cul_span cul_span_at_structs(void *address, uint32_t element_size, uint64_t count);

/** `count` of the span's elements, from index `first`. Pure. */
CUL_API cul_span cul_span_part(cul_span span, uint64_t first, uint64_t count);

/** A box of the array's elements, from the column, row and slice in `origin`. Pure. */
CUL_API cul_pitched cul_pitched_part(cul_pitched array, cul_extent origin, cul_extent extent);

/** The span's address, after checking its bounds. Valid until its buffer is released. */
CUL_API cul_status cul_span_address(cul_span span, void **address);

#ifdef __cplusplus
}
#endif

#endif
