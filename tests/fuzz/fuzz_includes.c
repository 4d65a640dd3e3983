/* The directives in C++ text. */
#include "fuzz/fuzz.h"
#include "module/directives.h"

#define LAST_LINE "\n\n#include <last>"

typedef struct scan {
    const char *original;
    const char *joined;
    int names;
    bool saw_last;
} scan;

static void check_name(culi_include include, void *data) {
    scan *state = data;
    const culi_bytes name = include.name;
    const char closing = include.quoted ? '"' : '>';
    TEST_ASSERT(name.data[-1] == (include.quoted ? '"' : '<') && name.data[name.size] == closing);
    TEST_ASSERT(memchr(name.data, '\n', name.size) == NULL);
    state->saw_last |= culi_bytes_are(name, "last");
    if (state->names++ < 8) {
        const size_t end = (size_t)(name.data - state->joined) + name.size + 1;
        TEST_ASSERT(culi_skip_joined(state->original, end)[-1] == closing);
    }
}

/* Whatever comes before it, a directive is found, or the text is not cached. */
int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    char *original;
    TEST_ASSERT(asprintf(&original, "%.*s" LAST_LINE, (int)size, data) > 0);
    char *joined = strdup(original);
    scan state = {.original = original, .joined = joined};
    TEST_ASSERT(!culi_find_includes(joined, check_name, &state) || state.saw_last);
    free(joined);
    /* And the text may end anywhere. */
    state.joined = joined = text_of((culi_bytes){data, size});
    culi_find_includes(joined, check_name, &state);
    free(joined);
    free(original);
    return 0;
}
