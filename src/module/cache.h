/* The process's cache of compiled images: memory first, then disk. */
#ifndef CULVERT_MODULE_CACHE_H
#define CULVERT_MODULE_CACHE_H

#include "module/hash.h"
#include "module/image.h"

/* Gives a reference, or NULL. */
culi_image *culi_image_cache_find(const culi_digest *key, cul_origin *origin);

/* Replaces what the key had. Adds a reference, if the image is kept. */
void culi_image_cache_store(const culi_digest *key, culi_image *image);

#endif
