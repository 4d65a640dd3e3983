#include "base/gate.h"

#include "base/fork.h"
#include "base/thread.h"

#include <stdatomic.h>

static atomic_bool shut;
static atomic_uint inside;
static _Thread_local unsigned inside_here;

void culi_gate_leave(void) {
    inside_here--;
    atomic_fetch_sub(&inside, 1);
}

/* It counts itself before it looks, so it is either turned back or waited for. */
bool culi_gate_enter(void) {
    inside_here++;
    atomic_fetch_add(&inside, 1);
    if (atomic_load(&shut)) {
        culi_gate_leave();
        return false;
    }
    return true;
}

cul_status culi_gate_shut(int64_t timeout_ns) {
    atomic_store(&shut, true);
    const culi_poll poll = culi_poll_begin(timeout_ns);
    /* A child of fork() has its parent's count, but not those threads. */
    while (atomic_load(&inside) > inside_here && !culi_forked()) {
        if (!culi_poll_again(&poll)) {
            return CUL_TIMED_OUT;
        }
    }
    return CUL_OK;
}
