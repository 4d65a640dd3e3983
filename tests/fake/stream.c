/* Streams, the two kinds of default stream, and host functions. */
#include "fake/driver.h"

enum { MOST_URGENT = -5 };

CUstream fake_stream_create(CUcontext context, unsigned flags, int priority) {
    CUstream stream = fake_create(FAKE_STREAM, sizeof *stream, context);
    stream->queue = fake_queue_open(context, !(flags & CU_STREAM_NON_BLOCKING));
    stream->flags = flags;
    stream->priority = priority > 0 ? 0 : priority < MOST_URGENT ? MOST_URGENT : priority;
    return stream;
}

void fake_stream_destroy(CUstream stream) {
    fake_capture_abandon(stream);
    stream->queue->open = false;
    fake_destroy(stream);
}

static CUstream per_thread_stream(CUcontext context) {
    static __thread CUstream streams[FAKE_DEVICES];
    static __thread unsigned long long context_ids[FAKE_DEVICES];
    if (context_ids[context->ordinal] != context->id) {
        context_ids[context->ordinal] = context->id;
        streams[context->ordinal] = fake_stream_create(context, CU_STREAM_DEFAULT, 0);
        streams[context->ordinal]->object.hidden = true;
    }
    return streams[context->ordinal];
}

static bool is_default(CUstream stream) {
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

CUresult fake_stream_resolve(CUstream *stream) {
    if (!is_default(*stream)) {
        return fake_check_usable(*stream, FAKE_STREAM);
    }
    CUcontext context = fake_current();
    FAKE_TRY(fake_context_check(context));
    *stream = *stream == CU_STREAM_PER_THREAD ? per_thread_stream(context) : context->legacy;
    return CUDA_SUCCESS;
}

CUresult fake_stream_resolve_current(CUstream *stream) {
    FAKE_TRY(fake_stream_resolve(stream));
    if ((*stream)->object.context != fake_current()) {
        return fake_violation(CUDA_ERROR_INVALID_CONTEXT, "the stream's context is not current");
    }
    return CUDA_SUCCESS;
}

/* Whether new work on the stream waits for the queue, by the legacy stream's rules. */
static bool implicitly_follows(CUstream stream, const fake_queue *queue) {
    CUstream legacy = stream->object.context->legacy;
    return queue != stream->queue && queue->first && queue->context == stream->object.context &&
           queue->blocking && stream->queue->blocking &&
           (stream == legacy || queue == legacy->queue);
}

static void order_implicitly(CUstream stream) {
    for (fake_queue *queue = fake_queues; queue; queue = queue->next) {
        if (implicitly_follows(stream, queue)) {
            fake_queue_push(stream->queue, (fake_work){.after = fake_queue_end(queue)});
        }
    }
}

CUresult fake_submit(CUstream stream, fake_work work) {
    if (stream->capture) {
        return fake_capture_add(stream, work);
    }
    const CUresult result = fake_capture_refuse(stream);
    if (result != CUDA_SUCCESS) {
        fake_work_clear(&work);
        return result;
    }
    order_implicitly(stream);
    fake_queue_push(stream->queue, work);
    return CUDA_SUCCESS;
}

static CUresult create(CUstream *stream, unsigned flags, int priority) {
    FAKE_REQUIRE(stream && flags <= CU_STREAM_NON_BLOCKING);
    *stream = fake_stream_create(fake_current(), flags, priority);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    FAKE_ENTER(FAKE_CONTEXT);
    return create(stream, flags, 0);
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
    FAKE_ENTER(FAKE_CONTEXT);
    return create(stream, flags, priority);
}

CUresult cuStreamDestroy(CUstream stream) {
    FAKE_ENTER(FAKE_INIT);
    if (is_default(stream)) {
        return fake_violation(CUDA_ERROR_INVALID_HANDLE, "a default stream cannot be destroyed");
    }
    FAKE_TRY(fake_stream_resolve(&stream));
    fake_stream_destroy(stream);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
    FAKE_ENTER(FAKE_CONTEXT);
    if (least) {
        *least = 0;
    }
    if (greatest) {
        *greatest = MOST_URGENT;
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream stream, int *priority) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(priority);
    FAKE_TRY(fake_stream_resolve(&stream));
    *priority = stream->priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(flags);
    FAKE_TRY(fake_stream_resolve(&stream));
    *flags = stream->flags;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(context);
    FAKE_TRY(fake_stream_resolve(&stream));
    *context = stream->object.context;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(id);
    FAKE_TRY(fake_stream_resolve(&stream));
    if (stream->capture) {
        return fake_capture_refuse(stream);
    }
    *id = stream->object.serial;
    return CUDA_SUCCESS;
}

static CUresult prepare_to_ask(CUstream *stream) {
    FAKE_TRY(fake_stream_resolve(stream));
    FAKE_TRY(fake_capture_refuse(*stream));
    FAKE_TRY(fake_capture_check_unsafe());
    if (*stream == (*stream)->object.context->legacy) {
        order_implicitly(*stream);
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(prepare_to_ask(&stream));
    FAKE_TRY(fake_look_for_fault(stream->object.context));
    return fake_query(fake_queue_end(stream->queue));
}

CUresult cuStreamSynchronize(CUstream stream) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_TRY(prepare_to_ask(&stream));
    CUcontext context = stream->object.context;
    fake_wait(fake_queue_end(stream->queue));
    return fake_look_for_fault(context);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(function);
    FAKE_TRY(fake_stream_resolve(&stream));
    return fake_submit(stream, (fake_work){.kind = FAKE_HOST, .function = function, .data = data});
}

CUresult cuStreamAddCallback(CUstream handle, CUstreamCallback callback, void *data,
                             unsigned flags) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(callback && flags == 0);
    CUstream stream = handle;
    FAKE_TRY(fake_stream_resolve(&stream));
    FAKE_TRY(fake_capture_refuse(stream));
    return fake_submit(
        stream,
        (fake_work){.kind = FAKE_CALLBACK, .callback = callback, .stream = handle, .data = data});
}
