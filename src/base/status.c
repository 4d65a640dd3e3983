#include "base/status.h"

#include <stdlib.h>

enum { CODE_MASK = 0xffff };

static int compare(const void *key, const void *element) {
    const cul_status a = *(const cul_status *)key;
    const cul_status b = ((const culi_status_info *)element)->status;
    return (a > b) - (a < b);
}

const culi_status_info *culi_status_find(cul_status status) {
    static const culi_status_info ok = {CUL_OK, "CUL_OK", CUL_KIND_OK, 0, NULL};
    return status == CUL_OK ? &ok
                            : bsearch(&status, culi_statuses, culi_status_count,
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
