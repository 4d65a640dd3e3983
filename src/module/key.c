/* NVRTC does not say which files it read. So each #include is tried in every folder that it could
 * come from, and the key takes in the contents of all that exist. A file that appears, and shadows
 * another, changes the key as an edit does. */
#include "module/key.h"

#include "module/directives.h"
#include "module/file.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_PATHS = 1 << 20 };

typedef struct walk {
    const culi_plan *plan;
    culi_hash hash;
    culi_hash stamp;
    culi_key key;
    time_t newest;
    /* Search trees that own their strings: the headers in memory, paths met and files scanned. */
    void *in_memory;
    void *met;
    void *scanned;
    /* The paths in the order that they were met. */
    CULI_VECTOR(const char *) paths;
    /* The path of the text being scanned. */
    const char *includer;
    const char *log;
    char *marked;
} walk;

static int by_text(const void *one, const void *other) {
    return strcmp(one, other);
}

/* Adds a copy of the text, and gives that; or NULL if the text was there. */
static const char *add_once(walk *state, void **tree, const char *text) {
    if (tfind(text, tree, by_text) != NULL) {
        return NULL;
    }
    char *copy = strdup(text);
    if (copy == NULL || tsearch(copy, tree, by_text) == NULL) {
        free(copy);
        state->key.complete = false;
        return NULL;
    }
    return copy;
}

static void meet(walk *state, culi_bytes folder, culi_bytes name) {
    char path[PATH_MAX];
    if (folder.size + name.size + 2 > sizeof path) {
        return;
    }
    char *end = mempcpy(path, folder.data, folder.size);
    if (folder.size != 0 && end[-1] != '/') {
        *end++ = '/';
    }
    *(char *)mempcpy(end, name.data, name.size) = '\0';
    if (state->paths.count == MOST_PATHS || CULI_RESERVE(state->paths, 1) != CUL_OK) {
        state->key.complete = false;
        return;
    }
    const char *kept = add_once(state, &state->met, path);
    if (kept != NULL) {
        CULI_PUSH(state->paths, kept);
    }
}

static bool is_in_memory(const walk *state, culi_bytes name) {
    for (size_t at = 0; culi_bytes_begin_with(name, "culvert/") && at < culi_toolkit_headers_count;
         at++) {
        if (culi_bytes_are(name, culi_toolkit_headers[at].name)) {
            return true;
        }
    }
    char text[PATH_MAX];
    if (name.size >= sizeof text) {
        return false;
    }
    *(char *)mempcpy(text, name.data, name.size) = '\0';
    return tfind(text, &state->in_memory, by_text) != NULL;
}

/* With its last slash; empty for the working folder. */
static culi_bytes folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return (culi_bytes){path, slash == NULL ? 0 : (size_t)(slash - path) + 1};
}

static void meet_include(culi_bytes name, bool quoted, void *data) {
    walk *state = data;
    const culi_plan *plan = state->plan;
    if (name.size == 0 || is_in_memory(state, name)) {
        return;
    }
    if (name.data[0] == '/') {
        meet(state, culi_bytes_of(""), name);
        return;
    }
    if (quoted) {
        meet(state, folder_of(state->includer), name);
    }
    for (size_t at = 0; at < plan->folders.count; at++) {
        meet(state, plan->folders.items[at], name);
    }
}

static void scan(walk *state, const char *path, char *text) {
    state->includer = path;
    if (text == NULL || !culi_find_includes(text, meet_include, state)) {
        state->key.complete = false;
    }
}

static void add_text(walk *state, const char *name, const char *text) {
    culi_hash_field(&state->hash, culi_bytes_of(name));
    culi_hash_field(&state->hash, culi_bytes_of(text));
    char *copy = strdup(text);
    scan(state, name, copy);
    free(copy);
}

/* "a/../a/x.h" is "a/x.h" again, and scanning each such spelling might never end. What a file
 * includes depends on the file and on its folder. */
static bool is_first_scan(walk *state, const char *path, const culi_file *file) {
    char text[PATH_MAX + 2];
    const culi_bytes folder = folder_of(path);
    snprintf(text, sizeof text, "%.*s.", (int)folder.size, folder.data);
    struct stat parent;
    if (stat(text, &parent) != 0) {
        state->key.complete = false;
        return false;
    }
    snprintf(text, sizeof text, "%jx %jx %jx %jx", (uintmax_t)file->status.st_ino,
             (uintmax_t)file->status.st_dev, (uintmax_t)parent.st_ino, (uintmax_t)parent.st_dev);
    return add_once(state, &state->scanned, text) != NULL;
}

static void add_file(walk *state, size_t index) {
    const char *path = state->paths.items[index];
    culi_file file;
    const int error = culi_file_load(AT_FDCWD, path, &file);
    if (error != 0) {
        state->key.complete &= culi_file_is_absent(error);
        return;
    }
    const culi_bytes content = culi_file_bytes(&file);
    culi_hash_field(&state->hash, culi_bytes_of(path));
    culi_hash_field(&state->hash, content);
    culi_stamp_file(&state->stamp, index, &file.status);
    state->newest = file.status.st_ctime > state->newest ? file.status.st_ctime : state->newest;
    if (state->log != NULL && state->marked == NULL && strstr(state->log, path) != NULL &&
        (culi_bytes_without_mark(content).size != content.size || culi_bytes_are_utf16(content))) {
        state->marked = strdup(path);
    }
    /* A zero byte would end the scan early. */
    state->key.complete &= strlen(file.data) == file.size;
    if (is_first_scan(state, path, &file)) {
        scan(state, path, file.data);
    }
    free(file.data);
}

static void add_texts(walk *state) {
    const culi_plan *plan = state->plan;
    for (size_t at = 0; at < plan->headers.count; at++) {
        add_once(state, &state->in_memory, plan->headers.items[at].name);
    }
    add_text(state, plan->name, plan->source);
    culi_hash_number(&state->hash, plan->headers.count);
    for (size_t at = 0; at < plan->headers.count; at++) {
        add_text(state, plan->headers.items[at].name, plan->headers.items[at].text);
    }
    for (size_t at = 0; at < plan->preludes.count; at++) {
        state->includer = "";
        meet_include(plan->preludes.items[at], true, state);
        state->includer = plan->name;
        meet_include(plan->preludes.items[at], true, state);
    }
}

/* Each file may add paths to the end of the list. */
static void add_files(walk *state) {
    culi_hash_begin(&state->stamp);
    for (size_t index = 0; index < state->paths.count; index++) {
        add_file(state, index);
    }
    state->key.digest = culi_hash_end(&state->hash);
    state->key.stamp = culi_hash_end(&state->stamp);
}

static void finish_key(walk *state) {
    if (state->paths.count == 0) {
        state->key.digest = culi_hash_end(&state->hash);
        return;
    }
    culi_hash so_far = state->hash;
    culi_hash_field(&so_far, culi_bytes_of("manifest"));
    const culi_digest inputs = culi_hash_end(&so_far);
    if (state->key.complete && !culi_manifest_find(&inputs, &state->key)) {
        add_files(state);
        culi_manifest_store(&inputs, &state->key, state->paths.items, state->paths.count,
                            state->newest);
    }
}

static void end_walk(walk *state) {
    free((void *)state->paths.items);
    tdestroy(state->in_memory, free);
    tdestroy(state->met, free);
    tdestroy(state->scanned, free);
}

static culi_digest toolkit_digest;

/* The toolkit includes nothing but itself, so it needs no scan. */
static void digest_toolkit(void) {
    culi_hash hash;
    culi_hash_begin(&hash);
    for (size_t at = 0; at < culi_toolkit_headers_count; at++) {
        culi_hash_field(&hash, culi_bytes_of(culi_toolkit_headers[at].name));
        culi_hash_field(&hash, culi_bytes_of(culi_toolkit_headers[at].text));
    }
    toolkit_digest = culi_hash_end(&hash);
}

culi_key culi_key_of(const culi_tool *nvrtc, const culi_plan *plan) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, digest_toolkit);
    walk state = {.plan = plan, .key.complete = true};
    culi_hash_begin(&state.hash);
    culi_hash_add(&state.hash, &nvrtc->identity, sizeof nvrtc->identity);
    culi_hash_add(&state.hash, &toolkit_digest, sizeof toolkit_digest);
    culi_hash_number(&state.hash, plan->compiled);
    culi_hash_strings(&state.hash, plan->flags.items, plan->flags.count);
    culi_hash_strings(&state.hash, plan->instantiations, plan->instantiation_count);
    char folder[PATH_MAX];
    culi_hash_field(&state.hash, culi_bytes_of(plan->debug ? getcwd(folder, sizeof folder) : NULL));
    add_texts(&state);
    finish_key(&state);
    end_walk(&state);
    return state.key;
}

char *culi_find_marked_file(const culi_plan *plan, const char *log) {
    walk state = {.plan = plan, .log = log};
    culi_hash_begin(&state.hash);
    add_texts(&state);
    add_files(&state);
    end_walk(&state);
    return state.marked;
}
