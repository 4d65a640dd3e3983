/* Whole files, in and out. */
#ifndef CULVERT_MODULE_FILE_H
#define CULVERT_MODULE_FILE_H

#include "base/error.h"
#include "module/bytes.h"

#include <sys/stat.h>

typedef struct culi_file {
    /* A zero byte follows it. End it with free(). */
    char *data;
    size_t size;
    struct stat status;
} culi_file;

static inline culi_bytes culi_file_bytes(const culi_file *file) {
    return (culi_bytes){file->data, file->size};
}

/* Reads a regular file of up to 4 GiB, whose path may start from the open `folder` or AT_FDCWD.
 * Gives zero or an errno value: EISDIR, or ESPIPE for any other kind of file. */
int culi_file_load(int folder, const char *path, culi_file *file);

/* Like culi_file_load(), and reads nothing. A network file system answers an open() afresh, where
 * it may answer a stat() from memory. */
int culi_file_look(const char *path, struct stat *status);

/* Whether, after this error, a compiler would search on for the file elsewhere. */
bool culi_file_is_absent(int error);

/* Like culi_file_load(), for a path that the user gave. */
cul_status culi_file_read(const char *path, culi_file *file);

bool culi_file_write(int descriptor, culi_bytes bytes);

#endif
