#include "stream/collect.h"

#include "stream/cache.h"

/* culi_collect_if_due() rests for this many times as long as it took, and at least this long. */
enum { REST_FACTOR = 32, LEAST_REST_NS = 200000 };

/* One set of queues serves all devices, since a buffer can wait for another device's stream. */
static struct {
    /* Guards the lists, and each timeline's waiters. */
    pthread_mutex_t lock;
    /* Held while waiters that have left the lists are resumed, so that a collection does not end
     * with another thread's share still undone. */
    pthread_mutex_t resuming;
    /* The timelines that have waiters. Each holds a reference. */
    culi_link awaited;
    culi_link blocking;
    atomic_size_t awaited_count;
    _Atomic int64_t due;
} queues = {.lock = PTHREAD_MUTEX_INITIALIZER,
            .resuming = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
            .awaited = {&queues.awaited, &queues.awaited},
            .blocking = {&queues.blocking, &queues.blocking}};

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

/* The latest ticket that the device's waiters hold, or without a device about the latest of all. */
static uint64_t latest_ticket(culi_timeline *timeline, const culi_device *device) {
    uint64_t latest = 0;
    pthread_mutex_lock(&queues.lock);
    if (device != NULL) {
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

/* Waiters are nearly in ticket order, so a poll stops at the first that has to go on waiting.
 * Returns whether any was resumed. */
static bool resume_passed(culi_timeline *timeline, bool thorough, bool *left) {
    culi_link ready;
    culi_list_init(&ready);
    pthread_mutex_lock(&queues.resuming);
    pthread_mutex_lock(&queues.lock);
    for (culi_link *link = timeline->waiters.next; link != &timeline->waiters;) {
        culi_link *next = link->next;
        if (culi_timeline_passed(timeline, waiter_at(link)->ticket)) {
            culi_list_remove(link);
            culi_list_append(&ready, link);
        } else if (!thorough) {
            break;
        }
        link = next;
    }
    const bool any = !culi_list_empty(&ready);
    const bool empty = culi_list_empty(&timeline->waiters);
    if (any && empty) {
        culi_list_remove(&timeline->awaited_link);
        atomic_fetch_sub(&queues.awaited_count, 1);
        atomic_fetch_sub(&timeline->references, 1); /* The caller holds another. */
    }
    pthread_mutex_unlock(&queues.lock);
    for (culi_link *link; (link = culi_list_pop(&ready)) != NULL;) {
        waiter_at(link)->resume(waiter_at(link));
    }
    pthread_mutex_unlock(&queues.resuming);
    *left |= !empty;
    return any;
}

static bool collect_once(culi_device *device, bool wait, bool *left) {
    culi_timelines timelines = {0};
    pthread_mutex_lock(&queues.lock);
    CULI_EACH(link, &queues.awaited) {
        culi_timeline *timeline = CULI_CONTAINER(link, culi_timeline, awaited_link);
        if ((timeline->device == device || timeline->awaited_by_other_devices) &&
            CULI_RESERVE(timelines, 1) == CUL_OK) {
            culi_timeline_ref(CULI_PUSH(timelines, timeline));
        }
    }
    pthread_mutex_unlock(&queues.lock);

    bool resumed = false;
    *left = false;
    for (size_t at = 0; at < timelines.count; at++) {
        culi_timeline *timeline = timelines.items[at];
        if (wait) {
            culi_timeline_wait(timeline, latest_ticket(timeline, device));
        } else {
            culi_timeline_poll(timeline, latest_ticket(timeline, NULL));
        }
        resumed |= resume_passed(timeline, wait, left);
        culi_timeline_unref(timeline);
    }
    free((void *)timelines.items);
    return resumed;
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

bool culi_collect(culi_device *device, culi_effort effort) {
    /* A resumed waiter may queue again, for another stream. The bound keeps other threads' new
     * releases from holding this one here; a closed device gets none. */
    enum { MOST_ROUNDS = 8 };
    bool left = false;
    culi_quiet_begin();
    for (int round = 0; round < MOST_ROUNDS && atomic_load(&queues.awaited_count) > 0 &&
                        collect_once(device, effort == CULI_WAIT, &left);
         round += !atomic_load(&device->closed)) {
    }
    if (effort != CULI_POLL) {
        pthread_mutex_lock(&queues.resuming);
        pthread_mutex_unlock(&queues.resuming);
        for (culi_waiter *job; (job = take_blocking_job(device)) != NULL;) {
            job->resume(job);
        }
    }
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
    const cul_status status = culi_cache_list_timelines(device, &timelines);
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
