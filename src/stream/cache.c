#include "stream/cache.h"

#include "stream/callback.h"
#include "stream/collect.h"

enum { MOST_SPARE_STREAMS = 64 };

typedef struct spare_stream {
    CUstream native;
    int priority;
} spare_stream;

typedef struct cache {
    pthread_mutex_t lock;
    culi_link timelines;
    spare_stream streams[MOST_SPARE_STREAMS];
    size_t stream_count;
    /* It has room for every event ever made, so giving one back cannot fail. */
    CULI_VECTOR(CUevent) events;
    size_t events_out;
} cache;

static void init(culi_device *device, void *part) {
    (void)device;
    cache *spares = part;
    pthread_mutex_init(&spares->lock, NULL);
    culi_list_init(&spares->timelines);
}

static void stop(culi_device *device, void *part) {
    (void)part;
    (void)culi_drain(device);
    culi_callbacks_end(device);
}

static void destroy(culi_device *device, void *part) {
    cache *spares = part;
    culi_context context;
    if (culi_context_enter_to_clean(device, &context)) {
        for (size_t at = 0; at < spares->stream_count; at++) {
            (void)cul_cuStreamDestroy(spares->streams[at].native);
        }
        for (size_t at = 0; at < spares->events.count; at++) {
            (void)cul_cuEventDestroy(spares->events.items[at]);
        }
        culi_context_leave(&context);
    }
    free((void *)spares->events.items);
    pthread_mutex_destroy(&spares->lock);
}

static const culi_part_type cache_type = {CULI_PART_STREAMS, sizeof(cache), init, stop, destroy};

cul_status culi_cache_prepare(culi_device *device) {
    cache *spares;
    return culi_device_part(device, &cache_type, (void *)&spares);
}

static cache *lock_cache(culi_device *device) {
    cache *spares = atomic_load(&device->parts[CULI_PART_STREAMS]);
    pthread_mutex_lock(&spares->lock);
    return spares;
}

static CUstream take_spare(cache *spares, int priority) {
    for (size_t at = spares->stream_count; at-- > 0;) {
        if (spares->streams[at].priority == priority) {
            CUstream native = spares->streams[at].native;
            spares->streams[at] = spares->streams[--spares->stream_count];
            return native;
        }
    }
    return NULL;
}

static cul_status create_stream(culi_timeline *timeline) {
    culi_context context;
    CUL_TRY(culi_context_enter(timeline->device, &context));
    const cul_status status = cul_cuStreamCreateWithPriority(
        &timeline->native, CU_STREAM_NON_BLOCKING, timeline->priority);
    culi_context_leave(&context);
    return status;
}

cul_status culi_cache_add_timeline(culi_timeline *timeline) {
    CUL_TRY(culi_cache_prepare(timeline->device));
    cache *spares = lock_cache(timeline->device);
    if (!timeline->borrowed &&
        (timeline->native = take_spare(spares, timeline->priority)) == NULL) {
        pthread_mutex_unlock(&spares->lock);
        CUL_TRY(create_stream(timeline));
        pthread_mutex_lock(&spares->lock);
    }
    culi_list_append(&spares->timelines, &timeline->device_link);
    pthread_mutex_unlock(&spares->lock);
    return CUL_OK;
}

void culi_cache_remove_timeline(culi_device *device, culi_timeline *timeline) {
    cache *spares = lock_cache(device);
    culi_list_remove(&timeline->device_link);
    /* Other code may have set attributes on a stream that it was given. */
    const bool keep =
        !culi_timeline_is_exposed(timeline) && spares->stream_count < MOST_SPARE_STREAMS;
    if (keep) {
        spares->streams[spares->stream_count++] =
            (spare_stream){timeline->native, timeline->priority};
    }
    pthread_mutex_unlock(&spares->lock);
    culi_context context;
    if (!keep && !timeline->borrowed && culi_context_enter_to_clean(device, &context)) {
        (void)cul_cuStreamDestroy(timeline->native);
        culi_context_leave(&context);
    }
}

cul_status culi_cache_list_busy(culi_device *device, culi_timelines *timelines) {
    CUL_TRY(culi_cache_prepare(device));
    cul_status status = CUL_OK;
    cache *spares = lock_cache(device);
    CULI_EACH(link, &spares->timelines) {
        culi_timeline *timeline = CULI_CONTAINER(link, culi_timeline, device_link);
        if (culi_timeline_is_idle(timeline)) {
            continue;
        }
        if ((status = CULI_RESERVE(*timelines, 1)) != CUL_OK) {
            break;
        }
        culi_timeline_ref(CULI_PUSH(*timelines, timeline));
    }
    pthread_mutex_unlock(&spares->lock);
    return status;
}

cul_status culi_cache_take_event(culi_device *device, CUevent *event) {
    cul_status status = CUL_OK;
    cache *spares = lock_cache(device);
    if (spares->events.count > 0) {
        *event = spares->events.items[--spares->events.count];
    } else if ((status = CULI_RESERVE(spares->events, spares->events_out + 1)) == CUL_OK) {
        status = cul_cuEventCreate(event, CU_EVENT_DISABLE_TIMING);
    }
    spares->events_out += status == CUL_OK;
    pthread_mutex_unlock(&spares->lock);
    return status;
}

void culi_cache_give_event(culi_device *device, CUevent event) {
    cache *spares = lock_cache(device);
    CULI_PUSH(spares->events, event);
    spares->events_out--;
    pthread_mutex_unlock(&spares->lock);
}
