#include "graph/step.h"

#include "base/gate.h"
#include "memory/box.h"
#include "stream/event.h"

cul_status culi_step_kernel(culi_step *step, culi_device *device, cul_kernel kernel,
                            const cul_launch_config *config, const cul_argument *arguments,
                            size_t count) {
    culi_invocation *invocation;
    step->kind = CUL_NODE_KERNEL;
    CUL_TRY(culi_invocation_create(device, kernel, config, arguments, count, &invocation));
    step->invocation = invocation;
    step->empty = culi_invocation_is_empty(invocation);
    return CUL_OK;
}

/* Takes over the reference. The resources stay packed at the front. */
static cul_status hold_buffer(culi_step *step, culi_device *device, culi_buffer *buffer,
                              const char *name) {
    if (buffer == NULL) {
        return CUL_OK;
    }
    step->resources[step->resources[0] != NULL] = &buffer->resource;
    return culi_buffer_check_reach(buffer, device, name);
}

cul_status culi_step_copy(culi_step *step, culi_device *device, cul_span destination,
                          cul_span source) {
    culi_box to;
    culi_box from;
    step->kind = CUL_NODE_COPY;
    CUL_TRY(
        culi_box_resolve_pair(culi_pitched_of(destination), culi_pitched_of(source), &to, &from));
    step->empty = to.width == 0;
    step->copy = culi_box_copy(&to, &from);
    const cul_status status = hold_buffer(step, device, to.range.buffer, "the destination");
    CUL_TRY(hold_buffer(step, device, from.range.buffer, "the source"));
    return status;
}

cul_status culi_step_memset(culi_step *step, culi_device *device, cul_span destination,
                            uint8_t value) {
    culi_range range;
    step->kind = CUL_NODE_MEMSET;
    CUL_TRY(culi_span_resolve(destination, "the destination", &range));
    step->empty = range.bytes == 0;
    step->set = (CUDA_MEMSET_NODE_PARAMS){
        .dst = range.address, .value = value, .elementSize = 1, .width = range.bytes, .height = 1};
    return hold_buffer(step, device, range.buffer, "the destination");
}

cul_status culi_step_event(culi_step *step, culi_device *device, cul_node_kind kind,
                           cul_event event) {
    culi_event *found;
    step->kind = kind;
    CUL_TRY(culi_event_get(event, &found));
    step->resources[0] = &found->resource;
    step->event = found->native;
    return kind == CUL_NODE_EVENT_RECORD ? culi_event_check_device(found, device)
                                         : culi_device_verify(found->resource.device);
}

typedef struct host_function {
    culi_resource resource;
    cul_host_fn function;
    void *data;
    culi_release *release;
    bool accepted;
} host_function;

static void end_host_function(culi_resource *resource) {
    host_function *host = (host_function *)resource;
    if (host->accepted) {
        culi_release_post(host->release);
    } else {
        free(host->release);
    }
    culi_resource_free(resource);
}

static void CUDA_CB call_host_function(void *data) {
    const host_function *host = data;
    culi_in_host_function = true;
    const int depth = culi_call_suspend();
    CULI_GATED(host->function(host->data));
    culi_call_resume(depth);
    culi_in_host_function = false;
}

cul_status culi_step_host(culi_step *step, culi_device *device, cul_host_fn function, void *data,
                          cul_release_fn release) {
    static const culi_resource_type type = {
        .object = {.kind = CULI_PRIVATE, .destroy = culi_resource_retire},
        .end = end_host_function};
    CULI_REQUIRE(function);
    step->kind = CUL_NODE_HOST;
    /* What the function releases is destroyed on the callback thread. */
    CUL_TRY(culi_dispatch_start());
    host_function *host = culi_resource_create(&type, sizeof *host, device);
    if (host == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    host->function = function;
    host->data = data;
    step->resources[0] = &host->resource;
    step->host = (CUDA_HOST_NODE_PARAMS){.fn = call_host_function, .userData = host};
    return culi_release_prepare(release, data, &host->release);
}

void culi_step_accept(culi_step *step) {
    if (step->kind == CUL_NODE_HOST) {
        ((host_function *)step->resources[0])->accepted = true;
    } else if (step->kind == CUL_NODE_EVENT_RECORD) {
        /* Its next record is a real one, whatever its last was. */
        atomic_store(&((culi_event *)step->resources[0])->capture, 0);
    }
}

size_t culi_step_resources(const culi_step *step, culi_resource *const **resources) {
    if (step->invocation != NULL) {
        *resources = step->invocation->resources;
        return step->invocation->resource_count;
    }
    *resources = step->resources;
    return (size_t)(step->resources[0] != NULL) + (step->resources[1] != NULL);
}

void culi_step_clear(culi_step *step) {
    culi_object_unref((culi_object *)step->invocation);
    culi_object_unref((culi_object *)step->resources[0]);
    culi_object_unref((culi_object *)step->resources[1]);
    *step = (culi_step){0};
}
