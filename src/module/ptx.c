/* Reads just enough PTX to find its target and symbols, and to see that it is whole. */
#include "module/format.h"

typedef enum awaited { NOTHING, TARGET, KERNEL, GLOBAL } awaited;

static bool in_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '$' || c == '%' || c == '.';
}

/* Drops the text up to the end of `closing`, searching from `from`; or all of it. */
static void skip_past(culi_bytes *text, size_t from, const char *closing) {
    const char *found = memmem(text->data + from, text->size - from, closing, strlen(closing));
    const size_t size = found == NULL ? text->size : (size_t)(found - text->data) + strlen(closing);
    *text = (culi_bytes){text->data + size, text->size - size};
}

static void skip_string(culi_bytes *text) {
    size_t size = 1;
    while (size < text->size && text->data[size] != '"' && text->data[size] != '\n') {
        size += text->data[size] == '\\' ? 2 : 1;
    }
    size = size < text->size ? size + 1 : text->size;
    *text = (culi_bytes){text->data + size, text->size - size};
}

/* Takes the next word or mark off the text. It is empty at the end. */
static culi_bytes next_token(culi_bytes *text) {
    while (text->size != 0) {
        const char first = text->data[0];
        if (first == '/' && culi_bytes_begin_with(*text, "//")) {
            skip_past(text, 2, "\n");
        } else if (first == '/' && culi_bytes_begin_with(*text, "/*")) {
            skip_past(text, 2, "*/");
        } else if (first == '"') {
            skip_string(text);
        } else {
            culi_bytes token = {text->data, 1};
            while (in_word(first) && token.size < text->size && in_word(text->data[token.size])) {
                token.size++;
            }
            *text = (culi_bytes){text->data + token.size, text->size - token.size};
            if ((unsigned char)first > ' ') {
                return token;
            }
        }
    }
    return *text;
}

static int32_t capability_of(culi_bytes target) {
    int32_t capability = 0;
    for (size_t at = 0; at < target.size && capability < 1000; at++) {
        if (target.data[at] >= '0' && target.data[at] <= '9') {
            capability = 10 * capability + (target.data[at] - '0');
        }
    }
    return capability;
}

cul_status culi_ptx_read(culi_bytes text, const culi_symbol_visitor *visitor, int32_t *capability) {
    if (!culi_bytes_are(next_token(&text), ".version")) {
        return culi_fail(CUL_ERROR_INVALID_IMAGE,
                         "this is no cubin, fatbin or LTO-IR, nor PTX, which begins with "
                         "`.version`; CUDA C++ has to be compiled first");
    }
    *capability = 0;
    awaited wanted = NOTHING;
    int64_t depth = 0;
    bool in_declaration = false;
    for (culi_bytes token; (token = next_token(&text)).size != 0;) {
        const char first = token.data[0];
        if (first == '{' || first == '(') {
            depth++;
        } else if (first == '}' || first == ')') {
            depth--;
        }
        if (depth != 0) {
            continue;
        }
        if (first == '}' || first == ';') {
            in_declaration = false;
        } else if (culi_bytes_are(token, ".target")) {
            wanted = TARGET;
        } else if (culi_bytes_are(token, ".entry") || culi_bytes_are(token, ".func")) {
            wanted = token.data[1] == 'e' ? KERNEL : NOTHING;
            in_declaration = true;
        } else if (culi_bytes_are(token, ".global") || culi_bytes_are(token, ".const")) {
            wanted = GLOBAL;
            in_declaration = true;
        } else if (wanted != NOTHING && in_word(first) && first != '.' &&
                   (first < '0' || first > '9')) {
            if (wanted == TARGET) {
                *capability = capability_of(token);
            } else {
                culi_visit_symbol(visitor, token, wanted == KERNEL);
            }
            wanted = NOTHING;
        }
    }
    if (*capability == 0) {
        return culi_fail(CUL_ERROR_INVALID_IMAGE, "the PTX is truncated, or has no `.target`");
    }
    if (depth > 0 || in_declaration) {
        return culi_fail(CUL_ERROR_INVALID_IMAGE,
                         "the PTX is truncated: it ends inside a function or a declaration");
    }
    return CUL_OK;
}
