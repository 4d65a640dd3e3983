/* When work runs. One thread stands for the GPUs and is never in a hurry; a caller that waits does
 * the work itself. Another thread runs host functions, one at a time, as NVIDIA's driver may. */
#include "fake/driver.h"

#include "support/test.h"

#include <signal.h>
#include <unistd.h>

enum { LONGEST_NAP_MICROSECONDS = 200, LONGEST_BURST = 8 };

typedef struct host_job {
    /* NULL for a job that is in no stream. */
    fake_queue *queue;
    fake_work work;
    struct host_job *next;
} host_job;

fake_queue *fake_queues;
__thread uint64_t fake_waits;
size_t fake_waiting;

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_cond_t host_job_added = PTHREAD_COND_INITIALIZER;
/* The first stays here while it runs. */
static host_job *host_jobs;
static uint64_t random_state;
static bool is_paused;

uint64_t fake_random(void) {
    return test_random(&random_state);
}

void fake_seed(uint64_t seed) {
    FAKE_LOCK();
    random_state = seed;
}

void fake_pause(bool paused) {
    FAKE_LOCK();
    is_paused = paused;
    fake_wake();
}

void fake_wake(void) {
    pthread_cond_broadcast(&changed);
}

bool fake_passed(fake_point point) {
    return !point.queue || point.queue->done >= point.position;
}

fake_point fake_queue_end(fake_queue *queue) {
    return (fake_point){queue, queue->queued};
}

static void finish_first(fake_queue *queue) {
    fake_work *work = queue->first;
    queue->first = work->next;
    queue->in_host_function = false;
    ++queue->done;
    fake_work_clear(work);
    free(work);
    fake_wake();
}

static void add_host_job(fake_queue *queue, fake_work work) {
    host_job **end = &host_jobs;
    while (*end) {
        end = &(*end)->next;
    }
    *end = fake_allocate(sizeof **end);
    **end = (host_job){.queue = queue, .work = work};
    pthread_cond_signal(&host_job_added);
}

static bool can_run(const fake_queue *queue) {
    const fake_work *work = queue->first;
    return work && !queue->in_host_function &&
           (queue->context->fault || (work->kind != FAKE_HOLD && fake_passed(work->after)));
}

static bool run_one(void) {
    fake_queue *chosen = NULL;
    uint64_t candidates = 0;
    for (fake_queue *queue = fake_queues; queue; queue = queue->next) {
        if (can_run(queue) && fake_random() % ++candidates == 0) {
            chosen = queue;
        }
    }
    if (!chosen) {
        return false;
    }
    /* After a fault, stream callbacks alone still run. */
    const fake_work *work = chosen->first;
    const bool healthy = chosen->context->fault == CUDA_SUCCESS;
    if (work->kind == FAKE_CALLBACK || (work->kind == FAKE_HOST && healthy)) {
        chosen->in_host_function = true;
        add_host_job(chosen, *work);
        return true;
    }
    if (healthy) {
        fake_work_perform(work, chosen->context);
    }
    finish_first(chosen);
    return true;
}

size_t fake_step(size_t count) {
    size_t ran = 0;
    while (ran < count && run_one()) {
        ++ran;
    }
    return ran;
}

static void *run_gpu(void *unused) {
    fake_lock();
    for (;;) {
        if (is_paused || fake_step(1 + fake_random() % LONGEST_BURST) == 0) {
            do {
                fake_sleep_on(&changed);
            } while (is_paused);
        }
        const useconds_t nap = (useconds_t)(fake_random() % LONGEST_NAP_MICROSECONDS);
        fake_unlock(NULL);
        usleep(nap);
        fake_lock();
    }
    return unused;
}

static void *run_host(void *unused) {
    fake_in_host_function = true;
    fake_lock();
    for (;;) {
        while (!host_jobs) {
            fake_sleep_on(&host_job_added);
        }
        host_job *job = host_jobs;
        const CUresult status =
            job->queue ? fake_look_for_fault(job->queue->context) : CUDA_SUCCESS;
        const fake_work work = job->work;
        fake_observe();
        fake_unlock(NULL);
        if (work.callback) {
            work.callback(work.stream, status, work.data);
        } else {
            work.function(work.data);
        }
        fake_lock();
        fake_publish();
        host_jobs = job->next;
        if (job->queue) {
            finish_first(job->queue);
        }
        free(job);
        fake_wake();
    }
    return unused;
}

static void start_thread(void *(*body)(void *), const char *name) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, NULL) != 0) {
        abort();
    }
    pthread_setname_np(thread, name);
    pthread_detach(thread);
}

static void start_threads(void) {
    static bool started;
    if (!started) {
        started = true;
        sigset_t all, before;
        sigfillset(&all);
        sigdelset(&all, SIGSEGV);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        start_thread(run_gpu, "fake-gpu");
        start_thread(run_host, "fake-host");
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
}

void fake_run_on_host(CUhostFn function, void *data) {
    start_threads();
    add_host_job(NULL, (fake_work){.function = function, .data = data});
}

fake_queue *fake_queue_open(CUcontext context, bool blocking) {
    start_threads();
    fake_queue *queue = fake_queues;
    while (queue && (queue->open || queue->first)) {
        queue = queue->next;
    }
    if (!queue) {
        queue = fake_allocate(sizeof *queue);
        queue->next = fake_queues;
        fake_queues = queue;
    }
    queue->context = context;
    queue->open = true;
    queue->blocking = blocking;
    return queue;
}

void fake_queue_push(fake_queue *queue, fake_work work) {
    fake_work *added = fake_allocate(sizeof *added);
    *added = work;
    added->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = added;
    queue->last = added;
    ++queue->queued;
    if (work.kind == FAKE_HOST || work.kind == FAKE_CALLBACK) {
        fake_publish();
    }
    if (!is_paused || fake_waiting) {
        fake_wake();
    }
}

void fake_wait(fake_point point) {
    ++fake_waits;
    while (!fake_passed(point)) {
        if (!run_one()) {
            ++fake_waiting;
            fake_sleep_on(&changed);
            --fake_waiting;
        }
    }
    fake_observe();
}

CUresult fake_query(fake_point point) {
    if (fake_passed(point)) {
        fake_observe();
        return CUDA_SUCCESS;
    }
    fake_step(is_paused ? 1 + fake_random() % LONGEST_BURST : 0);
    return CUDA_ERROR_NOT_READY;
}

void fake_wait_context(CUcontext context) {
    ++fake_waits;
    for (fake_queue *queue = fake_queues; queue; queue = queue->next) {
        if (queue->context == context && queue->first) {
            fake_wait(fake_queue_end(queue));
        }
    }
}

void fake_settle(void) {
    for (fake_step(SIZE_MAX); host_jobs; fake_step(SIZE_MAX)) {
        fake_sleep_on(&changed);
    }
    fake_observe();
}
