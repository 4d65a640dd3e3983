/* A stream callback, unlike a host function, is called after a fault too. It only hands the user's
 * function to the callback thread.
 *
 * The driver is given a handle and not a pointer. Whoever takes that handle first, the driver or a
 * closing device, completes the callback, so it completes exactly once. */
#include "stream/callback.h"

#include "base/gate.h"
#include "stream/stream.h"

#include <culvert/callback.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct callback {
    culi_object object;
    culi_job job;
    cul_status status;
    cul_callback_fn function;
    void *data;
    cul_release_fn release;
    /* Our copy of the user's descriptor, or -1. */
    int fd;
} callback;

static void run(culi_job *job) {
    callback *due = CULI_CONTAINER(job, callback, job);
    CULI_GATED(due->function(due->status, due->data));
    if (due->release != NULL) {
        CULI_GATED(due->release(due->data));
    }
    culi_object_free(&due->object);
}

static void deliver(culi_object *object) {
    callback *due = (callback *)object;
    if (due->function != NULL) {
        due->job.run = run;
        culi_dispatch_post(&due->job);
        return;
    }
    if (due->fd >= 0) {
        (void)eventfd_write(due->fd, 1);
        close(due->fd);
    }
    culi_object_free(object);
}

static const culi_type callback_type = {.kind = CULI_PRIVATE, .destroy = deliver};

/* Not the device itself, whose handles are released before its work is over. */
static const void *owner_for(const culi_device *device) {
    return &device->lock;
}

static callback *claim(uint64_t id) {
    callback *claimed;
    culi_quiet_begin();
    (void)culi_object_take(id, CULI_PRIVATE, (void *)&claimed);
    culi_quiet_end();
    return claimed;
}

static void complete(uint64_t id, cul_status status) {
    callback *due = claim(id);
    if (due != NULL) {
        due->status = status;
        culi_object_unref(&due->object);
    }
}

static void CUDA_CB on_reached(CUstream stream, CUresult result, void *id) {
    (void)stream;
    complete((uintptr_t)id, CUL_STATUS_CUDA(result));
}

static void complete_leftover(culi_object *object, void *device) {
    const cul_status health = culi_device_health(device);
    complete(culi_object_id(object), health != CUL_OK ? health : CUL_ERROR_DEVICE_CLOSED);
}

void culi_callbacks_end(culi_device *device) {
    culi_objects_each(owner_for(device), complete_leftover, device);
}

static cul_status submit(culi_op *op, callback request) {
    CUL_TRY(culi_op_refuse_capture(op, "use cul_launch_host"));
    callback *pending = culi_object_create(&callback_type, sizeof *pending, owner_for(op->device));
    if (pending == NULL) {
        return CUL_ERROR_OUT_OF_HOST_MEMORY;
    }
    request.object = pending->object;
    *pending = request;
    const uint64_t id = culi_object_publish(&pending->object);
    const cul_status status =
        cul_cuStreamAddCallback(op->native, on_reached, (void *)(uintptr_t)id, 0);
    if (status == CUL_OK || (pending = claim(id)) == NULL) {
        return CUL_OK;
    }
    pending->function = NULL;
    pending->fd = -1;
    culi_object_unref(&pending->object);
    return status;
}

static cul_status add_callback(culi_op *op, cul_callback_fn function, void *data,
                               cul_release_fn release) {
    CULI_REQUIRE(function);
    CUL_TRY(culi_dispatch_start());
    return submit(op, (callback){.function = function, .data = data, .release = release, .fd = -1});
}

cul_status cul_stream_callback(cul_stream stream, cul_callback_fn function, void *data,
                               cul_release_fn release) {
    return CULI_QUEUE(stream, add_callback(&scope, function, data, release));
}

static cul_status add_descriptor(culi_op *op, int32_t *fd) {
    CULI_REQUIRE(fd);
    const int theirs = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    const int ours = theirs < 0 ? -1 : fcntl(theirs, F_DUPFD_CLOEXEC, 0);
    const cul_status status =
        ours < 0 ? culi_fail(CUL_ERROR_SYSTEM, "cannot make a descriptor: %s", strerror(errno))
                 : submit(op, (callback){.fd = ours});
    if (status == CUL_OK) {
        *fd = theirs;
        return CUL_OK;
    }
    if (ours >= 0) {
        close(ours);
    }
    if (theirs >= 0) {
        close(theirs);
    }
    return status;
}

cul_status cul_stream_completion_fd(cul_stream stream, int32_t *fd) {
    return CULI_QUEUE(stream, add_descriptor(&scope, fd));
}

cul_status cul_callbacks_wait(int64_t timeout_ns) {
    return CULI_CALL(culi_dispatch_wait(timeout_ns));
}

cul_status cul_callbacks_stop(int64_t timeout_ns) {
    return CULI_CALL(culi_gate_shut(timeout_ns));
}
