#include "memory/crew.h"

#include "base/thread.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* One thread copies 5 to 10 GB/s, and the bus carries about 55. */
enum { MOST_THREADS = 11 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t called;
    bool hired;
    size_t vacancies;
    atomic_size_t working;
    void (*work)(void *data);
    void *data;
    size_t count;
    pthread_t threads[MOST_THREADS];
    cpu_set_t affinity;
} crew = {.lock = PTHREAD_MUTEX_INITIALIZER, .called = PTHREAD_COND_INITIALIZER};

static void *serve(void *unused) {
    (void)unused;
    pthread_mutex_lock(&crew.lock);
    for (;;) {
        while (crew.vacancies == 0) {
            pthread_cond_wait(&crew.called, &crew.lock);
        }
        const size_t vacancies = --crew.vacancies;
        void (*work)(void *data) = crew.work;
        void *data = crew.data;
        atomic_fetch_add(&crew.working, 1);
        pthread_mutex_unlock(&crew.lock);
        /* Waking a thread costs the waker microseconds, so they wake each other as a tree. */
        for (size_t woken = 0; woken < 2 && woken < vacancies; woken++) {
            pthread_cond_signal(&crew.called);
        }
        work(data);
        pthread_mutex_lock(&crew.lock);
        crew.vacancies = 0;
        atomic_fetch_sub(&crew.working, 1);
    }
    return NULL;
}

/* Gives how many of the wanted threads there are. The caller has a processor to itself. */
static size_t staff(size_t wanted) {
    cpu_set_t allowed;
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0) {
        return 0;
    }
    const size_t spare = (size_t)CPU_COUNT(&allowed) - 1;
    wanted = wanted < spare ? wanted : spare;
    wanted = wanted < MOST_THREADS ? wanted : MOST_THREADS;
    const size_t placed = CPU_EQUAL(&allowed, &crew.affinity) ? crew.count : 0;
    culi_quiet_begin();
    while (crew.count < wanted &&
           culi_thread_start("culvert-copy", serve, &crew.threads[crew.count]) == CUL_OK) {
        crew.count++;
    }
    culi_quiet_end();
    for (size_t at = placed; at < crew.count; at++) {
        pthread_setaffinity_np(crew.threads[at], sizeof allowed, &allowed);
    }
    crew.affinity = allowed;
    return wanted < crew.count ? wanted : crew.count;
}

bool culi_crew_hire(size_t wanted, void (*work)(void *data), void *data) {
    pthread_mutex_lock(&crew.lock);
    const size_t threads = crew.hired ? 0 : staff(wanted);
    if (threads > 0) {
        crew.hired = true;
        crew.vacancies = threads;
        crew.work = work;
        crew.data = data;
    }
    pthread_mutex_unlock(&crew.lock);
    for (size_t woken = 0; woken < 2 && woken < threads; woken++) {
        pthread_cond_signal(&crew.called);
    }
    return threads > 0;
}

void culi_crew_dismiss(void) {
    pthread_mutex_lock(&crew.lock);
    crew.vacancies = 0;
    pthread_mutex_unlock(&crew.lock);
    for (unsigned turns = 0; atomic_load(&crew.working) > 0;) {
        culi_pause(&turns);
    }
    pthread_mutex_lock(&crew.lock);
    crew.hired = false;
    pthread_mutex_unlock(&crew.lock);
}

#if defined(__x86_64__)

/* libc does this too, but only for single copies far larger than ours. */
__attribute__((target("avx"))) static void stream_lines(char *to, const char *from, size_t lines) {
    for (; lines > 0; lines--, to += CULI_CACHE_LINE, from += CULI_CACHE_LINE) {
        __builtin_prefetch(from + 2048, 0, 2);
        const __m256i low = _mm256_loadu_si256((const void *)from);
        const __m256i high = _mm256_loadu_si256((const void *)(from + sizeof low));
        _mm256_stream_si256((void *)to, low);
        _mm256_stream_si256((void *)(to + sizeof low), high);
    }
}

void culi_finish_streaming(void) {
    _mm_sfence();
}

void *culi_copy_streaming(void *destination, const void *source, size_t bytes) {
    const size_t head = -(uintptr_t)destination % CULI_CACHE_LINE;
    if (bytes < head || !__builtin_cpu_supports("avx")) {
        return memcpy(destination, source, bytes);
    }
    const size_t lines = (bytes - head) / CULI_CACHE_LINE;
    const size_t tail = head + lines * CULI_CACHE_LINE;
    memcpy(destination, source, head);
    stream_lines((char *)destination + head, (const char *)source + head, lines);
    memcpy((char *)destination + tail, (const char *)source + tail, bytes - tail);
    return destination;
}

#else

void culi_finish_streaming(void) {}

void *culi_copy_streaming(void *destination, const void *source, size_t bytes) {
    return memcpy(destination, source, bytes);
}

#endif
