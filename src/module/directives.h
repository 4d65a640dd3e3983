/* Finds the files that C++ text may read, without preprocessing it.
 *
 * It ignores #if and comments, so it finds too many and never too few. */
#ifndef CULVERT_MODULE_DIRECTIVES_H
#define CULVERT_MODULE_DIRECTIVES_H

#include "module/bytes.h"

typedef void (*culi_include_fn)(culi_bytes name, bool quoted, void *data);

/* Joins the lines of the terminated text in place, and visits each name in an #include or a
 * __has_include. Returns false if the text depends on more than that: on a file whose name a macro
 * gives, or on the time. */
bool culi_find_includes(char *text, culi_include_fn visit, void *data);

#endif
