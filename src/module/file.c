#include "module/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define LARGEST_FILE (INT64_C(4) << 30)

/* Gives zero and a descriptor, or an errno value. */
static int open_regular(int folder, const char *path, int *descriptor, struct stat *status) {
    /* Opening a pipe would otherwise wait for its writer. */
    *descriptor = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor < 0) {
        return errno != 0 ? errno : EIO;
    }
    const bool known = fstat(*descriptor, status) == 0;
    if (known && S_ISREG(status->st_mode)) {
        return 0;
    }
    close(*descriptor);
    return known && S_ISDIR(status->st_mode) ? EISDIR : ESPIPE;
}

static int read_open_file(int descriptor, culi_file *file) {
    if (file->status.st_size > LARGEST_FILE) {
        return EFBIG;
    }
    const size_t size = (size_t)file->status.st_size;
    if ((file->data = malloc(size + 1)) == NULL) {
        return ENOMEM;
    }
    while (file->size < size) {
        const ssize_t got = read(descriptor, file->data + file->size, size - file->size);
        if (got > 0) {
            file->size += (size_t)got;
        } else if (got == 0) {
            break;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    file->data[file->size] = '\0';
    return 0;
}

int culi_file_load(int folder, const char *path, culi_file *file) {
    *file = (culi_file){0};
    int descriptor;
    int error = open_regular(folder, path, &descriptor, &file->status);
    if (error != 0) {
        return error;
    }
    error = read_open_file(descriptor, file);
    close(descriptor);
    if (error != 0) {
        free(file->data);
        *file = (culi_file){0};
    }
    return error;
}

int culi_file_look(const char *path, struct stat *status) {
    int descriptor;
    const int error = open_regular(AT_FDCWD, path, &descriptor, status);
    if (error == 0) {
        close(descriptor);
    }
    return error;
}

bool culi_file_is_absent(int error) {
    return error == ENOENT || error == ENOTDIR || error == EISDIR || error == ENAMETOOLONG ||
           error == EACCES;
}

cul_status culi_file_read(const char *path, culi_file *file) {
    const int error = culi_file_load(AT_FDCWD, path, file);
    char text[128];
    switch (error) {
    case 0:
        return CUL_OK;
    case EFBIG:
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "\"%s\" is over the limit of 4 GiB", path);
    case EISDIR:
    case ESPIPE:
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "\"%s\" is not a regular file", path);
    case ENOMEM:
        return culi_fail(CUL_ERROR_OUT_OF_HOST_MEMORY, "the host has no room for \"%s\"", path);
    default:
        return culi_fail(error == ENOENT ? CUL_ERROR_NOT_FOUND : CUL_ERROR_SYSTEM,
                         "cannot read \"%s\": %s", path, strerror_r(error, text, sizeof text));
    }
}

bool culi_file_write(int descriptor, culi_bytes bytes) {
    for (size_t done = 0; done < bytes.size;) {
        const ssize_t put = write(descriptor, bytes.data + done, bytes.size - done);
        if (put > 0) {
            done += (size_t)put;
        } else if (put == 0 || errno != EINTR) {
            return false;
        }
    }
    return true;
}
