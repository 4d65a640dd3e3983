/* User objects, whose destructors run late, on the thread for host functions. */
#include "fake/driver.h"

struct CUuserObject_st {
    fake_object object;
    CUhostFn destroy;
    void *data;
    size_t caller_references;
    size_t graph_references;
};

static void end_if_unused(CUuserObject object) {
    fake_publish();
    if (object->caller_references + object->graph_references == 0) {
        fake_run_on_host(object->destroy, object->data);
        fake_destroy(object);
    }
}

static void own(CUgraph graph, CUuserObject object) {
    graph->owned =
        (CUuserObject *)fake_resize((void *)graph->owned, graph->owned_count + 1, sizeof(void *));
    graph->owned[graph->owned_count++] = object;
    ++object->graph_references;
}

void fake_user_objects_share(CUgraph to, CUgraph from) {
    for (size_t i = 0; i < from->owned_count; ++i) {
        own(to, from->owned[i]);
    }
}

void fake_user_objects_drop(CUgraph graph) {
    for (size_t i = 0; i < graph->owned_count; ++i) {
        --graph->owned[i]->graph_references;
        end_if_unused(graph->owned[i]);
    }
    free((void *)graph->owned);
}

static CUresult take_from_caller(CUuserObject object, unsigned count) {
    if (count > object->caller_references) {
        return fake_violation(CUDA_ERROR_INVALID_VALUE, "the caller has too few references");
    }
    object->caller_references -= count;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectCreate(CUuserObject *object, void *data, CUhostFn destroy, unsigned count,
                            unsigned flags) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(object && destroy && count && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    *object = fake_create(FAKE_USER_OBJECT, sizeof **object, NULL);
    (*object)->destroy = destroy;
    (*object)->data = data;
    (*object)->caller_references = count;
    return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(object, FAKE_USER_OBJECT));
    FAKE_TRY(take_from_caller(object, count));
    end_if_unused(object);
    return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count,
                                 unsigned flags) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(fake_check(graph, FAKE_GRAPH));
    FAKE_TRY(fake_check(object, FAKE_USER_OBJECT));
    FAKE_REQUIRE(count);
    FAKE_TRY(take_from_caller(object, flags & CU_GRAPH_USER_OBJECT_MOVE ? count : 0));
    while (count--) {
        own(graph, object);
    }
    return CUDA_SUCCESS;
}
