/* The hash, and the small readers of names and directives. */
#include "module/directives.h"
#include "module/hash.h"
#include "module/mutate.h"
#include "module/symbols.h"
#include "support/check.h"

static void assert_digest(culi_digest digest, const char *expected) {
    char text[2 * sizeof digest + 1];
    for (size_t at = 0; at < sizeof digest; at++) {
        sprintf(text + 2 * at, "%02x", ((const unsigned char *)&digest)[at]);
    }
    cr_assert_str_eq(text, expected);
}

/* The expected values are those of Python's hashlib.blake2b. */
Test(hash, is_blake2b_however_the_input_is_split) {
    assert_digest(culi_digest_of("", 0),
                  "0e5751c026e543b2e8ab2eb06099daa1d1e5df47778f7787faab45cdf12fe3a8");
    assert_digest(culi_digest_of("abc", 3),
                  "bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319");
    unsigned char data[1024];
    for (size_t at = 0; at < sizeof data; at++) {
        data[at] = at % 251;
    }
    for (size_t split = 0; split <= sizeof data; split++) {
        culi_hash hash;
        culi_hash_begin(&hash);
        culi_hash_add(&hash, data, split);
        culi_hash_add(&hash, data + split, sizeof data - split);
        assert_digest(culi_hash_end(&hash),
                      "d75edc54bb5acee4cc8610568e82872ce79758afd38c51dfe6ccfab01c2d191f");
    }
}

Test(names, are_read_from_mangled_symbols) {
    const char *const cases[][2] = {{"_Z5saxpyfPfS_", "saxpy"},
                                    {"_ZN1a2bc3defEi", "a::bc::def"},
                                    {"_ZN1a5scaleIfLi2EEEvPT_", "a::scale"},
                                    {"_ZL6hiddenv", "hidden"},
                                    {"_ZN12_GLOBAL__N_15innerEv", "inner"},
                                    {"saxpy", NULL},
                                    {"_Z99short", NULL},
                                    {"_Z99999999999999999999999a", NULL},
                                    {"_ZN", NULL}};
    uint64_t seed = 2;
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        char name[16];
        cr_assert_eq(culi_plain_name(cases[at][0], name, sizeof name), cases[at][1] != NULL);
        cr_assert(cases[at][1] == NULL || strcmp(name, cases[at][1]) == 0, "%s", name);
        for (int round = 0; round < 5000; round++) {
            char *copy = strdup(cases[at][0]);
            mutate(copy, strlen(copy), &seed);
            const size_t room = 1 + test_random(&seed) % sizeof name;
            TEST_ASSERT(!culi_plain_name(copy, name, room) || strlen(name) < room);
            free(copy);
        }
    }
}

static void count_name(culi_include include, void *data) {
    const culi_bytes name = include.name;
    TEST_ASSERT(memchr(name.data, '\0', name.size) == NULL &&
                name.data[-1] == (include.quoted ? '"' : '<'));
    ++*(int *)data;
}

Test(directives, stay_inside_any_text) {
    static const char *const pieces[] = {"#",  "%:", "include", "if", "define", "__has_include",
                                         "(",  ")",  "<",       ">",  "\"",     "/*",
                                         "*/", "\\", "\n",      "\r", " ",      "a"};
    uint64_t seed = 3;
    int names = 0;
    for (int round = 0; round < 100000; round++) {
        char text[512] = "";
        char *end = stpcpy(text, round % 2 ? "#include" : "#if ");
        for (uint64_t count = test_random(&seed) % 30; count > 0; count--) {
            end = stpcpy(end, pieces[test_random(&seed) % (sizeof pieces / sizeof *pieces)]);
        }
        char *copy = exact_copy(text, (size_t)(end - text) + 1);
        culi_find_includes(copy, count_name, &names);
        free(copy);
    }
    cr_assert_gt(names, 1000);
}

Test(directives, give_up_where_they_would_read_the_text_again_and_again) {
    static const char *const pieces[] = {"\n#/*", "*/#if a ", "(<"};
    for (size_t at = 0; at < sizeof pieces / sizeof *pieces; at++) {
        static char text[1 << 20];
        int names = 0;
        for (char *end = stpcpy(text, "#if "); end + 16 < text + sizeof text;) {
            end = stpcpy(end, pieces[at]);
        }
        cr_assert(!culi_find_includes(text, count_name, &names));
    }
}
