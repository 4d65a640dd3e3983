/* The bases of Stream, Event and Executable. */
#include "native.h"

#include <culvert/event.h>
#include <culvert/executable.h>
#include <culvert/stream.h>

PyTypeObject *culi_stream_type;
static PyTypeObject *event_type;

static bool is_device(PyObject *device) {
    return PyObject_TypeCheck(device, culi_owned_type) ||
           culi_refuse("expected a Device, not %U", device);
}

static cul_status release_stream(uint64_t handle) {
    return cul_stream_release((cul_stream){handle});
}

static cul_status release_event(uint64_t handle) {
    return cul_event_release((cul_event){handle});
}

static int finish_init(PyObject *self, PyObject *device, cul_status status, uint64_t handle) {
    if (status != CUL_OK) {
        culi_raise(status, NULL);
        return -1;
    }
    culi_own(self, device, handle);
    const PyObject *class = (PyObject *)Py_TYPE(self);
    ((culi_owned *)self)->release = class == culi_provided.Stream  ? release_stream
                                    : class == culi_provided.Event ? release_event
                                                                   : NULL;
    return 0;
}

static int stream_init(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"device", "priority", "label", NULL};
    cul_stream_options options = {.size = sizeof options};
    PyObject *device, *label = Py_None, *encoded = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$iO:Stream", names, &device,
                                     &options.priority, &label) ||
        !is_device(device) || !culi_read_label(label, &encoded, &options.label)) {
        return -1;
    }
    const cul_device on = {culi_handle(device)};
    cul_stream made = {0};
    cul_status status;
    CULI_UNLOCKED(status, cul_stream_create(on, &options, &made));
    Py_XDECREF(encoded);
    return finish_init(self, device, status, made.id);
}

static int event_init(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"device", "timing", "shareable", "label", NULL};
    cul_event_options options = {.size = sizeof options};
    PyObject *device, *label = Py_None, *encoded = NULL;
    int timing = 0, shareable = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|$ppO:Event", names, &device, &timing,
                                     &shareable, &label) ||
        !is_device(device) || !culi_read_label(label, &encoded, &options.label)) {
        return -1;
    }
    options.timing = timing;
    options.shareable = shareable;
    const cul_device on = {culi_handle(device)};
    cul_event made = {0};
    cul_status status;
    CULI_UNLOCKED(status, cul_event_create(on, &options, &made));
    Py_XDECREF(encoded);
    return finish_init(self, device, status, made.id);
}

static PyObject *answer(cul_status status) {
    return status == CUL_OK || cul_status_is_answer(status) ? PyBool_FromLong(status == CUL_OK)
                                                            : culi_raise(status, NULL);
}

static PyObject *stream_query(PyObject *self, PyObject *Py_UNUSED(none)) {
    const cul_stream stream = {culi_handle(self)};
    cul_status status;
    CULI_UNLOCKED(status, cul_stream_query(stream));
    return answer(status);
}

static PyObject *event_query(PyObject *self, PyObject *Py_UNUSED(none)) {
    const cul_event event = {culi_handle(self)};
    cul_status status;
    CULI_UNLOCKED(status, cul_event_query(event));
    return answer(status);
}

/* The arguments of wait(). */
static bool read_timeout(CULI_VECTOR_PARAMETERS, int64_t *nanoseconds) {
    static culi_signature signature = {"wait", "timeout", 0, 1, .names = NULL};
    PyObject *timeout = NULL;
    *nanoseconds = CUL_FOREVER;
    if ((count || keywords) && !culi_bind(&signature, args, count, keywords, &timeout)) {
        return false;
    }
    if (!timeout) {
        return true;
    }
    PyObject *converted = CULI_APPLY(culi_provided.nanoseconds, timeout);
    const bool ok = converted && culi_number_from(converted, 'q', (uint64_t *)nanoseconds);
    Py_XDECREF(converted);
    return ok;
}

static PyObject *stream_wait(PyObject *self, CULI_VECTOR_PARAMETERS) {
    int64_t timeout;
    if (!read_timeout(args, count, keywords, &timeout)) {
        return NULL;
    }
    const cul_stream stream = {culi_handle(self)};
    cul_status status;
    CULI_UNLOCKED(status, timeout == CUL_FOREVER ? cul_stream_wait(stream)
                                                 : cul_stream_wait_timeout(stream, timeout));
    return answer(status);
}

static PyObject *event_wait(PyObject *self, CULI_VECTOR_PARAMETERS) {
    int64_t timeout;
    if (!read_timeout(args, count, keywords, &timeout)) {
        return NULL;
    }
    const cul_event event = {culi_handle(self)};
    cul_status status;
    CULI_UNLOCKED(status, timeout == CUL_FOREVER ? cul_event_wait(event)
                                                 : cul_event_wait_timeout(event, timeout));
    return answer(status);
}

static PyObject *seconds_since(PyObject *self, CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"seconds_since", "start", 1, 1, .names = NULL};
    PyObject *start;
    if (!culi_bind(&signature, args, count, keywords, &start) || !culi_expect(start, event_type)) {
        return NULL;
    }
    const cul_event first = {culi_handle(start)}, last = {culi_handle(self)};
    double seconds = 0;
    cul_status status;
    CULI_UNLOCKED(status, cul_event_elapsed(first, last, &seconds));
    return status == CUL_OK ? PyFloat_FromDouble(seconds) : culi_raise(status, NULL);
}

static PyObject *stream_use(PyObject *self, PyObject *buffer) {
    return culi_expect(buffer, culi_buffer_type) && culi_use(self, buffer) ? Py_NewRef(Py_None)
                                                                           : NULL;
}

static PyObject *stream_after(PyObject *self, CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"after", "other", 1, 1, .names = NULL};
    PyObject *other;
    if (!culi_bind(&signature, args, count, keywords, &other)) {
        return NULL;
    }
    const bool is_event = PyObject_TypeCheck(other, event_type);
    if (!is_event && !PyObject_TypeCheck(other, culi_stream_type)) {
        return culi_refuse("expected a Stream or an Event, not %U", other);
    }
    const cul_stream stream = {culi_handle(self)};
    const uint64_t handle = culi_handle(other);
    cul_status status;
    CULI_UNLOCKED(status, is_event ? cul_stream_wait_event(stream, (cul_event){handle})
                                   : cul_stream_wait_stream(stream, (cul_stream){handle}));
    bool joins = false;
    if (status == CUL_OK && !culi_is_recording(other, &joins)) {
        return NULL;
    }
    if (joins) {
        culi_assign(&((culi_owned *)self)->recording, ((culi_owned *)other)->recording);
    }
    return culi_none_or_raise(status);
}

static PyObject *event_record(PyObject *self, CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"record", "stream", 1, 1, .names = NULL};
    PyObject *stream;
    if (!culi_bind(&signature, args, count, keywords, &stream) ||
        !culi_expect(stream, culi_stream_type)) {
        return NULL;
    }
    const cul_stream on = {culi_handle(stream)};
    const cul_event event = {culi_handle(self)};
    cul_status status;
    CULI_UNLOCKED(status, cul_event_record(on, event));
    if (status == CUL_OK) {
        culi_assign(&((culi_owned *)self)->recording, ((culi_owned *)stream)->recording);
    }
    return culi_none_or_raise(status);
}

static PyObject *executable_launch(PyObject *self, CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"launch", "stream", 1, 1, .names = NULL};
    PyObject *stream;
    if (!culi_bind(&signature, args, count, keywords, &stream) ||
        !culi_expect(stream, culi_stream_type)) {
        return NULL;
    }
    const cul_stream on = {culi_handle(stream)};
    const cul_executable executable = {culi_handle(self)};
    cul_status status;
    CULI_UNLOCKED(status, cul_executable_launch(on, executable));
    PyObject *recording = ((culi_owned *)self)->recording;
    return status != CUL_OK || !recording || culi_use_recorded(stream, recording)
               ? culi_none_or_raise(status)
               : NULL;
}

static PyMethodDef stream_methods[] = {
    {"query", stream_query, METH_NOARGS,
     "query($self)\n--\n\nWhether all queued work has finished."},
    CULI_VECTOR("wait", stream_wait, "$self, timeout=None",
                "Waits for the work queued so far. False if `timeout` seconds pass first."),
    CULI_VECTOR("after", stream_after, "$self, other",
                "Makes later work wait for an event, or for another stream's work so far."),
    {"_use", stream_use, METH_O, NULL},
    {0},
};

static PyMethodDef event_methods[] = {
    {"query", event_query, METH_NOARGS, "query($self)\n--\n\nWhether its work has finished."},
    CULI_VECTOR("wait", event_wait, "$self, timeout=None",
                "False if `timeout` seconds pass first."),
    CULI_VECTOR("record", event_record, "$self, stream", "Marks the stream's work so far."),
    CULI_VECTOR(
        "seconds_since", seconds_since, "$self, start",
        "Waits for both events, which were made with `timing`, and gives the time between."),
    {0},
};

static PyMethodDef executable_methods[] = {
    CULI_VECTOR("launch", executable_launch, "$self, stream", "Queues the graph's work."),
    {0},
};

static PyTypeObject *add_class(PyObject *module, const char *name, PyMethodDef *methods,
                               initproc init) {
    PyType_Slot slots[] = {{Py_tp_methods, methods},
                           {Py_tp_dealloc, culi_owned_dealloc},
                           {init ? Py_tp_init : 0, init},
                           {0}};
    return culi_add_type(module, name, sizeof(culi_owned), slots, culi_owned_type);
}

bool culi_add_stream(PyObject *module) {
    return (culi_stream_type =
                add_class(module, "culvert._native.Stream", stream_methods, stream_init)) &&
           (event_type = add_class(module, "culvert._native.Event", event_methods, event_init)) &&
           add_class(module, "culvert._native.Executable", executable_methods, NULL);
}
