#include "graph/step.h"

#include "memory/box.h"
#include "memory/pointer.h"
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

/* A node may not leave the type of managed memory to the driver, if any GPU in the machine lacks
 * concurrent access to it. */
static cul_status find_type(culi_range range, CUmemorytype *type) {
    culi_pointer pointer = {.managed =
                                range.buffer != NULL && range.buffer->memory == CUL_MEMORY_MANAGED};
    if (range.buffer == NULL && range.bytes != 0) {
        CUL_TRY(culi_pointer_describe((void *)(uintptr_t)range.address, &pointer));
    }
    *type = pointer.managed ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_UNIFIED;
    return CUL_OK;
}

cul_status culi_step_copy(culi_step *step, culi_device *device, cul_span destination,
                          cul_span source) {
    culi_box to;
    culi_box from;
    step->kind = CUL_NODE_COPY;
    CUL_TRY(
        culi_box_resolve_pair(culi_pitched_of(destination), culi_pitched_of(source), &to, &from));
    step->empty = to.width == 0;
    /* One row needs no pitch, and its width may be past the limit for one. */
    step->copy = (CUDA_MEMCPY3D){.srcDevice = from.range.address,
                                 .dstDevice = to.range.address,
                                 .WidthInBytes = to.width,
                                 .Height = 1,
                                 .Depth = 1};
    const cul_status status = hold_buffer(step, device, to.range.buffer, "the destination");
    CUL_TRY(hold_buffer(step, device, from.range.buffer, "the source"));
    CUL_TRY(status);
    CUL_TRY(find_type(to.range, &step->copy.dstMemoryType));
    return find_type(from.range, &step->copy.srcMemoryType);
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

void culi_step_accept(culi_step *step) {
    if (step->kind == CUL_NODE_HOST) {
        culi_step_accept_host(step);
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

void culi_step_free(culi_step *step) {
    if (step != NULL) {
        culi_step_clear(step);
        free(step);
    }
}
