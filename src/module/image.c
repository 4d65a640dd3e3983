#include "module/image.h"

#include "base/argument.h"
#include "base/fork.h"
#include "module/file.h"

/* The cache and any number of handles share one image. */
typedef struct image_handle {
    culi_object object;
    culi_image *image;
    cul_origin origin;
} image_handle;

/* The driver reads a fatbin's headers in place. */
enum { CODE_ALIGNMENT = 16 };

static culi_bytes place(char **next, culi_bytes bytes) {
    const culi_bytes placed = {*next, bytes.size};
    if (bytes.size != 0) {
        memcpy(*next, bytes.data, bytes.size);
    }
    (*next)[bytes.size] = '\0';
    *next += bytes.size + 1;
    return placed;
}

cul_status culi_image_assemble(culi_bytes code, culi_bytes names, culi_bytes log,
                               culi_image **image) {
    culi_format format = {0};
    if (code.size != 0) {
        CUL_TRY(culi_format_read(&code, NULL, &format));
    }
    const size_t head = (sizeof **image + CODE_ALIGNMENT - 1) / CODE_ALIGNMENT * CODE_ALIGNMENT;
    culi_image *made = malloc(head + code.size + names.size + log.size + 3);
    if (made == NULL) {
        return culi_fail_host_memory();
    }
    char *next = (char *)made + head;
    atomic_init(&made->references, 1);
    made->format = format;
    made->code = place(&next, code);
    made->names = place(&next, names);
    made->log = place(&next, log);
    *image = made;
    return CUL_OK;
}

cul_status culi_image_create(culi_bytes code, culi_bytes names, culi_bytes log,
                             culi_image **image) {
    return code.size == 0 ? culi_fail(CUL_ERROR_INVALID_IMAGE, "the code is empty")
                          : culi_image_assemble(code, names, log, image);
}

cul_status culi_image_read(const char *path, culi_image **image) {
    CULI_REQUIRE(path);
    culi_file file;
    CUL_TRY(culi_file_read(path, &file));
    const cul_status status =
        culi_image_create(culi_file_bytes(&file), (culi_bytes){0}, (culi_bytes){0}, image);
    free(file.data);
    return status == CUL_OK ? CUL_OK : culi_fail(status, "\"%s\": %s", path, culi_draft());
}

void culi_image_unref(culi_image *image) {
    if (image != NULL &&
        atomic_fetch_sub_explicit(&image->references, 1, memory_order_acq_rel) == 1) {
        free(image);
    }
}

bool culi_image_next_name(const culi_image *image, size_t *at, const char **instantiation,
                          const char **symbol) {
    if (image == NULL || *at >= image->names.size) {
        return false;
    }
    *instantiation = image->names.data + *at;
    *at += strlen(*instantiation) + 1;
    if (*at >= image->names.size) {
        return false;
    }
    *symbol = image->names.data + *at;
    *at += strlen(*symbol) + 1;
    return true;
}

/* "&f<int, 2>" and "f<int,2>" are one instantiation. */
static bool same_instantiation(const char *one, const char *other) {
    one += strspn(one, " &");
    other += strspn(other, " &");
    while (*one == *other && *one != '\0') {
        one += 1 + strspn(one + 1, " ");
        other += 1 + strspn(other + 1, " ");
    }
    return *one == *other;
}

const char *culi_image_symbol(const culi_image *image, const char *instantiation) {
    const char *known;
    const char *symbol;
    for (size_t at = 0; culi_image_next_name(image, &at, &known, &symbol);) {
        if (same_instantiation(known, instantiation)) {
            return symbol;
        }
    }
    return NULL;
}

static void destroy_handle(culi_object *object) {
    culi_image_unref(((image_handle *)object)->image);
    culi_object_free(object);
}

static uint64_t handle_bytes(const culi_object *object) {
    return ((const image_handle *)object)->image->code.size;
}

static const culi_type handle_type = {CULI_IMAGE, destroy_handle, handle_bytes};

cul_status culi_image_publish(culi_image *image, cul_origin origin, cul_image *handle) {
    image_handle *made =
        culi_forked() ? NULL : culi_object_create(&handle_type, sizeof *made, NULL);
    if (made == NULL) {
        culi_image_unref(image);
        return culi_forked() ? culi_fail_forked() : CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->image = image;
    made->origin = origin;
    handle->id = culi_object_publish(&made->object);
    return CUL_OK;
}

static cul_status look_up(cul_image handle, culi_image **image, cul_origin *origin) {
    image_handle *found;
    CUL_TRY(culi_object_get(handle.id, CULI_IMAGE, (void *)&found));
    *image = culi_image_ref(found->image);
    *origin = found->origin;
    culi_object_unref(&found->object);
    return CUL_OK;
}

cul_status culi_image_get(cul_image handle, culi_image **image) {
    cul_origin origin;
    return look_up(handle, image, &origin);
}

cul_status culi_images_get(const cul_image *handles, size_t count, const char *name,
                           culi_images *images) {
    if (count != 0 && handles == NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "%s is NULL", name);
    }
    for (size_t at = 0; at < count; at++) {
        CUL_TRY(CULI_RESERVE(*images, 1));
        culi_image *image;
        const cul_status status = culi_image_get(handles[at], &image);
        if (status != CUL_OK) {
            return culi_fail(status, "%s[%zu]: %s", name, at, culi_draft());
        }
        CULI_PUSH(*images, image);
    }
    return CUL_OK;
}

void culi_images_free(culi_images *images) {
    for (size_t at = 0; at < images->count; at++) {
        culi_image_unref(images->items[at]);
    }
    free((void *)images->items);
}

static cul_status create_image(const void *code, size_t bytes, cul_image *image) {
    CULI_REQUIRE(image);
    *image = (cul_image){0};
    CULI_REQUIRE(code);
    culi_image *made;
    CUL_TRY(culi_image_create((culi_bytes){code, bytes}, (culi_bytes){0}, (culi_bytes){0}, &made));
    return culi_image_publish(made, CUL_ORIGIN_CALLER, image);
}

cul_status cul_image_create(const void *code, size_t bytes, cul_image *image) {
    return CULI_CALL(create_image(code, bytes, image));
}

static cul_status read_image(const char *path, cul_image *image) {
    CULI_REQUIRE(image);
    *image = (cul_image){0};
    culi_image *made;
    CUL_TRY(culi_image_read(path, &made));
    return culi_image_publish(made, CUL_ORIGIN_CALLER, image);
}

cul_status cul_image_read(const char *path, cul_image *image) {
    return CULI_CALL(read_image(path, image));
}

cul_status cul_image_release(cul_image image) {
    return CULI_CALL(culi_object_release(image.id, CULI_IMAGE));
}

static cul_status get_info(cul_image handle, cul_image_info *info) {
    CULI_REQUIRE(info);
    culi_image *image;
    cul_image_info ours = {0};
    CUL_TRY(look_up(handle, &image, &ours.origin));
    ours.code = image->code.data;
    ours.bytes = image->code.size;
    ours.kind = image->format.kind;
    ours.capability = image->format.capability;
    culi_image_unref(image);
    return culi_write_struct(info, &ours, sizeof ours);
}

cul_status cul_image_get_info(cul_image image, cul_image_info *info) {
    return CULI_CALL(get_info(image, info));
}

static cul_status get_symbol(cul_image handle, const char *instantiation, const char **symbol) {
    CULI_REQUIRE(instantiation);
    CULI_REQUIRE(symbol);
    culi_image *image;
    CUL_TRY(culi_image_get(handle, &image));
    *symbol = culi_image_symbol(image, instantiation);
    culi_image_unref(image);
    if (*symbol == NULL) {
        return culi_fail(CUL_ERROR_NOT_FOUND,
                         "\"%s\" is not among the instantiations that the image was compiled with",
                         instantiation);
    }
    return CUL_OK;
}

cul_status cul_image_get_symbol(cul_image image, const char *instantiation, const char **symbol) {
    return CULI_CALL(get_symbol(image, instantiation, symbol));
}
