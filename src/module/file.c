#include "module/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define LARGEST_FILE (INT64_C(4) << 30)

static int read_open_file(int descriptor, culi_file *file) {
    if (fstat(descriptor, &file->status) != 0) {
        return errno;
    }
    if (!S_ISREG(file->status.st_mode)) {
        return S_ISDIR(file->status.st_mode) ? EISDIR : ESPIPE;
    }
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
    /* Opening a pipe would otherwise wait for its writer. */
    const int descriptor = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return errno;
    }
    const int error = read_open_file(descriptor, file);
    close(descriptor);
    if (error != 0) {
        free(file->data);
        *file = (culi_file){0};
    }
    return error;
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
