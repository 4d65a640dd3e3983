#include "exchange/reclaim.h"

/* Deleted exports may hold this many buffers, and released ones of this share of the GPU's memory.
 */
enum { MOST_WAITING = 1024, MEMORY_SHARE = 32 };

typedef struct culi_reclaimer {
    pthread_mutex_t lock;
    /* One loan for each buffer. The job is queued whenever there are any. */
    culi_link waiting;
    culi_waiter job;
} culi_reclaimer;

static culi_loan *loan_at(culi_link *link) {
    return CULI_CONTAINER(link, culi_loan, link);
}

static void end_loan(culi_loan *loan) {
    culi_buffer_unref(loan->buffer);
    culi_object_free(&loan->object);
}

static void reclaim(culi_waiter *job) {
    culi_reclaimer *reclaimer = CULI_CONTAINER(job, culi_reclaimer, job);
    culi_device *device = job->device;
    culi_link taken;
    culi_list_init(&taken);
    pthread_mutex_lock(&reclaimer->lock);
    for (culi_link *link; (link = culi_list_pop(&reclaimer->waiting)) != NULL;) {
        culi_list_append(&taken, link);
    }
    pthread_mutex_unlock(&reclaimer->lock);
    (void)culi_wait_for_gpu(device);
    for (culi_link *link; (link = culi_list_pop(&taken)) != NULL;) {
        end_loan(loan_at(link));
    }
}

static void init_part(culi_device *device, void *part) {
    (void)device;
    culi_reclaimer *reclaimer = part;
    pthread_mutex_init(&reclaimer->lock, NULL);
    culi_list_init(&reclaimer->waiting);
    reclaimer->job.resume = reclaim;
}

static void destroy_part(culi_device *device, void *part) {
    (void)device;
    pthread_mutex_destroy(&((culi_reclaimer *)part)->lock);
}

/* Stopping needs nothing: the queued job holds the references, and the collector runs it. */
static const culi_part_type part_type = {CULI_PART_EXCHANGE, sizeof(culi_reclaimer), init_part,
                                         NULL, destroy_part};

static void return_loan(culi_object *object) {
    culi_loan *loan = (culi_loan *)object;
    culi_reclaimer *reclaimer = loan->reclaimer;
    culi_device *device = loan->buffer->resource.device;
    bool known = false;
    pthread_mutex_lock(&reclaimer->lock);
    const bool first = culi_list_empty(&reclaimer->waiting);
    CULI_EACH(link, &reclaimer->waiting) {
        known |= loan_at(link)->buffer == loan->buffer;
    }
    if (known) {
        /* The waiting loan's reference is sure to outlast this one only while we hold the lock. */
        end_loan(loan);
    } else {
        culi_list_append(&reclaimer->waiting, &loan->link);
    }
    pthread_mutex_unlock(&reclaimer->lock);
    if (first) {
        culi_defer_blocking(device, &reclaimer->job);
    }
}

static const culi_type loan_type = {CULI_PRIVATE, return_loan, NULL};

static bool holds_too_much(culi_reclaimer *reclaimer, const culi_device *device) {
    size_t count = 0;
    uint64_t bytes = 0;
    pthread_mutex_lock(&reclaimer->lock);
    CULI_EACH(link, &reclaimer->waiting) {
        const culi_buffer *buffer = loan_at(link)->buffer;
        const bool released = !(atomic_load(&buffer->resource.object.slot->state) & CULI_SLOT_OPEN);
        count++;
        bytes += released ? buffer->bytes : 0;
    }
    pthread_mutex_unlock(&reclaimer->lock);
    return count >= MOST_WAITING || bytes > device->properties.total_memory / MEMORY_SHARE;
}

cul_status culi_loan_create(culi_buffer *buffer, size_t size, culi_loan **loan) {
    culi_device *device = buffer->resource.device;
    culi_reclaimer *reclaimer;
    CUL_TRY(culi_device_part(device, &part_type, (void *)&reclaimer));
    if (holds_too_much(reclaimer, device)) {
        culi_collect(device, CULI_FREE);
    }
    if ((*loan = culi_object_create(&loan_type, size, NULL)) == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    culi_object_ref(&buffer->resource.object);
    (*loan)->buffer = buffer;
    (*loan)->reclaimer = reclaimer;
    return CUL_OK;
}
