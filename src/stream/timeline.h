/* How far a stream's work has got, known without recording an event for each step.
 *
 * A ticket is a number that stands for all the work queued on a stream at some moment. Taking one
 * calls no driver. Only when someone needs to know whether it has passed is an event, a mark,
 * recorded behind it; and waiting for the stream passes every ticket for free.
 *
 * A timeline outlives its stream's handle. It is sealed when that is released, and retires when the
 * last work is over: every ticket has then passed, and the native stream may serve again. */
#ifndef CULVERT_STREAM_TIMELINE_H
#define CULVERT_STREAM_TIMELINE_H

#include "device/device.h"

enum { CULI_MARKS = 8 };

/* The ticket for all that a sealed timeline will ever do. */
#define CULI_LAST_TICKET (UINT64_MAX - 1)
#define CULI_RETIRED UINT64_MAX

/* Something to do once a ticket has passed; see collect.h. */
typedef struct culi_waiter {
    culi_link link;
    uint64_t ticket;
    culi_device *device;
    void (*resume)(struct culi_waiter *waiter);
} culi_waiter;

typedef struct culi_mark {
    CUevent event;
    uint64_t ticket;
} culi_mark;

typedef struct culi_timeline {
    _Atomic uint64_t queued;
    _Atomic uint64_t passed;
    /* Never used twice, and never zero. */
    uint64_t id;
    CUstream native;
    /* Other code can queue work or capture here, so the library must assume that it has. */
    atomic_bool exposed;
    /* The library has queued work or handed out memory here, outside a capture. */
    atomic_bool worked;
    /* It has joined a capture that was begun on another stream. */
    atomic_bool joined;
    bool borrowed;
    int priority;
    atomic_size_t references;

    pthread_mutex_t lock;
    /* Held until the timeline retires, and not to be followed after that. */
    culi_device *device;
    bool sealed;
    /* Oldest first. */
    culi_mark marks[CULI_MARKS];
    size_t mark_count;
    culi_waiter retirement;

    /* These belong to collect.c. */
    culi_link waiters;
    culi_link awaited_link;
    bool awaited_by_other_devices;
    /* This belongs to cache.c. */
    culi_link device_link;
} culi_timeline;

/* Makes a timeline for a new native stream or a cached one. */
cul_status culi_timeline_create(culi_device *device, int priority, culi_timeline **timeline);

cul_status culi_timeline_borrow(culi_device *device, CUstream native, culi_timeline **timeline);

/* Ends the stream's use of the timeline, and takes over its reference. A borrowed native stream is
 * not touched after this. */
void culi_timeline_seal(culi_timeline *timeline);

static inline void culi_timeline_ref(culi_timeline *timeline) {
    atomic_fetch_add_explicit(&timeline->references, 1, memory_order_relaxed);
}

/* Takes NULL, and no lock. */
void culi_timeline_unref(culi_timeline *timeline);

/* The per-thread handle names another stream on each thread, so work on it has no one order. */
static inline bool culi_timeline_is_per_thread(const culi_timeline *timeline) {
    return timeline->native == CU_STREAM_PER_THREAD;
}

static inline bool culi_timeline_is_exposed(const culi_timeline *timeline) {
    return atomic_load_explicit(&timeline->exposed, memory_order_relaxed);
}

static inline void culi_timeline_note_work(culi_timeline *timeline) {
    atomic_store_explicit(&timeline->worked, true, memory_order_relaxed);
}

/* Counts work that has just been queued, and gives its ticket. */
static inline uint64_t culi_timeline_advance(culi_timeline *timeline) {
    return atomic_fetch_add(&timeline->queued, 1) + 1;
}

/* A ticket for the work queued so far. */
static inline uint64_t culi_timeline_ticket(culi_timeline *timeline) {
    return culi_timeline_is_exposed(timeline) ? culi_timeline_advance(timeline)
                                              : atomic_load(&timeline->queued);
}

/* Whether the ticket is known to have passed. */
static inline bool culi_timeline_passed(const culi_timeline *timeline, uint64_t ticket) {
    return atomic_load(&timeline->passed) >= ticket;
}

/* Whether all the work queued so far is known to be over. */
static inline bool culi_timeline_is_idle(const culi_timeline *timeline) {
    return !culi_timeline_is_exposed(timeline) &&
           culi_timeline_passed(timeline, atomic_load(&timeline->queued));
}

/* Tells the timeline that this thread has seen its stream idle since it took the ticket. */
void culi_timeline_saw_idle(culi_timeline *timeline, uint64_t ticket);

/* Asks the driver whether the ticket has passed. After a fault or a reset nothing runs, so it has.
 */
bool culi_timeline_poll(culi_timeline *timeline, uint64_t ticket);

/* Waits for the ticket. Returns false if it cannot: a released stream is still in a capture. */
bool culi_timeline_wait(culi_timeline *timeline, uint64_t ticket);

/* Records a mark now, before a capture makes that impossible. */
void culi_timeline_mark(culi_timeline *timeline);

/* Makes later work on `stream`, whose context is current, wait for the ticket. */
cul_status culi_timeline_order(culi_timeline *timeline, uint64_t ticket, CUstream stream);

#endif
