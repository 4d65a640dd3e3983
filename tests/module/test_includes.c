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

Test(includes, a_trigraph_is_followed) {
    const cul_compile_options *options = OPTIONS(.flags = STRINGS("-Ifirst", "-std=c++14"));
    write_file("first/v.h", "#define V 1");
    expect("?\?=include <v.h>", options, 1);
    write_file("first/v.h", "#define V 2");
    expect("?\?=include <v.h>", options, 2);
}

#define MARK "\xEF\xBB\xBF"

Test(includes, an_edit_behind_a_byte_order_mark_is_seen) {
    write_file("first/clean.h", "#inc\\\nlude \"mar\\\r\nked.h\"");
    write_file("first/marked.h", MARK "#include \"v.h\"\r\n");
    write_file("first/v.h", "#define V 1");
    expect("#include <clean.h>", SEARCH, 1);
    write_file("first/v.h", "#define V 2");
    expect("#include <clean.h>", SEARCH, 2);
}

Test(includes, marked_files_of_one_name_stay_apart) {
    write_file("first/a.h", "#include \"same.h\"");
    write_file("second one/b.h", "#include \"same.h\"");
    write_file("third/c.h", "#include \"same.h\"");
    write_file("first/same.h", MARK "#define A 100");
    write_file("second one/same.h", MARK "#define B 20");
    write_file("third/same.h", "#define V A + B + 3");
    expect("#include <a.h>\n#include <b.h>\n#include \"third/c.h\"", SEARCH, 123);
}

Test(includes, a_marked_file_is_one_file_by_any_path) {
    write_file("first/once.h", MARK "#pragma once\n#include \"clean.h\"\nconstexpr int V = W;");
    write_file("first/clean.h", "#pragma once\nconstexpr int W = 5;");
    expect("#include <clean.h>\n#include <once.h>\n#include \"first/../first/once.h\"", SEARCH, 5);
}

Test(includes, a_marked_file_is_found_in_every_way) {
    write_file("first/v.h", MARK "#include_next <v.h>");
    write_file("second one/v.h", "#define V 4");
    expect("#include <v.h>", SEARCH, 4);
    write_file("w.h", MARK "#define V 5");
    expect("", OPTIONS(.flags = STRINGS("-include", "w.h")), 5);
    expect("#include <m.h>", OPTIONS(.headers = COUNTED(cul_header, {"m.h", "#include \"w.h\""})),
           5);
    char folder[256];
    char prelude[300];
    snprintf(prelude, sizeof prelude, "#include \"%s/w.h\"", getcwd(folder, sizeof folder));
    expect(prelude, OPTIONS(), 5);
}

Test(includes, a_marked_file_keeps_its_name_and_lines) {
    write_file("first/v.h", MARK "#define A \\\n 1\n#include \"w.h\"\nconstexpr int V = __LINE__;");
    write_file("first/w.h", MARK);
    expect("#include <v.h>", SEARCH, 4);
    write_file("first/w.h", MARK "\nnonsense");
    cul_image image;
    ASSERT_STATUS(cul_image_compile("#include <w.h>\n;", SEARCH, &image, NULL), CUL_ERROR_COMPILE);
    ASSERT_MESSAGE(":\nfirst/w.h(2): error");
    ASSERT_STATUS(cul_image_compile("#define W <w.h>\n#include W", SEARCH, &image, NULL),
                  CUL_ERROR_COMPILE);
    ASSERT_MESSAGE("byte order mark");
    ASSERT_MESSAGE("first/w.h");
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
