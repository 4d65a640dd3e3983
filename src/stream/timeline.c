#include "stream/timeline.h"

#include "stream/cache.h"
#include "stream/capture.h"

#include <string.h>

typedef enum progress {
    PASSED,
    /* A mark covers the ticket, and has not been reached. */
    PENDING,
    /* No mark can be recorded until a capture ends. */
    CAPTURING,
    /* No mark covers the ticket, and none will. */
    UNKNOWN
} progress;

static cul_status make(culi_device *device, CUstream borrowed, int priority,
                       culi_timeline **timeline) {
    static _Atomic uint64_t last_id;
    culi_timeline *made = malloc(sizeof *made);
    if (made == NULL) {
        return culi_fail_host_memory();
    }
    *made = (culi_timeline){.id = atomic_fetch_add(&last_id, 1) + 1,
                            .native = borrowed,
                            .borrowed = borrowed != NULL,
                            .priority = priority,
                            .device = device};
    atomic_init(&made->exposed, made->borrowed);
    atomic_init(&made->references, 1);
    pthread_mutex_init(&made->lock, NULL);
    culi_list_init(&made->waiters);
    culi_collect_if_due(device);
    const cul_status status = culi_cache_add_timeline(made);
    if (status != CUL_OK) {
        culi_timeline_unref(made);
        return status;
    }
    culi_object_ref(&device->object);
    *timeline = made;
    return CUL_OK;
}

cul_status culi_timeline_create(culi_device *device, int priority, culi_timeline **timeline) {
    return make(device, NULL, priority, timeline);
}

cul_status culi_timeline_borrow(culi_device *device, CUstream native, culi_timeline **timeline) {
    return make(device, native, 0, timeline);
}

void culi_timeline_unref(culi_timeline *timeline) {
    if (timeline != NULL && atomic_fetch_sub(&timeline->references, 1) == 1) {
        pthread_mutex_destroy(&timeline->lock);
        free(timeline);
    }
}

void culi_timeline_saw_idle(culi_timeline *timeline, uint64_t ticket) {
    if (!culi_timeline_is_per_thread(timeline)) {
        culi_raise(&timeline->passed, ticket);
    }
}

/* Whether the native stream's owner may destroy it once the timeline is sealed. */
static bool is_on_loan(const culi_timeline *timeline) {
    return timeline->borrowed && timeline->native != CU_STREAM_LEGACY &&
           !culi_timeline_is_per_thread(timeline);
}

static void drop_oldest_mark(culi_timeline *timeline) {
    culi_cache_give_event(timeline->device, timeline->marks[0].event);
    memmove(timeline->marks, timeline->marks + 1, --timeline->mark_count * sizeof(culi_mark));
}

static progress progress_after(cul_status failure) {
    if (cul_status_needs_restart(failure) || failure == CUL_ERROR_DEVICE_RESET) {
        return PASSED;
    }
    return cul_status_kind(failure) == CUL_KIND_CAPTURE ? CAPTURING : UNKNOWN;
}

static cul_status refuse_if_capturing(CUstream stream) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUL_TRY(cul_cuStreamIsCapturing(stream, &capture));
    return capture == CU_STREAM_CAPTURE_STATUS_NONE ? CUL_OK : CUL_ERROR_CAPTURE;
}

/* The functions from here to look() run under the lock, with the device entered. */
static progress record_mark(culi_timeline *timeline) {
    /* The legacy stream waits for the per-thread stream of every thread. */
    CUstream stream = culi_timeline_is_per_thread(timeline) ? CU_STREAM_LEGACY : timeline->native;
    culi_mark mark = {.ticket =
                          timeline->sealed ? CULI_LAST_TICKET : atomic_load(&timeline->queued)};
    cul_status status = refuse_if_capturing(stream);
    if (status != CUL_OK ||
        (status = culi_cache_take_event(timeline->device, &mark.event)) != CUL_OK) {
        return progress_after(status);
    }
    /* Other code may begin a capture at any moment, and a captured event must not be queried. */
    if ((status = cul_cuEventRecord(mark.event, stream)) != CUL_OK ||
        (status = refuse_if_capturing(stream)) != CUL_OK) {
        culi_cache_give_event(timeline->device, mark.event);
        return progress_after(status);
    }
    if (timeline->mark_count == CULI_MARKS) {
        culi_cache_give_event(timeline->device, timeline->marks[--timeline->mark_count].event);
    }
    timeline->marks[timeline->mark_count++] = mark;
    return PENDING;
}

static progress query_marks(culi_timeline *timeline, uint64_t ticket) {
    while (timeline->mark_count > 0) {
        const culi_mark oldest = timeline->marks[0];
        if (!culi_timeline_passed(timeline, oldest.ticket)) {
            const cul_status status = cul_cuEventQuery(oldest.event);
            if (status == CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY)) {
                break;
            }
            if (status != CUL_OK) {
                return progress_after(status);
            }
            culi_raise(&timeline->passed, oldest.ticket);
        }
        drop_oldest_mark(timeline);
    }
    return culi_timeline_passed(timeline, ticket) ? PASSED : PENDING;
}

static progress cover(culi_timeline *timeline, uint64_t ticket) {
    const progress known = query_marks(timeline, ticket);
    const size_t count = timeline->mark_count;
    if (known != PENDING || (count > 0 && timeline->marks[count - 1].ticket >= ticket)) {
        return known;
    }
    if (timeline->sealed && is_on_loan(timeline)) {
        return UNKNOWN;
    }
    const progress seen = record_mark(timeline);
    if (seen == CAPTURING && atomic_load(&timeline->device->abandoned) && timeline->sealed &&
        !timeline->borrowed && !atomic_load(&timeline->joined)) {
        /* Other code began a capture on our stream, and can no longer end it. */
        culi_capture_drop(timeline->native, NULL);
        return record_mark(timeline);
    }
    return seen;
}

static progress record_last_mark(culi_timeline *timeline, uint64_t ticket) {
    (void)ticket;
    return record_mark(timeline);
}

/* Takes one of those steps under the lock, which the caller holds. */
static progress look(culi_timeline *timeline, uint64_t ticket,
                     progress (*step)(culi_timeline *timeline, uint64_t ticket)) {
    if (culi_timeline_passed(timeline, ticket)) {
        return PASSED;
    }
    culi_context context;
    culi_quiet_begin();
    const cul_status status = culi_context_enter(timeline->device, &context);
    const progress seen = status == CUL_OK ? step(timeline, ticket) : progress_after(status);
    if (status == CUL_OK) {
        culi_context_leave(&context);
    }
    culi_quiet_end();
    if (seen == PASSED) {
        culi_raise(&timeline->passed, ticket);
    }
    return seen;
}

static progress poll_once(culi_timeline *timeline, uint64_t ticket) {
    if (culi_timeline_passed(timeline, ticket)) {
        return PASSED;
    }
    pthread_mutex_lock(&timeline->lock);
    const progress seen = look(timeline, ticket, cover);
    pthread_mutex_unlock(&timeline->lock);
    return seen;
}

bool culi_timeline_poll(culi_timeline *timeline, uint64_t ticket) {
    return poll_once(timeline, ticket) == PASSED;
}

void culi_timeline_mark(culi_timeline *timeline) {
    (void)poll_once(timeline, atomic_load(&timeline->queued));
}

/* The last resort when no mark can be had. */
static bool wait_for_whole_device(culi_timeline *timeline, uint64_t ticket) {
    pthread_mutex_lock(&timeline->lock);
    culi_device *device = culi_timeline_passed(timeline, ticket) ? NULL : timeline->device;
    if (device != NULL) {
        culi_object_ref(&device->object);
    }
    pthread_mutex_unlock(&timeline->lock);
    culi_quiet_begin();
    const cul_status status = device != NULL ? culi_wait_for_gpu(device) : CUL_OK;
    if (status == CUL_OK || progress_after(status) == PASSED) {
        culi_raise(&timeline->passed, ticket);
    }
    culi_quiet_end();
    culi_object_unref((culi_object *)device);
    return culi_timeline_passed(timeline, ticket);
}

bool culi_timeline_wait(culi_timeline *timeline, uint64_t ticket) {
    const culi_poll poll = culi_poll_begin(CUL_FOREVER);
    progress seen;
    while ((seen = poll_once(timeline, ticket)) == PENDING) {
        culi_poll_again(&poll);
    }
    /* Retiring would destroy the native stream, which the capture still needs. */
    if (seen == CAPTURING && ticket == CULI_LAST_TICKET) {
        return false;
    }
    return seen == PASSED || wait_for_whole_device(timeline, ticket);
}

cul_status culi_timeline_order(culi_timeline *timeline, uint64_t ticket, CUstream stream) {
    cul_status status = CUL_OK;
    pthread_mutex_lock(&timeline->lock);
    const progress seen = look(timeline, ticket, cover);
    if (seen == PENDING) {
        const culi_mark *mark = timeline->marks;
        while (mark->ticket < ticket) {
            mark++;
        }
        status = cul_cuStreamWaitEvent(stream, mark->event, 0);
    }
    pthread_mutex_unlock(&timeline->lock);
    if (seen != PASSED && seen != PENDING && !wait_for_whole_device(timeline, ticket)) {
        return culi_fail(CUL_ERROR_INVALID_STATE,
                         "the driver would not wait for the last owner of the buffer's memory");
    }
    return status;
}

static void retire(culi_waiter *waiter) {
    culi_timeline *timeline = CULI_CONTAINER(waiter, culi_timeline, retirement);
    culi_device *device = timeline->device;
    pthread_mutex_lock(&timeline->lock);
    atomic_store(&timeline->passed, CULI_RETIRED);
    while (timeline->mark_count > 0) {
        drop_oldest_mark(timeline);
    }
    pthread_mutex_unlock(&timeline->lock);
    culi_cache_remove_timeline(device, timeline);
    culi_timeline_unref(timeline);
    culi_object_unref(&device->object);
}

void culi_timeline_seal(culi_timeline *timeline) {
    pthread_mutex_lock(&timeline->lock);
    timeline->sealed = true;
    bool idle = culi_timeline_is_idle(timeline);
    if (is_on_loan(timeline)) {
        /* A loan that began and ended inside a capture has left no work behind. */
        const progress seen = look(timeline, CULI_LAST_TICKET, record_last_mark);
        idle = seen == PASSED || (seen == CAPTURING && !atomic_load(&timeline->worked));
    }
    pthread_mutex_unlock(&timeline->lock);
    timeline->retirement = (culi_waiter){.ticket = CULI_LAST_TICKET, .resume = retire};
    if (idle) {
        retire(&timeline->retirement);
    } else {
        culi_await(timeline->device, timeline, &timeline->retirement);
    }
}
