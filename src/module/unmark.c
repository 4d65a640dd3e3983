/* NVRTC finds a header in memory by the very name in the directive, and one name can mean several
 * files. So each copy has a name of its own, and the directives that lead to it are rewritten,
 * which takes a copy of their files too. A copy's name is a path of its file, so that NVRTC still
 * searches beside that. */
#include "module/unmark.h"

#include "base/tree.h"
#include "module/file.h"
#include "module/search.h"

#include <fcntl.h>
#include <stdio.h>

/* The source, a header in memory, or a file. */
typedef struct text {
    const char *content;
    /* Zeroed unless it is a file. */
    culi_file file;
    /* Where an #include_next in it goes on. */
    size_t place;
    bool copied;
    char path[];
} text;

typedef struct edge {
    text *from;
    text *to;
    /* The name and its delimiters, in the joined lines. */
    size_t start;
    size_t end;
    bool is_next;
} edge;

typedef struct web {
    const culi_plan *plan;
    cul_status status;
    CULI_VECTOR(text *) texts;
    /* In the order of their texts, and then of their places there. */
    CULI_VECTOR(edge) edges;
    /* A search tree of the files. */
    void *files;
    text *scanned;
    const char *joined;
} web;

static int by_identity(const void *left, const void *right) {
    const struct stat *one = &((const text *)left)->file.status;
    const struct stat *other = &((const text *)right)->file.status;
    return one->st_dev != other->st_dev
               ? (one->st_dev > other->st_dev ? 1 : -1)
               : (one->st_ino > other->st_ino) - (one->st_ino < other->st_ino);
}

static int by_start(const void *left, const void *right) {
    const size_t one = ((const edge *)left)->start;
    const size_t other = ((const edge *)right)->start;
    return (one > other) - (one < other);
}

/* Gives NULL, and sets the status, if the host is out of memory. */
static text *add_text(web *all, const char *path, const char *content) {
    text *added =
        CULI_RESERVE(all->texts, 1) == CUL_OK ? calloc(1, sizeof *added + strlen(path) + 1) : NULL;
    if (added == NULL) {
        all->status = culi_fail_host_memory();
        return NULL;
    }
    memcpy(added->path, path, strlen(path) + 1);
    added->content = content;
    return CULI_PUSH(all->texts, added);
}

/* NULL for a file that no directive could name, or that is not text. */
static text *add_file(web *all, const char *path, size_t place) {
    culi_file file;
    if (strpbrk(path, "\"\\\n\r") != NULL || culi_file_load(AT_FDCWD, path, &file) != 0) {
        return NULL;
    }
    const char *content = culi_bytes_without_mark(culi_file_bytes(&file)).data;
    text *added = strlen(file.data) == file.size ? add_text(all, path, content) : NULL;
    if (added == NULL) {
        free(file.data);
        return NULL;
    }
    added->file = file;
    added->place = place;
    added->copied = content != file.data;
    if (tsearch(added, &all->files, by_identity) == NULL) {
        all->status = culi_fail_host_memory();
    }
    return added;
}

/* The file that NVRTC would read, or NULL. */
static text *resolve(web *all, culi_search search) {
    char path[PATH_MAX];
    while (culi_search_next(&search, path)) {
        text sought = {0};
        if (!culi_file_is_absent(culi_file_look(path, &sought.file.status))) {
            text **known = tfind(&sought, &all->files, by_identity);
            return known != NULL ? *known : add_file(all, path, search.place);
        }
    }
    return NULL;
}

/* The file that the flag names, if it is one that includes a file first. */
static text *resolve_prelude(web *all, const char *flag) {
    if (!culi_bytes_begin_with(culi_bytes_of(flag), CULI_PRELUDE_FLAG)) {
        return NULL;
    }
    const culi_include include = {.name = culi_bytes_of(flag + strlen(CULI_PRELUDE_FLAG)),
                                  .quoted = true};
    return resolve(all, (culi_search){all->plan, "", include, 0});
}

static void add_edge(culi_include include, void *data) {
    web *all = data;
    text *from = all->scanned;
    const bool is_next = include.kind == CULI_INCLUDE_NEXT;
    const size_t place = is_next && include.name.data[0] != '/' ? from->place : 0;
    text *to = include.kind == CULI_INCLUDE_OTHER
                   ? NULL
                   : resolve(all, (culi_search){all->plan, from->path, include, place});
    if (to != NULL && all->status == CUL_OK &&
        (all->status = CULI_RESERVE(all->edges, 1)) == CUL_OK) {
        const size_t start = (size_t)(include.name.data - all->joined) - 1;
        CULI_PUSH(all->edges, ((edge){from, to, start, start + include.name.size + 2, is_next}));
    }
}

static cul_status scan(web *all, text *scanned) {
    char *joined = strdup(scanned->content);
    if (joined == NULL) {
        return culi_fail_host_memory();
    }
    const size_t first = all->edges.count;
    all->scanned = scanned;
    all->joined = joined;
    culi_find_includes(joined, add_edge, all);
    free(joined);
    if (all->edges.count > first) {
        qsort(all->edges.items + first, all->edges.count - first, sizeof(edge), by_start);
    }
    return all->status;
}

/* The source comes first, and then the plan's headers. */
static cul_status explore(web *all) {
    const culi_plan *plan = all->plan;
    add_text(all, plan->name, plan->source);
    for (size_t at = 0; at < plan->headers.count; at++) {
        add_text(all, plan->headers.items[at].name, plan->headers.items[at].text);
    }
    for (size_t at = 0; at < plan->flags.count; at++) {
        resolve_prelude(all, plan->flags.items[at]);
    }
    for (size_t at = 0; at < all->texts.count; at++) {
        CUL_TRY(scan(all, all->texts.items[at]));
    }
    return all->status;
}

/* A copy was found in no folder, so its #include_next has to lead to a copy too. */
static void spread_copies(const web *all) {
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t at = all->edges.count; at-- > 0;) {
            const edge *link = &all->edges.items[at];
            if (link->to->copied != link->from->copied && (link->to->copied || link->is_next)) {
                link->to->copied = link->from->copied = changed = true;
            }
        }
    }
}

/* No other directive spells a relative path in this way. */
static const char *prefix_of(const text *file) {
    return file->path[0] == '/' ? "" : "././";
}

/* `next_edge` is the text's first, and moves past its last. */
static cul_status rewrite(const web *all, const text *original, size_t *next_edge,
                          culi_plan *unmarked, const char **rewritten) {
    CUL_TRY(CULI_RESERVE(unmarked->owned, 1));
    char *result = NULL;
    size_t size;
    FILE *out = open_memstream(&result, &size);
    if (out == NULL) {
        return culi_fail_host_memory();
    }
    if (original->file.data != NULL) {
        fprintf(out, "#line 1 \"%s\"\n", original->path);
    }
    const char *rest = original->content;
    for (size_t done = 0;
         *next_edge < all->edges.count && all->edges.items[*next_edge].from == original;
         ++*next_edge) {
        const edge *link = &all->edges.items[*next_edge];
        if (link->to->copied && link->start >= done) {
            const char *name = culi_skip_joined(rest, link->start - done);
            fwrite(rest, 1, (size_t)(name - rest), out);
            fprintf(out, "\"%s%s\"", prefix_of(link->to), link->to->path);
            rest = culi_skip_joined(name, link->end - link->start);
            done = link->end;
        }
    }
    fputs(rest, out);
    const bool failed = ferror(out) != 0;
    const bool closed = fclose(out) == 0;
    *rewritten = CULI_PUSH(unmarked->owned, result);
    return closed && !failed ? CUL_OK : culi_fail_host_memory();
}

static cul_status add_copies(const web *all, culi_plan *unmarked) {
    for (size_t at = 0, next_edge = 0; at < all->texts.count; at++) {
        const text *original = all->texts.items[at];
        const bool is_file = original->file.data != NULL;
        while (!original->copied && next_edge < all->edges.count &&
               all->edges.items[next_edge].from == original) {
            next_edge++;
        }
        if (is_file && !original->copied) {
            continue;
        }
        char *name;
        const char *content = NULL;
        CUL_TRY(rewrite(all, original, &next_edge, unmarked, &content));
        if (at == 0) {
            unmarked->source = content;
            continue;
        }
        CUL_TRY(culi_plan_own(unmarked, &name, "%s%s", is_file ? prefix_of(original) : "",
                              original->path));
        CUL_TRY(culi_plan_add_header(unmarked, (cul_header){name, content}));
    }
    return CUL_OK;
}

static cul_status add_flags(web *all, culi_plan *unmarked) {
    const culi_plan *plan = all->plan;
    CUL_TRY(CULI_RESERVE(unmarked->flags, plan->flags.count));
    for (size_t at = 0; at < plan->flags.count; at++) {
        const text *prelude = resolve_prelude(all, plan->flags.items[at]);
        char *flag = NULL;
        if (prelude != NULL && prelude->copied) {
            CUL_TRY(culi_plan_own(unmarked, &flag, CULI_PRELUDE_FLAG "%s%s", prefix_of(prelude),
                                  prelude->path));
        }
        CULI_PUSH(unmarked->flags, flag != NULL ? flag : plan->flags.items[at]);
    }
    return CUL_OK;
}

static cul_status derive(web *all, culi_plan *unmarked) {
    CUL_TRY(explore(all));
    bool any_marked = false;
    for (size_t at = 0; at < all->texts.count; at++) {
        any_marked |= all->texts.items[at]->copied;
    }
    if (!any_marked) {
        return CUL_OK;
    }
    spread_copies(all);
    unmarked->name = all->plan->name;
    unmarked->instantiations = all->plan->instantiations;
    unmarked->instantiation_count = all->plan->instantiation_count;
    unmarked->compiled = all->plan->compiled;
    CUL_TRY(add_copies(all, unmarked));
    return add_flags(all, unmarked);
}

cul_status culi_plan_unmark(const culi_plan *plan, culi_plan *unmarked) {
    web all = {.plan = plan};
    const cul_status status = derive(&all, unmarked);
    culi_tree_free(all.files);
    for (size_t at = 0; at < all.texts.count; at++) {
        free(all.texts.items[at]->file.data);
        free(all.texts.items[at]);
    }
    free((void *)all.texts.items);
    free(all.edges.items);
    return status;
}
