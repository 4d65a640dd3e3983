/* The public calls that compile and link. */
#include "module/file.h"
#include "module/module.h"
#include "module/toolchain.h"

/* Source as a call names it: by its text, or by its path. */
typedef struct source_given {
    const char *string;
    bool is_path;
} source_given;

static cul_status compile_given(source_given source, cul_compile_options options,
                                culi_build *build) {
    if (!source.is_path) {
        return culi_compile(source.string, &options, NULL, 0, build);
    }
    const char *path = source.string;
    CULI_REQUIRE(path);
    culi_file file;
    CUL_TRY(culi_file_read(path, &file));
    options.name = path;
    const cul_status status =
        strlen(file.data) == file.size
            ? culi_compile(file.data, &options, NULL, 0, build)
            : culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                        "\"%s\" holds a zero byte, as UTF-16 and binary files do; save it as UTF-8",
                        path);
    free(file.data);
    return status;
}

static cul_status publish_build(cul_status status, culi_build *build, cul_image *image,
                                char **log) {
    if (status == CUL_OK) {
        status = culi_image_publish(culi_image_ref(build->image), build->origin, image);
    }
    culi_build_end(build, log);
    return status;
}

static void clear_log(char **log) {
    if (log != NULL) {
        *log = NULL;
    }
}

static cul_status compile_image(source_given source, const cul_compile_options *theirs,
                                cul_image *image, char **log) {
    clear_log(log);
    CULI_REQUIRE(image);
    *image = (cul_image){0};
    cul_compile_options options;
    CUL_TRY(culi_read_options(&options, sizeof options, theirs));
    culi_build build = {0};
    return publish_build(compile_given(source, options, &build), &build, image, log);
}

cul_status cul_image_compile(const char *source, const cul_compile_options *options,
                             cul_image *image, char **log) {
    return CULI_CALL(compile_image((source_given){source, false}, options, image, log));
}

cul_status cul_image_compile_file(const char *path, const cul_compile_options *options,
                                  cul_image *image, char **log) {
    return CULI_CALL(compile_image((source_given){path, true}, options, image, log));
}

static cul_status link_images(const cul_image *inputs, size_t count, const cul_link_options *theirs,
                              cul_image *image, char **log) {
    clear_log(log);
    CULI_REQUIRE(image);
    *image = (cul_image){0};
    cul_link_options options;
    CUL_TRY(culi_read_options(&options, sizeof options, theirs));
    culi_images images = {0};
    culi_build build = {0};
    cul_status status = culi_images_get(inputs, count, "inputs", &images);
    if (status == CUL_OK) {
        status = culi_link_for(culi_architecture_of(options.capability, options.specific),
                               images.items, images.count, &options, &build);
    }
    culi_images_free(&images);
    return publish_build(status, &build, image, log);
}

cul_status cul_image_link(const cul_image *inputs, size_t count, const cul_link_options *options,
                          cul_image *image, char **log) {
    return CULI_CALL(link_images(inputs, count, options, image, log));
}

static cul_status compile_module(cul_device handle, source_given source,
                                 const cul_compile_options *theirs, cul_module *module,
                                 char **log) {
    clear_log(log);
    CULI_REQUIRE(module);
    *module = (cul_module){0};
    cul_compile_options options;
    CUL_TRY(culi_read_options(&options, sizeof options, theirs));
    /* The device is not held while the compiler runs, so another thread's close need not wait. */
    culi_device *device;
    CUL_TRY(culi_device_get(handle, &device));
    const int32_t capability = device->properties.capability;
    culi_object_unref(&device->object);

    CUL_TRY(culi_compile_aim(capability, &options));
    culi_build build = {0};
    cul_status status = compile_given(source, options, &build);
    if (status == CUL_OK) {
        const char *label = options.name == NULL && source.is_path ? source.string : options.name;
        status = culi_module_open(handle, build.image, label, module);
    }
    culi_build_end(&build, log);
    return status;
}

cul_status cul_module_compile(cul_device device, const char *source,
                              const cul_compile_options *options, cul_module *module, char **log) {
    return CULI_CALL(compile_module(device, (source_given){source, false}, options, module, log));
}

cul_status cul_module_compile_file(cul_device device, const char *path,
                                   const cul_compile_options *options, cul_module *module,
                                   char **log) {
    return CULI_CALL(compile_module(device, (source_given){path, true}, options, module, log));
}

cul_status culi_module_compile(culi_device *device, const char *source,
                               const cul_compile_options *options, culi_image *const *more,
                               size_t more_count, culi_module **module, char **log) {
    clear_log(log);
    cul_compile_options aimed = *options;
    CUL_TRY(culi_compile_aim(device->properties.capability, &aimed));
    culi_build build = {0};
    cul_status status = culi_compile(source, &aimed, more, more_count, &build);
    if (status == CUL_OK) {
        status = culi_module_load(device, build.image, module);
    }
    culi_build_end(&build, log);
    return status;
}
