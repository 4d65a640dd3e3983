#include "conformance/conformance.h"

static int checks;
static int mismatches;

static void expect_text(const char *row, const char *column, const char *got,
                        const char *expected) {
    checks++;
    if (strcmp(got, expected) != 0) {
        mismatches++;
        fprintf(stderr, "%s, %s: %s, and not %s\n", row, column, got, expected);
    }
}

void expect_status(const char *row, const char *column, cul_status got, cul_status expected) {
    expect_text(row, column, cul_status_name(got), cul_status_name(expected));
}

void expect_number(const char *row, const char *column, long long got, long long expected) {
    char texts[2][24];
    snprintf(texts[0], sizeof texts[0], "%lld", got);
    snprintf(texts[1], sizeof texts[1], "%lld", expected);
    expect_text(row, column, texts[0], texts[1]);
}

/* An argument names the one part to run. */
int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*check)(void);
    } parts[] = {{"calls", check_calls},
                 {"facts", check_facts},
                 {"updates", check_updates},
                 {"reset", check_reset},
                 {"fault", check_calls_after_a_fault}};
    test_exit_without_driver();
    if (test_on_fake()) {
        fake()->tolerate(true);
    }
    CUL_CHECK(cul_cuCtxSetCurrent(test_retain(0)));
    for (size_t at = 0; at < COUNT_OF(parts); at++) {
        if (count < 2 || strcmp(arguments[1], parts[at].name) == 0) {
            parts[at].check();
        }
    }
    printf("%d of %d checks hold\n", checks - mismatches, checks);
    return mismatches != 0 || checks == 0;
}
