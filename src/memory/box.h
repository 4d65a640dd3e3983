/* A span or a pitched array, checked and in bytes. Every copy and memset works on these. */
#ifndef CULVERT_MEMORY_BOX_H
#define CULVERT_MEMORY_BOX_H

#include "memory/span.h"

typedef struct culi_box {
    /* From the first byte to the last, gaps included. */
    culi_range range;
    uint64_t width;
    uint64_t rows;
    uint64_t slices;
    uint64_t row_pitch;
    uint64_t slice_pitch;
} culi_box;

/* The driver takes no larger pitch. */
enum { CULI_LARGEST_PITCH = INT32_MAX };

static inline bool culi_box_is_flat(const culi_box *box) {
    return box->rows == 1 && box->slices == 1;
}

static inline bool culi_rows_suit_driver(const culi_box *box) {
    return box->row_pitch <= CULI_LARGEST_PITCH;
}

static inline bool culi_slices_suit_driver(const culi_box *box) {
    return box->slices == 1 || box->slice_pitch % box->row_pitch == 0;
}

/* Rows are counted through all slices. */
static inline CUdeviceptr culi_box_row(const culi_box *box, uint64_t row) {
    return box->range.address + row / box->rows * box->slice_pitch +
           row % box->rows * box->row_pitch;
}

static inline cul_pitched culi_pitched_of(cul_span span) {
    return (cul_pitched){.row = span, .rows = 1, .slices = 1};
}

/* Checks the array's shape and bounds. The caller owns a reference to `box->range.buffer`. */
cul_status culi_box_resolve(cul_pitched array, const char *name, culi_box *box);

/* Resolves both sides of a copy, and checks that they agree and do not overlap. They may be the
 * very same bytes, which gives empty boxes. The caller owns both references. */
cul_status culi_box_resolve_pair(cul_pitched destination, cul_pitched source, culi_box *to,
                                 culi_box *from);

/* Folds slices into rows, and rows into the width, where neither box has gaps between them. */
void culi_box_flatten(culi_box *one, culi_box *other);

/* The copy in the driver's terms. The slice pitches are whole numbers of rows. */
CUDA_MEMCPY3D culi_box_copy(const culi_box *to, const culi_box *from);

/* Queues that copy, within one GPU's reach. */
cul_status culi_box_queue_copy(const culi_box *to, const culi_box *from, CUstream stream);

#endif
