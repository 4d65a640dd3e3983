/* A manifest is cached as an image with no code. Its names are the paths, and its log the key. */
#include "module/manifest.h"

#include "module/cache.h"
#include "module/file.h"

#include <time.h>

/* A file that is younger than its file system's clock tick could change again, and look the same.
 */
enum { SETTLING_SECONDS = 2 };

void culi_stamp_file(culi_hash *stamp, size_t index, const struct stat *status) {
    const uint64_t facts[] = {index,
                              status->st_dev,
                              status->st_ino,
                              (uint64_t)status->st_size,
                              (uint64_t)status->st_mtim.tv_sec,
                              (uint64_t)status->st_mtim.tv_nsec,
                              (uint64_t)status->st_ctim.tv_sec,
                              (uint64_t)status->st_ctim.tv_nsec};
    culi_hash_add(stamp, facts, sizeof facts);
}

static bool is_current(const culi_image *manifest, const culi_digest *expected) {
    culi_hash stamp;
    culi_hash_begin(&stamp);
    for (size_t at = 0, index = 0; at < manifest->names.size; index++) {
        const char *path = manifest->names.data + at;
        struct stat status;
        const int error = culi_file_look(path, &status);
        if (error == 0) {
            culi_stamp_file(&stamp, index, &status);
        } else if (!culi_file_is_absent(error)) {
            return false;
        }
        at += strlen(path) + 1;
    }
    const culi_digest found = culi_hash_end(&stamp);
    return culi_digests_equal(&found, expected);
}

bool culi_manifest_find(const culi_digest *inputs, culi_key *key) {
    cul_origin origin;
    culi_image *manifest = culi_image_cache_find(inputs, &origin);
    culi_digest both[2];
    const bool found = manifest != NULL && culi_bytes_read(manifest->log, 0, both, sizeof both) &&
                       is_current(manifest, &both[1]);
    culi_image_unref(manifest);
    if (found) {
        *key = (culi_key){both[0], both[1], true};
    }
    return found;
}

void culi_manifest_store(const culi_digest *inputs, const culi_key *key, const char *const *paths,
                         size_t count, time_t newest) {
    if (!key->complete || newest + SETTLING_SECONDS >= time(NULL)) {
        return;
    }
    size_t size = 0;
    for (size_t at = 0; at < count; at++) {
        size += strlen(paths[at]) + 1;
    }
    char *names = malloc(size + 1);
    if (names == NULL) {
        return;
    }
    char *end = names;
    for (size_t at = 0; at < count; at++) {
        end = stpcpy(end, paths[at]) + 1;
    }
    const culi_digest both[2] = {key->digest, key->stamp};
    culi_image *manifest;
    if (culi_image_assemble((culi_bytes){0}, (culi_bytes){names, size},
                            (culi_bytes){(const char *)both, sizeof both}, &manifest) == CUL_OK) {
        culi_image_cache_store(inputs, manifest);
        culi_image_unref(manifest);
    }
    free(names);
}
