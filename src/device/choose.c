/* Picking a GPU: the best that meets the requirements, or the best that nobody else is using. */
#include "device/device.h"

#ifdef CULVERT_HAVE_NVML
#include <culvert/nvml.h>
#endif

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef cul_status (*filter_fn)(CUdevice native, const cul_device_properties *gpu, bool *passes);

static bool meets(const cul_device_properties *gpu, const cul_device_requirements *wanted) {
    return gpu->total_memory >= wanted->min_memory && gpu->capability >= wanted->min_capability &&
           (wanted->max_capability == 0 || gpu->capability <= wanted->max_capability);
}

static bool is_better(const cul_device_properties *gpu, const cul_device_properties *best) {
    if (gpu->capability != best->capability) {
        return gpu->capability > best->capability;
    }
    if (gpu->multiprocessors != best->multiprocessors) {
        return gpu->multiprocessors > best->multiprocessors;
    }
    return gpu->total_memory > best->total_memory;
}

/* Gives CUL_TIMED_OUT if some GPUs meet the requirements but none passes the filter. */
static cul_status choose(const cul_device_requirements *requirements, filter_fn filter,
                         int32_t *ordinal) {
    CULI_REQUIRE(ordinal);
    cul_device_requirements wanted;
    int32_t count = 0;
    CUL_TRY(culi_read_options(&wanted, sizeof wanted, requirements));
    CUL_TRY(culi_device_count(&count));
    cul_device_properties best = {.ordinal = -1};
    bool any_meets = false;
    for (int32_t at = 0; at < count; at++) {
        CUdevice native;
        cul_device_properties gpu;
        bool prohibited;
        CUL_TRY(culi_device_describe(at, &native, &gpu));
        CUL_TRY(culi_device_is_prohibited(native, &prohibited));
        bool passes = !prohibited && meets(&gpu, &wanted);
        any_meets |= passes;
        if (passes && filter != NULL) {
            CUL_TRY(filter(native, &gpu, &passes));
        }
        if (passes && is_better(&gpu, &best)) {
            best = gpu;
        }
    }
    if (!any_meets) {
        return culi_fail(CUL_ERROR_NOT_FOUND,
                         "none of the %d visible devices allows use and meets min_capability=%d, "
                         "max_capability=%d and min_memory=%" PRIu64,
                         count, wanted.min_capability, wanted.max_capability, wanted.min_memory);
    }
    if (best.ordinal < 0) {
        return CUL_TIMED_OUT;
    }
    *ordinal = best.ordinal;
    return CUL_OK;
}

cul_status cul_device_choose(const cul_device_requirements *requirements, int32_t *ordinal) {
    return CULI_CALL(choose(requirements, NULL, ordinal));
}

#ifdef CULVERT_HAVE_NVML

enum { MOST_PROCESSES = 16, LONGEST_SLEEP_NS = 200000000 };

/* NVML numbers all GPUs and ignores CUDA_VISIBLE_DEVICES, so a GPU is found by its UUID. That of a
 * MIG instance has another prefix there. */
static cul_status find_monitored(const char *uuid, nvmlDevice_t *monitored) {
    const cul_status status = cul_nvmlDeviceGetHandleByUUID(uuid, monitored);
    if (status != CUL_STATUS(CUL_DOMAIN_NVML, NVML_ERROR_NOT_FOUND)) {
        return status;
    }
    char instance[NVML_DEVICE_UUID_BUFFER_SIZE];
    snprintf(instance, sizeof instance, "MIG%s", strchr(uuid, '-'));
    return cul_nvmlDeviceGetHandleByUUID(instance, monitored);
}

/* In a container NVML's process ids are the host's, so this process is recognised by its context.
 */
static cul_status is_unused(CUdevice native, const cul_device_properties *gpu, bool *unused) {
    unsigned flags = 0;
    int ours = 0;
    CUL_TRY(cul_cuDevicePrimaryCtxGetState(native, &flags, &ours));

    nvmlDevice_t monitored;
    nvmlProcessInfo_t processes[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    CUL_TRY(find_monitored(gpu->uuid, &monitored));
    const cul_status status =
        cul_nvmlDeviceGetComputeRunningProcesses(monitored, &count, processes);
    *unused = status == CUL_OK && count <= (ours != 0 ? 1U : 0U);
    return status == CUL_STATUS(CUL_DOMAIN_NVML, NVML_ERROR_INSUFFICIENT_SIZE) ? CUL_OK : status;
}

static cul_status find_unused(const cul_device_requirements *requirements, int64_t timeout_ns,
                              int32_t *ordinal) {
    CULI_REQUIRE(ordinal);
    culi_poll poll = culi_poll_begin(timeout_ns);
    poll.longest_sleep = LONGEST_SLEEP_NS;
    CUL_TRY(cul_nvmlInit());
    cul_status status;
    do {
        status = choose(requirements, is_unused, ordinal);
    } while (status == CUL_TIMED_OUT && culi_poll_again(&poll));
    culi_quiet_begin();
    (void)cul_nvmlShutdown();
    culi_quiet_end();
    return status;
}

#else

static cul_status find_unused(const cul_device_requirements *requirements, int64_t timeout_ns,
                              int32_t *ordinal) {
    (void)requirements;
    (void)timeout_ns;
    (void)ordinal;
    return culi_fail(CUL_ERROR_UNSUPPORTED,
                     "this build of Culvert lacks NVML; rebuild it with nvml.h installed");
}

#endif

cul_status cul_device_find_unused(const cul_device_requirements *requirements, int64_t timeout_ns,
                                  int32_t *ordinal) {
    return CULI_CALL(find_unused(requirements, timeout_ns, ordinal));
}
