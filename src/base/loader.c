#include "base/error.h"
#include "base/fork.h"
#include "base/library.h"

#include <culvert/config.h>

#include <string.h>

const char *cul_version(void) {
    return CULVERT_VERSION;
}

int cul_built_cuda_version(void) {
    return CULVERT_CUDA_VERSION;
}

const char *cul_nvidia_library_name(size_t index) {
    culi_library *const *library = culi_libraries;
    for (; *library && index > 0; index--) {
        library++;
    }
    return *library ? (*library)->name : NULL;
}

int cul_nvidia_library_built_version(const char *name) {
    const culi_library *library = name ? culi_library_named(name) : NULL;
    return library ? library->built_version : 0;
}

static cul_status load_named(const char *name, const char **path, int *version) {
    if (!name) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "name is NULL");
    }
    culi_library *library = culi_library_named(name);
    if (!library) {
        return culi_fail(CUL_ERROR_NOT_FOUND, "this build wraps no library named \"%s\"", name);
    }
    const culi_loaded *loaded = NULL;
    CUL_TRY(culi_library_load(library, &loaded));
    if (path) {
        *path = loaded->path;
    }
    if (version) {
        *version = loaded->version;
    }
    return CUL_OK;
}

cul_status cul_nvidia_library_load(const char *name, const char **path, int *version) {
    return CULI_CALL(load_named(name, path, version));
}

static const culi_function *function_named(const char *name) {
    for (culi_library *const *library = culi_libraries; *library; library++) {
        for (size_t i = 0; i < (*library)->function_count; i++) {
            const culi_function *function = (*library)->functions[i];
            if (strcmp(function->variable + strlen("entry_"), name) == 0) {
                return function;
            }
        }
    }
    return NULL;
}

bool cul_function_available(const char *name) {
    const culi_function *function = name ? function_named(name) : NULL;
    if (!function || !function->symbol || function->address) {
        return function != NULL;
    }
    cul_function address = NULL;
    culi_quiet_begin();
    const cul_status status = culi_function_find(function, &address);
    culi_quiet_end();
    return status == CUL_OK;
}

static cul_status find_address(const char *name, cul_function *address) {
    if (!name || !address) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s is NULL", name ? "address" : "name");
    }
    const culi_function *function = function_named(name);
    if (!function || !function->symbol) {
        return culi_fail(CUL_ERROR_NOT_FOUND, "this build knows no symbol for \"%s\"", name);
    }
    const cul_status status = culi_function_find(function, address);
    if (status == CUL_OK && function->library->ends_at_fork) {
        culi_watch_for_fork();
    }
    return status == CUL_OK ? CUL_OK : culi_fail(status, "(%s): %s", name, culi_draft());
}

cul_status cul_function_address(const char *name, cul_function *address) {
    return CULI_CALL(find_address(name, address));
}
