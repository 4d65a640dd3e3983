/* Shows a wrapper's arguments.
 *
 * A format is the parameters, separated by '|', as in "dptr=%o|bytesize=%u". Each code takes:
 *   %d, %u  a uint64_t, shown signed or unsigned
 *   %p      a uint64_t, shown in hexadecimal
 *   %o      the same, for a pointer that is only written through
 *   %e      a uint64_t, then the enum's `const culi_enumerator *`
 *   %f      a double
 *   %s      a string
 */
#ifndef CULVERT_BASE_ARGUMENTS_H
#define CULVERT_BASE_ARGUMENTS_H

#include "base/text.h"

/* A table of them ends with a NULL name. */
typedef struct culi_enumerator {
    int64_t value;
    const char *name;
} culi_enumerator;

/* Adds "(name=value, ...)". The address of an output says nothing about a failure unless it is
 * NULL, so the others are shown only `with_outputs`. */
void culi_text_add_arguments(culi_text *text, const char *format, va_list values,
                             bool with_outputs);

bool culi_format_has_parameter(const char *format, const char *name);

#endif
