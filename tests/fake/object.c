/* Handles. The one that died last is the next to be handed out. */
#include "fake/driver.h"

fake_object *fake_objects[FAKE_KINDS];
static fake_object *dead[FAKE_KINDS];

uint64_t fake_serial(void) {
    static uint64_t last;
    return ++last;
}

void *fake_create(fake_kind kind, size_t size, CUcontext context) {
    fake_object *object = dead[kind];
    if (object) {
        dead[kind] = object->next_dead;
        memset(object + 1, 0, size - sizeof *object);
    } else {
        object = fake_allocate(size);
        object->next = fake_objects[kind];
        fake_objects[kind] = object;
    }
    *object = (fake_object){.kind = kind,
                            .alive = true,
                            .serial = fake_serial(),
                            .context = context,
                            .next = object->next};
    return object;
}

void fake_destroy(void *handle) {
    fake_object *object = handle;
    object->alive = false;
    object->next_dead = dead[object->kind];
    dead[object->kind] = object;
}

fake_object *fake_next(fake_object *object) {
    while (object && !object->alive) {
        object = object->next;
    }
    return object;
}

CUresult fake_check(const void *handle, fake_kind kind) {
    static const char *const names[FAKE_KINDS] = {"",           "stream",     "event", "allocation",
                                                  "module",     "function",   "graph", "node",
                                                  "executable", "user object"};
    const fake_object *object = handle;
    if (!object) {
        return CUDA_ERROR_INVALID_HANDLE;
    }
    if (object->kind != kind || !object->alive) {
        return fake_violation(CUDA_ERROR_INVALID_HANDLE, "%p is no live %s", handle, names[kind]);
    }
    return CUDA_SUCCESS;
}

CUresult fake_check_usable(const void *handle, fake_kind kind) {
    FAKE_TRY(fake_check(handle, kind));
    const fake_object *object = handle;
    return object->context ? object->context->reported : CUDA_SUCCESS;
}
