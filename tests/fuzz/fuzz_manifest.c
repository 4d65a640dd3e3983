/* Manifests: a byte that gives the size of the log, the log, and the paths. Those are only looked
 * up in the made-up file system below. */
#include "fuzz/fuzz.h"
#include "module/cache.h"
#include "module/manifest.h"

#include <culvert/compile.h>

#include <errno.h>

static bool edited;

int __wrap_culi_file_look(const char *path, struct stat *status) {
    *status = (struct stat){.st_size = (off_t)strlen(path), .st_mtime = edited};
    return path[0] == '?' ? ENOENT : path[0] == '!' ? EIO : 0;
}

static void check_round_trip(culi_bytes names) {
    char *text = text_of(names);
    CULI_VECTOR(const char *) paths = {0};
    culi_hash stamp;
    bool readable = true;
    bool any_there = false;
    culi_hash_begin(&stamp);
    for (size_t at = 0; at < names.size; at += strlen(text + at) + 1) {
        struct stat status;
        const int error = __wrap_culi_file_look(text + at, &status);
        if (error == 0) {
            culi_stamp_file(&stamp, paths.count, &status);
        }
        readable &= error != EIO;
        any_there |= error == 0;
        CUL_CHECK(CULI_RESERVE(paths, 1));
        CULI_PUSH(paths, text + at);
    }
    const culi_key stored = {culi_digest_of(names.data, names.size), culi_hash_end(&stamp), true};
    culi_key found;
    culi_manifest_store(&fuzz_key, &stored, paths.items, paths.count, 0);
    TEST_ASSERT(culi_manifest_find(&fuzz_key, &found) == readable);
    TEST_ASSERT(!readable || culi_digests_equal(&found.digest, &stored.digest));
    edited = true;
    TEST_ASSERT(culi_manifest_find(&fuzz_key, &found) == (readable && !any_there));
    edited = false;
    free((void *)paths.items);
    free(text);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    if (size == 0 || (uint8_t)data[0] >= size) {
        return 0;
    }
    CUL_CHECK(cul_cache_configure(
        &(cul_cache_options){.size = sizeof(cul_cache_options), .no_disk = true}));
    const culi_bytes log = {data + 1, (uint8_t)data[0]};
    const culi_bytes names = {log.data + log.size, size - 1 - log.size};
    culi_image *manifest;
    culi_key found;
    CUL_CHECK(culi_image_assemble((culi_bytes){0}, names, log, &manifest));
    culi_image_cache_store(&fuzz_key, manifest);
    culi_image_unref(manifest);
    TEST_ASSERT(!culi_manifest_find(&fuzz_key, &found) ||
                (log.size >= 2 * sizeof found.digest &&
                 memcmp(log.data, &found.digest, sizeof found.digest) == 0));
    check_round_trip(names);
    return 0;
}
