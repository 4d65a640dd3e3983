/* A device's spare native streams and events, and the list of its timelines. */
#ifndef CULVERT_STREAM_CACHE_H
#define CULVERT_STREAM_CACHE_H

#include "stream/timeline.h"

typedef CULI_VECTOR(culi_timeline *) culi_timelines;

/* Fails if the device has been closed. Makes sure that the calls below find the cache. */
cul_status culi_cache_prepare(culi_device *device);

/* Gives the timeline a native stream of its priority, unless it is borrowed, and lists it. */
cul_status culi_cache_add_timeline(culi_timeline *timeline);

/* Unlists an idle timeline, and keeps or destroys its native stream. */
void culi_cache_remove_timeline(culi_device *device, culi_timeline *timeline);

/* Pushes a reference to each of the device's timelines that is not known to be idle. */
cul_status culi_cache_list_busy(culi_device *device, culi_timelines *timelines);

/* An event without timing. The device's context is current. */
cul_status culi_cache_take_event(culi_device *device, CUevent *event);

/* The event may still be pending, or awaited. Calls no driver. */
void culi_cache_give_event(culi_device *device, CUevent event);

#endif
