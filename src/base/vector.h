/* A growable array. A zeroed one is empty; end it with free(vector.items). */
#ifndef CULVERT_BASE_VECTOR_H
#define CULVERT_BASE_VECTOR_H

#include "base/error.h"

#include <stdlib.h>

#define CULI_VECTOR(type)                                                                          \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

static inline cul_status culi_fail_host_memory(void) {
    return culi_fail(CUL_ERROR_OUT_OF_HOST_MEMORY, "the host is out of memory");
}

/* Makes room for `more` items, so that as many CULI_PUSHes cannot fail. Gives a status. */
#define CULI_RESERVE(vector, more)                                                                 \
    __extension__({                                                                                \
        const size_t culi_needed_ = (vector).count + (more);                                       \
        cul_status culi_reserved_ = CUL_OK;                                                        \
        if (culi_needed_ > (vector).capacity) {                                                    \
            void *culi_grown_ = reallocarray((void *)(vector).items, culi_needed_,                 \
                                             sizeof(__typeof__ (*(vector).items)[2]));             \
            if (culi_grown_ == NULL) {                                                             \
                culi_reserved_ = culi_fail_host_memory();                                          \
            } else {                                                                               \
                (vector).items = (__typeof__((vector).items))culi_grown_;                          \
                (vector).capacity = 2 * culi_needed_;                                              \
            }                                                                                      \
        }                                                                                          \
        culi_reserved_;                                                                            \
    })

#define CULI_PUSH(vector, item) ((vector).items[(vector).count++] = (item))

#endif
