/* What the fake driver's files share. One lock guards it all, and every function here needs it. */
#ifndef CULVERT_TESTS_FAKE_DRIVER_H
#define CULVERT_TESTS_FAKE_DRIVER_H

#include "fake/fake.h"
#include "fake/hardware.h"

#include <pthread.h>
#include <string.h>

/* A parameter that CUDA 13 added in the middle of a list. */
#if CUDA_VERSION >= 13000
#define FAKE_SINCE_13(parameter) parameter,
#else
#define FAKE_SINCE_13(parameter)
#endif

enum { FAKE_PARAMETERS = 512, FAKE_FUNCTION_ATTRIBUTES = 32 };

/* lock.c */

int fake_lock(void);
void fake_unlock(const int *guard);
void fake_sleep_on(pthread_cond_t *condition);
/* What a thread did before it publishes is seen by a thread that observes later. */
void fake_publish(void);
void fake_observe(void);

/* call.c: the way into every entry point. */

typedef struct fake_entry {
    char name[64];
    uint64_t calls;
    struct fake_entry *next;
} fake_entry;

typedef enum fake_needs {
    FAKE_NOTHING,
    FAKE_INIT,
    /* A current context that is alive and has not faulted. */
    FAKE_CONTEXT,
    /* That, and no capture that forbids this thread's unsafe calls. */
    FAKE_UNSAFE
} fake_needs;

extern bool fake_initialised;
extern bool fake_forked;
extern __thread bool fake_in_host_function;
extern __thread const char *fake_current_call;

CUresult fake_enter(fake_entry *entry, const char *symbol, fake_needs needs);
CUresult fake_violation(CUresult result, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Like calloc() and reallocarray(), but they abort where those fail. */
void *fake_allocate(size_t bytes);
void *fake_resize(void *items, size_t count, size_t size);
void fake_fail(const char *name, uint64_t nth, CUresult result);
const char *fake_failed(void);
uint64_t fake_calls(const char *name);
void fake_tolerate(bool tolerant);
uint64_t fake_violations(void);

#define FAKE_TRY(call)                                                                             \
    do {                                                                                           \
        const CUresult tried_ = (call);                                                            \
        if (tried_ != CUDA_SUCCESS) {                                                              \
            return tried_;                                                                         \
        }                                                                                          \
    } while (0)

#define FAKE_REQUIRE(condition) FAKE_TRY((condition) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)

/* Holds the lock until the end of the block. */
#define FAKE_LOCK() __attribute__((cleanup(fake_unlock), unused)) const int guard_ = fake_lock()

#define FAKE_ENTER(needs)                                                                          \
    static fake_entry entry_;                                                                      \
    FAKE_TRY(fake_forked ? CUDA_ERROR_NOT_INITIALIZED : CUDA_SUCCESS);                             \
    FAKE_LOCK();                                                                                   \
    FAKE_TRY(fake_enter(&entry_, __func__, needs))

/* object.c: handles. Their memory is never freed, so a dead one can be told from a live one. */

typedef enum fake_kind {
    FAKE_STREAM = 1,
    FAKE_EVENT,
    FAKE_PHYSICAL,
    FAKE_MODULE,
    FAKE_FUNCTION,
    FAKE_GRAPH,
    FAKE_NODE,
    FAKE_EXECUTABLE,
    FAKE_USER_OBJECT,
    FAKE_KINDS
} fake_kind;

typedef struct fake_object {
    fake_kind kind;
    bool alive;
    /* The driver's own, which no caller has to end. */
    bool hidden;
    /* Never used twice. */
    uint64_t serial;
    /* May be NULL. */
    CUcontext context;
    struct fake_object *next;
    struct fake_object *next_dead;
} fake_object;

extern fake_object *fake_objects[FAKE_KINDS];

#define FAKE_EACH(type, name, kind)                                                                \
    for (__typeof__(type)(name) = (type)fake_next(fake_objects[kind]); (name);                     \
         (name) = (type)fake_next(((fake_object *)(name))->next))

uint64_t fake_serial(void);
void *fake_create(fake_kind kind, size_t size, CUcontext context);
void fake_destroy(void *handle);
/* The first live object from this one on. */
fake_object *fake_next(fake_object *object);
CUresult fake_check(const void *handle, fake_kind kind);
/* Also gives the fault of the object's context. */
CUresult fake_check_usable(const void *handle, fake_kind kind);

/* device.c and context.c. Each device has its primary context, and no other. */

struct CUctx_st {
    int ordinal;
    int index;
    fake_hardware hardware;
    size_t total_bytes;
    size_t used_bytes;
    size_t retains;
    bool active;
    unsigned long long id;
    /* What has stopped the GPU, and the same once a wait or a query has met it. */
    CUresult fault;
    CUresult reported;
    bool prohibited;
    size_t granularity;
    /* A bit for each ordinal whose cuMemAlloc memory this context can reach. */
    unsigned peers;
    CUstream legacy;
};

extern struct CUctx_st fake_contexts[FAKE_DEVICES];
extern int fake_device_count;

CUresult fake_device(CUdevice device, CUcontext *context);
bool fake_can_be_peers(CUcontext one, CUcontext other);
CUcontext fake_current(void);
CUresult fake_context_check(CUcontext context);
/* Gives the fault, which from then on every call reports. */
CUresult fake_look_for_fault(CUcontext context);

/* address.c: the address space. */

typedef struct fake_physical {
    fake_object object;
    char *data;
    size_t bytes;
    size_t references;
    bool released;
} fake_physical;

typedef enum fake_range_kind {
    FAKE_DEVICE_MEMORY,
    FAKE_IMPORTED,
    FAKE_MANAGED,
    FAKE_PINNED,
    FAKE_REGISTERED,
    FAKE_RESERVATION,
    FAKE_MAPPING
} fake_range_kind;

typedef struct fake_range {
    CUdeviceptr base;
    size_t bytes;
    fake_range_kind kind;
    uint64_t serial;
    CUcontext context;
    fake_physical *physical;
    /* For a mapping, a bit for each ordinal that has access. */
    unsigned access;
    /* For imported memory, how often it has been opened again. */
    size_t reopened;
    /* For managed memory. These hold for the whole allocation. */
    int read_mostly;
    int preferred;
    int prefetched;
    int accessed_by;
} fake_range;

/* Sorted by address. A change moves the items. */
typedef struct fake_ranges {
    fake_range *items;
    size_t count;
} fake_ranges;

/* Mappings lie within the reservations, which are among the allocations. */
extern fake_ranges fake_allocations, fake_mappings;

bool fake_is_device_address(CUdeviceptr address);
/* The lowest free device address, or `wish` if that is free. Zero if there is none. */
CUdeviceptr fake_find_room(size_t bytes, size_t alignment, CUdeviceptr wish);
fake_range *fake_range_add(fake_ranges *ranges, fake_range range);
void fake_range_remove(fake_ranges *ranges, fake_range *range);
/* The first range that has any of these bytes, or NULL. */
fake_range *fake_range_find(const fake_ranges *ranges, CUdeviceptr address, size_t bytes);
/* The allocation or mapping at the address, or NULL. */
fake_range *fake_memory_at(CUdeviceptr address);
/* Where the bytes really are. Cuts `bytes` down to those that follow on there. */
char *fake_translate(CUdeviceptr address, size_t *bytes);
/* A violation unless the bytes are in one allocation, or mapped in one reservation, or pageable.
 * With a `user`, that context's kernels must be able to reach them. */
CUresult fake_check_access(CUdeviceptr address, size_t bytes, CUcontext user);
/* With no owner, it is host memory. */
CUresult fake_physical_create(CUcontext owner, size_t bytes, fake_physical **physical);
void fake_physical_unref(fake_physical *physical);

/* memory.c */

CUresult fake_allocate_device(CUcontext context, size_t bytes, CUdeviceptr *address);
/* Waits for the owner's work first, as all of the driver's frees do. */
CUresult fake_free(CUdeviceptr address, fake_range_kind kind);

/* queue.c and work.c: what streams do. */

typedef struct fake_queue fake_queue;

typedef struct fake_point {
    fake_queue *queue;
    uint64_t position;
} fake_point;

typedef enum fake_work_kind {
    FAKE_EMPTY,
    FAKE_COPY,
    FAKE_MEMSET,
    FAKE_KERNEL,
    FAKE_HOST,
    FAKE_CALLBACK,
    FAKE_RECORD,
    FAKE_WAIT,
    FAKE_CHILD,
    FAKE_HOLD,
    FAKE_FAULT
} fake_work_kind;

typedef struct fake_side {
    CUdeviceptr address;
    size_t row_pitch;
    size_t slice_pitch;
    /* Of the allocation that was there when the work was described; zero for pageable memory. */
    uint64_t serial;
    /* What an update of a copy may not change: a reservation, managed memory, or any other. */
    fake_range_kind kind;
} fake_side;

typedef struct fake_work {
    fake_work_kind kind;
    struct fake_work *next;
    /* A copy or a memset. The width is in bytes. */
    fake_side to, from;
    size_t width, rows, slices;
    unsigned value, element_size;
    /* A peer copy, the only kind that reaches mappings to which its GPU has no access. */
    bool across;
    /* Owned: a pageable source's bytes, or a kernel's description. */
    void *staged;
    fake_launch *launch;
    CUfunction kernel;
    CUevent event;
    /* Of the kernel, the event, the record or the hold. */
    uint64_t serial;
    fake_point after;
    CUhostFn function;
    CUstreamCallback callback;
    CUstream stream;
    void *data;
    /* Owned. */
    CUgraph graph;
} fake_work;

struct fake_queue {
    CUcontext context;
    /* Whether a stream still feeds it. It is used again once it is closed and empty. */
    bool open;
    /* Whether it synchronises with the legacy stream. */
    bool blocking;
    bool in_host_function;
    fake_work *first, *last;
    /* These only grow, so old points stay passed. */
    uint64_t queued, done;
    fake_queue *next;
};

extern fake_queue *fake_queues;
extern __thread uint64_t fake_waits;
extern size_t fake_waiting;

fake_queue *fake_queue_open(CUcontext context, bool blocking);
/* Takes over what the work owns. */
void fake_queue_push(fake_queue *queue, fake_work work);
fake_point fake_queue_end(fake_queue *queue);
bool fake_passed(fake_point point);
/* These three let go of the lock while they wait. */
void fake_wait(fake_point point);
void fake_wait_context(CUcontext context);
void fake_settle(void);
void fake_run_on_host(CUhostFn function, void *data);
CUresult fake_query(fake_point point);
void fake_wake(void);
size_t fake_step(size_t count);
void fake_pause(bool paused);
void fake_seed(uint64_t seed);
uint64_t fake_random(void);

extern uint64_t fake_launch_count;
extern fake_launch fake_last_launch;

/* Checks the memory and the handles that the work uses, and notes which allocations those are. */
CUresult fake_work_check(fake_work *work, CUcontext context);
void fake_work_perform(const fake_work *work, CUcontext context);
fake_work fake_work_clone(const fake_work *work);
void fake_work_clear(fake_work *work);
bool fake_busy(CUdeviceptr address, size_t bytes);

/* stream.c, event.c and capture.c */

typedef struct fake_nodes {
    CUgraphNode *items;
    size_t count;
} fake_nodes;

typedef struct fake_capture fake_capture;

struct CUstream_st {
    fake_object object;
    fake_queue *queue;
    unsigned flags;
    int priority;
    fake_capture *capture;
    /* What the next captured node depends on. */
    fake_nodes frontier;
};

struct CUevent_st {
    fake_object object;
    unsigned flags;
    fake_point point;
    /* Zero until it is recorded. */
    uint64_t record;
    double milliseconds;
    /* Nonzero if its last record was captured. */
    uint64_t capture_id;
    fake_nodes frontier;
    /* For an event that was opened from an IPC handle. */
    CUevent original;
    uint64_t original_serial;
};

CUstream fake_stream_create(CUcontext context, unsigned flags, int priority);
void fake_stream_destroy(CUstream stream);
/* Checks the handle, and replaces a default stream's with the stream itself. */
CUresult fake_stream_resolve(CUstream *stream);
/* Likewise, and the stream's context must be current. */
CUresult fake_stream_resolve_current(CUstream *stream);
/* Queues or captures the work, and takes over what it owns. */
CUresult fake_submit(CUstream stream, fake_work work);
void fake_event_record(CUevent event, CUstream stream);
fake_point fake_event_point(CUevent event);
void fake_event_destroy(CUevent event);

CUresult fake_capture_check_unsafe(void);
/* Fails, and invalidates captures, if the stream is capturing or would wait for one that is. */
CUresult fake_capture_refuse(CUstream stream);
CUresult fake_capture_refuse_context(CUcontext context);
CUresult fake_capture_refuse_event(CUevent event);
CUresult fake_capture_add(CUstream stream, fake_work work);
CUresult fake_capture_record(CUstream stream, CUevent event);
CUresult fake_capture_wait(CUstream stream, CUevent event);
void fake_capture_abandon(CUstream stream);

/* copy.c and launch.c */

CUresult fake_describe_copy(const CUDA_MEMCPY3D *copy, fake_work *work);
CUresult fake_describe_memset(const CUDA_MEMSET_NODE_PARAMS *set, fake_work *work);
CUresult fake_describe_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel, CUcontext context,
                              fake_work *work);

/* graph.c, executable.c and user_object.c */

struct CUgraphNode_st {
    fake_object object;
    CUgraph graph;
    size_t index;
    /* In a clone, the serial of the node that it was cloned from. */
    uint64_t origin;
    fake_work work;
    fake_nodes dependencies;
    /* What cuGraphKernelNodeGetParams lends out. */
    void *arguments[FAKE_PARAMETERS];
    bool disabled;
};

struct CUgraph_st {
    fake_object object;
    fake_nodes nodes;
    /* One item for each reference. */
    CUuserObject *owned;
    size_t owned_count;
};

bool fake_nodes_have(const fake_nodes *nodes, CUgraphNode node);
/* Adds those that are not there yet. */
void fake_nodes_add(fake_nodes *nodes, const CUgraphNode *items, size_t count);
void fake_nodes_clear(fake_nodes *nodes);
CUgraph fake_graph_create(void);
/* The clone is hidden. */
CUgraph fake_graph_clone(CUgraph graph);
void fake_graph_destroy(CUgraph graph);
/* Takes over what the work owns. */
CUresult fake_graph_add(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies,
                        size_t count, fake_work work);
/* Checks a copy or a memset for a node, which may not be empty. */
CUresult fake_check_node_memory(fake_work *work, CUcontext context);
CUresult fake_describe_copy_node(const CUDA_MEMCPY3D *box, CUcontext context, fake_work *work);
void fake_executable_destroy(CUgraphExec executable);
void fake_user_objects_share(CUgraph to, CUgraph from);
void fake_user_objects_drop(CUgraph graph);

/* module.c and image.c. A library is a module with no context, and a CUkernel is a CUfunction. */

struct CUfunc_st {
    fake_object object;
    CUmodule module;
    char name[256];
    /* Negative if the image does not tell. */
    int parameter_count;
    size_t offsets[FAKE_PARAMETERS];
    size_t sizes[FAKE_PARAMETERS];
    int attributes[FAKE_FUNCTION_ATTRIBUTES];
};

typedef struct fake_global {
    char name[256];
    size_t bytes;
    /* By ordinal, allocated on first use. */
    CUdeviceptr addresses[FAKE_DEVICES];
    uint64_t serials[FAKE_DEVICES];
} fake_global;

struct CUmod_st {
    fake_object object;
    /* Machine code, which the fake does not read: it has a kernel of every name. */
    bool opaque;
    int capability;
    /* For a library, a bit for each ordinal whose context has loaded it. */
    unsigned loaded;
    fake_global *globals;
    size_t global_count;
};

CUfunction fake_function_create(CUmodule module, const char *name);
void fake_module_destroy(CUmodule module);
CUresult fake_module_check_runs(CUmodule module, CUcontext context);
CUresult fake_image_read(CUmodule module, const void *image);

#endif
