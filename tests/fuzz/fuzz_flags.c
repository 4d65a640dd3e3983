/* A compilation's name and flags, each behind a zero byte. */
#include "fuzz/fuzz.h"
#include "module/plan.h"

enum { MOST_STRINGS = 16 };

static void check_plan(const culi_plan *plan) {
    size_t folders = 0;
    size_t preludes = 0;
    TEST_ASSERT(plan->architecture.capability > 0 && strpbrk(plan->name, "\"\\\n") == NULL);
    for (size_t at = 0; at < plan->flags.count; at++) {
        const culi_bytes flag = culi_bytes_of(plan->flags.items[at]);
        folders += culi_bytes_begin_with(flag, "--include-path=");
        preludes += culi_bytes_begin_with(flag, CULI_PRELUDE_FLAG);
        /* NVRTC may be told of no folder that the cache does not know. */
        TEST_ASSERT(flag.size == 2 || !culi_bytes_begin_with(flag, "-I") ||
                    flag.data[2 + strspn(flag.data + 2, " \t")] == '\0');
    }
    TEST_ASSERT(folders == plan->folders.count && preludes == plan->preludes.count);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    char *strings[MOST_STRINGS] = {NULL};
    size_t count = 0;
    for (size_t at = 0; at < size && count < MOST_STRINGS; at += strlen(strings[count++]) + 1) {
        strings[count] = text_of((culi_bytes){data + at, strnlen(data + at, size - at)});
    }
    const cul_compile_options options = {.capability = 80,
                                         .name = strings[0],
                                         .flags = (const char *const *)strings + 1,
                                         .flag_count = count - (count != 0)};
    culi_plan plan = {0};
    if (culi_plan_make(&(culi_tool){0}, "", &options, size % 2 != 0, &plan) == CUL_OK) {
        check_plan(&plan);
    }
    culi_plan_free(&plan);
    while (count > 0) {
        free(strings[--count]);
    }
    return 0;
}
