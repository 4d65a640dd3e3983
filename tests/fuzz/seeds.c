/* fuzz_seeds FOLDER [FATBIN...]: writes each fuzzer's first inputs to a subfolder of its name. */
#include "exchange/token.h"
#include "fuzz/fuzz.h"
#include "module/compile.h"
#include "module/entry.h"
#include "module/manifest.h"
#include "module/plan.h"
#include "module/sample.h"

#include <limits.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define BYTES_OF(object) ((culi_bytes){(const char *)&(object), sizeof(object)})
#define SEED(fuzzer, ...) write_seed(fuzzer, (culi_bytes[]){__VA_ARGS__, {0}})

static const char *folder;

/* The parts end with a NULL one. */
static void write_seed(const char *fuzzer, const culi_bytes *parts) {
    static int count;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, fuzzer);
    mkdir(path, 0700);
    snprintf(path, sizeof path, "%s/%s/seed%d", folder, fuzzer, count++);
    FILE *file = fopen(path, "w");
    TEST_ASSERT(file != NULL);
    for (; parts->data != NULL; parts++) {
        TEST_ASSERT(fwrite(parts->data, 1, parts->size, file) == parts->size);
    }
    TEST_ASSERT(fclose(file) == 0);
}

static void seed_image(const culi_image *image) {
    const culi_entry_header header = culi_entry_describe(&fuzz_key, image);
    SEED("image", image->code);
    SEED("entry", BYTES_OF(header), image->code, image->names, image->log);
}

static void seed_compiled(cul_code_kind output) {
    static const char source[] =
        "namespace ns { __device__ int total; __constant__ int step;\n"
        "template <class T> __global__ void add(T *x) { int unused; total += *x + step; } }";
    const char *const instantiation = "ns::add<int>";
    const cul_compile_options options = {.capability = 90,
                                         .output = output,
                                         .uncached = true,
                                         .instantiations = &instantiation,
                                         .instantiation_count = 1};
    culi_build build = {0};
    CUL_CHECK(culi_compile(source, &options, NULL, 0, &build));
    seed_image(build.image);
    culi_build_end(&build, NULL);
}

static void seed_texts(void) {
    static const char directives[] =
        "#include <a.h>\n  # /* c */ include_next \"b\\\r\n.h\"\n%:embed <c>\n?\?=include <d>\n"
        "#if __has_include(<e>) || __has_include_next(F)\n#define G __has_include(\"g\")\n#elif "
        "__TIME__\n#include __THRUST_X";
    static const char flags[] =
        "a \"b\"/k.cu\0-Ia\0--include-path\0 b \0-arch=sm_90a\0--gpu-architecture\0compute_80\0"
        "-include=c.h\0--pre-include\0d.h\0-dlto\0-G\0--pch\0-DT=__TIME__";
    SEED("image", BYTES_OF(sample_ptx));
    SEED("includes", culi_bytes_of(directives));
    SEED("includes",
         (culi_bytes){culi_toolkit_headers[0].text, strnlen(culi_toolkit_headers[0].text, 1024)});
    SEED("flags", BYTES_OF(flags));
}

static void seed_manifest(void) {
    static const char paths[] = "a.h\0?absent.h";
    culi_hash stamp;
    culi_hash_begin(&stamp);
    culi_stamp_file(&stamp, 0, &(struct stat){.st_size = (off_t)strlen(paths)});
    const culi_digest log[2] = {fuzz_key, culi_hash_end(&stamp)};
    const uint8_t log_size = sizeof log;
    SEED("manifest", BYTES_OF(log_size), BYTES_OF(log), BYTES_OF(paths));
}

static void seed_exchange(void) {
    static const int64_t axes[][6] = {{2, 12, 3, 4, 4, 1},
                                      {2, -12, 3, 1, 4, -3},
                                      {5, 1, 0, 1, 1, 7},
                                      {4, INT64_MAX / 2, 1, 0, 1, 0}};
    for (size_t at = 0; at < 2 * COUNT_OF(axes); at++) {
        const fuzz_tensor head = {1 << 20, 16, {2, 32, 1}, 3, true, at % 2};
        SEED("dlpack", BYTES_OF(head), BYTES_OF(axes[at / 2]));
    }
    for (culi_token_kind kind = CULI_TOKEN_BUFFER; kind <= CULI_TOKEN_EVENT; kind++) {
        cul_token token;
        culi_token_write(&(culi_shared){kind, 1234, 100, "GPU-0123", "handle"}, &token);
        SEED("token", BYTES_OF(token));
        /* With a right checksum over a byte that no field has yet. */
        const culi_bytes covered = {(char *)&token, sizeof token - sizeof(culi_digest)};
        ((char *)&token)[covered.size - 1] = 1;
        const culi_digest checksum = culi_digest_of(covered.data, covered.size);
        SEED("token", covered, BYTES_OF(checksum));
    }
}

int main(int count, char **arguments) {
    TEST_ASSERT(count >= 2);
    folder = arguments[1];
    seed_compiled(CUL_CODE_CUBIN);
    seed_compiled(CUL_CODE_PTX);
    seed_compiled(CUL_CODE_LTO_IR);
    for (int at = 2; at < count; at++) {
        culi_image *fatbin;
        CUL_CHECK(culi_image_read(arguments[at], &fatbin));
        seed_image(fatbin);
        culi_image_unref(fatbin);
    }
    seed_texts();
    seed_manifest();
    seed_exchange();
    return 0;
}
