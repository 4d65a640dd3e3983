/* The base of Type, and Scalar, which is one value of a Type. */
#include "native.h"

PyTypeObject *culi_element_type, *culi_scalar_type;

static int element_init(PyObject *object, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    culi_element *self = (culi_element *)object;
    PyObject *name;
    const char *letter;
    int code;
    if (!PyArg_ParseTuple(args, "UiIs", &name, &code, &self->size, &letter)) {
        return -1;
    }
    culi_assign(&self->name, name);
    self->code = (cul_type)code;
    self->letter = self->size && culi_number_size(letter[0]) == self->size ? letter[0] : '\0';
    return 0;
}

static PyObject *new_scalar(const culi_element *type, const void *bytes) {
    PyObject *made = PyType_GenericAlloc(culi_scalar_type, type->size);
    if (made) {
        memcpy(((culi_scalar *)made)->bytes, bytes, type->size);
    }
    return made;
}

static PyObject *from_bytes(const culi_element *self, PyObject *packed) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(packed, &bytes, &size) < 0) {
        return NULL;
    }
    return size == self->size ? new_scalar(self, bytes)
                              : PyErr_Format(PyExc_ValueError, "one %S has %u bytes, not %zd",
                                             self->name, self->size, size);
}

static PyObject *from_number(const culi_element *self, PyObject *value) {
    uint64_t cell;
    if (culi_number_from(value, self->letter, &cell)) {
        return new_scalar(self, &cell);
    }
    if (PyErr_ExceptionMatches(PyExc_TypeError) || PyErr_ExceptionMatches(PyExc_OverflowError)) {
        PyObject *type, *cause, *traceback;
        PyErr_Fetch(&type, &cause, &traceback);
        PyErr_Format(PyExc_ValueError, "%R is no %S: %S", value, self->name, cause);
        Py_XDECREF(type);
        Py_XDECREF(cause);
        Py_XDECREF(traceback);
    }
    return NULL;
}

static PyObject *element_call(PyObject *object, PyObject *args, PyObject *keywords) {
    static char *names[] = {"value", NULL};
    const culi_element *self = (culi_element *)object;
    PyObject *value = !keywords && Py_SIZE(args) == 1 ? PyTuple_GetItem(args, 0) : NULL;
    if (!value && !PyArg_ParseTupleAndKeywords(args, keywords, "O", names, &value)) {
        return NULL;
    }
    if (PyBytes_CheckExact(value)) {
        return from_bytes(self, value);
    }
    if (self->letter) {
        return from_number(self, value);
    }
    PyObject *packed = PyObject_CallMethodObjArgs(object, culi_names._pack, value, NULL);
    PyObject *made = packed ? from_bytes(self, packed) : NULL;
    Py_XDECREF(packed);
    return made;
}

static void element_dealloc(PyObject *self) {
    Py_XDECREF(((culi_element *)self)->name);
    culi_free(self);
}

static PyMemberDef element_members[] = {
    {"name", T_OBJECT_EX, offsetof(culi_element, name), READONLY, NULL},
    {"code", T_INT, offsetof(culi_element, code), READONLY, "The cul_type."},
    {"size", T_UINT, offsetof(culi_element, size), READONLY, NULL},
    {0},
};

static int scalar_buffer(PyObject *self, Py_buffer *view, int flags) {
    return PyBuffer_FillInfo(view, self, ((culi_scalar *)self)->bytes, Py_SIZE(self), 0, flags);
}

bool culi_add_element(PyObject *module) {
    PyType_Slot element[] = {{Py_tp_init, element_init},
                             {Py_tp_call, element_call},
                             {Py_tp_dealloc, element_dealloc},
                             {Py_tp_members, element_members},
                             {0}};
    PyType_Slot scalar[] = {{Py_bf_getbuffer, scalar_buffer}, {Py_tp_dealloc, culi_free}, {0}};
    PyType_Spec spec = {"culvert._native.Scalar", sizeof(culi_scalar), 1,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, scalar};
    return (culi_element_type = culi_add_type(module, "culvert._native.Type", sizeof(culi_element),
                                              element, NULL)) &&
           (culi_scalar_type = (PyTypeObject *)PyType_FromSpec(&spec)) &&
           PyModule_AddType(module, culi_scalar_type) == 0;
}
