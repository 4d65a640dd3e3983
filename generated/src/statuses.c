#include "base/status.h"

const culi_status_info culi_native_statuses[] = {{0}};
const size_t culi_native_status_count = 0;
