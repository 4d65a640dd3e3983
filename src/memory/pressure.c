/* What happens when memory is short, from the cheapest step to the dearest. */
#include "base/gate.h"
#include "memory/memory.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    MOST_HOOK_CALLS = 8,
    /* Up to this size, asking how much memory the host has costs more than allocating. */
    SURELY_POSSIBLE = 64 << 20,
    /* For this long, take whichever work finishes first; after it, wait for all. */
    POLLING_NS = 250000000
};

typedef struct culi_pressure_hook {
    culi_object object;
    cul_pressure_fn function;
    void *data;
    culi_release *release;
} culi_pressure_hook;

static void destroy_hook(culi_object *object) {
    culi_release_post(((culi_pressure_hook *)object)->release);
    culi_object_free(object);
}

static const culi_type hook_type = {.kind = CULI_PRIVATE, .destroy = destroy_hook};

void culi_memory_set_hook(culi_memory *memory, culi_pressure_hook *hook) {
    pthread_mutex_lock(&memory->lock);
    culi_pressure_hook *last = memory->hook;
    memory->hook = hook;
    pthread_mutex_unlock(&memory->lock);
    culi_object_unref((culi_object *)last);
}

static cul_status install(culi_device *device, cul_pressure_fn function, void *data,
                          cul_release_fn release) {
    culi_memory *memory;
    culi_release *prepared;
    CUL_TRY(culi_device_verify(device));
    CUL_TRY(culi_memory_of(device, &memory));
    CUL_TRY(culi_release_prepare(release, data, &prepared));
    culi_pressure_hook *hook = culi_object_create(&hook_type, sizeof *hook, NULL);
    if (hook == NULL) {
        free(prepared);
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    hook->function = function;
    hook->data = data;
    hook->release = prepared;
    culi_memory_set_hook(memory, hook);
    return CUL_OK;
}

static cul_status set_hook(cul_device handle, cul_pressure_fn function, void *data,
                           cul_release_fn release) {
    culi_device *device;
    CUL_TRY(culi_device_get(handle, &device));
    const cul_status status = install(device, function, data, release);
    culi_object_unref(&device->object);
    return status;
}

cul_status cul_pool_set_pressure_hook(cul_device device, cul_pressure_fn hook, void *data,
                                      cul_release_fn release) {
    return CULI_CALL(set_hook(device, hook, data, release));
}

/* Returns whether a hook ran. An allocation inside a hook does not call one again. */
static bool call_hook(culi_memory *memory, uint64_t bytes, bool *again) {
    static _Thread_local bool inside;
    pthread_mutex_lock(&memory->lock);
    culi_pressure_hook *hook = memory->hook;
    if (hook == NULL || hook->function == NULL || inside) {
        pthread_mutex_unlock(&memory->lock);
        return false;
    }
    culi_object_ref(&hook->object);
    pthread_mutex_unlock(&memory->lock);
    inside = true;
    const int depth = culi_call_suspend();
    CULI_GATED(*again = hook->function(bytes, hook->data));
    culi_call_resume(depth);
    inside = false;
    culi_object_unref(&hook->object);
    return true;
}

static bool is_short(cul_status status) {
    return status == CUL_ERROR_OUT_OF_MEMORY || status == CUL_STATUS_CUDA(CUDA_ERROR_OUT_OF_MEMORY);
}

/* Managed memory has no pool, but competes with the one for device memory. */
static cul_memory_kind pool_kind(const culi_request *request) {
    return request->memory == CUL_MEMORY_PINNED ? CUL_MEMORY_PINNED : CUL_MEMORY_DEVICE;
}

static cul_status reclaim(culi_memory *memory, const culi_request *request, bool wait,
                          bool *unfinished, culi_buffer **buffer) {
    *unfinished = culi_memory_settle(memory, pool_kind(request), wait);
    const cul_status status = culi_memory_attempt(memory, request, false, buffer);
    if (!is_short(status)) {
        return status;
    }
    /* Scattered idle pages can be mapped again side by side. */
    culi_memory_shed(memory, pool_kind(request), 0);
    return culi_memory_attempt(memory, request, true, buffer);
}

static void trim_sibling(culi_object *object, void *data) {
    const culi_request *request = data;
    culi_device *sibling = (culi_device *)object;
    const culi_device *device = request->stream->device;
    culi_memory *memory = atomic_load(&sibling->parts[CULI_PART_MEMORY]);
    if (sibling != device && memory != NULL && culi_same_gpu(sibling, device)) {
        culi_memory_settle(memory, pool_kind(request), false);
        culi_memory_shed(memory, pool_kind(request), 0);
    }
}

static bool is_within_limit(culi_memory *memory, const culi_request *request) {
    const culi_budget *budget = &memory->budgets[pool_kind(request)];
    return atomic_load(&budget->reserved) + request->bytes <= atomic_load(&budget->limit);
}

static cul_status make_room(culi_memory *memory, const culi_request *request,
                            culi_buffer **buffer) {
    const culi_poll poll = culi_poll_begin(POLLING_NS);
    bool unfinished;
    cul_status status;
    do {
        status = reclaim(memory, request, false, &unfinished, buffer);
    } while (is_short(status) && unfinished && culi_poll_again(&poll));
    if (!is_short(status)) {
        return status;
    }
    if (is_within_limit(memory, request)) {
        culi_devices_each(trim_sibling, (void *)request);
    }
    return reclaim(memory, request, true, &unfinished, buffer);
}

static const char *kind_name(cul_memory_kind kind) {
    return kind == CUL_MEMORY_DEVICE ? "device" : kind == CUL_MEMORY_PINNED ? "pinned" : "managed";
}

static cul_status fail_short(culi_memory *memory, const culi_request *request) {
    const cul_pool_statistics pool = culi_memory_statistics(memory, pool_kind(request));
    (void)culi_fail(CUL_ERROR_OUT_OF_MEMORY,
                    "%" PRIu64 " bytes of %s memory cannot be had; the pool has %" PRIu64
                    " bytes live in %" PRIu64 " reserved",
                    request->bytes, kind_name(request->memory), pool.live_bytes,
                    pool.reserved_bytes);
    if (pool.limit_bytes != UINT64_MAX) {
        return culi_fail(CUL_ERROR_OUT_OF_MEMORY, "%s, and a limit of %" PRIu64, culi_draft(),
                         pool.limit_bytes);
    }
    return CUL_ERROR_OUT_OF_MEMORY;
}

static cul_status refuse_impossible(const culi_device *device, const culi_request *request) {
    uint64_t most = request->memory == CUL_MEMORY_PINNED ? 0 : device->properties.total_memory;
    if (request->memory != CUL_MEMORY_DEVICE) {
        if (request->bytes <= SURELY_POSSIBLE) {
            return CUL_OK;
        }
        most += (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    }
    if (request->bytes <= most) {
        return CUL_OK;
    }
    return culi_fail(CUL_ERROR_OUT_OF_MEMORY,
                     "%" PRIu64 " bytes of %s memory cannot be had; there are %" PRIu64 " in all",
                     request->bytes, kind_name(request->memory), most);
}

cul_status culi_memory_insist(culi_memory *memory, const culi_request *request,
                              culi_buffer **buffer) {
    CUL_TRY(refuse_impossible(memory->device, request));
    cul_status status = culi_memory_attempt(memory, request, false, buffer);
    if (is_short(status)) {
        status = make_room(memory, request, buffer);
    }
    bool again = true;
    for (int calls = 0; is_short(status) && again && calls < MOST_HOOK_CALLS &&
                        call_hook(memory, request->bytes, &again);
         calls++) {
        CUL_TRY(culi_device_verify(memory->device));
        status = make_room(memory, request, buffer);
    }
    return is_short(status) ? fail_short(memory, request) : status;
}
