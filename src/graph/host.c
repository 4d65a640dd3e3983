/* Host functions, as steps of a graph and on a stream. */
#include "base/gate.h"
#include "graph/step.h"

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
    host_function *host;
    CUL_TRY(culi_resource_create(&type, sizeof *host, device, (void *)&host));
    host->function = function;
    host->data = data;
    step->resources[0] = &host->resource;
    step->host = (CUDA_HOST_NODE_PARAMS){.fn = call_host_function, .userData = host};
    return culi_release_prepare(release, data, &host->release);
}

void culi_step_accept_host(const culi_step *step) {
    ((host_function *)step->resources[0])->accepted = true;
}

static cul_status queue_host(culi_op *op, culi_step *step) {
    culi_object_ref(&step->resources[0]->object);
    CUL_TRY(culi_op_hold(op, step->resources[0]));
    CUL_TRY(cul_cuLaunchHostFunc(op->native, step->host.fn, step->host.userData));
    culi_step_accept_host(step);
    return CUL_OK;
}

static cul_status launch_host(culi_op *op, cul_host_fn function, void *data,
                              cul_release_fn release) {
    culi_step step = {0};
    cul_status status = culi_step_host(&step, op->device, function, data, release);
    if (status == CUL_OK) {
        status = queue_host(op, &step);
    }
    culi_step_clear(&step);
    return status;
}

cul_status cul_launch_host(cul_stream stream, cul_host_fn function, void *data,
                           cul_release_fn release) {
    return CULI_QUEUE(stream, launch_host(&scope, function, data, release));
}
