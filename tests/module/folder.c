#include "module/folder.h"

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/culvert noyaux écrits XXXXXX";

void folder_enter(void) {
    TEST_ASSERT(mkdtemp(folder) != NULL && chdir(folder) == 0);
    setenv("CULVERT_CACHE_DIR", CACHE_FOLDER, 1);
    /* NVRTC's own cache would otherwise start the driver. */
    setenv("CUDA_CACHE_DISABLE", "1", 1);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void folder_leave(void) {
    nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

void write_file(const char *path, const char *text) {
    char *parent = strndup(path, strcspn(path, "/"));
    if (strchr(path, '/') != NULL) {
        mkdir(parent, 0700);
    }
    free(parent);
    FILE *file = fopen(path, "w");
    TEST_ASSERT(file != NULL);
    fputs(text, file);
    fclose(file);
}

cul_image_info info_of(cul_image image) {
    cul_image_info info = {.size = sizeof info};
    CUL_CHECK(cul_image_get_info(image, &info));
    return info;
}

cul_origin compile_from(const char *source, const cul_compile_options *options) {
    cul_image image;
    CUL_CHECK(cul_image_compile(source, options, &image, NULL));
    const cul_origin origin = info_of(image).origin;
    CUL_CHECK(cul_image_release(image));
    return origin;
}

long compile_value(const char *prelude, const char *value, const cul_compile_options *options,
                   cul_origin *origin) {
    char source[1024];
    snprintf(source, sizeof source, "%s\n__device__ int answer = %s;", prelude, value);
    cul_compile_options to_ptx = *options;
    to_ptx.output = CUL_CODE_PTX;
    cul_image image;
    CUL_CHECK(cul_image_compile(source, &to_ptx, &image, NULL));
    const cul_image_info info = info_of(image);
    const char *found = strstr(info.code, "answer = ");
    TEST_ASSERT(found != NULL);
    const long answer = strtol(found + strlen("answer = "), NULL, 10);
    if (origin != NULL) {
        *origin = info.origin;
    }
    CUL_CHECK(cul_image_release(image));
    return answer;
}
