#include "module/directives.h"

#include <strings.h>

#define BLANKS " \t\r\v\f"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef struct finder {
    const char *text;
    culi_include_fn visit;
    void *data;
    bool knowable;
} finder;

static void join_lines(char *text) {
    char *from = strchr(text, '\\');
    char *to = from;
    while (from != NULL && *from != '\0') {
        const size_t blanks = strspn(from + 1, BLANKS);
        if (*from == '\\' && from[1 + blanks] == '\n') {
            from += blanks + 2;
        } else {
            *to++ = *from++;
        }
        const size_t run = (size_t)(strchrnul(from, '\\') - from);
        memmove(to, from, run);
        to += run;
        from += run;
    }
    if (to != NULL) {
        *to = '\0';
    }
}

static const char *skip_space(const char *at) {
    for (;;) {
        at += strspn(at, BLANKS);
        if (at[0] != '/' || at[1] != '*') {
            return at;
        }
        const char *end = strstr(at + 2, "*/");
        at = end != NULL ? end + 2 : at + strlen(at);
    }
}

/* Visits the "name" or <name> that starts here, if one does. */
static bool visit_name(const finder *find, const char *at) {
    if (*at != '"' && *at != '<') {
        return false;
    }
    const size_t size = strcspn(at + 1, *at == '"' ? "\"\n" : ">\n");
    if (at[1 + size] == '"' || at[1 + size] == '>') {
        find->visit((culi_bytes){at + 1, size}, *at == '"', find->data);
    }
    return true;
}

static bool ends_with_has_include(const char *start, const char *end) {
    while (end > start && strchr(BLANKS, end[-1]) != NULL) {
        end--;
    }
    if (end - start >= 5 && strncasecmp(end - 5, "_next", 5) == 0) {
        end -= 5;
    }
    return end - start >= 11 && strncasecmp(end - 11, "has_include", 11) == 0;
}

/* Libraries hide __has_include in macros of their own, so in a condition any name in brackets
 * counts. In a definition the operand may be that macro's parameter. */
static void read_tests(finder *find, const char *line, bool is_condition) {
    for (const char *at = line; *(at += strcspn(at, "(/\n")) != '\0' && *at != '\n';) {
        if (*at == '/') {
            at = at[1] == '*' ? skip_space(at) : at + 1;
            continue;
        }
        const bool is_test = ends_with_has_include(line, at);
        at = skip_space(at + 1);
        if ((is_condition || is_test) && !visit_name(find, at) && is_condition && is_test) {
            find->knowable = false;
        }
    }
}

static void read_directive(finder *find, const char *at) {
    at = skip_space(at);
    const culi_bytes word = {at, strspn(at, WORD)};
    at = skip_space(at + word.size);
    if (culi_bytes_are(word, "include") || culi_bytes_are(word, "include_next") ||
        culi_bytes_are(word, "embed")) {
        /* Thrust picks its back end's headers by macro. They change only with its version.h. */
        if (!visit_name(find, at) && strncmp(at, "__THRUST_", 9) != 0) {
            find->knowable = false;
        }
    } else if (culi_bytes_are(word, "if") || culi_bytes_are(word, "elif")) {
        read_tests(find, at, true);
    } else if (culi_bytes_are(word, "define")) {
        read_tests(find, at, false);
    }
}

static bool starts_line(const char *text, const char *at) {
    while (at > text && strchr(BLANKS, at[-1]) != NULL) {
        at--;
    }
    return at == text || at[-1] == '\n' || (at - text >= 2 && at[-2] == '*' && at[-1] == '/');
}

static void read_directives(finder *find, const char *mark) {
    for (const char *at = find->text; (at = strstr(at, mark)) != NULL; at += strlen(mark)) {
        if (starts_line(find->text, at)) {
            read_directive(find, at + strlen(mark));
        }
    }
}

bool culi_find_includes(char *text, culi_include_fn visit, void *data) {
    join_lines(text);
    finder find = {text, visit, data, true};
    read_directives(&find, "#");
    read_directives(&find, "%:");
    return find.knowable && strstr(text, "__TIME") == NULL && strstr(text, "__DATE__") == NULL;
}
