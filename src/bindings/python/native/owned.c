/* Owned: the base of every object that has a handle. */
#include "native.h"

PyTypeObject *culi_owned_type;

/* Zero if there is nothing to release: closing a device ends the handles made through it. */
static uint64_t take_handle(culi_owned *self) {
    const uint64_t handle = self->handle;
    self->handle = 0;
    return self->device && !self->device->handle ? 0 : handle;
}

static PyObject *owned_close(PyObject *object, PyObject *Py_UNUSED(none)) {
    const uint64_t handle = take_handle((culi_owned *)object);
    if (!handle) {
        return Py_NewRef(Py_None);
    }
    PyObject *number = PyLong_FromUnsignedLongLong(handle);
    PyObject *release = number ? PyObject_GetAttr(object, culi_names._release) : NULL;
    PyObject *result = release ? CULI_APPLY(release, number) : NULL;
    Py_XDECREF(release);
    Py_XDECREF(number);
    if (!result && PyErr_ExceptionMatches(culi_provided.InvalidHandleError)) {
        PyErr_Clear();
        return Py_NewRef(Py_None);
    }
    return result;
}

static void finalize(PyObject *self) {
    /* At exit the modules may be gone, and the process gives everything back anyway. */
    if (!culi_handle(self) || !Py_IsInitialized()) {
        return;
    }
    culi_owned *owned = (culi_owned *)self;
    if (owned->release) {
        const uint64_t handle = take_handle(owned);
        if (handle) {
            Py_BEGIN_ALLOW_THREADS;
            (void)owned->release(handle);
            Py_END_ALLOW_THREADS;
        }
        return;
    }
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *result = CULI_SEND(self, close);
    /* A child of fork() gets an Error, since its handles are its parent's. */
    if (!result && !PyErr_ExceptionMatches(culi_provided.Error)) {
        PyErr_WriteUnraisable(self);
    }
    Py_XDECREF(result);
    PyErr_Restore(type, value, traceback);
}

static PyObject *enter(PyObject *self, PyObject *Py_UNUSED(none)) {
    return Py_NewRef(self);
}

static PyObject *leave(PyObject *self, PyObject *const *Py_UNUSED(args),
                       Py_ssize_t Py_UNUSED(count)) {
    return CULI_SEND(self, close);
}

static PyObject *own(PyObject *self, CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"_own", "device handle", 2, 2, .names = NULL};
    PyObject *given[2];
    uint64_t handle;
    if (!culi_bind(&signature, args, count, keywords, given) ||
        !culi_expect(given[0], culi_owned_type) || !culi_number_from(given[1], 'Q', &handle)) {
        return NULL;
    }
    culi_own(self, given[0], handle);
    return Py_NewRef(self);
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(none)) {
    return culi_refuse("a %U can be neither copied nor pickled", self);
}

static PyObject *repr(PyObject *self) {
    char handle[24] = "closed";
    if (culi_handle(self)) {
        snprintf(handle, sizeof handle, "%#llx", (unsigned long long)culi_handle(self));
    }
    PyObject *name = PyType_GetName(Py_TYPE(self));
    PyObject *text = name ? PyUnicode_FromFormat("<culvert.%U %s>", name, handle) : NULL;
    Py_XDECREF(name);
    return text;
}

/* There is no tp_clear, since every cycle also passes through a dictionary or a set. */
int culi_owned_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((culi_owned *)self)->device);
    Py_VISIT(((culi_owned *)self)->recording);
    return 0;
}

/* Each object is of a class that Python defines, and that has run the finalizer by now. */
void culi_owned_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF((PyObject *)((culi_owned *)self)->device);
    Py_XDECREF(((culi_owned *)self)->recording);
    culi_free(self);
}

static PyMemberDef members[] = {
    {"handle", T_ULONGLONG, offsetof(culi_owned, handle), 0,
     "For the raw layer. Zero once closed."},
    {"device", T_OBJECT_EX, offsetof(culi_owned, device), READONLY, "It is kept open."},
    {"_recording", T_OBJECT, offsetof(culi_owned, recording), 0, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"close", owned_close, METH_NOARGS,
     "close($self)\n--\n\n"
     "Safe on any thread, in any order, inside a host function, and more than once."},
    {"__enter__", enter, METH_NOARGS, NULL},
    {"__exit__", CULI_METHOD(leave), METH_FASTCALL, NULL},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    CULI_VECTOR("_own", own, "$self, device, handle", ""),
    {0},
};

bool culi_add_owned(PyObject *module) {
    PyType_Slot slots[] = {
        {Py_tp_doc, "Ends with close(), with its `with` block, or when it is collected, whichever "
                    "comes first. Work that is queued, and graphs, keep what they use regardless."},
        {Py_tp_traverse, culi_owned_traverse},
        {Py_tp_dealloc, culi_owned_dealloc},
        {Py_tp_finalize, finalize},
        {Py_tp_repr, repr},
        {Py_tp_members, members},
        {Py_tp_methods, methods},
        {0},
    };
    culi_owned_type =
        culi_add_type(module, "culvert._native.Owned", sizeof(culi_owned), slots, NULL);
    return culi_owned_type != NULL;
}
