/* The cache never serves code that was compiled from other files than today's. */
#include "module/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(includes, .init = folder_enter, .fini = folder_leave);

#define SEARCH OPTIONS(.flags = STRINGS("-Ifirst", "--include-path", "second one"))

/* The value is right, and a second compilation is served from the cache. */
static void expect(const char *prelude, const cul_compile_options *options, long value) {
    cul_origin origin;
    cr_assert_eq(compile_value(prelude, "V", options, NULL), value, "%s", prelude);
    cr_assert_eq(compile_value(prelude, "V", options, &origin), value);
    cr_assert_eq(origin, CUL_ORIGIN_MEMORY_CACHE, "%s", prelude);
}

Test(includes, an_edit_of_the_same_size_is_seen_at_any_depth) {
    write_file("first/outer.h", "#include \"inner.h\"\n");
    for (long value = 1; value < 4; value++) {
        write_file("first/inner.h", (char[]){'#', 'd', 'e', 'f', 'i', 'n', 'e', ' ', 'V', ' ',
                                             (char)('0' + value), '\0'});
        expect("#include <outer.h>", SEARCH, value);
    }
}

Test(includes, a_header_that_newly_shadows_another_is_seen) {
    write_file("second one/v.h", "#define V 1");
    expect("#include \"v.h\"", SEARCH, 1);
    write_file("first/v.h", "#define V 2");
    expect("#include \"v.h\"", SEARCH, 2);
    write_file("v.h", "#define V 3");
    expect("#include \"v.h\"", SEARCH, 3);
    cr_assert(unlink("v.h") == 0 && unlink("first/v.h") == 0);
    expect("#include \"v.h\"", SEARCH, 1);
}

/* Files that have lain still are known by their status, and not read again. */
Test(includes, changes_to_old_files_are_seen_too) {
    const char *const paths[] = {"second one/edited.h", "second one/shadowed.h",
                                 "second one/swapped.h"};
    const char *const preludes[] = {"#include <edited.h>", "#include <shadowed.h>",
                                    "#include <swapped.h>"};
    for (size_t at = 0; at < 3; at++) {
        write_file(paths[at], "#define V 1");
    }
    write_file("spare/swapped.h", "#define V 2");
    sleep(3);
    for (size_t at = 0; at < 3; at++) {
        expect(preludes[at], SEARCH, 1);
    }
    struct stat before;
    cr_assert_eq(stat(paths[0], &before), 0);
    write_file(paths[0], "#define V 2");
    cr_assert_eq(
        utimensat(AT_FDCWD, paths[0], (struct timespec[]){before.st_atim, before.st_mtim}, 0), 0);
    expect(preludes[0], SEARCH, 2);
    write_file("first/shadowed.h", "#define V 2");
    expect(preludes[1], SEARCH, 2);
    cr_assert(rename("second one", "old") == 0 && rename("spare", "second one") == 0);
    ASSERT_OK(cul_cache_configure(NULL));
    expect(preludes[2], SEARCH, 2);
}

Test(includes, every_spelling_of_an_include_is_followed) {
    const char *const spellings[] = {
        "  #  include<v.h>",
        "/* a */ # /* b\n */ include /* c */ <v.h>",
        "#inc\\\r\nlude <v.\\\nh>",
        "%:include <v.h>",
        "#if 0\ndon't\n#else\n#include \"first/../first/v.h\"\n#endif",
        "#include <next.h>",
        "#include \"memory.h\"",
    };
    write_file("second one/next.h", "#include <v.h>");
    write_file("first/next.h", "#include_next <next.h>");
    cul_compile_options options = *SEARCH;
    options.headers = &(cul_header){"memory.h", "#include <v.h>"};
    options.header_count = 1;
    for (size_t at = 0; at < sizeof spellings / sizeof *spellings; at++) {
        write_file("first/v.h", "#define V 1");
        expect(spellings[at], &options, 1);
        write_file("first/v.h", "#define V 2");
        expect(spellings[at], &options, 2);
    }
}

Test(includes, a_file_that_is_only_tested_for_counts) {
    const char *const tests[] = {"#if __has_include(<v.h>)",
                                 "#define HAS(x) __has_include(x)\n#if HAS(<v.h>)",
                                 "#define HAS __has_include(\"v.h\")\n#if HAS"};
    for (size_t at = 0; at < 3; at++) {
        char prelude[200];
        snprintf(prelude, sizeof prelude, "%s\n#define V 2\n#else\n#define V 1\n#endif", tests[at]);
        expect(prelude, SEARCH, 1);
        write_file("first/v.h", "");
        expect(prelude, SEARCH, 2);
        unlink("first/v.h");
    }
}

Test(includes, a_file_named_by_a_flag_counts) {
    const cul_compile_options *options = OPTIONS(.flags = STRINGS("-include", "v.h"));
    write_file("v.h", "#define V 1");
    expect("", options, 1);
    write_file("v.h", "#define V 2");
    expect("", options, 2);
}

Test(includes, a_cycle_through_ever_longer_paths_ends) {
    write_file("first/v.h",
               "#ifndef V\n#define V 1\n#include \"../first/v.h\"\n#include \"./v.h\"\n#endif");
    expect("#include <v.h>", SEARCH, 1);
}

Test(includes, what_cannot_be_followed_is_compiled_each_time) {
    const char prelude[] = "#define NAME <v.h>\n#include NAME";
    write_file("first/v.h", "#define V 1");
    cr_assert_eq(compile_value(prelude, "V", SEARCH, NULL), 1);
    write_file("first/v.h", "#define V 2");
    cr_assert_eq(compile_value(prelude, "V", SEARCH, NULL), 2);
    for (int round = 0; round < 2; round++) {
        cr_assert_eq(compile_from("__device__ char now[] = __TIME__;", OPTIONS()),
                     CUL_ORIGIN_COMPILER);
    }
}

Test(includes, nvidias_own_headers_are_cached) {
    expect("#include <cuda_fp16.h>\n#include <cooperative_groups.h>\n"
           "#include <cub/block/block_reduce.cuh>\n#define V 1",
           OPTIONS(), 1);
}
