/* Images, as the other cores see them. */
#ifndef CULVERT_MODULE_IMAGE_H
#define CULVERT_MODULE_IMAGE_H

#include "base/handle.h"

#include <culvert/image.h>

typedef struct culi_bytes {
    const char *data;
    size_t size;
} culi_bytes;

/* Immutable, and one allocation. End it with culi_image_unref(). */
typedef struct culi_image {
    atomic_size_t references;
    cul_code_kind kind;
    int32_t capability;
    /* Each is followed by a zero byte. */
    culi_bytes code;
    /* Pairs of terminated strings: an instantiation, then its symbol. */
    culi_bytes names;
    culi_bytes log;
} culi_image;

/* Checks the code, and copies all three. */
cul_status culi_image_create(culi_bytes code, culi_bytes names, culi_bytes log, culi_image **image);

cul_status culi_image_read(const char *path, culi_image **image);

static inline culi_image *culi_image_ref(culi_image *image) {
    atomic_fetch_add_explicit(&image->references, 1, memory_order_relaxed);
    return image;
}

/* Takes NULL. */
void culi_image_unref(culi_image *image);

/* Adds a reference. */
cul_status culi_image_get(cul_image handle, culi_image **image);

/* Takes over the caller's reference, even when it fails. */
cul_status culi_image_publish(culi_image *image, cul_origin origin, cul_image *handle);

/* Steps through the instantiations. `*at` starts at zero. */
bool culi_image_next_name(const culi_image *image, size_t *at, const char **instantiation,
                          const char **symbol);

/* The symbol of an instantiation, or NULL. */
const char *culi_image_symbol(const culi_image *image, const char *instantiation);

#endif
