#include "module/compile.h"
#include "module/entry.h"
#include "module/mutate.h"
#include "support/check.h"

static const char source[] = "__device__ int last_value;\n"
                             "namespace sample { __global__ void store(int *out, int value) {\n"
                             "    printf(\"{\"); *out = last_value = value; } }";

static culi_image *compile(cul_code_kind kind) {
    const cul_compile_options options = {.capability = 75, .uncached = true, .output = kind};
    culi_build build = {0};
    ASSERT_OK(culi_compile(source, &options, NULL, 0, &build));
    return build.image;
}

static void note_symbol(culi_bytes symbol, bool is_kernel, void *data) {
    char *text = data;
    const size_t length = strlen(text);
    snprintf(text + length, 256 - length, "%c:%.*s ", is_kernel ? 'k' : 'g', (int)symbol.size,
             symbol.data);
}

static cul_status read_copy(culi_bytes code, uint64_t *seed, char symbols[256]) {
    char *copy = exact_copy(code.data, code.size);
    if (seed != NULL) {
        mutate(copy, code.size, seed);
    }
    symbols[0] = '\0';
    code.data = copy;
    culi_format format;
    const cul_status status =
        culi_format_read(&code, &(culi_symbol_visitor){note_symbol, symbols}, &format);
    free(copy);
    return status;
}

/* Takes over the image. Each part that ends from `first_cut` to `last_cut` must be refused. */
static void check_parser(culi_image *image, size_t first_cut, size_t last_cut) {
    char symbols[256];
    ASSERT_OK(read_copy(image->code, NULL, symbols));
    cr_assert_eq(image->format.capability, 75);
    if (!image->format.opaque) {
        cr_assert(strstr(symbols, "g:last_value ") && strstr(symbols, "k:_ZN6sample5storeEPii ") &&
                      !strstr(symbols, "$") && !strstr(symbols, "printf"),
                  "%s", symbols);
    }
    for (size_t size = 0; size < image->code.size; size++) {
        const cul_status status = read_copy((culi_bytes){image->code.data, size}, NULL, symbols);
        if (size >= first_cut && size <= last_cut) {
            cr_assert(status == CUL_ERROR_INVALID_IMAGE && strstr(culi_draft(), "truncated"),
                      "%zu bytes: %s", size, culi_draft());
        }
    }
    uint64_t seed = image->format.kind;
    for (int round = 0; round < 20000; round++) {
        const cul_status status = read_copy(image->code, &seed, symbols);
        TEST_ASSERT(status == CUL_OK || status == CUL_ERROR_INVALID_IMAGE);
    }
    culi_image_unref(image);
}

Test(format, cubin) {
    check_parser(compile(CUL_CODE_CUBIN), 4, SIZE_MAX);
}

Test(format, ptx) {
    culi_image *image = compile(CUL_CODE_PTX);
    const char *text = image->code.data;
    check_parser(image, (size_t)(strstr(text, ".entry") - text) + 6,
                 (size_t)(strrchr(text, '}') - text));
}

Test(format, lto_ir) {
    check_parser(compile(CUL_CODE_LTO_IR), 4, 40);
}

#ifdef HAVE_FATBINS
Test(format, fatbin) {
    for (int packed = 0; packed < 2; packed++) {
        culi_image *image;
        ASSERT_OK(culi_image_read(
            packed ? "share/sample_packed.fatbin" : "share/sample_plain.fatbin", &image));
        cr_assert_eq(image->format.opaque, packed);
        cr_assert(strstr(image->format.targets, "sm_75") &&
                  strstr(image->format.targets, "compute_75"));
        check_parser(image, 4, SIZE_MAX);
    }
}
#endif

Test(format, says_what_other_files_are) {
    cul_image image;
    ASSERT_STATUS(cul_image_read("/proc/self/exe", &image), CUL_ERROR_INVALID_IMAGE);
    ASSERT_MESSAGE("for the host");
    ASSERT_STATUS(cul_image_create(source, sizeof source, &image), CUL_ERROR_INVALID_IMAGE);
    ASSERT_MESSAGE("has to be compiled");
    ASSERT_STATUS(cul_image_create("\xFF\xFE.\0v\0", 6, &image), CUL_ERROR_INVALID_IMAGE);
    ASSERT_MESSAGE("UTF-16");
    ASSERT_STATUS(cul_image_create("", 0, &image), CUL_ERROR_INVALID_IMAGE);
    ASSERT_MESSAGE("empty");
    ASSERT_STATUS(cul_image_read("/dev/zero", &image), CUL_ERROR_INVALID_ARGUMENT);
}

Test(entry, is_read_only_when_whole_and_under_its_own_key) {
    culi_image *image;
    ASSERT_OK(culi_image_create(culi_bytes_of(".version 7.0 .target sm_75"),
                                (culi_bytes){"a\0b", 4}, culi_bytes_of("log"), &image));
    const culi_digest key = culi_digest_of("key", 3);
    const culi_entry_header header = culi_entry_describe(&key, image);
    char entry[256];
    char *end = mempcpy(entry, &header, sizeof header);
    end = mempcpy(end, image->code.data, image->code.size);
    const size_t size = (size_t)((char *)mempcpy(end, "a\0b\0log", 7) - entry);
    culi_image_unref(image);

    image = culi_entry_read(&key, (culi_bytes){entry, size});
    cr_assert_not_null(image);
    cr_assert_str_eq(culi_image_symbol(image, "a"), "b");
    cr_assert_str_eq(image->log.data, "log");
    culi_image_unref(image);
    cr_assert_null(culi_entry_read(&(culi_digest){{1}}, (culi_bytes){entry, size}));

    uint64_t seed = 5;
    for (size_t round = 0; round < 20000; round++) {
        const size_t kept = round < size ? round : size;
        char *copy = exact_copy(entry, kept);
        if (kept == size) {
            mutate(copy, size, &seed);
        }
        image = culi_entry_read(&key, (culi_bytes){copy, kept});
        TEST_ASSERT((image != NULL) == (kept == size && memcmp(copy, entry, size) == 0));
        culi_image_unref(image);
        free(copy);
    }
}
