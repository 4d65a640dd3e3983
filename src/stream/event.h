/* Events, as the other cores see them. */
#ifndef CULVERT_STREAM_EVENT_H
#define CULVERT_STREAM_EVENT_H

#include "stream/resource.h"

#include <culvert/event.h>

typedef struct culi_event {
    culi_resource resource;
    CUevent native;
    bool timing;
    bool shareable;
    /* The capture in which it was last recorded, or zero. */
    _Atomic uint64_t capture;
} culi_event;

static inline cul_status culi_event_get(cul_event handle, culi_event **event) {
    return culi_object_get(handle.id, CULI_EVENT, (void *)event);
}

/* Gives a handle to a native event without timing, which is destroyed even if this fails. */
cul_status culi_event_adopt(culi_device *device, CUevent native, cul_event *event);

/* Fails unless the event can be recorded on the device's streams. */
cul_status culi_event_check_device(culi_event *event, const culi_device *device);

/* Polls until the event is reached, or gives CUL_TIMED_OUT. */
cul_status culi_event_poll(CUevent event, int64_t timeout_ns);

#endif
