#include "module/folder.h"

TestSuite(compile, .init = folder_enter, .fini = folder_leave);

static const char kernel[] = "__global__ void fill(int *out) { *out = 1; }";
static const char caller[] = "extern __device__ int twice(int);\n"
                             "template <int N> __global__ void use(int *out) { *out = twice(N); }";
static const char callee[] = "__device__ int twice(int x) { return 2 * x; }";

Test(compile, gives_each_kind_of_code) {
    const cul_code_kind kinds[] = {CUL_CODE_CUBIN, CUL_CODE_PTX, CUL_CODE_LTO_IR};
    for (size_t at = 0; at < 3; at++) {
        cul_image image;
        cul_image copy;
        char *log = "not cleared";
        ASSERT_OK(cul_image_compile(kernel, OPTIONS(.output = kinds[at]), &image, &log));
        cr_assert_null(log);
        const cul_image_info info = info_of(image);
        cr_assert(info.kind == kinds[at] && info.capability == 80);
        ASSERT_OK(cul_image_create(info.code, info.bytes, &copy));
        ASSERT_OK(cul_image_release(image));
        cr_assert(info_of(copy).kind == kinds[at] && info_of(copy).origin == CUL_ORIGIN_CALLER);
        ASSERT_OK(cul_image_release(copy));
        ASSERT_STATUS(cul_image_release(copy), CUL_ERROR_INVALID_HANDLE);
    }
}

Test(compile, takes_the_architecture_from_options_or_flags) {
    cul_compile_options options = *OPTIONS(.specific = true);
    options.capability = 90;
    cr_assert_eq(compile_value("", "__CUDA_ARCH__ + __CUDA_ARCH_FEAT_SM90_ALL", &options, NULL),
                 901);
    cul_image image;
    ASSERT_OK(
        cul_image_compile(kernel, OPTIONS(.flags = STRINGS("-arch", "compute_86")), &image, NULL));
    cr_assert(info_of(image).kind == CUL_CODE_PTX && info_of(image).capability == 86);
    ASSERT_STATUS(
        cul_image_compile(kernel, OPTIONS(.flags = STRINGS("-arch=native")), &image, NULL),
        CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_STATUS(cul_image_compile(kernel, NULL, &image, NULL), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("options.capability");
    options.capability = 11;
    ASSERT_STATUS(cul_image_compile(kernel, &options, &image, NULL), CUL_ERROR_COMPILE);
    ASSERT_MESSAGE("architecture");
}

Test(compile, a_failure_gives_its_whole_log) {
    static char source[20000];
    char *end = source;
    for (int line = 0; line < 90; line++) {
        end += sprintf(end, "#warning padding, to push the error out of the message: %d\n", line);
    }
    sprintf(end, "__global__ void k() { missing_name(); }");
    cul_image image;
    char *log;
    ASSERT_STATUS(cul_image_compile(source, OPTIONS(.name = "mine.cu"), &image, &log),
                  CUL_ERROR_COMPILE);
    ASSERT_MESSAGE("mine.cu(91): error");
    cr_assert_gt(strlen(log), CUL_MESSAGE_SIZE);
    cr_assert(strstr(log, "mine.cu(1)") != NULL && strstr(log, "missing_name") != NULL);
    cr_assert_eq(image.id, 0);
    cul_log_free(log);

    ASSERT_STATUS(cul_image_compile(kernel, OPTIONS(.flags = STRINGS("--no-such")), &image, NULL),
                  CUL_ERROR_COMPILE);
    ASSERT_MESSAGE("--no-such");
}

Test(compile, refuses_missing_pointers) {
    cul_image image;
    const cul_compile_options *const bad[] = {
        OPTIONS(.flag_count = 1),          OPTIONS(.flags = STRINGS("-DX", NULL)),
        OPTIONS(.header_count = 1),        OPTIONS(.headers = COUNTED(cul_header, {"a.h", NULL})),
        OPTIONS(.instantiation_count = 1), OPTIONS(.link_count = 1)};
    for (size_t at = 0; at < sizeof bad / sizeof *bad; at++) {
        ASSERT_STATUS(cul_image_compile(kernel, bad[at], &image, NULL), CUL_ERROR_INVALID_ARGUMENT);
        ASSERT_MESSAGE("NULL");
    }
    ASSERT_STATUS(cul_image_compile(NULL, OPTIONS(), &image, NULL), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_STATUS(cul_image_compile(kernel, OPTIONS(), NULL, NULL), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_STATUS(cul_image_compile(kernel, OPTIONS(.output = CUL_CODE_FATBIN), &image, NULL),
                  CUL_ERROR_INVALID_ARGUMENT);
}

Test(compile, names_its_instantiations) {
    const char source[] = "template <class T, int N> __global__ void scale(T *x) { *x *= N; }";
    cul_image image;
    const char *symbol;
    ASSERT_OK(cul_image_compile(
        source, OPTIONS(.instantiations = STRINGS("scale<float, 2>", "&scale<int,3>")), &image,
        NULL));
    ASSERT_OK(cul_image_get_symbol(image, "scale<float,2>", &symbol));
    cr_assert_str_eq(symbol, "_Z5scaleIfLi2EEvPT_");
    ASSERT_OK(cul_image_get_symbol(image, "scale<int, 3>", &symbol));
    ASSERT_STATUS(cul_image_get_symbol(image, "scale<int, 4>", &symbol), CUL_ERROR_NOT_FOUND);
    ASSERT_STATUS(
        cul_image_compile(source, OPTIONS(.instantiations = STRINGS("shift<int>")), &image, NULL),
        CUL_ERROR_COMPILE);
    ASSERT_MESSAGE("shift");
}

Test(compile, finds_headers_in_memory_and_of_both_toolkits) {
    const cul_compile_options *options =
        OPTIONS(.flags = STRINGS("-DMORE=2"),
                .headers = COUNTED(cul_header, {"a/b.h", "#define FROM_HEADER 5"}));
    cr_assert_eq(compile_value("#include <a/b.h>\n#include <culvert/device/toolkit.cuh>\n"
                               "#include <cuda_fp16.h>",
                               "FROM_HEADER + MORE + sizeof(cul::u64) + sizeof(__half)", options,
                               NULL),
                 17);
    options = OPTIONS(.headers = COUNTED(cul_header,
                                         {"culvert/device/math.cuh", "#define FROM_HEADER 6"}));
    cr_assert_eq(compile_value("#include <culvert/device/math.cuh>", "FROM_HEADER", options, NULL),
                 6);
}

Test(compile, reads_files_as_editors_save_them) {
    write_file("mes noyaux/côté.h", "#define VALUE \\\r\n  3\r\n");
    write_file("mes noyaux/clean.cu", "#include \"côté.h\"\n__device__ int x = VALUE;\n");
    write_file("mes noyaux/saved.cu",
               "\xEF\xBB\xBF#include \"côté.h\"\r\n__device__ int x = VALUE;");
    cul_image clean;
    cul_image saved;
    const cul_compile_options *options = OPTIONS(.output = CUL_CODE_PTX);
    ASSERT_OK(cul_image_compile_file("mes noyaux/clean.cu", options, &clean, NULL));
    ASSERT_OK(cul_image_compile_file("mes noyaux/saved.cu", options, &saved, NULL));
    cr_assert_str_eq(info_of(saved).code, info_of(clean).code);
    options = OPTIONS(.headers = COUNTED(cul_header, {"h", "\xEF\xBB\xBF#define H 4\r\n"}));
    cr_assert_eq(compile_value("\xEF\xBB\xBF#include \"h\"\r", "H", options, NULL), 4);

    write_file("mes noyaux/côté.h", "\xEF\xBB\xBF#define VALUE 3\n");
    options = OPTIONS(.output = CUL_CODE_PTX);
    ASSERT_OK(cul_image_compile_file("mes noyaux/clean.cu", options, &saved, NULL));
    cr_assert_str_eq(info_of(saved).code, info_of(clean).code);

    FILE *wide = fopen("wide.cu", "w");
    TEST_ASSERT(wide != NULL);
    fwrite("\xFF\xFE/\0/\0", 1, 6, wide);
    fclose(wide);
    ASSERT_STATUS(cul_image_compile_file("wide.cu", options, &clean, NULL),
                  CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_MESSAGE("UTF-16");
    ASSERT_STATUS(cul_image_compile("#include \"wide.cu\"", options, &clean, NULL),
                  CUL_ERROR_COMPILE);
    ASSERT_MESSAGE("UTF-16");
    ASSERT_MESSAGE("wide.cu");
    ASSERT_STATUS(cul_image_compile_file("none.cu", options, &clean, NULL), CUL_ERROR_NOT_FOUND);
}

Test(compile, odd_paths_stay_text_in_line_information) {
    const char *const folders[] = {"là bas", "say \"so\" \\"};
    for (size_t at = 0; at < 2; at++) {
        char path[64];
        snprintf(path, sizeof path, "%s/value.h", folders[at]);
        write_file(path, "#define VALUE 3\n");
        snprintf(path, sizeof path, "%s/é.cu", folders[at]);
        write_file(path, "#include \"value.h\"\n__global__ void k(int *x) { *x = VALUE; }");
        cul_image image;
        ASSERT_OK(
            cul_image_compile_file(path, OPTIONS(.flags = STRINGS("-lineinfo")), &image, NULL));
    }
}

Test(compile, links_lto_ir_through_the_cache) {
    cul_image parts[2];
    cul_image linked;
    const char *symbol;
    ASSERT_OK(cul_image_compile(callee, OPTIONS(.output = CUL_CODE_LTO_IR), &parts[0], NULL));
    const cul_compile_options *both =
        OPTIONS(.instantiations = STRINGS("use<4>"), .link = parts, .link_count = 1);
    ASSERT_OK(cul_image_compile(caller, both, &linked, NULL));
    cr_assert(info_of(linked).kind == CUL_CODE_CUBIN && info_of(linked).capability == 80);
    ASSERT_OK(cul_image_get_symbol(linked, "use<4>", &symbol));
    cr_assert_eq(compile_from(caller, both), CUL_ORIGIN_MEMORY_CACHE);

    ASSERT_OK(cul_image_compile(
        caller, OPTIONS(.instantiations = STRINGS("use<21>"), .flags = STRINGS("-dlto")), &parts[1],
        NULL));
    const cul_link_options to_ptx = {.size = sizeof to_ptx, .output = CUL_CODE_PTX};
    ASSERT_OK(cul_image_link(parts, 2, &to_ptx, &linked, NULL));
    cr_assert_not_null(strstr(info_of(linked).code, ", 42;"), "the call was not inlined");

    ASSERT_OK(cul_image_compile("__device__ int twice(int x) { return 3 * x; }",
                                OPTIONS(.output = CUL_CODE_LTO_IR), &parts[0], NULL));
    ASSERT_OK(cul_image_link(parts, 2, &to_ptx, &linked, NULL));
    cr_assert_not_null(strstr(info_of(linked).code, ", 63;"));
}

Test(compile, links_relocatable_cubins_and_ptx) {
    const char source[] = "__device__ int big[1 << 20]; __shared__ int tile[8192];\n"
                          "__device__ int twice(int x) { return big[x] + tile[x]; }";
    cul_image parts[2];
    cul_image linked;
    ASSERT_OK(cul_image_compile(source, OPTIONS(.flags = STRINGS("-rdc=true")), &parts[0], NULL));
    ASSERT_OK(cul_image_compile(caller,
                                OPTIONS(.instantiations = STRINGS("use<1>"),
                                        .flags = STRINGS("-rdc=true"), .output = CUL_CODE_PTX),
                                &parts[1], NULL));
    ASSERT_OK(cul_image_link(parts, 2, NULL, &linked, NULL));
    cr_assert_eq(info_of(linked).kind, CUL_CODE_CUBIN);
}

Test(compile, a_failed_link_says_why) {
    cul_image part;
    cul_image linked;
    char *log;
    ASSERT_OK(cul_image_compile(
        caller, OPTIONS(.instantiations = STRINGS("use<1>"), .output = CUL_CODE_LTO_IR), &part,
        NULL));
    ASSERT_STATUS(cul_image_link(&part, 1, NULL, &linked, &log), CUL_ERROR_COMPILE);
    ASSERT_MESSAGE("twice");
    cr_assert_not_null(strstr(log, "twice"));
    cul_log_free(log);

    const cul_link_options odd = {.size = sizeof odd, .flags = STRINGS("-no-such")};
    ASSERT_STATUS(cul_image_link(&part, 1, &odd, &linked, NULL), CUL_ERROR_COMPILE);
    ASSERT_STATUS(cul_image_link(&part, 0, NULL, &linked, NULL), CUL_ERROR_INVALID_ARGUMENT);
    ASSERT_STATUS(cul_image_link((cul_image[]){part, {0}}, 2, NULL, &linked, NULL),
                  CUL_ERROR_INVALID_HANDLE);
    ASSERT_MESSAGE("inputs[1]");
}

Test(compile, truncated_lto_ir_does_not_link) {
    cul_image whole;
    ASSERT_OK(cul_image_compile(kernel, OPTIONS(.output = CUL_CODE_LTO_IR), &whole, NULL));
    const cul_image_info info = info_of(whole);
    for (size_t size = 4; size < info.bytes - 16; size += 1 + size / 2) {
        cul_image part;
        cul_image linked;
        const cul_link_options options = {.size = sizeof options, .capability = 80};
        cul_status status = cul_image_create(info.code, size, &part);
        if (status == CUL_OK) {
            status = cul_image_link(&part, 1, &options, &linked, NULL);
        }
        cr_assert(status == CUL_ERROR_INVALID_IMAGE || status == CUL_ERROR_COMPILE, "%zu bytes: %s",
                  size, cul_status_name(status));
    }
}
