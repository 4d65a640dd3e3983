#include "module/directives.h"

#include <strings.h>

#define BLANKS " \t\r\v\f"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { READINGS_ALLOWED = 16 };

typedef struct finder {
    const char *text;
    culi_include_fn visit;
    void *data;
    bool knowable;
    /* The bytes that searches may still cover. Directives inside comments read the same text again.
     */
    ptrdiff_t allowance;
} finder;

/* The length of the backslash and line end that stand here, or zero. */
static size_t splice_at(const char *at) {
    if (*at != '\\') {
        return 0;
    }
    const size_t blanks = strspn(at + 1, BLANKS);
    return at[1 + blanks] == '\n' ? blanks + 2 : 0;
}

const char *culi_skip_joined(const char *text, size_t count) {
    while (count > 0) {
        const size_t splice = splice_at(text);
        text += splice != 0 ? splice : 1;
        count -= splice == 0;
    }
    return text;
}

static void join_lines(char *text) {
    char *from = strchr(text, '\\');
    char *to = from;
    while (from != NULL && *from != '\0') {
        const size_t splice = splice_at(from);
        if (splice != 0) {
            from += splice;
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

static const char *skip_space(finder *find, const char *at) {
    for (;;) {
        at += strspn(at, BLANKS);
        if (at[0] != '/' || at[1] != '*') {
            return at;
        }
        const char *end = strstr(at + 2, "*/");
        end = end != NULL ? end + 2 : at + strlen(at);
        find->allowance -= end - at;
        at = end;
    }
}

/* Visits the "name" or <name> that starts here, if one does. */
static bool visit_name(finder *find, const char *at, culi_include_kind kind) {
    if (*at != '"' && *at != '<') {
        return false;
    }
    const size_t size = strcspn(at + 1, *at == '"' ? "\"\n" : ">\n");
    find->allowance -= (ptrdiff_t)size;
    if (at[1 + size] == '"' || at[1 + size] == '>') {
        find->visit((culi_include){{at + 1, size}, *at == '"', kind}, find->data);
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
    const char *at = line;
    while (find->allowance > 0 && *(at += strcspn(at, "(/\n")) != '\0' && *at != '\n') {
        if (*at == '/') {
            at = at[1] == '*' ? skip_space(find, at) : at + 1;
            continue;
        }
        const bool is_test = ends_with_has_include(line, at);
        at = skip_space(find, at + 1);
        if ((is_condition || is_test) && !visit_name(find, at, CULI_INCLUDE_OTHER) &&
            is_condition && is_test) {
            find->knowable = false;
        }
    }
    find->allowance -= at - line;
}

static void read_directive(finder *find, const char *at) {
    at = skip_space(find, at);
    const culi_bytes word = {at, strspn(at, WORD)};
    at = skip_space(find, at + word.size);
    const culi_include_kind kind = culi_bytes_are(word, "include")        ? CULI_INCLUDE_PLAIN
                                   : culi_bytes_are(word, "include_next") ? CULI_INCLUDE_NEXT
                                                                          : CULI_INCLUDE_OTHER;
    if (kind != CULI_INCLUDE_OTHER || culi_bytes_are(word, "embed")) {
        /* Thrust picks its back end's headers by macro. They change only with its version.h. */
        if (!visit_name(find, at, kind) && strncmp(at, "__THRUST_", 9) != 0) {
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
    for (const char *at = find->text; find->allowance > 0 && (at = strstr(at, mark)) != NULL;
         at += strlen(mark)) {
        if (starts_line(find->text, at)) {
            read_directive(find, at + strlen(mark));
        }
    }
}

bool culi_find_includes(char *text, culi_include_fn visit, void *data) {
    join_lines(text);
    finder find = {text, visit, data, true, READINGS_ALLOWED * ((ptrdiff_t)strlen(text) + 1)};
    read_directives(&find, "#");
    read_directives(&find, "%:");
    /* Before C++17 these trigraphs are a number sign and a backslash. */
    read_directives(&find, "?\?=");
    return find.knowable && find.allowance > 0 && strstr(text, "?\?/") == NULL &&
           strstr(text, "__TIME") == NULL && strstr(text, "__DATE__") == NULL;
}
