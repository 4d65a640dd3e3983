/* Copies, and setting bytes. */
#include "native.h"

#include <culvert/copy.h>

/* A span, which is then the array's row, or a Pitched. */
typedef struct place {
    bool pitched;
    cul_pitched array;
    /* It keeps the buffer open. */
    PyObject *holder;
    PyObject *type;
} place;

static bool read_pitched(PyObject *stream, PyObject *given, place *found) {
    PyObject *raw = PyObject_GetAttr(given, culi_names.raw);
    Py_buffer view = {0};
    const bool ok = raw && PyObject_GetBuffer(raw, &view, PyBUF_SIMPLE) == 0 &&
                    PyBuffer_ToContiguous(&found->array, &view, sizeof found->array, 'C') == 0 &&
                    (found->type = PyObject_GetAttr(given, culi_names.type)) &&
                    (found->holder = PyObject_GetAttr(given, culi_names.buffer)) &&
                    culi_expect(found->type, culi_element_type) &&
                    culi_expect(found->holder, culi_buffer_type) && culi_use(stream, found->holder);
    PyBuffer_Release(&view);
    Py_XDECREF(raw);
    return ok;
}

/* `found` starts as zeros, and is let go of even after a failure. */
static bool read_place(PyObject *stream, PyObject *given, bool written, place *found) {
    found->pitched = !PyObject_TypeCheck(given, culi_span_type) &&
                     PyObject_TypeCheck(given, (PyTypeObject *)culi_provided.Pitched);
    if (found->pitched) {
        return read_pitched(stream, given, found);
    }
    culi_span *span = culi_as_span(stream, given, written);
    if (span) {
        found->array = (cul_pitched){.row = span->raw, .rows = 1, .slices = 1};
        found->holder = (PyObject *)span;
        found->type = Py_NewRef(span->type);
    }
    return span != NULL;
}

static void let_go(place *found) {
    Py_XDECREF(found->holder);
    Py_XDECREF(found->type);
}

static bool read_call(culi_signature *signature, CULI_VECTOR_PARAMETERS, PyObject *given[3]) {
    return culi_bind(signature, args, count, keywords, given) &&
           culi_expect(given[0], culi_stream_type);
}

static PyObject *copy_between(PyObject *on, const place *to, const place *from) {
    if (to->pitched != from->pitched) {
        return PyErr_Format(PyExc_TypeError,
                            "a pitched array is copied to another, or to or from the host");
    }
    const cul_stream stream = {culi_handle(on)};
    cul_status status;
    CULI_UNLOCKED(status, to->pitched ? cul_copy_pitched(stream, to->array, from->array)
                                      : cul_copy(stream, to->array.row, from->array.row));
    return culi_none_or_raise(status);
}

static PyObject *copy(PyObject *Py_UNUSED(module), CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"copy", "stream destination source", 3, 3, .names = NULL};
    PyObject *given[3];
    place to = {0}, from = {0};
    PyObject *result = read_call(&signature, args, count, keywords, given) &&
                               read_place(given[0], given[1], true, &to) &&
                               read_place(given[0], given[2], false, &from)
                           ? copy_between(given[0], &to, &from)
                           : NULL;
    let_go(&from);
    let_go(&to);
    return result;
}

static PyObject *set_bytes(PyObject *Py_UNUSED(module), CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"memset", "stream destination byte", 2, 3, .names = NULL};
    PyObject *given[3], *result = NULL;
    uint64_t byte = 0;
    place to = {0};
    if (read_call(&signature, args, count, keywords, given) &&
        (!given[2] || culi_number_from(given[2], 'B', &byte)) &&
        read_place(given[0], given[1], true, &to)) {
        const cul_stream stream = {culi_handle(given[0])};
        cul_status status;
        CULI_UNLOCKED(status, to.pitched ? cul_memset_pitched(stream, to.array, (uint8_t)byte)
                                         : cul_memset(stream, to.array.row, (uint8_t)byte));
        result = culi_none_or_raise(status);
    }
    let_go(&to);
    return result;
}

static bool matches(const Py_buffer *host, const place *device) {
    const char *format = host->format ? host->format : "B";
    const char letter = ((culi_element *)device->type)->letter;
    if (!format[0] || format[1] || (format[0] != letter && format[0] != 'B')) {
        PyObject *none = PyObject_CallFunction(culi_provided.check_format, "snO", format,
                                               host->itemsize, device->type);
        if (!none) {
            return false;
        }
        Py_DECREF(none);
    }
    const cul_pitched *array = &device->array;
    unsigned long long nbytes;
    if (__builtin_mul_overflow(array->row.count, array->row.element_size, &nbytes) ||
        __builtin_mul_overflow(nbytes, array->rows, &nbytes) ||
        __builtin_mul_overflow(nbytes, array->slices, &nbytes)) {
        nbytes = UINT64_MAX;
    }
    if (nbytes != (uint64_t)host->len) {
        PyErr_Format(PyExc_ValueError, "the host has %zd bytes, and the span %llu", host->len,
                     nbytes);
    }
    return nbytes == (uint64_t)host->len;
}

static cul_status move(cul_stream stream, const place *device, void *host, bool up) {
    if (device->pitched) {
        return up ? cul_upload_pitched(stream, device->array, host, 0, 0)
                  : cul_download_pitched(stream, host, 0, 0, device->array);
    }
    return up ? cul_upload(stream, device->array.row, host)
              : cul_download(stream, host, device->array.row);
}

static PyObject *transfer(PyObject *on, PyObject *given_device, PyObject *given_host, bool up) {
    place device = {0};
    Py_buffer host;
    PyObject *result = NULL;
    if (read_place(on, given_device, up, &device) &&
        PyObject_GetBuffer(given_host, &host, PyBUF_RECORDS_RO) == 0) {
        if (matches(&host, &device) && culi_check_host(given_host, &host, !up)) {
            const cul_stream stream = {culi_handle(on)};
            cul_status status;
            CULI_UNLOCKED(status, move(stream, &device, host.buf, up));
            result = culi_none_or_raise(status);
        }
        PyBuffer_Release(&host);
    }
    let_go(&device);
    return result;
}

static PyObject *upload(PyObject *Py_UNUSED(module), CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"upload", "stream destination source", 3, 3, .names = NULL};
    PyObject *given[3];
    return read_call(&signature, args, count, keywords, given)
               ? transfer(given[0], given[1], given[2], true)
               : NULL;
}

static PyObject *download(PyObject *Py_UNUSED(module), CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"download", "stream destination source", 3, 3,
                                       .names = NULL};
    PyObject *given[3];
    return read_call(&signature, args, count, keywords, given)
               ? transfer(given[0], given[2], given[1], false)
               : NULL;
}

static PyMethodDef functions[] = {
    CULI_VECTOR("copy", copy, "stream, destination, source",
                "Queues a copy between any kinds of CUDA memory."),
    CULI_VECTOR("memset", set_bytes, "stream, destination, byte=0", "Queues setting every byte."),
    CULI_VECTOR("upload", upload, "stream, destination, source",
                "Copies from the host, after the stream's earlier work, and waits until it has "
                "landed."),
    CULI_VECTOR("download", download, "stream, destination, source",
                "Copies to the host, after the stream's earlier work, and waits until the data is "
                "there."),
    {0},
};

bool culi_add_copy(PyObject *module) {
    return PyModule_AddFunctions(module, functions) == 0;
}
