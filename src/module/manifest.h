/* Spares reading included files again: the cache remembers which paths a key came from, and what
 * the file system said of each. */
#ifndef CULVERT_MODULE_MANIFEST_H
#define CULVERT_MODULE_MANIFEST_H

#include "module/hash.h"

#include <sys/stat.h>

typedef struct culi_key {
    culi_digest digest;
    /* Changes when a file appears, goes or is written, even with the same bytes. */
    culi_digest stamp;
    /* False if the result depends on more than the digest covers. */
    bool complete;
} culi_key;

/* Adds the file that was found at the path with this index. */
void culi_stamp_file(culi_hash *stamp, size_t index, const struct stat *status);

/* `inputs` covers all of the key but the files. Returns false unless those are as they were. */
bool culi_manifest_find(const culi_digest *inputs, culi_key *key);

/* `newest` is when the latest of the files changed. */
void culi_manifest_store(const culi_digest *inputs, const culi_key *key, const char *const *paths,
                         size_t count, time_t newest);

#endif
