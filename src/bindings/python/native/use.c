/* Finds the span that an argument stands for, and notes who uses its buffer: a DLPack export has to
 * follow the stream that did so last. */
#include "native.h"

bool culi_is_recording(PyObject *owned, bool *open) {
    PyObject *recording = ((culi_owned *)owned)->recording;
    *open = false;
    if (!recording) {
        return true;
    }
    PyObject *flag = PyObject_GetAttr(recording, culi_names.open);
    if (flag == Py_False) {
        Py_CLEAR(((culi_owned *)owned)->recording);
    }
    *open = flag == Py_True;
    Py_XDECREF(flag);
    return flag != NULL;
}

/* A Recording is a set of weak references to buffers. */
static bool note(PyObject *recording, PyObject *buffer) {
    Py_INCREF(recording);
    PyObject *reference = PyWeakref_NewRef(buffer, NULL);
    const int known = reference ? PySet_Contains(recording, reference) : -1;
    PyObject *none =
        known ? NULL : PyObject_CallMethodObjArgs(recording, culi_names.note, buffer, NULL);
    Py_XDECREF(none);
    Py_XDECREF(reference);
    Py_DECREF(recording);
    return known > 0 || none;
}

bool culi_use(PyObject *user, PyObject *buffer) {
    bool recording;
    if (!culi_is_recording(user, &recording)) {
        return false;
    }
    if (!recording) {
        culi_assign(&((culi_buffer *)buffer)->stream, user);
        return true;
    }
    return note(((culi_owned *)user)->recording, buffer);
}

bool culi_use_recorded(PyObject *stream, PyObject *recording) {
    /* Letting go of a buffer's last stream may run any code, and so change the set. */
    PyObject *references = PySequence_List(recording);
    bool ok = references != NULL;
    for (Py_ssize_t i = 0; ok && i < Py_SIZE(references); i++) {
        PyObject *buffer = PyObject_CallNoArgs(PyList_GetItem(references, i));
        ok = buffer && (!PyObject_TypeCheck(buffer, culi_buffer_type) || culi_use(stream, buffer));
        Py_XDECREF(buffer);
    }
    Py_XDECREF(references);
    return ok;
}

static PyObject *span_of(PyObject *user, PyObject *given) {
    if (PyObject_TypeCheck(given, (PyTypeObject *)culi_provided.Tensor)) {
        return CULI_SEND(given, flat);
    }
    if (PyObject_TypeCheck(given, culi_buffer_type)) {
        return CULI_SEND(given, span);
    }
    return PyObject_TypeCheck(user, culi_stream_type)
               ? culi_import(user, given, true)
               : culi_refuse("a graph takes spans; pass a %U through from_dlpack", given);
}

culi_span *culi_as_span(PyObject *user, PyObject *given, bool written) {
    PyObject *found =
        PyObject_TypeCheck(given, culi_span_type) ? Py_NewRef(given) : span_of(user, given);
    culi_span *span = (culi_span *)found;
    if (found && culi_expect(found, culi_span_type)) {
        if (written && span->read_only) {
            PyErr_SetString(PyExc_ValueError, "the output is a read-only tensor");
        } else if (!span->buffer || culi_use(user, span->buffer)) {
            return span;
        }
    }
    Py_XDECREF(found);
    return NULL;
}

static PyObject *span_for(PyObject *const *args, Py_ssize_t count, bool written) {
    if (count != 2 || !PyObject_TypeCheck(args[0], culi_owned_type)) {
        return culi_refuse("expected a Stream, not %U", count ? args[0] : Py_None);
    }
    return (PyObject *)culi_as_span(args[0], args[1], written);
}

static PyObject *span_read(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
    return span_for(args, count, false);
}

static PyObject *span_written(PyObject *Py_UNUSED(module), PyObject *const *args,
                              Py_ssize_t count) {
    return span_for(args, count, true);
}

static PyMethodDef functions[] = {
    {"read", CULI_METHOD(span_read), METH_FASTCALL, NULL},
    {"written", CULI_METHOD(span_written), METH_FASTCALL, NULL},
    {0},
};

bool culi_add_use(PyObject *module) {
    return PyModule_AddFunctions(module, functions) == 0;
}
