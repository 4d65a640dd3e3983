#include "base/dispatch.h"

#include "base/fork.h"
#include "base/gate.h"
#include "base/thread.h"
#include "base/vector.h"

enum { EXIT_PATIENCE_NS = 1000000000 };

_Thread_local bool culi_in_host_function;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    pthread_cond_t finished;
    culi_link jobs;
    uint64_t posted_count;
    uint64_t finished_count;
    pthread_t thread;
    bool started;
    bool running;
    bool exiting;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .posted = PTHREAD_COND_INITIALIZER,
           .finished = PTHREAD_COND_INITIALIZER,
           .jobs = {&queue.jobs, &queue.jobs}};

static bool on_callback_thread(void) {
    return queue.started && pthread_equal(queue.thread, pthread_self());
}

static void *serve(void *unused) {
    (void)unused;
    pthread_mutex_lock(&queue.lock);
    for (;;) {
        while (culi_list_empty(&queue.jobs) || queue.exiting) {
            pthread_cond_wait(&queue.posted, &queue.lock);
        }
        culi_job *job = CULI_CONTAINER(culi_list_pop(&queue.jobs), culi_job, link);
        queue.running = true;
        pthread_mutex_unlock(&queue.lock);
        job->run(job);
        pthread_mutex_lock(&queue.lock);
        queue.running = false;
        queue.finished_count++;
        pthread_cond_broadcast(&queue.finished);
    }
    return NULL;
}

/* Registered after the driver's own exit handlers, so it runs before them: no callback is then
 * inside the driver while that is torn down. */
static void stop_at_exit(void) {
    if (culi_forked()) {
        return;
    }
    const int64_t deadline = culi_deadline(EXIT_PATIENCE_NS);
    pthread_mutex_lock(&queue.lock);
    queue.exiting = true;
    while (queue.running && !on_callback_thread() &&
           culi_wait_until(&queue.finished, &queue.lock, deadline)) {
    }
    pthread_mutex_unlock(&queue.lock);
}

cul_status culi_dispatch_start(void) {
    cul_status status = CUL_OK;
    pthread_mutex_lock(&queue.lock);
    if (!queue.started) {
        status = culi_thread_start("culvert-notify", serve, &queue.thread);
        queue.started = status == CUL_OK;
        if (queue.started) {
            (void)atexit(stop_at_exit);
        }
    }
    pthread_mutex_unlock(&queue.lock);
    return status;
}

void culi_dispatch_post(culi_job *job) {
    pthread_mutex_lock(&queue.lock);
    culi_list_append(&queue.jobs, &job->link);
    queue.posted_count++;
    pthread_cond_signal(&queue.posted);
    pthread_mutex_unlock(&queue.lock);
}

cul_status culi_dispatch_wait(int64_t timeout_ns) {
    if (culi_forked()) {
        return culi_fail_forked();
    }
    const int64_t deadline = culi_deadline(timeout_ns);
    cul_status status = CUL_OK;
    pthread_mutex_lock(&queue.lock);
    if (on_callback_thread()) {
        status = culi_fail(CUL_ERROR_INVALID_STATE, "a callback cannot wait for callbacks");
    }
    const uint64_t wanted = queue.posted_count;
    while (status == CUL_OK && queue.finished_count < wanted) {
        if (queue.exiting || !culi_wait_until(&queue.finished, &queue.lock, deadline)) {
            status = CUL_TIMED_OUT;
        }
    }
    pthread_mutex_unlock(&queue.lock);
    return status;
}

struct culi_release {
    culi_job job;
    cul_release_fn function;
    void *data;
};

static void run_release(culi_job *job) {
    culi_release *release = CULI_CONTAINER(job, culi_release, job);
    CULI_GATED(release->function(release->data));
    free(release);
}

cul_status culi_release_prepare(cul_release_fn function, void *data, culi_release **release) {
    *release = NULL;
    if (function == NULL) {
        return CUL_OK;
    }
    CUL_TRY(culi_dispatch_start());
    *release = malloc(sizeof **release);
    if (*release == NULL) {
        return culi_fail_host_memory();
    }
    **release = (culi_release){.job.run = run_release, .function = function, .data = data};
    return CUL_OK;
}

void culi_release_post(culi_release *release) {
    if (release != NULL) {
        culi_dispatch_post(&release->job);
    }
}
