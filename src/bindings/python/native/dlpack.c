/* The capsules in which DLPack tensors pass between Python libraries. */
#include "native.h"

#include <culvert/dlpack.h>

/* By whether the tensor is versioned. */
static const char *const names[] = {"dltensor", "dltensor_versioned"};
static const char *const used_names[] = {"used_dltensor", "used_dltensor_versioned"};

/* NULL, with no exception, unless it is a capsule that nobody has taken. */
static void *look_into(PyObject *capsule, bool *versioned) {
    *versioned = PyCapsule_IsValid(capsule, names[true]);
    return *versioned || PyCapsule_IsValid(capsule, names[false])
               ? PyCapsule_GetPointer(capsule, names[*versioned])
               : NULL;
}

static void delete_managed(void *managed, bool versioned) {
    Py_BEGIN_ALLOW_THREADS;
    if (versioned) {
        cul_dlpack_delete(managed);
    } else {
        cul_dlpack_delete_legacy(managed);
    }
    Py_END_ALLOW_THREADS;
}

static void delete_unused(PyObject *capsule) {
    bool versioned;
    void *managed = look_into(capsule, &versioned);
    if (managed && Py_IsInitialized()) {
        delete_managed(managed, versioned);
    }
}

static bool read_sizes(PyObject *given, int32_t rank, int64_t *sizes) {
    if (!culi_expect(given, &PyTuple_Type)) {
        return false;
    }
    if (Py_SIZE(given) != rank || rank > CUL_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "a tensor has up to %d axes, and a stride for each",
                     CUL_MAX_RANK);
        return false;
    }
    bool ok = true;
    for (int32_t axis = 0; ok && axis < rank; axis++) {
        ok = culi_number_from(PyTuple_GetItem(given, axis), 'q', (uint64_t *)&sizes[axis]);
    }
    return ok;
}

/* A Tensor's shape, strides and first element. */
static bool read_layout(PyObject *shape, PyObject *strides, PyObject *first, cul_tensor *tensor) {
    tensor->rank = (int32_t)Py_SIZE(shape);
    tensor->strided = strides != Py_None;
    return culi_number_from(first, 'Q', &tensor->first) &&
           read_sizes(shape, tensor->rank, tensor->shape) &&
           (!tensor->strided || read_sizes(strides, tensor->rank, tensor->strides));
}

static PyObject *export_tensor(PyObject *Py_UNUSED(module), PyObject *args) {
    cul_tensor tensor = {.size = sizeof tensor};
    cul_dlpack_type *type = &tensor.dlpack_type;
    PyObject *stream, *shape, *strides, *first;
    culi_span *span;
    long long consumer;
    int versioned;
    if (!PyArg_ParseTuple(args, "O!O!(BBH)O!OOLp", culi_stream_type, &stream, culi_span_type, &span,
                          &type->code, &type->bits, &type->lanes, &PyTuple_Type, &shape, &strides,
                          &first, &consumer, &versioned) ||
        !read_layout(shape, strides, first, &tensor)) {
        return NULL;
    }
    tensor.span = span->raw;
    tensor.read_only = span->read_only;
    const cul_stream on = {culi_handle(stream)};
    struct DLManagedTensorVersioned *current = NULL;
    struct DLManagedTensor *legacy = NULL;
    cul_status status;
    CULI_UNLOCKED(status, versioned ? cul_dlpack_export(on, &tensor, consumer, &current)
                                    : cul_dlpack_export_legacy(on, &tensor, consumer, &legacy));
    if (status != CUL_OK) {
        return culi_raise(status, NULL);
    }
    void *managed = versioned ? (void *)current : (void *)legacy;
    PyObject *capsule = PyCapsule_New(managed, names[versioned], delete_unused);
    if (!capsule) {
        delete_managed(managed, versioned);
    }
    return capsule;
}

static bool take(PyObject *stream, void *managed, bool versioned, cul_tensor *tensor) {
    const cul_stream on = {culi_handle(stream)};
    cul_status status;
    tensor->size = sizeof *tensor;
    CULI_UNLOCKED(status, versioned ? cul_dlpack_import(on, managed, tensor)
                                    : cul_dlpack_import_legacy(on, managed, tensor));
    return status == CUL_OK || culi_raise(status, NULL);
}

static bool take_from_capsule(PyObject *stream, PyObject *source, bool recording,
                              cul_tensor *tensor) {
    bool versioned;
    PyObject *capsule =
        CULI_APPLY(culi_provided.capsule_of, stream, source, recording ? Py_True : Py_False);
    if (!capsule) {
        return false;
    }
    void *managed = look_into(capsule, &versioned);
    bool taken = false;
    if (managed) {
        /* First, so that no other thread takes it too. */
        PyCapsule_SetName(capsule, used_names[versioned]);
        if (!(taken = take(stream, managed, versioned, tensor))) {
            PyCapsule_SetName(capsule, names[versioned]);
        }
    } else {
        PyErr_SetString(PyExc_TypeError, "__dlpack__ gave no unused DLPack capsule");
    }
    Py_DECREF(capsule);
    return taken;
}

static bool take_from(PyObject *stream, PyObject *source, cul_tensor *tensor) {
    bool recording;
    struct DLManagedTensorVersioned *managed = NULL;
    const bool ok =
        culi_is_recording(stream, &recording) && culi_exchange(stream, source, recording, &managed);
    if (!managed) {
        return ok && take_from_capsule(stream, source, recording, tensor);
    }
    if (ok && take(stream, managed, true, tensor)) {
        return true;
    }
    /* The producer's deleter may run Python code. */
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    delete_managed(managed, true);
    PyErr_Restore(type, value, traceback);
    return false;
}

static PyObject *type_of(const cul_tensor *tensor) {
    const cul_dlpack_type theirs = tensor->dlpack_type;
    if (tensor->span.type == CUL_STRUCT) {
        return PyObject_CallFunction(culi_provided.opaque_type, "I(iii)", tensor->span.element_size,
                                     theirs.code, theirs.bits, theirs.lanes);
    }
    PyObject *code = PyLong_FromLong(tensor->span.type);
    PyObject *type = code ? PyObject_GetItem(culi_provided.BY_CODE, code) : NULL;
    Py_XDECREF(code);
    return type;
}

static PyObject *span_of(PyObject *stream, const cul_tensor *tensor) {
    const cul_span *found = &tensor->span;
    PyObject *buffer = culi_wrap_buffer(stream, found->buffer, found->count * found->element_size);
    PyObject *type = buffer ? type_of(tensor) : NULL;
    PyObject *span = type ? culi_new_span(buffer, type, found->offset, found->count) : NULL;
    if (span) {
        ((culi_span *)span)->read_only = tensor->read_only;
    }
    Py_XDECREF(type);
    Py_XDECREF(buffer);
    return span;
}

static PyObject *tuple_of(const int64_t *sizes, int32_t rank) {
    PyObject *tuple = PyTuple_New(rank);
    for (int32_t axis = 0; tuple && axis < rank; axis++) {
        PyObject *size = PyLong_FromLongLong(sizes[axis]);
        if (!size || PyTuple_SetItem(tuple, axis, size) < 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

static PyObject *strides_of(const cul_tensor *tensor) {
    return tensor->strided ? tuple_of(tensor->strides, tensor->rank) : Py_NewRef(Py_None);
}

static PyObject *flatten(culi_span *span, const cul_tensor *tensor) {
    uint64_t count = 1;
    bool contiguous = true, fits = true, empty = false;
    for (int32_t axis = tensor->rank - 1; axis >= 0; axis--) {
        const int64_t size = tensor->shape[axis];
        contiguous &= !tensor->strided || size == 1 || (uint64_t)tensor->strides[axis] == count;
        fits &= size >= 0 && !__builtin_mul_overflow(count, size, &count);
        empty |= size == 0;
    }
    fits = fits && tensor->first <= span->raw.count && count <= span->raw.count - tensor->first;
    if (fits && (contiguous || empty)) {
        return count == span->raw.count ? Py_NewRef((PyObject *)span)
                                        : culi_derive(span, span->type, tensor->first, count);
    }
    PyObject *shape = tuple_of(tensor->shape, tensor->rank), *strides = strides_of(tensor);
    if (shape && strides && !contiguous) {
        PyErr_Format(PyExc_ValueError, "a tensor of shape %R and strides %R is not contiguous",
                     shape, strides);
    } else if (shape && strides) {
        PyErr_Format(PyExc_ValueError, "a tensor of shape %R does not fit in %R", shape, span);
    }
    Py_XDECREF(shape);
    Py_XDECREF(strides);
    return NULL;
}

static PyObject *flatten_tensor(PyObject *Py_UNUSED(module), PyObject *args) {
    cul_tensor tensor;
    PyObject *shape, *strides, *first;
    culi_span *span;
    return PyArg_ParseTuple(args, "O!O!OO", culi_span_type, &span, &PyTuple_Type, &shape, &strides,
                            &first) &&
                   read_layout(shape, strides, first, &tensor)
               ? flatten(span, &tensor)
               : NULL;
}

PyObject *culi_import(PyObject *stream, PyObject *source, bool flat) {
    cul_tensor tensor;
    PyObject *span = take_from(stream, source, &tensor) ? span_of(stream, &tensor) : NULL;
    if (!span) {
        return NULL;
    }
    PyObject *result =
        flat ? flatten((culi_span *)span, &tensor)
             : PyObject_CallFunction(culi_provided.Tensor, "ONNK", span,
                                     tuple_of(tensor.shape, tensor.rank), strides_of(&tensor),
                                     (unsigned long long)tensor.first);
    Py_DECREF(span);
    return result;
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(module), CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"from_dlpack", "stream source", 2, 2, .names = NULL};
    PyObject *given[2];
    return culi_bind(&signature, args, count, keywords, given) &&
                   culi_expect(given[0], culi_stream_type)
               ? culi_import(given[0], given[1], false)
               : NULL;
}

static PyMethodDef functions[] = {
    {"export", export_tensor, METH_VARARGS, NULL},
    {"flatten", flatten_tensor, METH_VARARGS, NULL},
    CULI_VECTOR("from_dlpack", from_dlpack, "stream, source",
                "Another library's tensor, with no copy. Later work on `stream` waits for its "
                "producer's.\nThe memory stays alive until the result, and all work that used it, "
                "are gone."),
    {0},
};

bool culi_add_dlpack(PyObject *module) {
    return PyModule_AddFunctions(module, functions) == 0;
}
