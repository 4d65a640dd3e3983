// The C library's string and memory functions, for one thread. They behave as the standard says.
#ifndef CULVERT_DEVICE_STRING_CUH
#define CULVERT_DEVICE_STRING_CUH

#include <culvert/device/types.cuh>

namespace cul {

CUL_FN u64 strnlen(const char *text, u64 limit) {
    u64 length = 0;
    while (length < limit && text[length] != '\0') {
        ++length;
    }
    return length;
}

CUL_FN u64 strlen(const char *text) {
    return cul::strnlen(text, ~0ull);
}

CUL_FN int strncmp(const char *a, const char *b, u64 limit) {
    for (u64 i = 0; i < limit; ++i) {
        if (a[i] != b[i] || a[i] == '\0') {
            return int(u8(a[i])) - int(u8(b[i]));
        }
    }
    return 0;
}

CUL_FN int strcmp(const char *a, const char *b) {
    return cul::strncmp(a, b, ~0ull);
}

CUL_FN int memcmp(const void *a, const void *b, u64 bytes) {
    for (u64 i = 0; i < bytes; ++i) {
        const int difference = static_cast<const u8 *>(a)[i] - static_cast<const u8 *>(b)[i];
        if (difference != 0) {
            return difference;
        }
    }
    return 0;
}

CUL_FN const void *memchr(const void *data, int byte, u64 bytes) {
    for (const u8 *at = static_cast<const u8 *>(data); bytes > 0; ++at, --bytes) {
        if (*at == u8(byte)) {
            return at;
        }
    }
    return nullptr;
}

/** CUDA itself has memcpy and memset. */
CUL_FN void *memmove(void *target, const void *source, u64 bytes) {
    const bool forwards = reinterpret_cast<u64>(target) < reinterpret_cast<u64>(source);
    for (u64 i = 0; i < bytes; ++i) {
        const u64 at = forwards ? i : bytes - 1 - i;
        static_cast<u8 *>(target)[at] = static_cast<const u8 *>(source)[at];
    }
    return target;
}

CUL_FN const char *strchr(const char *text, int character) {
    return static_cast<const char *>(cul::memchr(text, character, cul::strlen(text) + 1));
}

CUL_FN const char *strrchr(const char *text, int character) {
    const char *found = nullptr;
    do {
        found = *text == char(character) ? text : found;
    } while (*text++ != '\0');
    return found;
}

CUL_FN const char *strstr(const char *text, const char *part) {
    const u64 length = cul::strlen(part);
    do {
        if (cul::strncmp(text, part, length) == 0) {
            return text;
        }
    } while (*text++ != '\0');
    return nullptr;
}

/** Copies what fits in `size` bytes, always terminated, and returns the length of `source`. */
CUL_FN u64 strlcpy(char *target, const char *source, u64 size) {
    const u64 length = cul::strlen(source);
    if (size > 0) {
        const u64 kept = length < size ? length : size - 1;
        cul::memmove(target, source, kept);
        target[kept] = '\0';
    }
    return length;
}

/** Appends what fits in `size` bytes in all, and returns the length that it tried to make. */
CUL_FN u64 strlcat(char *target, const char *source, u64 size) {
    const u64 length = cul::strnlen(target, size);
    return length + cul::strlcpy(target + length, source, size - length);
}

} // namespace cul

#endif
