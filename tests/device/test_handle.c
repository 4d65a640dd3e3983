/* The handle table against a plain model. */
#include "base/handle.h"
#include "support/check.h"

enum { OBJECTS = 6000, STEPS = 300000 };

typedef struct model {
    culi_object *object;
    uint64_t id;
    culi_kind kind;
    int references;
    bool open;
} model;

typedef struct counted {
    culi_object object;
    model *mirror;
} counted;

static model models[OBJECTS];

static void destroy(culi_object *object) {
    model *mirror = ((counted *)object)->mirror;
    TEST_ASSERT(mirror->object == object && mirror->references == 0);
    mirror->object = NULL;
    culi_object_free(object);
}

static const culi_type types[] = {{.kind = CULI_STREAM, .destroy = destroy},
                                  {.kind = CULI_BUFFER, .destroy = destroy}};

static void create(model *mirror, const culi_type *type) {
    counted *made = culi_object_create(type, sizeof *made, type);
    TEST_ASSERT(made);
    made->mirror = mirror;
    culi_object *found;
    TEST_ASSERT(culi_object_get(culi_object_id(&made->object), type->kind, (void *)&found) !=
                CUL_OK);
    const uint64_t id = culi_object_publish(&made->object);
    TEST_ASSERT(id != 0 && id != mirror->id);
    *mirror = (model){&made->object, id, type->kind, 1, true};
}

static void count_visit(culi_object *object, void *count) {
    TEST_ASSERT(((counted *)object)->mirror->open);
    ++*(size_t *)count;
}

static void step(model *one, uint64_t bits) {
    const cul_status expected = one->open ? CUL_OK : CUL_ERROR_INVALID_HANDLE;
    culi_object *found;
    if (bits % 4 == 0 && !one->object) {
        create(one, &types[bits >> 8 & 1]);
    } else if (bits % 4 == 0 && one->references > one->open) {
        --one->references;
        culi_object_unref(one->object);
    } else if (bits % 4 == 1 && one->id) {
        TEST_ASSERT(culi_object_get(one->id, one->kind, (void *)&found) == expected);
        TEST_ASSERT(found == (one->open ? one->object : NULL));
        one->references += one->open;
    } else if (bits % 16 == 2 && one->id) {
        one->references -= one->open;
        one->open = false;
        TEST_ASSERT(culi_object_release(one->id, one->kind) == expected);
    } else {
        TEST_ASSERT(culi_object_get(one->id, CULI_EVENT, (void *)&found) != CUL_OK);
        TEST_ASSERT(culi_object_get(bits, CULI_STREAM, (void *)&found) != CUL_OK);
    }
    TEST_ASSERT(!one->object == (one->references == 0));
}

Test(handle, agrees_with_a_model, .timeout = 60) {
    uint64_t seed = 1;
    for (int i = 0; i < STEPS; ++i) {
        model *one = &models[test_random(&seed) % OBJECTS];
        step(one, test_random(&seed));
    }
    size_t open = 0, visited = 0;
    for (int i = 0; i < OBJECTS; ++i) {
        open += models[i].open && models[i].kind == CULI_BUFFER;
    }
    culi_objects_each(&types[1], count_visit, &visited);
    cr_assert(open > 100 && visited == open);
}

Test(handle, a_slot_with_no_generation_left_is_never_used_again, .timeout = 60) {
    create(&models[0], types);
    culi_slot *slot = models[0].object->slot;
    slot->state |= (uint64_t)UINT32_MAX << 32;
    models[0].references = 0;
    ASSERT_OK(culi_object_release(culi_object_id(models[0].object), CULI_STREAM));
    for (int i = 1; i < OBJECTS; ++i) {
        create(&models[i], types);
        cr_assert(models[i].object->slot != slot);
    }
}
