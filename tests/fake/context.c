/* Primary contexts, and each thread's stack of them. */
#include "fake/driver.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum { STACK_DEPTH = 256 };

static __thread CUcontext stack[STACK_DEPTH];
static __thread size_t depth;

CUcontext fake_current(void) {
    return depth ? stack[depth - 1] : NULL;
}

static CUresult check_active(CUcontext context) {
    if (!context) {
        return CUDA_ERROR_INVALID_CONTEXT;
    }
    return context->active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult fake_context_check(CUcontext context) {
    FAKE_TRY(check_active(context));
    return context->reported;
}

CUresult fake_look_for_fault(CUcontext context) {
    return context->reported = context->fault;
}

static void set_active(CUcontext context, bool active) {
    context->active = active;
    const char *folder = getenv(FAKE_PROCESS_FOLDER);
    if (!folder) {
        return;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.%d", folder, context->index, (int)getpid());
    if (!active) {
        unlink(path);
        return;
    }
    const int file = creat(path, 0600);
    if (file >= 0) {
        close(file);
    }
}

/* Ends all that the context owns. Memory from cuMemCreate is not among that, and a fault stays. */
static void tear_down(CUcontext context) {
    FAKE_EACH(CUstream, stream, FAKE_STREAM) {
        if (stream->object.context == context) {
            fake_stream_destroy(stream);
        }
    }
    FAKE_EACH(CUevent, event, FAKE_EVENT) {
        if (event->object.context == context) {
            fake_event_destroy(event);
        }
    }
    FAKE_EACH(fake_object *, executable, FAKE_EXECUTABLE) {
        if (executable->context == context) {
            fake_executable_destroy((CUgraphExec)executable);
        }
    }
    FAKE_EACH(CUmodule, module, FAKE_MODULE) {
        if (module->object.context == context) {
            fake_module_destroy(module);
        }
    }
    for (size_t i = fake_allocations.count; i-- > 0;) {
        if (fake_allocations.items[i].context == context) {
            fake_range_remove(&fake_allocations, &fake_allocations.items[i]);
        }
    }
    for (int i = 0; i < fake_device_count; ++i) {
        fake_contexts[i].peers &= ~(1U << context->ordinal);
    }
    context->peers = 0;
    set_active(context, false);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *retained, CUdevice device) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(retained);
    CUcontext context;
    FAKE_TRY(fake_device(device, &context));
    if (!context->active) {
        FAKE_TRY(context->prohibited ? CUDA_ERROR_UNKNOWN : context->fault);
        context->id = fake_serial();
        context->legacy = fake_stream_create(context, CU_STREAM_DEFAULT, 0);
        context->legacy->object.hidden = true;
        set_active(context, true);
    }
    ++context->retains;
    *retained = context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    FAKE_ENTER(FAKE_INIT);
    CUcontext context;
    FAKE_TRY(fake_device(device, &context));
    if (context->retains == 0) {
        return fake_violation(CUDA_ERROR_INVALID_CONTEXT, "device %d is not retained", device);
    }
    if (context->retains == 1) {
        fake_wait_context(context);
    }
    if (--context->retains == 0 && context->active) {
        tear_down(context);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    FAKE_ENTER(FAKE_INIT);
    CUcontext context;
    FAKE_TRY(fake_device(device, &context));
    fake_wait_context(context);
    if (context->active) {
        tear_down(context);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(flags && active);
    CUcontext context;
    FAKE_TRY(fake_device(device, &context));
    *flags = 0;
    *active = context->active;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(context);
    *context = fake_current();
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context) {
    if (depth == STACK_DEPTH) {
        return fake_violation(CUDA_ERROR_OUT_OF_MEMORY, "contexts are pushed and never popped");
    }
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    FAKE_ENTER(FAKE_INIT);
    depth -= depth > 0;
    return context ? push(context) : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(context);
    return push(context);
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    FAKE_ENTER(FAKE_INIT);
    if (depth == 0) {
        return fake_violation(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    }
    if (context) {
        *context = fake_current();
    }
    --depth;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(id);
    context = context ? context : fake_current();
    FAKE_TRY(check_active(context));
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    FAKE_ENTER(FAKE_INIT);
    FAKE_REQUIRE(device);
    FAKE_TRY(check_active(fake_current()));
    *device = fake_current()->ordinal;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_TRY(fake_capture_refuse_context(fake_current()));
    fake_wait_context(fake_current());
    return fake_look_for_fault(fake_current());
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    FAKE_ENTER(FAKE_CONTEXT);
    FAKE_REQUIRE(flags == 0);
    FAKE_TRY(fake_context_check(peer));
    CUcontext context = fake_current();
    if (!fake_can_be_peers(context, peer)) {
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    }
    if (context->peers & 1U << peer->ordinal) {
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    }
    context->peers |= 1U << peer->ordinal;
    return CUDA_SUCCESS;
}
