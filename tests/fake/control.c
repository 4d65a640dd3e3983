/* The table behind fake.h. */
#include "fake/driver.h"

static void queue_special(CUstream stream, fake_work work) {
    if (fake_stream_resolve(&stream) != CUDA_SUCCESS || stream->capture ||
        fake_submit(stream, work) != CUDA_SUCCESS) {
        fake_violation(CUDA_ERROR_INVALID_VALUE, "this stream cannot be held or made to fault");
    }
}

static uint64_t hold(CUstream stream) {
    FAKE_LOCK();
    const uint64_t serial = fake_serial();
    queue_special(stream, (fake_work){.kind = FAKE_HOLD, .serial = serial});
    return serial;
}

static void let_go(uint64_t serial) {
    FAKE_LOCK();
    for (fake_queue *queue = fake_queues; queue; queue = queue->next) {
        for (fake_work *work = queue->first; work; work = work->next) {
            if (work->kind == FAKE_HOLD && work->serial == serial) {
                work->kind = FAKE_EMPTY;
            }
        }
    }
    fake_wake();
}

static void fault(CUstream stream) {
    FAKE_LOCK();
    queue_special(stream, (fake_work){.kind = FAKE_FAULT});
}

static size_t step(size_t count) {
    FAKE_LOCK();
    return fake_step(count);
}

static void settle(void) {
    FAKE_LOCK();
    fake_settle();
}

static uint64_t waits(void) {
    return fake_waits;
}

static size_t waiting(void) {
    FAKE_LOCK();
    return fake_waiting;
}

static bool is_on(CUcontext context, int ordinal) {
    return ordinal == FAKE_ALL_DEVICES || (context && context->ordinal == ordinal);
}

static size_t count_objects(fake_kind kind, int ordinal) {
    size_t count = 0;
    FAKE_EACH(fake_object *, object, kind) {
        count += !object->hidden && is_on(object->context, ordinal);
    }
    return count;
}

static fake_counts counts(int ordinal) {
    FAKE_LOCK();
    fake_counts all = {.streams = count_objects(FAKE_STREAM, ordinal),
                       .events = count_objects(FAKE_EVENT, ordinal),
                       .modules = count_objects(FAKE_MODULE, ordinal),
                       .graphs = count_objects(FAKE_GRAPH, ordinal),
                       .executables = count_objects(FAKE_EXECUTABLE, ordinal),
                       .user_objects = count_objects(FAKE_USER_OBJECT, ordinal),
                       .allocations = count_objects(FAKE_PHYSICAL, ordinal)};
    for (CUcontext each = fake_contexts; each < fake_contexts + fake_device_count; ++each) {
        if (is_on(each, ordinal)) {
            all.contexts += each->active;
            all.retains += each->retains;
            all.device_bytes += each->used_bytes;
        }
    }
    for (size_t i = 0; i < fake_allocations.count; ++i) {
        const fake_range *range = &fake_allocations.items[i];
        if (is_on(range->context, ordinal)) {
            ++*(range->kind == FAKE_RESERVATION ? &all.reservations : &all.allocations);
            if (range->kind == FAKE_PINNED || range->kind == FAKE_REGISTERED) {
                all.pinned_bytes += range->bytes;
            }
        }
    }
    for (size_t i = 0; i < fake_mappings.count; ++i) {
        all.mappings += is_on(fake_mappings.items[i].context, ordinal);
    }
    return all;
}

static void set_memory(int ordinal, size_t total_bytes) {
    FAKE_LOCK();
    CUcontext context;
    if (fake_device(ordinal, &context) != CUDA_SUCCESS || total_bytes < context->used_bytes) {
        fake_violation(CUDA_ERROR_INVALID_VALUE, "device %d cannot have that memory", ordinal);
        return;
    }
    context->total_bytes = total_bytes;
}

static void prohibit(int ordinal) {
    FAKE_LOCK();
    fake_contexts[ordinal].prohibited = true;
}

static void set_granularity(int ordinal, size_t bytes) {
    FAKE_LOCK();
    fake_contexts[ordinal].granularity = bytes;
}

static bool busy(CUdeviceptr address, size_t bytes) {
    FAKE_LOCK();
    return fake_busy(address, bytes);
}

static uint64_t launches(fake_launch *last) {
    FAKE_LOCK();
    if (last) {
        *last = fake_last_launch;
    }
    return fake_launch_count;
}

const fake_control culvert_fake_control = {
    .hold = hold,
    .let_go = let_go,
    .fault = fault,
    .pause = fake_pause,
    .seed = fake_seed,
    .step = step,
    .settle = settle,
    .fail = fake_fail,
    .failed = fake_failed,
    .calls = fake_calls,
    .waits = waits,
    .waiting = waiting,
    .counts = counts,
    .set_memory = set_memory,
    .prohibit = prohibit,
    .set_granularity = set_granularity,
    .busy = busy,
    .launches = launches,
    .tolerate = fake_tolerate,
    .violations = fake_violations,
};
