/* Finds and loads NVIDIA's libraries. */
#include "base/library.h"

#include "base/fork.h"
#include "base/toolkit.h"

#include <culvert/config.h>

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { OPEN_FLAGS = RTLD_NOW | RTLD_LOCAL };

culi_library *culi_library_named(const char *name) {
    culi_library *const *library = culi_libraries;
    while (*library && strcmp((*library)->name, name) != 0) {
        library++;
    }
    return *library;
}

static void *open_in(const char *root, const char *folder, const char *soname) {
    char path[PATH_MAX];
    if (!root || !*root ||
        snprintf(path, sizeof path, "%s%s/%s", root, folder, soname) >= (int)sizeof path) {
        return NULL;
    }
    return dlopen(path, OPEN_FLAGS);
}

/* Toolkits are often missing from the dynamic linker's search path. */
static void *open_in_toolkits(const char *soname) {
    const char *const places[][2] = {
        {secure_getenv("CUDA_HOME"), "/lib64"},
        {secure_getenv("CUDA_PATH"), "/lib64"},
        {CULI_CUDA_LIBRARY_DIR, ""},
        {"/usr/local/cuda-" CULI_CUDA_MAJOR, "/lib64"},
        {"/usr/local/cuda", "/lib64"},
    };
    void *handle = NULL;
    for (size_t i = 0; !handle && i < sizeof places / sizeof *places; i++) {
        handle = open_in(places[i][0], places[i][1], soname);
    }
    return handle;
}

static cul_status open_library(const culi_library *library, void **handle) {
    const char *chosen = secure_getenv(library->variable);
    if (chosen && *chosen) {
        *handle = dlopen(chosen, OPEN_FLAGS);
        return *handle ? CUL_OK
                       : culi_fail(CUL_ERROR_LIBRARY_NOT_FOUND,
                                   "%s names a library that was not found or cannot be loaded: %s",
                                   library->variable, dlerror());
    }
    *handle = dlopen(library->soname, OPEN_FLAGS);
    if (*handle) {
        return CUL_OK;
    }
    char reason[512];
    snprintf(reason, sizeof reason, "%s", dlerror());
    *handle = library->ships_with_driver ? NULL : open_in_toolkits(library->soname);
    if (*handle) {
        return CUL_OK;
    }
    return culi_fail(CUL_ERROR_LIBRARY_NOT_FOUND, "%s was not found; install %s or set %s (%s)",
                     library->soname, library->package, library->variable, reason);
}

static int ask_version(const culi_library *library, void *handle) {
    void *query = library->version_symbol ? dlsym(handle, library->version_symbol) : NULL;
    int first = 0;
    int second = 0;
    if (!query) {
        return 0;
    }
    if (library->version_is_packed) {
        return ((int (*)(int *))query)(&first) == 0 ? first : 0;
    }
    return ((int (*)(int *, int *))query)(&first, &second) == 0 ? first * 1000 + second * 10 : 0;
}

static cul_status check_major(const culi_library *library, const culi_loaded *found) {
    if (found->version == 0 || found->version / 1000 == CULVERT_CUDA_VERSION / 1000) {
        return CUL_OK;
    }
    return culi_fail(CUL_ERROR_LIBRARY_VERSION,
                     "%s is of CUDA %d.%d, but Culvert was built for CUDA " CULI_CUDA_MAJOR
                     "." CULI_CUDA_MINOR "; set %s to a %s",
                     found->path, found->version / 1000, found->version % 1000 / 10,
                     library->variable, library->soname);
}

/* NVRTC opens its built-ins by name alone, which fails where its own folder is not on the dynamic
 * linker's path. A library that is already loaded is found by that name. */
static void open_companion(const culi_library *library, const culi_loaded *found) {
    char path[PATH_MAX];
    const char *name = strrchr(found->path, '/');
    if (library->companion && name &&
        snprintf(path, sizeof path, "%.*s/%s.%d.%d", (int)(name - found->path), found->path,
                 library->companion, found->version / 1000,
                 found->version % 1000 / 10) < (int)sizeof path) {
        (void)dlopen(path, OPEN_FLAGS);
    }
}

static cul_status load(culi_library *library) {
    void *handle = NULL;
    CUL_TRY(open_library(library, &handle));
    struct link_map *map = NULL;
    dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map);
    const culi_loaded found = {handle, map ? map->l_name : "", ask_version(library, handle)};

    cul_status status = library->same_major ? check_major(library, &found) : CUL_OK;
    culi_loaded *kept = status == CUL_OK ? malloc(sizeof *kept) : NULL;
    if (kept) {
        open_companion(library, &found);
        *kept = found;
        const culi_loaded *none = NULL;
        if (atomic_compare_exchange_strong(&library->loaded, &none, kept)) {
            return CUL_OK; /* NOLINT(clang-analyzer-unix.Malloc): the library holds it. */
        }
        free(kept);
    } else if (status == CUL_OK) {
        status = culi_fail(CUL_ERROR_OUT_OF_HOST_MEMORY, "the host is out of memory");
    }
    dlclose(handle);
    return status;
}

/* Threads take turns, so that one does the work and race detectors see the order. But a thread in
 * another library's constructor holds the dynamic linker's lock, which the thread whose turn it is
 * may need. So none waits for long: load() is safe without the turn. */
static cul_status load_in_turn(culi_library *library) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    const bool has_turn = pthread_mutex_timedlock(&turn, &deadline) == 0;
    const cul_status status = atomic_load(&library->loaded) ? CUL_OK : load(library);
    if (has_turn) {
        pthread_mutex_unlock(&turn);
    }
    return status;
}

cul_status culi_library_load(culi_library *library, const culi_loaded **loaded) {
    if (culi_forked()) {
        return culi_fail_forked();
    }
    if (!atomic_load(&library->loaded)) {
        CUL_TRY(load_in_turn(library));
    }
    *loaded = atomic_load(&library->loaded);
    return CUL_OK;
}

cul_status culi_function_find(const culi_function *function, cul_function *address) {
    const culi_loaded *loaded = NULL;
    CUL_TRY(culi_library_load(function->library, &loaded));
    *address = (cul_function)dlsym(loaded->handle, function->symbol);
    if (*address) {
        return CUL_OK;
    }
    char version[48] = "";
    if (loaded->version) {
        snprintf(version, sizeof version, " (CUDA %d.%d)", loaded->version / 1000,
                 loaded->version % 1000 / 10);
    }
    return culi_fail(CUL_ERROR_FUNCTION_NOT_FOUND,
                     "%s%s lacks %s, which came with %s %s; update %s", loaded->path, version,
                     function->symbol, function->library->product, function->release,
                     function->library->ships_with_driver ? "the NVIDIA driver" : "that library");
}
