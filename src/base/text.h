/* Builds a string in a fixed buffer. What does not fit is cut off, and "..." marks the cut. */
#ifndef CULVERT_BASE_TEXT_H
#define CULVERT_BASE_TEXT_H

#include <culvert/status.h>

#include <stdarg.h>

typedef struct culi_text {
    size_t length;
    char data[CUL_MESSAGE_SIZE];
} culi_text;

static inline void culi_text_clear(culi_text *text) {
    text->length = 0;
    text->data[0] = '\0';
}

__attribute__((format(printf, 2, 0))) void culi_text_add_list(culi_text *text, const char *format,
                                                              va_list arguments);
__attribute__((format(printf, 2, 3))) void culi_text_add(culi_text *text, const char *format, ...);

/* Adds the status's name, or for an unknown one its number, and then any known cure. */
void culi_text_add_status(culi_text *text, cul_status status);

#endif
