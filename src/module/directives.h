/* Finds the files that C++ text may read, without preprocessing it.
 *
 * It ignores #if and comments, so it finds too many and never too few. */
#ifndef CULVERT_MODULE_DIRECTIVES_H
#define CULVERT_MODULE_DIRECTIVES_H

#include "module/bytes.h"

typedef enum culi_include_kind {
    CULI_INCLUDE_PLAIN,
    CULI_INCLUDE_NEXT,
    /* The file is embedded, or only tested for. */
    CULI_INCLUDE_OTHER
} culi_include_kind;

typedef struct culi_include {
    /* Between its delimiters, in the joined text. */
    culi_bytes name;
    bool quoted;
    culi_include_kind kind;
} culi_include;

typedef void (*culi_include_fn)(culi_include include, void *data);

/* Joins the lines of the terminated text in place, and visits each name in an #include or a
 * __has_include. Returns false if the text depends on more than that: on a file whose name a macro
 * gives, or on the time. It also gives up on text that would take more than linear time. */
bool culi_find_includes(char *text, culi_include_fn visit, void *data);

/* Steps through text whose lines have not been joined, past `count` of the joined characters. */
const char *culi_skip_joined(const char *text, size_t count);

#endif
