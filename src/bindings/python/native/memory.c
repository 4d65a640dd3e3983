/* The bases of Buffer and Span, and empty(). */
#include "native.h"

#include <culvert/buffer.h>

PyTypeObject *culi_buffer_type, *culi_span_type;

static cul_status release_buffer(uint64_t handle) {
    return cul_buffer_release((cul_buffer){handle});
}

static bool own_buffer(culi_buffer *self, PyObject *stream, cul_buffer handle, uint64_t nbytes) {
    culi_own((PyObject *)self, (PyObject *)((culi_owned *)stream)->device, handle.id);
    self->nbytes = nbytes;
    if ((PyObject *)Py_TYPE((PyObject *)self) == culi_provided.Buffer) {
        self->owned.release = release_buffer;
    }
    return culi_use(stream, (PyObject *)self);
}

PyObject *culi_wrap_buffer(PyObject *stream, cul_buffer handle, uint64_t nbytes) {
    PyObject *made = PyType_GenericAlloc((PyTypeObject *)culi_provided.Buffer, 0);
    if (!made) {
        Py_BEGIN_ALLOW_THREADS;
        cul_buffer_release(handle);
        Py_END_ALLOW_THREADS;
    } else if (!own_buffer((culi_buffer *)made, stream, handle, nbytes)) {
        Py_CLEAR(made);
    }
    return made;
}

static bool read_kind(PyObject *name, cul_memory_kind *kind) {
    PyObject *known = PyDict_GetItem(culi_provided.MEMORY_KINDS, name);
    PyObject *number = known ? Py_NewRef(known) : CULI_APPLY(culi_provided.memory_kind, name);
    *kind = number ? (cul_memory_kind)PyLong_AsLong(number) : CUL_MEMORY_DEVICE;
    Py_XDECREF(number);
    return number != NULL;
}

/* `given` is the memory, whether it is shareable and the label, each of which may be NULL. */
static bool allocate(PyObject *stream, uint64_t nbytes, PyObject *const given[3],
                     cul_buffer *handle) {
    cul_buffer_options options = {.size = sizeof options};
    uint64_t shareable = 0;
    PyObject *label;
    if (!culi_expect(stream, culi_stream_type) ||
        (given[0] && !read_kind(given[0], &options.memory)) ||
        (given[1] && !culi_number_from(given[1], '?', &shareable)) ||
        !culi_read_label(given[2], &label, &options.label)) {
        return false;
    }
    options.shareable = shareable;
    const cul_stream on = {culi_handle(stream)};
    const bool plain = options.memory == CUL_MEMORY_DEVICE && !shareable && !label;
    cul_status status;
    CULI_UNLOCKED(status, cul_buffer_create(on, nbytes, plain ? NULL : &options, handle));
    Py_XDECREF(label);
    return status == CUL_OK || culi_raise(status, NULL);
}

static int buffer_init(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"stream", "nbytes", "memory", "shareable", "label", NULL};
    PyObject *stream, *size, *options[3] = {0};
    uint64_t nbytes;
    cul_buffer handle;
    const bool ok = PyArg_ParseTupleAndKeywords(args, keywords, "OO|$OOO:Buffer", names, &stream,
                                                &size, &options[0], &options[1], &options[2]) &&
                    culi_number_from(size, 'Q', &nbytes) &&
                    allocate(stream, nbytes, options, &handle) &&
                    own_buffer((culi_buffer *)self, stream, handle, nbytes);
    return ok ? 0 : -1;
}

static int buffer_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(((culi_buffer *)self)->stream);
    return culi_owned_traverse(self, visit, arg);
}

static void buffer_dealloc(PyObject *self) {
    PyObject *stream = ((culi_buffer *)self)->stream;
    culi_owned_dealloc(self);
    Py_XDECREF(stream);
}

static PyMemberDef buffer_members[] = {
    {"nbytes", T_ULONGLONG, offsetof(culi_buffer, nbytes), 0, NULL},
    {"_stream", T_OBJECT, offsetof(culi_buffer, stream), 0, NULL},
    {0},
};

static PyObject *make_span(PyTypeObject *class, PyObject *buffer, PyObject *type, void *address,
                           uint64_t offset, uint64_t count) {
    culi_span *made = (culi_span *)PyType_GenericAlloc(class, 0);
    if (made) {
        const culi_element *element = (culi_element *)type;
        made->raw = (cul_span){{buffer ? culi_handle(buffer) : 0},
                               address,
                               offset,
                               count,
                               element->code,
                               element->size};
        made->buffer = Py_XNewRef(buffer);
        made->type = Py_NewRef(type);
    }
    return (PyObject *)made;
}

PyObject *culi_new_span(PyObject *buffer, PyObject *type, uint64_t offset, uint64_t count) {
    return make_span((PyTypeObject *)culi_provided.Span, buffer, type, NULL, offset, count);
}

static PyObject *span_new(PyTypeObject *class, PyObject *args, PyObject *keywords) {
    static char *names[] = {"buffer", "type", "offset", "count", "address", NULL};
    PyObject *buffer, *type, *given_address = NULL;
    long long offset, count;
    uint64_t address = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OOLL|O:Span", names, &buffer, &type, &offset,
                                     &count, &given_address) ||
        (buffer != Py_None && !culi_expect(buffer, culi_buffer_type)) ||
        !culi_expect(type, culi_element_type) ||
        (given_address && !culi_number_from(given_address, 'Q', &address))) {
        return NULL;
    }
    if (offset < 0 || count < 0) {
        return PyErr_Format(PyExc_ValueError, "a span cannot have %lld elements at offset %lld",
                            count, offset);
    }
    return make_span(class, buffer == Py_None ? NULL : buffer, type, (void *)address,
                     (uint64_t)offset, (uint64_t)count);
}

PyObject *culi_derive(const culi_span *self, PyObject *type, uint64_t first, uint64_t count) {
    int64_t offset;
    if (__builtin_mul_overflow(first, self->raw.element_size, &offset) ||
        __builtin_add_overflow(offset, self->raw.offset, &offset) || count > INT64_MAX) {
        return PyErr_Format(PyExc_ValueError, "a span cannot reach past 2**63 bytes");
    }
    PyObject *made = make_span((PyTypeObject *)culi_provided.Span, self->buffer, type,
                               self->raw.address, (uint64_t)offset, count);
    if (made) {
        ((culi_span *)made)->read_only = self->read_only;
    }
    return made;
}

static Py_ssize_t span_length(PyObject *self) {
    return (Py_ssize_t)((culi_span *)self)->raw.count;
}

static PyObject *span_subscript(PyObject *self, PyObject *part) {
    Py_ssize_t start, stop, step = 0;
    if (PySlice_Check(part) && PySlice_Unpack(part, &start, &stop, &step) < 0) {
        return NULL;
    }
    if (step != 1) {
        return PyErr_Format(PyExc_TypeError,
                            "a span takes a slice with no step; culvert.tolist reads its elements");
    }
    const Py_ssize_t count = PySlice_AdjustIndices(span_length(self), &start, &stop, 1);
    return culi_derive((culi_span *)self, ((culi_span *)self)->type, (uint64_t)start,
                       (uint64_t)count);
}

static PyObject *span_view(PyObject *object, CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"view", "type", 1, 1, .names = NULL};
    const culi_span *self = (culi_span *)object;
    PyObject *type;
    if (!culi_bind(&signature, args, count, keywords, &type) ||
        !culi_expect(type, culi_element_type)) {
        return NULL;
    }
    const culi_element *element = (culi_element *)type;
    unsigned long long nbytes;
    if (__builtin_mul_overflow(self->raw.count, self->raw.element_size, &nbytes)) {
        return culi_derive(self, type, 0, UINT64_MAX);
    }
    if (!element->size || nbytes % element->size) {
        return PyErr_Format(PyExc_ValueError, "%llu bytes are no whole number of %S", nbytes,
                            element->name);
    }
    return culi_derive(self, type, 0, nbytes / element->size);
}

static PyObject *span_bytes(PyObject *self, PyObject *Py_UNUSED(none)) {
    return PyBytes_FromStringAndSize((const char *)&((culi_span *)self)->raw, sizeof(cul_span));
}

static int span_traverse(PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(((culi_span *)self)->buffer);
    Py_VISIT(((culi_span *)self)->type);
    return 0;
}

static void span_dealloc(PyObject *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(((culi_span *)self)->buffer);
    Py_XDECREF(((culi_span *)self)->type);
    culi_free(self);
}

static PyMemberDef span_members[] = {
    {"buffer", T_OBJECT, offsetof(culi_span, buffer), READONLY, NULL},
    {"type", T_OBJECT_EX, offsetof(culi_span, type), READONLY, NULL},
    {"count", T_ULONGLONG, offsetof(culi_span, raw.count), READONLY, NULL},
    {"read_only", T_BOOL, offsetof(culi_span, read_only), 0, NULL},
    {0},
};

static PyMethodDef span_methods[] = {
    CULI_VECTOR("view", span_view, "$self, type", "The same bytes, as another type."),
    {"_struct", span_bytes, METH_NOARGS, NULL},
    {0},
};

static PyObject *empty(PyObject *Py_UNUSED(module), CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"empty", "stream count type memory shareable label", 3, 3,
                                       .names = NULL};
    PyObject *given[6];
    uint64_t elements, nbytes;
    if (!culi_bind(&signature, args, count, keywords, given) ||
        !culi_number_from(given[1], 'Q', &elements) || !culi_expect(given[2], culi_element_type)) {
        return NULL;
    }
    if (__builtin_mul_overflow(elements, ((culi_element *)given[2])->size, &nbytes)) {
        return PyErr_Format(PyExc_OverflowError, "%S of %R are more than 2**64 bytes", given[1],
                            given[2]);
    }
    cul_buffer handle;
    if (!allocate(given[0], nbytes, &given[3], &handle)) {
        return NULL;
    }
    PyObject *buffer = culi_wrap_buffer(given[0], handle, nbytes);
    PyObject *span = buffer ? culi_new_span(buffer, given[2], 0, elements) : NULL;
    Py_XDECREF(buffer);
    return span;
}

static PyMethodDef functions[] = {
    CULI_VECTOR("empty", empty,
                "stream, count, type, *, memory='device', shareable=False, label=None",
                "A new buffer of `count` uninitialised elements."),
    {0},
};

bool culi_add_memory(PyObject *module) {
    PyType_Slot buffer[] = {{Py_tp_init, buffer_init},
                            {Py_tp_traverse, buffer_traverse},
                            {Py_tp_dealloc, buffer_dealloc},
                            {Py_tp_members, buffer_members},
                            {0}};
    PyType_Slot span[] = {{Py_tp_new, span_new},
                          {Py_tp_traverse, span_traverse},
                          {Py_tp_dealloc, span_dealloc},
                          {Py_mp_length, span_length},
                          {Py_mp_subscript, span_subscript},
                          {Py_tp_members, span_members},
                          {Py_tp_methods, span_methods},
                          {0}};
    return (culi_buffer_type = culi_add_type(module, "culvert._native.Buffer", sizeof(culi_buffer),
                                             buffer, culi_owned_type)) &&
           (culi_span_type =
                culi_add_type(module, "culvert._native.Span", sizeof(culi_span), span, NULL)) &&
           PyModule_AddFunctions(module, functions) == 0;
}
