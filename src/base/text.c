#include "base/text.h"

#include "base/status.h"

#include <stdio.h>
#include <string.h>

void culi_text_add_list(culi_text *text, const char *format, va_list arguments) {
    const size_t room = sizeof text->data - text->length;
    const int wanted = vsnprintf(text->data + text->length, room, format, arguments);
    if (wanted < 0) {
        text->data[text->length] = '\0';
    } else if ((size_t)wanted < room) {
        text->length += (size_t)wanted;
    } else {
        size_t cut = sizeof text->data - sizeof "...";
        while (cut > 0 && (text->data[cut] & 0xc0) == 0x80) {
            cut--; /* Keep UTF-8 whole: bindings decode messages. */
        }
        memcpy(text->data + cut, "...", sizeof "...");
        text->length = sizeof text->data - 1;
    }
}

void culi_text_add(culi_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    culi_text_add_list(text, format, arguments);
    va_end(arguments);
}

void culi_text_add_status(culi_text *text, cul_status status) {
    const culi_status_info *info = culi_status_find(status);
    if (!info) {
        culi_text_add(text, "unknown code %d in domain %d", cul_status_code(status),
                      (int)cul_status_domain(status));
    } else if (info->cure) {
        culi_text_add(text, "%s; %s", info->name, info->cure);
    } else {
        culi_text_add(text, "%s", info->name);
    }
}
