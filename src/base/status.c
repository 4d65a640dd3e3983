#include "base/status.h"

#include <stdlib.h>

#define OWN(status, kind, flags) {status, #status, CUL_KIND_##kind, flags, NULL}

static const culi_status_info own_statuses[] = {
    OWN(CUL_OK, OK, 0),
    OWN(CUL_NOT_READY, NOT_READY, CULI_ANSWER),
    OWN(CUL_TIMED_OUT, TIMED_OUT, CULI_ANSWER),
    OWN(CUL_ERROR_INVALID_ARGUMENT, INVALID_ARGUMENT, 0),
    OWN(CUL_ERROR_INVALID_HANDLE, INVALID_HANDLE, 0),
    OWN(CUL_ERROR_OUT_OF_RANGE, INVALID_ARGUMENT, 0),
    OWN(CUL_ERROR_WRONG_DEVICE, INVALID_ARGUMENT, 0),
    OWN(CUL_ERROR_OUT_OF_MEMORY, OUT_OF_MEMORY, 0),
    OWN(CUL_ERROR_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY, 0),
    OWN(CUL_ERROR_UNSUPPORTED, UNSUPPORTED, 0),
    OWN(CUL_ERROR_DEVICE_RESET, DEVICE_LOST, 0),
    OWN(CUL_ERROR_DEVICE_CLOSED, DEVICE_LOST, 0),
    OWN(CUL_ERROR_FORKED, INVALID_STATE, CULI_NEEDS_RESTART),
    OWN(CUL_ERROR_CAPTURE, CAPTURE, 0),
    OWN(CUL_ERROR_INVALID_STATE, INVALID_STATE, 0),
    OWN(CUL_ERROR_NOT_FOUND, NOT_FOUND, 0),
    OWN(CUL_ERROR_COMPILE, COMPILE, 0),
    OWN(CUL_ERROR_INVALID_IMAGE, INVALID_IMAGE, 0),
    OWN(CUL_ERROR_SYSTEM, SYSTEM, 0),
    OWN(CUL_ERROR_LIBRARY_NOT_FOUND, UNAVAILABLE, 0),
    OWN(CUL_ERROR_LIBRARY_VERSION, UNAVAILABLE, 0),
    OWN(CUL_ERROR_FUNCTION_NOT_FOUND, UNSUPPORTED, 0),
};

enum { CODE_MASK = 0xffff };

static int compare(const void *key, const void *element) {
    const cul_status a = *(const cul_status *)key;
    const cul_status b = ((const culi_status_info *)element)->status;
    return (a > b) - (a < b);
}

const culi_status_info *culi_status_find(cul_status status) {
    const bool own = cul_status_domain(status) <= CUL_DOMAIN_CULVERT;
    return bsearch(&status, own ? own_statuses : culi_native_statuses,
                   own ? sizeof own_statuses / sizeof *own_statuses : culi_native_status_count,
                   sizeof(culi_status_info), compare);
}

cul_status cul_status_make(cul_domain domain, int32_t code) {
    const uint32_t kept = (uint32_t)code > CODE_MASK ? CODE_MASK : (uint32_t)code;
    return code == 0 ? CUL_OK : (cul_status)((uint32_t)domain << 16 | kept);
}

const char *cul_status_name(cul_status status) {
    const culi_status_info *info = culi_status_find(status);
    return info ? info->name : "CUL_UNKNOWN_STATUS";
}

cul_domain cul_status_domain(cul_status status) {
    return (cul_domain)((uint32_t)status >> 16);
}

int32_t cul_status_code(cul_status status) {
    return status & CODE_MASK;
}

cul_error_kind cul_status_kind(cul_status status) {
    const culi_status_info *info = culi_status_find(status);
    return info ? info->kind : CUL_KIND_OTHER;
}

static bool has_flag(cul_status status, unsigned flag) {
    const culi_status_info *info = culi_status_find(status);
    return info && (info->flags & flag);
}

bool cul_status_needs_restart(cul_status status) {
    return has_flag(status, CULI_NEEDS_RESTART);
}

bool cul_status_is_answer(cul_status status) {
    return has_flag(status, CULI_ANSWER);
}
