/* The form of a cache entry on disk: a header, then the code, the names and the log. */
#ifndef CULVERT_MODULE_ENTRY_H
#define CULVERT_MODULE_ENTRY_H

#include "module/hash.h"
#include "module/image.h"

/* Part of every key too, so releases with different forms share a folder and never meet. */
enum { CULI_CACHE_VERSION = 1 };

typedef struct culi_entry_header {
    char magic[8];
    uint64_t version;
    culi_digest key;
    uint64_t code_size;
    uint64_t names_size;
    uint64_t log_size;
    /* Of all that comes before it and after it. */
    culi_digest checksum;
} culi_entry_header;

culi_entry_header culi_entry_describe(const culi_digest *key, const culi_image *image);

/* Gives NULL unless this is a whole entry for the key. */
culi_image *culi_entry_read(const culi_digest *key, culi_bytes entry);

#endif
