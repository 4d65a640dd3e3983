#include "module/toolchain.h"

#include "base/fork.h"
#include "base/vector.h"
#include "module/cache.h"
#include "module/entry.h"

#include <culvert/loader.h>

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_STRINGS = 1 << 20 };

/* Toolkits and wheels keep their headers in include/, beside the library's folder. CUDA 13 moved
 * CUB and libcu++ one folder down. */
static void find_headers(const char *library, culi_tool *tool) {
    static const char *const signs[CULI_TOOL_FOLDERS][2] = {{"include", "cuda_fp16.h"},
                                                            {"include/cccl", "cub"}};
    char *file = realpath(library, NULL);
    const char *slash = file == NULL ? NULL : strrchr(file, '/');
    for (size_t at = 0, found = 0; slash != NULL && at < CULI_TOOL_FOLDERS; at++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%.*s/../%s/%s", (int)(slash - file), file, signs[at][0],
                     signs[at][1]) < PATH_MAX &&
            access(path, R_OK) == 0) {
            *strrchr(path, '/') = '\0';
            tool->include_folders[found] = realpath(path, NULL);
            found += tool->include_folders[found] != NULL;
        }
    }
    free(file);
}

static cul_status describe(const char *name, culi_tool *tool) {
    const char *path;
    int version;
    CUL_TRY(cul_nvidia_library_load(name, &path, &version));
    /* The version leaves out the patch level, which the file's size and age stand for. */
    struct stat status = {0};
    stat(path, &status);
    culi_hash hash;
    culi_hash_begin(&hash);
    culi_hash_number(&hash, CULI_CACHE_VERSION);
    culi_hash_field(&hash, culi_bytes_of(name));
    culi_hash_number(&hash, (uint64_t)version);
    culi_hash_number(&hash, (uint64_t)status.st_size);
    culi_hash_number(&hash, (uint64_t)status.st_mtime);
    tool->identity = culi_hash_end(&hash);
    find_headers(path, tool);
    return CUL_OK;
}

cul_status culi_tool_get(culi_tool_index index, const culi_tool **tool) {
    static const char *const names[] = {[CULI_NVRTC] = "nvrtc", [CULI_NVJITLINK] = "nvjitlink"};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static culi_tool tools[2];
    static bool known[2];
    if (culi_forked()) {
        return culi_fail_forked();
    }
    pthread_mutex_lock(&lock);
    const cul_status status = known[index] ? CUL_OK : describe(names[index], &tools[index]);
    known[index] = status == CUL_OK;
    pthread_mutex_unlock(&lock);
    *tool = &tools[index];
    return status;
}

cul_status culi_check_strings(const char *const *strings, size_t count, const char *name) {
    if (count > MOST_STRINGS) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "options.%s has %zu strings; the limit is %d",
                         name, count, MOST_STRINGS);
    }
    if (count != 0 && strings == NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "options.%s is NULL", name);
    }
    for (size_t at = 0; at < count; at++) {
        if (strings[at] == NULL) {
            return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "options.%s[%zu] is NULL", name, at);
        }
    }
    return CUL_OK;
}

void culi_build_log(culi_build *build, const char *text) {
    if (text == NULL || text[0] == '\0') {
        return;
    }
    const size_t old = culi_bytes_of(build->log).size;
    const size_t more = strlen(text) + 1;
    char *grown = realloc(build->log, old + more);
    if (grown != NULL) {
        memcpy(grown + old, text, more);
        build->log = grown;
    }
}

bool culi_build_from_cache(culi_build *build, const culi_digest *key) {
    build->image = culi_image_cache_find(key, &build->origin);
    if (build->image != NULL) {
        culi_build_log(build, build->image->log.data);
    }
    return build->image != NULL;
}

cul_status culi_build_fail(const culi_build *build, const char *what) {
    /* Warnings can fill the whole message, so start at the line of the first error. */
    const char *log = build->log != NULL ? build->log : culi_draft();
    const char *start = strstr(log, "error:");
    if (start == NULL || start - log < CUL_MESSAGE_SIZE / 4) {
        start = log;
    }
    while (start > log && start[-1] != '\n') {
        start--;
    }
    size_t length = strnlen(start, CUL_MESSAGE_SIZE);
    while (length != 0 && start[length - 1] == '\n') {
        length--;
    }
    return culi_fail(CUL_ERROR_COMPILE, "%s:\n%.*s", what, (int)length, start);
}

void culi_build_end(culi_build *build, char **log) {
    if (log != NULL) {
        *log = build->log;
    } else {
        free(build->log);
    }
    culi_image_unref(build->image);
    *build = (culi_build){0};
}

void cul_log_free(char *log) {
    free(log);
}
