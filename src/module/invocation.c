#include "module/invocation.h"

#include "module/check.h"

/* Each copy is aligned for whatever type its reader casts it to. */
enum { VALUE_ALIGNMENT = 16 };

static void destroy_invocation(culi_object *object) {
    culi_invocation *invocation = (culi_invocation *)object;
    for (size_t at = 0; at < invocation->resource_count; at++) {
        culi_object_unref(&invocation->resources[at]->object);
    }
    free((void *)invocation->arguments);
    culi_object_free(object);
}

static const culi_type invocation_type = {CULI_PRIVATE, destroy_invocation, NULL};

const culi_invocation *culi_as_invocation(const culi_object *object) {
    return object != NULL && object->type == &invocation_type ? (const culi_invocation *)object
                                                              : NULL;
}

static cul_status keep(void *keeper, culi_resource *resource) {
    culi_invocation *invocation = keeper;
    invocation->resources[invocation->resource_count++] = resource;
    return CUL_OK;
}

static size_t padded(size_t bytes) {
    return (bytes + VALUE_ALIGNMENT - 1) / VALUE_ALIGNMENT * VALUE_ALIGNMENT;
}

/* One allocation holds the list, and then the values. */
static cul_status copy_arguments(culi_invocation *invocation, const cul_argument *arguments,
                                 size_t count) {
    const size_t list_bytes = padded(count * sizeof *arguments + 1);
    size_t total = list_bytes;
    for (size_t at = 0; at < count; at++) {
        total += padded(arguments[at].bytes);
    }
    cul_argument *copies = malloc(total);
    if (copies == NULL) {
        return culi_fail_host_memory();
    }
    char *next = (char *)copies + list_bytes;
    for (size_t at = 0; at < count; at++) {
        copies[at] = arguments[at];
        copies[at].value = memcpy(next, arguments[at].value, arguments[at].bytes);
        if (arguments[at].kind == CUL_ARGUMENT_VALUE) {
            invocation->parameters[at] = next;
        }
        next += padded(arguments[at].bytes);
    }
    invocation->arguments = copies;
    invocation->argument_count = count;
    return CUL_OK;
}

static cul_status fill(culi_invocation *invocation, culi_device *device, culi_kernel *kernel,
                       const cul_launch_config *config, const cul_argument *arguments,
                       size_t count) {
    invocation->parameters = (void **)(invocation->addresses + count + 1);
    invocation->resources = (culi_resource **)(invocation->parameters + count + 1);
    culi_checked checked = {.parameters = invocation->parameters,
                            .addresses = invocation->addresses};
    culi_object_ref(&kernel->resource.object);
    CUL_TRY(
        culi_check_launch(device, kernel, config, arguments, count, keep, invocation, &checked));
    invocation->kernel.id = culi_object_id(&kernel->resource.object);
    invocation->function = checked.function;
    invocation->shape = checked.shape;
    CUL_TRY(culi_read_options(&invocation->config, sizeof invocation->config, config));
    invocation->config.size = sizeof invocation->config;
    return copy_arguments(invocation, arguments, count);
}

static cul_status create(culi_device *device, culi_kernel *kernel, const cul_launch_config *config,
                         const cul_argument *arguments, size_t count,
                         culi_invocation **invocation) {
    CUL_TRY(culi_check_argument_list(arguments, count));
    const size_t each = sizeof(CUdeviceptr) + sizeof(void *) + sizeof(culi_resource *);
    culi_invocation *made =
        culi_object_create(&invocation_type, sizeof *made + (count + 1) * each, NULL);
    if (made == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    const cul_status status = fill(made, device, kernel, config, arguments, count);
    if (status != CUL_OK) {
        culi_object_unref(&made->object);
        return status;
    }
    *invocation = made;
    return CUL_OK;
}

cul_status culi_invocation_create(culi_device *device, cul_kernel kernel,
                                  const cul_launch_config *config, const cul_argument *arguments,
                                  size_t count, culi_invocation **invocation) {
    culi_kernel *found;
    CUL_TRY(culi_kernel_get(kernel, &found));
    const cul_status status = create(device, found, config, arguments, count, invocation);
    culi_kernel_unref(found);
    return status;
}

cul_status culi_invocation_rebind(culi_device *device, const culi_invocation *invocation,
                                  const cul_argument *arguments, size_t count,
                                  culi_invocation **rebound) {
    return create(device, (culi_kernel *)invocation->resources[0], &invocation->config, arguments,
                  count, rebound);
}

unsigned culi_invocation_to_node(const culi_invocation *invocation, CUDA_KERNEL_NODE_PARAMS *node,
                                 CUlaunchAttribute attributes[CULI_LAUNCH_ATTRIBUTES]) {
    CUlaunchConfig config;
    culi_shape_to_native(&invocation->shape, &config, attributes);
    if (culi_invocation_is_empty(invocation)) {
        const uint32_t *cluster = invocation->shape.cluster;
        config.gridDimX = cluster[0] != 0 ? cluster[0] : 1;
        config.gridDimY = cluster[0] != 0 ? cluster[1] : 1;
        config.gridDimZ = cluster[0] != 0 ? cluster[2] : 1;
    }
    *node = (CUDA_KERNEL_NODE_PARAMS){.func = invocation->function->native,
                                      .gridDimX = config.gridDimX,
                                      .gridDimY = config.gridDimY,
                                      .gridDimZ = config.gridDimZ,
                                      .blockDimX = config.blockDimX,
                                      .blockDimY = config.blockDimY,
                                      .blockDimZ = config.blockDimZ,
                                      .sharedMemBytes = config.sharedMemBytes,
                                      .kernelParams = invocation->parameters};
    return config.numAttrs;
}
