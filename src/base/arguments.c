#include "base/arguments.h"

#include <inttypes.h>
#include <string.h>

/* Enough for a path or a mangled name; a kernel's whole source would drown the message. */
enum { STRING_BYTES = 120 };

static void add_string(culi_text *text, const unsigned char *string) {
    if (!string) {
        culi_text_add(text, "NULL");
        return;
    }
    culi_text_add(text, "\"");
    size_t i = 0;
    /* The cut falls between UTF-8 characters. */
    for (; string[i] && (i < STRING_BYTES || (i < STRING_BYTES + 3 && string[i] >> 6 == 2)); i++) {
        if (string[i] == '\n') {
            culi_text_add(text, "\\n");
        } else if (string[i] < ' ' || string[i] == 0x7f) {
            culi_text_add(text, "\\%03o", string[i]);
        } else {
            culi_text_add(text, strchr("\"\\", string[i]) ? "\\%c" : "%c", string[i]);
        }
    }
    culi_text_add(text, string[i] ? "\"..." : "\"");
}

static void add_enumerator(culi_text *text, int64_t value, const culi_enumerator *names) {
    while (names->name && names->value != value) {
        names++;
    }
    if (names->name) {
        culi_text_add(text, "%s", names->name);
    } else {
        culi_text_add(text, "%" PRId64, value);
    }
}

/* Returns false for an output that is not NULL. */
static bool add_value(culi_text *text, char code, va_list *values) {
    if (code == 's') {
        add_string(text, (const unsigned char *)va_arg(*values, const char *));
        return true;
    }
    if (code == 'f') {
        culi_text_add(text, "%g", va_arg(*values, double));
        return true;
    }
    const uint64_t bits = va_arg(*values, uint64_t);
    if (code == 'e') {
        add_enumerator(text, (int64_t)bits, va_arg(*values, const culi_enumerator *));
    } else if (code == 'd') {
        culi_text_add(text, "%" PRId64, (int64_t)bits);
    } else if (code == 'o' && bits == 0) {
        culi_text_add(text, "NULL");
    } else {
        culi_text_add(text, code == 'u' ? "%" PRIu64 : "%#" PRIx64, bits);
    }
    return code != 'o' || bits == 0;
}

void culi_text_add_arguments(culi_text *text, const char *format, va_list values,
                             bool with_outputs) {
    va_list rest;
    va_copy(rest, values);
    culi_text_add(text, "(");
    const size_t first = text->length;
    while (*format) {
        const size_t start = text->length;
        bool telling = true;
        culi_text_add(text, "%s", start == first ? "" : ", ");
        while (*format && *format != '|') {
            const int plain = (int)strcspn(format, "%|");
            culi_text_add(text, "%.*s", plain, format);
            format += plain;
            if (*format == '%') {
                telling = add_value(text, format[1], &rest);
                format += 2;
            }
        }
        if (!telling && !with_outputs) {
            text->length = start;
            text->data[start] = '\0';
        }
        format += *format == '|';
    }
    culi_text_add(text, ")");
    va_end(rest);
}

bool culi_format_has_parameter(const char *format, const char *name) {
    const size_t length = strlen(name);
    while (*format && (strncmp(format, name, length) != 0 || format[length] != '=')) {
        format += strcspn(format, "|");
        format += *format == '|';
    }
    return *format != '\0';
}
