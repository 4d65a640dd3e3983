/* Clocks, polling, a spin lock and the library's own threads. */
#ifndef CULVERT_BASE_THREAD_H
#define CULVERT_BASE_THREAD_H

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { CULI_CACHE_LINE = 64 };

/* Nanoseconds on the monotonic clock. */
int64_t culi_now(void);

/* When a timeout that starts now ends. A negative one never does. */
int64_t culi_deadline(int64_t timeout_ns);

/* Paces a polling loop: it spins at first, then sleeps for a small share of the time so far. */
typedef struct culi_poll {
    int64_t start;
    int64_t deadline;
    int64_t longest_sleep;
} culi_poll;

culi_poll culi_poll_begin(int64_t timeout_ns);

/* Pauses. Returns false once the time has passed. */
bool culi_poll_again(const culi_poll *poll);

/* Waits on a condition until a deadline. Returns false once that has passed. */
bool culi_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);

/* One turn of a busy wait. `turns` starts at zero; a long wait gives up the processor. */
void culi_pause(unsigned *turns);

/* For a few dozen instructions, with no driver call among them. Zero is unlocked. Unlocking is a
 * plain store, where a mutex needs a second locked instruction. */
typedef atomic_bool culi_spin;

static inline void culi_spin_lock(culi_spin *spin) {
    unsigned turns = 0;
    while (CULI_UNLIKELY(atomic_exchange_explicit(spin, true, memory_order_acquire))) {
        while (atomic_load_explicit(spin, memory_order_relaxed)) {
            culi_pause(&turns);
        }
    }
}

static inline void culi_spin_unlock(culi_spin *spin) {
    atomic_store_explicit(spin, false, memory_order_release);
}

/* Raises `value` to at least `floor`. */
static inline void culi_raise(_Atomic uint64_t *value, uint64_t floor) {
    uint64_t seen = atomic_load(value);
    while (seen < floor && !atomic_compare_exchange_weak(value, &seen, floor)) {
    }
}

/* Starts a thread that lives as long as the process, and takes none of its signals. */
cul_status culi_thread_start(const char *name, void *(*run)(void *), pthread_t *thread);

#endif
