/* Instantiating, launching and updating. An executable needs no tickets of its own: the driver
 * keeps one that is running, and each resource waits for the streams that it was launched on. */
#include "graph/graph.h"

#include <culvert/executable.h>

#include <string.h>

typedef struct instance {
    culi_object object;
    culi_graph *graph;
    /* Guards the rest, and the native executable. Taken after the graph's. */
    pthread_mutex_t lock;
    CUgraphExec native;
    /* The graph's resources at the time, each once. The graph holds them. */
    culi_resources resources;
    size_t node_count;
    /* For each node, the step that has replaced it or NULL. Allocated by the first update. */
    culi_step **updates;
    /* The timeline that all resources have been noted for, or zero. */
    uint64_t noted;
} instance;

static void free_step(culi_step *step) {
    if (step != NULL) {
        culi_step_clear(step);
        free(step);
    }
}

static void destroy_executable(culi_object *object) {
    instance *ended = (instance *)object;
    culi_graph *graph = ended->graph;
    culi_context context;
    if (ended->native != NULL && culi_context_enter_to_clean(graph->device, &context)) {
        (void)cul_cuGraphExecDestroy(ended->native);
        culi_context_leave(&context);
    }
    for (size_t at = 0; ended->updates != NULL && at < ended->node_count; at++) {
        free_step(ended->updates[at]);
    }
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
    made->native = native;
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
        status = cul_cuGraphLaunch(launched->native, op->native);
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

/* One public call on a node of an executable. Both it and its graph are locked. */
typedef struct node_call {
    instance *executable;
    culi_context context;
    const culi_node *node;
    size_t index;
    /* What the node runs now, if it is a kernel of the user's. */
    const culi_invocation *invocation;
    /* The new step, and after an update the old one. */
    culi_step *step;
} node_call;

static cul_status end_call(node_call *call, cul_status status) {
    pthread_mutex_unlock(&call->executable->lock);
    pthread_mutex_unlock(&call->executable->graph->lock);
    culi_context_leave(&call->context);
    free_step(call->step);
    culi_object_unref(&call->executable->object);
    return status;
}

static cul_status begin_call(node_call *call, cul_executable handle, cul_node node) {
    *call = (node_call){0};
    CUL_TRY(culi_object_get(handle.id, CULI_EXECUTABLE, (void *)&call->executable));
    instance *found = call->executable;
    cul_status status = culi_context_enter(found->graph->device, &call->context);
    if (status != CUL_OK) {
        culi_object_unref(&found->object);
        return status;
    }
    pthread_mutex_lock(&found->graph->lock);
    pthread_mutex_lock(&found->lock);
    if ((status = culi_node_index(found->graph, found->node_count, node, &call->index)) != CUL_OK) {
        return end_call(call, status);
    }
    if ((call->step = calloc(1, sizeof *call->step)) == NULL) {
        return end_call(call, culi_fail_host_memory());
    }
    const culi_step *update = found->updates != NULL ? found->updates[call->index] : NULL;
    call->node = &found->graph->nodes.items[call->index];
    call->invocation = update != NULL ? update->invocation : call->node->invocation;
    return CUL_OK;
}

static cul_status set_kernel_node(const node_call *call) {
    const culi_shape *shape = &call->step->invocation->shape;
    if (call->node->invocation == NULL) {
        return culi_fail_no_invocation();
    }
    const culi_shape *first = &call->node->invocation->shape;
    if (shape->cooperative != first->cooperative ||
        memcmp(shape->cluster, first->cluster, sizeof shape->cluster) != 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "a node's cluster, and whether it is cooperative, cannot change");
    }
    CUDA_KERNEL_NODE_PARAMS parameters;
    CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES];
    culi_invocation_to_node(call->step->invocation, &parameters, attributes);
    return cul_cuGraphExecKernelNodeSetParams(call->executable->native, call->node->native,
                                              &parameters);
}

static cul_status set_native(const node_call *call) {
    CUgraphExec native = call->executable->native;
    CUcontext context = call->executable->graph->device->context;
    const culi_step *step = call->step;
    if (step->kind == CUL_NODE_KERNEL) {
        return set_kernel_node(call);
    }
    return step->kind == CUL_NODE_COPY
               ? cul_cuGraphExecMemcpyNodeSetParams(native, call->node->native, &step->copy,
                                                    context)
               : cul_cuGraphExecMemsetNodeSetParams(native, call->node->native, &step->set,
                                                    context);
}

/* A node with nothing to do is switched off. Its old parameters stay, but never run. */
static cul_status apply(node_call *call) {
    instance *updated = call->executable;
    if (call->step->kind != call->node->kind) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "the node's kind is '%s', and not '%s'",
                         culi_node_kind_name(call->node->kind),
                         culi_node_kind_name(call->step->kind));
    }
    if (updated->updates == NULL && (updated->updates = (culi_step **)calloc(
                                         updated->node_count, sizeof(culi_step *))) == NULL) {
        return culi_fail_host_memory();
    }
    culi_step *last = updated->updates[call->index];
    if (!call->step->empty) {
        CUL_TRY(set_native(call));
    }
    if (call->step->empty != (last != NULL && last->empty)) {
        CUL_TRY(cul_cuGraphNodeSetEnabled(updated->native, call->node->native, !call->step->empty));
    }
    updated->updates[call->index] = call->step;
    updated->noted = 0;
    call->step = last;
    return CUL_OK;
}

/* The body of a public function, in which `make_step` can use `call`, `step` and `device`. */
#define UPDATE(make_step)                                                                          \
    node_call call;                                                                                \
    culi_call_begin();                                                                             \
    cul_status status = begin_call(&call, executable, node);                                       \
    if (status == CUL_OK) {                                                                        \
        culi_step *step = call.step;                                                               \
        culi_device *device = call.executable->graph->device;                                      \
        status = (make_step);                                                                      \
        status = end_call(&call, status == CUL_OK ? apply(&call) : status);                        \
    }                                                                                              \
    return culi_call_end(__func__, status)

static cul_status rebind(culi_step *step, culi_device *device, const culi_invocation *invocation,
                         const cul_argument *arguments, size_t count) {
    if (invocation == NULL) {
        return culi_fail_no_invocation();
    }
    culi_invocation *rebound;
    CUL_TRY(culi_invocation_rebind(device, invocation, arguments, count, &rebound));
    *step = (culi_step){
        .kind = CUL_NODE_KERNEL, .empty = culi_invocation_is_empty(rebound), .invocation = rebound};
    return CUL_OK;
}

cul_status cul_executable_set_arguments(cul_executable executable, cul_node node,
                                        const cul_argument *arguments, size_t count) {
    UPDATE(rebind(step, device, call.invocation, arguments, count));
}

cul_status cul_executable_set_kernel(cul_executable executable, cul_node node, cul_kernel kernel,
                                     const cul_launch_config *config, const cul_argument *arguments,
                                     size_t count) {
    UPDATE(culi_step_kernel(step, device, kernel, config, arguments, count));
}

cul_status cul_executable_set_copy(cul_executable executable, cul_node node, cul_span destination,
                                   cul_span source) {
    UPDATE(culi_step_copy(step, device, destination, source));
}

cul_status cul_executable_set_memset(cul_executable executable, cul_node node, cul_span destination,
                                     uint8_t value) {
    UPDATE(culi_step_memset(step, device, destination, value));
}

static cul_status get_argument(cul_executable handle, cul_node node, size_t index,
                               cul_argument *argument) {
    node_call call;
    CUL_TRY(begin_call(&call, handle, node));
    return end_call(&call, culi_read_argument(call.invocation, index, argument));
}

cul_status cul_executable_get_argument(cul_executable executable, cul_node node, size_t index,
                                       cul_argument *argument) {
    return CULI_CALL(get_argument(executable, node, index, argument));
}
