#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <string.h>

enum {
    SECOND = 1000000000,
    /* A sleep ends some 50 us late, which would show in a shorter wait than this. */
    SPIN_NS = 1000000,
    LONGEST_SLEEP_NS = 1000000,
    TURNS_BEFORE_YIELDING = 256
};

static struct timespec timespec_of(int64_t nanoseconds) {
    return (struct timespec){.tv_sec = nanoseconds / SECOND, .tv_nsec = nanoseconds % SECOND};
}

int64_t culi_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

int64_t culi_deadline(int64_t timeout_ns) {
    int64_t deadline;
    if (timeout_ns < 0 || __builtin_add_overflow(culi_now(), timeout_ns, &deadline)) {
        return INT64_MAX;
    }
    return deadline;
}

culi_poll culi_poll_begin(int64_t timeout_ns) {
    return (culi_poll){culi_now(), culi_deadline(timeout_ns), LONGEST_SLEEP_NS};
}

bool culi_poll_again(const culi_poll *poll) {
    const int64_t now = culi_now();
    if (now >= poll->deadline) {
        return false;
    }
    if (now - poll->start > SPIN_NS) {
        int64_t sleep = (now - poll->start) / 16;
        sleep = sleep < poll->longest_sleep ? sleep : poll->longest_sleep;
        sleep = sleep < poll->deadline - now ? sleep : poll->deadline - now;
        const struct timespec duration = timespec_of(sleep);
        nanosleep(&duration, NULL);
    }
    return true;
}

bool culi_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline) {
    const struct timespec until = timespec_of(deadline);
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}

void culi_pause(unsigned *turns) {
    if (++*turns > TURNS_BEFORE_YIELDING) {
        sched_yield();
        return;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

cul_status culi_thread_start(const char *name, void *(*run)(void *), pthread_t *thread) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error != 0) {
        return culi_fail(CUL_ERROR_SYSTEM, "cannot start a thread: %s", strerror(error));
    }
    pthread_setname_np(*thread, name);
    pthread_detach(*thread);
    return CUL_OK;
}
