/* A run of bytes that someone else owns, and bounds-checked ways to read it. */
#ifndef CULVERT_MODULE_BYTES_H
#define CULVERT_MODULE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct culi_bytes {
    const char *data;
    size_t size;
} culi_bytes;

/* Takes NULL. */
static inline culi_bytes culi_bytes_of(const char *text) {
    return text == NULL ? (culi_bytes){"", 0} : (culi_bytes){text, strlen(text)};
}

static inline bool culi_bytes_hold(culi_bytes bytes, uint64_t offset, uint64_t size) {
    return offset <= bytes.size && size <= bytes.size - offset;
}

/* Copies a part out, or returns false if there is no such part. */
static inline bool culi_bytes_read(culi_bytes bytes, uint64_t offset, void *out, size_t size) {
    if (!culi_bytes_hold(bytes, offset, size)) {
        return false;
    }
    memcpy(out, bytes.data + offset, size);
    return true;
}

static inline bool culi_bytes_begin_with(culi_bytes bytes, const char *prefix) {
    const size_t size = strlen(prefix);
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

static inline bool culi_bytes_are(culi_bytes bytes, const char *text) {
    return bytes.size == strlen(text) && culi_bytes_begin_with(bytes, text);
}

/* Drops UTF-8's byte order mark, which none of NVIDIA's compilers takes. */
static inline culi_bytes culi_bytes_without_mark(culi_bytes text) {
    return culi_bytes_begin_with(text, "\xEF\xBB\xBF") ? (culi_bytes){text.data + 3, text.size - 3}
                                                       : text;
}

static inline bool culi_bytes_are_utf16(culi_bytes text) {
    return culi_bytes_begin_with(text, "\xFF\xFE") || culi_bytes_begin_with(text, "\xFE\xFF");
}

#endif
