/* Instantiating and launching. */
#include "graph/executable.h"

#include <string.h>

typedef culi_executable instance;

void culi_instantiation_end(const culi_instantiation *ended, bool alive) {
    culi_quiet_begin();
    if (alive && ended->native != NULL) {
        (void)cul_cuGraphExecDestroy(ended->native);
    }
    if (alive && ended->clone != NULL) {
        (void)cul_cuGraphDestroy(ended->clone);
    }
    culi_quiet_end();
    free((void *)ended->clone_nodes);
}

static void destroy_executable(culi_object *object) {
    instance *ended = (instance *)object;
    culi_graph *graph = ended->graph;
    culi_context context;
    const bool alive = culi_context_enter_to_clean(graph->device, &context);
    culi_instantiation_end(&ended->driver, alive);
    if (alive) {
        culi_context_leave(&context);
    }
    for (size_t at = 0; ended->updates != NULL && at < ended->node_count; at++) {
        culi_step_free(ended->updates[at]);
    }
    culi_timeline_unref(ended->last_launch.timeline);
    free((void *)ended->updates);
    free((void *)ended->resources.items);
    pthread_mutex_destroy(&ended->lock);
    culi_object_free(object);
    culi_object_unref(&graph->object);
}

static int compare_pointers(const void *one, const void *other) {
    const uintptr_t a = (uintptr_t)*(culi_resource *const *)one;
    const uintptr_t b = (uintptr_t)*(culi_resource *const *)other;
    return (a > b) - (a < b);
}

/* A graph may use buffers of other devices, and one of those may have been reset. */
static cul_status verify_owners(const culi_graph *graph, culi_resource *const *resources,
                                size_t count) {
    for (size_t at = 0; at < count; at++) {
        CUL_TRY(resources[at]->device != graph->device ? culi_device_verify(resources[at]->device)
                                                       : CUL_OK);
    }
    return CUL_OK;
}

static cul_status fill(instance *made) {
    const culi_graph *graph = made->graph;
    const size_t count = graph->resources.count;
    made->node_count = graph->nodes.count;
    CUL_TRY(verify_owners(graph, graph->resources.items, count));
    if (count != 0) {
        CUL_TRY(CULI_RESERVE(made->resources, count));
        culi_resource **all = made->resources.items;
        memcpy((void *)all, (const void *)graph->resources.items, count * sizeof(culi_resource *));
        qsort((void *)all, count, sizeof(culi_resource *), compare_pointers);
        for (size_t at = 0; at < count; at++) {
            if (at == 0 || all[at] != all[made->resources.count - 1]) {
                CULI_PUSH(made->resources, all[at]);
            }
        }
    }
    CUgraphExec native;
    CUL_TRY(cul_cuGraphInstantiateWithFlags(&native, graph->native, 0));
    made->driver.native = native;
    return CUL_OK;
}

static cul_status instantiate_in(culi_graph *graph, cul_executable *handle) {
    static const culi_type type = {.kind = CULI_EXECUTABLE, .destroy = destroy_executable};
    instance *made = culi_object_create(&type, sizeof *made, graph->device);
    if (made == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    culi_object_ref(&graph->object);
    made->graph = graph;
    pthread_mutex_init(&made->lock, NULL);
    cul_status status = culi_object_set_label(&made->object, graph->object.label);
    if (status != CUL_OK || (status = fill(made)) != CUL_OK) {
        culi_object_unref(&made->object);
        return status;
    }
    return culi_device_publish(graph->device, &made->object, &handle->id);
}

static cul_status instantiate(cul_graph graph, cul_executable *executable) {
    CULI_REQUIRE(executable);
    culi_graph_call call;
    CUL_TRY(culi_graph_begin(&call, graph));
    return culi_graph_end(&call, instantiate_in(call.graph, executable));
}

cul_status cul_graph_instantiate(cul_graph graph, cul_executable *executable) {
    return CULI_CALL(instantiate(graph, executable));
}

cul_status cul_executable_release(cul_executable executable) {
    return CULI_CALL(culi_object_release(executable.id, CULI_EXECUTABLE));
}

/* Clears `lasting` if the notes have to be taken again before the next launch. */
static cul_status note(const instance *launched, culi_resource *const *resources, size_t count,
                       culi_timeline *timeline, bool *lasting) {
    CUL_TRY(verify_owners(launched->graph, resources, count));
    for (size_t at = 0; at < count; at++) {
        *lasting &= culi_same_gpu(resources[at]->device, launched->graph->device);
        CUL_TRY(culi_resource_use(resources[at], timeline));
    }
    return CUL_OK;
}

__attribute__((noinline)) static cul_status note_all(instance *launched, culi_timeline *timeline) {
    bool lasting = !culi_timeline_is_per_thread(timeline);
    CUL_TRY(
        note(launched, launched->resources.items, launched->resources.count, timeline, &lasting));
    for (size_t at = 0; launched->updates != NULL && at < launched->node_count; at++) {
        if (launched->updates[at] != NULL) {
            culi_resource *const *resources;
            const size_t count = culi_step_resources(launched->updates[at], &resources);
            CUL_TRY(note(launched, resources, count, timeline, &lasting));
        }
    }
    const culi_use last = launched->last_launch;
    CUL_TRY(last.ticket != 0 ? culi_timeline_order(last.timeline, last.ticket, timeline->native)
                             : CUL_OK);
    culi_timeline_ref(timeline);
    culi_timeline_unref(last.timeline);
    launched->last_launch = (culi_use){.timeline = timeline};
    launched->noted = lasting ? timeline->id : 0;
    return CUL_OK;
}

static cul_status launch_in(culi_op *op, instance *launched) {
    CUL_TRY(culi_op_refuse_capture(op, "use cul_graph_add_child"));
    culi_device *device = launched->graph->device;
    CUL_TRY(device != op->device ? culi_device_verify(device) : CUL_OK);
    if (!culi_same_gpu(device, op->device)) {
        return culi_fail(CUL_ERROR_WRONG_DEVICE,
                         "the executable is for device %d, and the stream on %d",
                         device->properties.ordinal, op->device->properties.ordinal);
    }
    culi_timeline *timeline = op->stream->timeline;
    pthread_mutex_lock(&launched->lock);
    cul_status status = launched->noted == timeline->id ? CUL_OK : note_all(launched, timeline);
    if (status == CUL_OK) {
        status = cul_cuGraphLaunch(launched->driver.native, op->native);
    }
    /* Under the lock, or an update could release a buffer with a ticket that misses this launch. */
    culi_timeline_advance(timeline);
    culi_timeline_note_work(timeline);
    op->queues = false;
    pthread_mutex_unlock(&launched->lock);
    return status;
}

static cul_status launch(cul_stream stream, cul_executable handle) {
    instance *launched;
    CUL_TRY(culi_object_get(handle.id, CULI_EXECUTABLE, (void *)&launched));
    const cul_status status = CULI_IN_OP(stream, launch_in(&scope, launched));
    culi_object_unref(&launched->object);
    return status;
}

CULI_HOT cul_status cul_executable_launch(cul_stream stream, cul_executable executable) {
    return CULI_CALL(launch(stream, executable));
}
