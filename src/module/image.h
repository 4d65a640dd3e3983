/* Images, as the other cores see them. */
#ifndef CULVERT_MODULE_IMAGE_H
#define CULVERT_MODULE_IMAGE_H

#include "base/handle.h"
#include "base/vector.h"
#include "module/format.h"

#include <culvert/image.h>

/* Immutable, and one allocation. End it with culi_image_unref(). */
typedef struct culi_image {
    atomic_size_t references;
    culi_format format;
    /* Each is followed by a zero byte. */
    culi_bytes code;
    /* Pairs of terminated strings: an instantiation, then its symbol. */
    culi_bytes names;
    culi_bytes log;
} culi_image;

/* Checks the code, and copies all three. */
cul_status culi_image_create(culi_bytes code, culi_bytes names, culi_bytes log, culi_image **image);

/* Like culi_image_create(), but the code may be empty. */
cul_status culi_image_assemble(culi_bytes code, culi_bytes names, culi_bytes log,
                               culi_image **image);

cul_status culi_image_read(const char *path, culi_image **image);

static inline culi_image *culi_image_ref(culi_image *image) {
    atomic_fetch_add_explicit(&image->references, 1, memory_order_relaxed);
    return image;
}

/* Takes NULL. */
void culi_image_unref(culi_image *image);

/* Adds a reference. */
cul_status culi_image_get(cul_image handle, culi_image **image);

typedef CULI_VECTOR(culi_image *) culi_images;

/* Pushes a reference for each handle. `name` says which argument they are. */
cul_status culi_images_get(const cul_image *handles, size_t count, const char *name,
                           culi_images *images);

/* Drops each reference, and frees the vector. */
void culi_images_free(culi_images *images);

/* Takes over the caller's reference, even when it fails. */
cul_status culi_image_publish(culi_image *image, cul_origin origin, cul_image *handle);

/* Steps through the instantiations. `*at` starts at zero. */
bool culi_image_next_name(const culi_image *image, size_t *at, const char **instantiation,
                          const char **symbol);

/* The symbol of an instantiation, or NULL. */
const char *culi_image_symbol(const culi_image *image, const char *instantiation);

#endif
