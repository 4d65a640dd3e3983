/* NVRTC does not say which files it read. So each #include is tried in every folder that it could
 * come from, and the key takes in the contents of all that exist. A file that appears, and shadows
 * another, changes the key as an edit does. */
#include "module/key.h"

#include "base/tree.h"
#include "module/file.h"
#include "module/search.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_PATHS = 1 << 20 };

typedef struct walk {
    const culi_plan *plan;
    culi_hash hash;
    culi_hash stamp;
    culi_key key;
    time_t newest;
    /* Search trees that own their strings: the paths met and the files scanned. */
    void *met;
    void *scanned;
    /* The paths in the order that they were met. */
    CULI_VECTOR(const char *) paths;
    /* The path of the text being scanned. */
    const char *includer;
} walk;

/* Adds a copy of the text, and gives that; or NULL if the text was there. */
static const char *add_once(walk *state, void **tree, const char *text) {
    if (tfind(text, tree, culi_by_text) != NULL) {
        return NULL;
    }
    char *copy = strdup(text);
    if (copy == NULL || tsearch(copy, tree, culi_by_text) == NULL) {
        free(copy);
        state->key.complete = false;
        return NULL;
    }
    return copy;
}

static void meet(walk *state, const char *path) {
    if (state->paths.count == MOST_PATHS || CULI_RESERVE(state->paths, 1) != CUL_OK) {
        state->key.complete = false;
        return;
    }
    const char *kept = add_once(state, &state->met, path);
    if (kept != NULL) {
        CULI_PUSH(state->paths, kept);
    }
}

static void meet_include(culi_include include, void *data) {
    walk *state = data;
    culi_search search = {state->plan, state->includer, include, 0};
    char path[PATH_MAX];
    while (culi_search_next(&search, path)) {
        meet(state, path);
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
    const culi_bytes folder = culi_folder_of(path);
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
    /* A zero byte would end the scan early. */
    state->key.complete &= strlen(file.data) == file.size;
    if (is_first_scan(state, path, &file)) {
        scan(state, path, (char *)culi_bytes_without_mark(content).data);
    }
    free(file.data);
}

static void add_texts(walk *state) {
    const culi_plan *plan = state->plan;
    add_text(state, plan->name, plan->source);
    culi_hash_number(&state->hash, plan->headers.count);
    for (size_t at = 0; at < plan->headers.count; at++) {
        add_text(state, plan->headers.items[at].name, plan->headers.items[at].text);
    }
    for (size_t at = 0; at < plan->preludes.count; at++) {
        const culi_include prelude = {.name = plan->preludes.items[at], .quoted = true};
        state->includer = "";
        meet_include(prelude, state);
        state->includer = plan->name;
        meet_include(prelude, state);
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
    free((void *)state.paths.items);
    tdestroy(state.met, free);
    tdestroy(state.scanned, free);
    return state.key;
}
