#include "base/hook.h"

#include "base/error.h"
#include "base/gate.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct failure_hook {
    cul_failure_fn function;
    void *data;
    void (*release)(void *data);
    atomic_int references;
} failure_hook;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static failure_hook *installed;
static _Thread_local bool inside_hook;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

/* A child of fork() reports its failures too, so it must not inherit a held lock. */
__attribute__((constructor)) static void guard_against_fork(void) {
    pthread_atfork(lock, unlock, unlock);
}

static void drop(failure_hook *hook) {
    if (hook && atomic_fetch_sub(&hook->references, 1) == 1) {
        if (hook->release) {
            CULI_GATED(hook->release(hook->data));
        }
        free(hook);
    }
}

void culi_run_failure_hook(cul_status status, const char *message) {
    if (inside_hook) {
        return;
    }
    lock();
    failure_hook *hook = installed;
    if (hook) {
        atomic_fetch_add(&hook->references, 1);
    }
    unlock();
    inside_hook = true;
    if (hook && hook->function) {
        CULI_GATED(hook->function(status, message, hook->data));
    }
    drop(hook);
    inside_hook = false;
}

cul_status cul_set_failure_hook(cul_failure_fn hook, void *data, void (*release)(void *data)) {
    failure_hook *next = NULL;
    if (hook || release) {
        next = malloc(sizeof *next);
        if (!next) {
            return cul_status_report(CUL_ERROR_OUT_OF_HOST_MEMORY, __func__);
        }
        *next = (failure_hook){hook, data, release, 1};
    }
    lock();
    failure_hook *previous = installed;
    installed = next;
    unlock();
    drop(previous);
    return CUL_OK;
}
