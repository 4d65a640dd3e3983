/* Writes text of any length into a caller's buffer, as snprintf does: what fits is stored and
 * terminated, and all of it is counted. */
#ifndef CULVERT_BASE_OUTPUT_H
#define CULVERT_BASE_OUTPUT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct culi_output {
    /* May be NULL. */
    char *text;
    size_t size;
    size_t length;
} culi_output;

__attribute__((format(printf, 2, 3))) static inline void culi_print(culi_output *to,
                                                                    const char *format, ...) {
    const bool room = to->text != NULL && to->length < to->size;
    va_list arguments;
    va_start(arguments, format);
    to->length += (size_t)vsnprintf(room ? to->text + to->length : NULL,
                                    room ? to->size - to->length : 0, format, arguments);
    va_end(arguments);
}

#endif
