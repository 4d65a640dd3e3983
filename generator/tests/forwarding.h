/* Shared by the test library and the program that forwarding.py writes. */
#ifndef CULVERT_GENERATOR_TESTS_FORWARDING_H
#define CULVERT_GENERATOR_TESTS_FORWARDING_H

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The last call that the test library got, and what it is to return. */
extern struct seen {
    const char *symbol;
    size_t length;
    unsigned char arguments[1024];
    int result;
} seen;

/* Gives each argument of a call bytes that no other has. */
#define FILL(variable, index)                                                                      \
    for (size_t byte = 0; byte < sizeof(variable); byte++) {                                       \
        ((unsigned char *)&(variable))[byte] =                                                     \
            (unsigned char)(16 * ((index) + 1) + 4 * byte + (index) / 16);                         \
    }

#define ENTER(name) (seen.symbol = (name), seen.length = 0)
#define RECORD(parameter)                                                                          \
    (memcpy(seen.arguments + seen.length, &(parameter), sizeof(parameter)),                        \
     seen.length += sizeof(parameter))
#define RECORD_VARIADIC(last)                                                                      \
    do {                                                                                           \
        va_list rest;                                                                              \
        va_start(rest, last);                                                                      \
        const int first = va_arg(rest, int);                                                       \
        RECORD(first);                                                                             \
        va_end(rest);                                                                              \
    } while (0)

#ifdef CALLER

static int compared;
static int hook_calls;
static bool absent; /* The wrappers have an empty library to load. */
static char message[CUL_MESSAGE_SIZE];

static void hook(cul_status status, const char *text, void *data) {
    snprintf(message, sizeof message, "%s", text);
    hook_calls++;
}

static void start(const char *library, int argc) {
    absent = argc > 1;
    seen.result = 1; /* So that the loader gets no version. */
    CUL_CHECK(cul_nvidia_library_load(library, NULL, NULL));
    CUL_CHECK(cul_set_failure_hook(hook, NULL, NULL));
}

#define EXPECT(name, condition)                                                                    \
    if (!(condition)) {                                                                            \
        printf("%s: not %s (%s)\n", name, #condition, message);                                    \
        exit(1);                                                                                   \
    }

/* Twice, since a wrapper's first call takes another path. */
#define COMPARE(name, native, wrapped)                                                             \
    seen.result = hook_calls = 0;                                                                  \
    native;                                                                                        \
    const struct seen expected = seen;                                                             \
    for (int turn = 0; turn < 2; turn++) {                                                         \
        memset(&seen, 0, sizeof seen);                                                             \
        const cul_status status = wrapped;                                                         \
        if (absent) {                                                                              \
            EXPECT(name, status == CUL_ERROR_FUNCTION_NOT_FOUND && !seen.symbol);                  \
            EXPECT(name, strstr(message, name) && strstr(message, expected.symbol));               \
        } else {                                                                                   \
            EXPECT(name, status == CUL_OK && hook_calls == 0);                                     \
            EXPECT(name, seen.symbol == expected.symbol && seen.length == expected.length);        \
            EXPECT(name, memcmp(seen.arguments, expected.arguments, seen.length) == 0);            \
        }                                                                                          \
    }                                                                                              \
    compared++

/* Whether the message has "word=" for each of the words, in order. */
static bool shows(const char *words) {
    const char *at = message;
    char word[128];
    for (int used; at && sscanf(words, "%126s%n", word, &used) == 1; words += used) {
        const size_t length = strlen(word);
        memcpy(word + length, "=", 2);
        at = strstr(at, word);
    }
    return at != NULL;
}

#define FAIL(name, wrapped, parameters)                                                            \
    if (!absent) {                                                                                 \
        seen.result = cul_status_code(FAILURE);                                                    \
        EXPECT(name, (wrapped) == FAILURE && hook_calls == 1);                                     \
        EXPECT(name, strncmp(message, name, strlen(name)) == 0 && shows(parameters));              \
        EXPECT(name, strstr(message, cul_status_name(FAILURE)));                                   \
    }

#endif

#endif
