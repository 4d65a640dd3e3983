#include "module/search.h"

culi_bytes culi_folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return (culi_bytes){path, slash == NULL ? 0 : (size_t)(slash - path) + 1};
}

static bool join(culi_bytes folder, culi_bytes name, char path[PATH_MAX]) {
    if (folder.size + name.size + 2 > PATH_MAX) {
        return false;
    }
    char *end = mempcpy(path, folder.data, folder.size);
    if (folder.size != 0 && end[-1] != '/') {
        *end++ = '/';
    }
    *(char *)mempcpy(end, name.data, name.size) = '\0';
    return true;
}

static bool is_in_memory(const culi_plan *plan, const char *name) {
    const bool may_be_ours = strncmp(name, "culvert/", strlen("culvert/")) == 0;
    for (size_t at = 0; may_be_ours && at < culi_toolkit_headers_count; at++) {
        if (strcmp(name, culi_toolkit_headers[at].name) == 0) {
            return true;
        }
    }
    return culi_plan_has_header(plan, name);
}

bool culi_search_next(culi_search *search, char path[PATH_MAX]) {
    const culi_plan *plan = search->plan;
    const culi_bytes name = search->include.name;
    if (name.size == 0 || !join(culi_bytes_of(""), name, path) || is_in_memory(plan, path)) {
        return false;
    }
    if (name.data[0] == '/') {
        return search->place++ == 0;
    }
    search->place += search->place == 0 && !search->include.quoted;
    while (search->place <= plan->folders.count) {
        const size_t place = search->place++;
        if (join(place == 0 ? culi_folder_of(search->includer) : plan->folders.items[place - 1],
                 name, path)) {
            return true;
        }
    }
    return false;
}
