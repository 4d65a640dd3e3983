#include "stream/collect.h"

#include "stream/cache.h"

/* culi_collect_if_due() rests for this many times as long as it took, and at least this long. */
enum { REST_FACTOR = 32, LEAST_REST_NS = 200000 };

/* One set of queues serves all devices, since a buffer can wait for another device's stream. A
 * collection resumes only its own device's waiters, so it never pays for another's closing. */
static struct {
    /* Guards the lists, and each timeline's waiters. */
    pthread_mutex_t lock;
    /* The timelines that have waiters. Each holds a reference. */
    culi_link awaited;
    culi_link blocking;
    /* Closed devices with waiters that other code's capture held up. Each holds a reference. */
    culi_link orphans;
    atomic_size_t awaited_count;
    _Atomic int64_t due;
} queues = {.lock = PTHREAD_MUTEX_INITIALIZER,
            .awaited = {&queues.awaited, &queues.awaited},
            .blocking = {&queues.blocking, &queues.blocking},
            .orphans = {&queues.orphans, &queues.orphans}};

/* Whose waiter this thread is resuming. The collection goes round again for what that queues. */
static _Thread_local const culi_device *resuming_for;

static culi_waiter *waiter_at(culi_link *link) {
    return CULI_CONTAINER(link, culi_waiter, link);
}

/* With no timeline, the waiter is a blocking job. */
static void enqueue(culi_device *device, culi_timeline *timeline, culi_waiter *waiter) {
    /* Once the waiter is queued, another thread may resume it and so end the device. */
    culi_object_ref(&device->object);
    waiter->device = device;
    pthread_mutex_lock(&queues.lock);
    if (timeline != NULL && culi_list_empty(&timeline->waiters)) {
        culi_timeline_ref(timeline);
        culi_list_append(&queues.awaited, &timeline->awaited_link);
        atomic_fetch_add(&queues.awaited_count, 1);
        timeline->awaited_by_other_devices = false;
    }
    if (timeline != NULL && timeline->device != device) {
        timeline->awaited_by_other_devices = true;
    }
    culi_list_append(timeline != NULL ? &timeline->waiters : &queues.blocking, &waiter->link);
    pthread_mutex_unlock(&queues.lock);
    if (atomic_load(&device->abandoned)) {
        culi_collect(device, CULI_WAIT);
    }
    culi_object_unref(&device->object);
}

void culi_await(culi_device *device, culi_timeline *timeline, culi_waiter *waiter) {
    enqueue(device, timeline, waiter);
}

void culi_defer_blocking(culi_device *device, culi_waiter *waiter) {
    enqueue(device, NULL, waiter);
}

/* The latest ticket that the device's waiters hold. Unless `exact`, an estimate in constant time.
 */
static uint64_t latest_ticket(culi_timeline *timeline, const culi_device *device, bool exact) {
    uint64_t latest = 0;
    pthread_mutex_lock(&queues.lock);
    if (exact) {
        CULI_EACH(link, &timeline->waiters) {
            const culi_waiter *waiter = waiter_at(link);
            latest = waiter->device == device && waiter->ticket > latest ? waiter->ticket : latest;
        }
    } else if (!culi_list_empty(&timeline->waiters)) {
        const uint64_t first = waiter_at(timeline->waiters.next)->ticket;
        const uint64_t last = waiter_at(timeline->waiters.previous)->ticket;
        latest = first > last ? first : last;
    }
    pthread_mutex_unlock(&queues.lock);
    return latest;
}

static void resume(culi_device *device, culi_waiter *waiter) {
    const culi_device *outer = resuming_for;
    resuming_for = device;
    waiter->resume(waiter);
    resuming_for = outer;
    atomic_fetch_add(&device->resumed, 1);
}

/* Waiters are nearly in ticket order, so a poll stops at the first that has to go on waiting.
 * Returns whether the device has such a one. */
static bool resume_passed(culi_timeline *timeline, culi_device *device, bool thorough) {
    bool left = false;
    culi_link ready;
    culi_list_init(&ready);
    pthread_mutex_lock(&device->resuming);
    pthread_mutex_lock(&queues.lock);
    for (culi_link *link = timeline->waiters.next, *next;
         link != &timeline->waiters && (thorough || !left); link = next) {
        next = link->next;
        const culi_waiter *waiter = waiter_at(link);
        if (waiter->device == device && culi_timeline_passed(timeline, waiter->ticket)) {
            culi_list_remove(link);
            culi_list_append(&ready, link);
        } else {
            left |= waiter->device == device;
        }
    }
    if (!culi_list_empty(&ready) && culi_list_empty(&timeline->waiters)) {
        culi_list_remove(&timeline->awaited_link);
        atomic_fetch_sub(&queues.awaited_count, 1);
        atomic_fetch_sub(&timeline->references, 1); /* The caller holds another. */
    }
    pthread_mutex_unlock(&queues.lock);
    for (culi_link *link; (link = culi_list_pop(&ready)) != NULL;) {
        resume(device, waiter_at(link));
    }
    pthread_mutex_unlock(&device->resuming);
    return left;
}

/* Returns whether waiters are left. */
static bool visit_timelines(culi_device *device, bool wait) {
    culi_timelines timelines = {0};
    /* With this lock, no waiter is on its way from one timeline to the next. */
    pthread_mutex_lock(&device->resuming);
    pthread_mutex_lock(&queues.lock);
    CULI_EACH(link, &queues.awaited) {
        culi_timeline *timeline = CULI_CONTAINER(link, culi_timeline, awaited_link);
        if ((timeline->device == device || timeline->awaited_by_other_devices) &&
            CULI_RESERVE(timelines, 1) == CUL_OK) {
            culi_timeline_ref(CULI_PUSH(timelines, timeline));
        }
    }
    pthread_mutex_unlock(&queues.lock);
    pthread_mutex_unlock(&device->resuming);

    bool left = false;
    for (size_t at = 0; at < timelines.count; at++) {
        culi_timeline *timeline = timelines.items[at];
        const uint64_t ticket = latest_ticket(timeline, device, wait || timeline->device != device);
        (wait ? culi_timeline_wait : culi_timeline_poll)(timeline, ticket);
        left |= resume_passed(timeline, device, wait);
        culi_timeline_unref(timeline);
    }
    free((void *)timelines.items);
    return left;
}

static culi_waiter *take_blocking_job(const culi_device *device) {
    culi_waiter *found = NULL;
    pthread_mutex_lock(&queues.lock);
    CULI_EACH(link, &queues.blocking) {
        if (waiter_at(link)->device == device) {
            found = waiter_at(link);
            culi_list_remove(link);
            break;
        }
    }
    pthread_mutex_unlock(&queues.lock);
    return found;
}

/* The lock keeps this from returning while another thread is still in one of the jobs. */
static void run_blocking_jobs(culi_device *device) {
    pthread_mutex_lock(&device->blocking);
    for (culi_waiter *job; (job = take_blocking_job(device)) != NULL;) {
        resume(device, job);
    }
    pthread_mutex_unlock(&device->blocking);
}

static bool collect(culi_device *device, culi_effort effort) {
    /* A resumed waiter may queue again, for another stream. The bound keeps other threads' new
     * releases from holding this one here; a closed device gets none. */
    enum { MOST_ROUNDS = 8 };
    bool left = false;
    for (int round = 0; round < MOST_ROUNDS; round += !atomic_load(&device->closed)) {
        const uint64_t before = atomic_load(&device->resumed);
        effort = atomic_load(&device->abandoned) ? CULI_WAIT : effort;
        left = (effort != CULI_POLL || atomic_load(&queues.awaited_count) > 0) &&
               visit_timelines(device, effort == CULI_WAIT);
        if (effort != CULI_POLL) {
            run_blocking_jobs(device);
        }
        if (atomic_load(&device->resumed) == before) {
            break;
        }
    }
    if (left && atomic_load(&device->abandoned)) {
        pthread_mutex_lock(&queues.lock);
        if (culi_list_empty(&device->orphan_link)) {
            culi_object_ref(&device->object);
            culi_list_append(&queues.orphans, &device->orphan_link);
        }
        pthread_mutex_unlock(&queues.lock);
    }
    return left;
}

static void collect_orphans(void) {
    size_t count = 0;
    pthread_mutex_lock(&queues.lock);
    CULI_EACH(link, &queues.orphans) {
        count++;
    }
    for (culi_link *link; count-- > 0 && (link = culi_list_pop(&queues.orphans)) != NULL;) {
        pthread_mutex_unlock(&queues.lock);
        culi_device *orphan = CULI_CONTAINER(link, culi_device, orphan_link);
        collect(orphan, CULI_WAIT);
        culi_object_unref(&orphan->object);
        pthread_mutex_lock(&queues.lock);
    }
    pthread_mutex_unlock(&queues.lock);
}

__attribute__((noinline)) bool culi_collect(culi_device *device, culi_effort effort) {
    if (resuming_for == device) {
        return true;
    }
    culi_quiet_begin();
    if (effort == CULI_WAIT && resuming_for == NULL) {
        collect_orphans();
    }
    const bool left = collect(device, effort);
    culi_quiet_end();
    return left;
}

void culi_collect_if_due(culi_device *device) {
    if (CULI_LIKELY(atomic_load_explicit(&queues.awaited_count, memory_order_relaxed) == 0)) {
        return;
    }
    const int64_t start = culi_now();
    if (start >= atomic_load_explicit(&queues.due, memory_order_relaxed)) {
        culi_collect(device, CULI_POLL);
        const int64_t end = culi_now();
        atomic_store(&queues.due, end + LEAST_REST_NS + REST_FACTOR * (end - start));
    }
}

cul_status culi_drain(culi_device *device) {
    culi_timelines timelines = {0};
    const cul_status status = culi_cache_list_busy(device, &timelines);
    for (size_t at = 0; at < timelines.count; at++) {
        culi_timeline_wait(timelines.items[at], culi_timeline_ticket(timelines.items[at]));
        culi_timeline_unref(timelines.items[at]);
    }
    free((void *)timelines.items);
    culi_collect(device, CULI_WAIT);
    return status;
}

static cul_status wait_for_device(cul_device handle) {
    culi_device *device;
    culi_context context;
    CUL_TRY(culi_device_begin(handle, &device, &context));
    const cul_status status = culi_drain(device);
    return culi_device_end(device, &context,
                           status == CUL_OK ? culi_device_health(device) : status);
}

cul_status cul_device_wait(cul_device device) {
    return CULI_CALL(wait_for_device(device));
}
