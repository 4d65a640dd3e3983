/* The cache's folder: one file for each entry. Whatever goes wrong here only costs time. */
#ifndef CULVERT_MODULE_DISK_H
#define CULVERT_MODULE_DISK_H

#include "module/entry.h"

/* Gives a reference, or NULL. */
culi_image *culi_disk_find(const char *folder, const culi_digest *key);

/* Makes the folder if need be, and removes the entries used longest ago to stay within `limit`. */
void culi_disk_store(const char *folder, uint64_t limit, const culi_digest *key,
                     const culi_image *image);

cul_status culi_disk_clear(const char *folder);

#endif
