#include "base/trace.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static bool enabled;

static void read_environment(void) {
    const char *value = secure_getenv("CULVERT_TRACE");
    enabled = value && *value && strcmp(value, "0") != 0;
}

bool culi_tracing(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
    return enabled;
}

int64_t culi_trace_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec + 1;
}

void culi_trace(const char *name, const char *arguments, cul_status status, int64_t nanoseconds) {
    /* One call, which holds the stream's lock, keeps threads' lines apart. */
    fprintf(stderr, "culvert[%ld] %s%s = %s (%lld.%03lld us)\n", syscall(SYS_gettid), name,
            arguments, cul_status_name(status), (long long)(nanoseconds / 1000),
            (long long)(nanoseconds % 1000));
}
