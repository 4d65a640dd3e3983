/* A launch's shape and arguments. */
#include "native.h"

#include <culvert/launch.h>

#define SHAPE_NAMES "items grid block cluster shared_bytes cooperative"
enum { ITEMS, GRID, BLOCK, CLUSTER, SHARED_BYTES, COOPERATIVE, SHAPE_FIELDS };

/* Longer lists of arguments are allocated. */
enum { USUAL_ARGUMENTS = 24 };

static bool read_dimensions(PyObject *given, cul_dim3 *dimensions) {
    if (!given) {
        return true;
    }
    const bool several = !PyLong_CheckExact(given) && PyTuple_Check(given);
    const Py_ssize_t count = several ? PyTuple_Size(given) : 1;
    if (count < 1 || count > 3) {
        PyErr_Format(PyExc_ValueError, "%R has not one, two or three dimensions", given);
        return false;
    }
    uint64_t sizes[3] = {0};
    bool empty = false;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!culi_number_from(several ? PyTuple_GetItem(given, i) : given, 'Q', &sizes[i])) {
            return false;
        }
        empty |= sizes[i] == 0;
    }
    /* In C a zero y or z means one, where here it means that there is nothing to run. */
    *dimensions = empty ? (cul_dim3){0} : (cul_dim3){sizes[0], sizes[1], sizes[2]};
    return true;
}

static bool read_shape(PyObject *const given[SHAPE_FIELDS], cul_launch_config *config) {
    PyObject *items = given[ITEMS] == Py_None ? NULL : given[ITEMS];
    PyObject *grid = given[GRID] == Py_None ? NULL : given[GRID];
    if (!items == !grid) {
        PyErr_SetString(PyExc_TypeError, "a launch takes either `items`, or `grid` and `block`");
        return false;
    }
    uint64_t cooperative = 0;
    *config = cul_items(0);
    const bool ok =
        (!items || culi_number_from(items, 'Q', &config->items)) &&
        read_dimensions(grid, &config->grid) && read_dimensions(given[BLOCK], &config->block) &&
        read_dimensions(given[CLUSTER], &config->cluster) &&
        (!given[SHARED_BYTES] ||
         culi_number_from(given[SHARED_BYTES], 'Q', &config->shared_bytes)) &&
        (!given[COOPERATIVE] || culi_number_from(given[COOPERATIVE], '?', &cooperative));
    config->cooperative = cooperative;
    return ok;
}

/* Returns what `argument` points into. */
static PyObject *read_argument(PyObject *user, PyObject *given, cul_argument *argument) {
    static const void *const null_pointer = NULL;
    if (given == Py_None) {
        *argument =
            (cul_argument){(const void *)&null_pointer, sizeof null_pointer, CUL_ARGUMENT_VALUE};
        return Py_NewRef(given);
    }
    if (Py_IS_TYPE(given, culi_scalar_type)) {
        *argument = (cul_argument){((culi_scalar *)given)->bytes, (size_t)Py_SIZE(given),
                                   CUL_ARGUMENT_VALUE};
        return Py_NewRef(given);
    }
    if (PyObject_TypeCheck(given, culi_span_type) || PyObject_TypeCheck(given, culi_buffer_type) ||
        PyObject_HasAttr(given, culi_names.__dlpack_device__)) {
        culi_span *span = culi_as_span(user, given, false);
        *argument = (cul_argument){span ? &span->raw : NULL, sizeof(cul_span), CUL_ARGUMENT_SPAN};
        return (PyObject *)span;
    }
    if (!PyObject_CheckBuffer(given)) {
        return culi_refuse("a kernel cannot take a bare %U; give a number its C type, as in "
                           "culvert.i32(5) or culvert.f32(0.5)",
                           given);
    }
    PyObject *bytes = PyBytes_FromObject(given);
    if (bytes) {
        *argument =
            (cul_argument){PyBytes_AsString(bytes), (size_t)Py_SIZE(bytes), CUL_ARGUMENT_VALUE};
    }
    return bytes;
}

/* Returns a tuple of all that `arguments` point into. */
static PyObject *read_arguments(PyObject *user, PyObject *const *given, Py_ssize_t count,
                                cul_argument *arguments) {
    PyObject *held = PyTuple_New(count);
    for (Py_ssize_t i = 0; held && i < count; i++) {
        PyObject *holder = read_argument(user, given[i], &arguments[i]);
        if (!holder || PyTuple_SetItem(held, i, holder) < 0) {
            Py_CLEAR(held);
        }
    }
    return held;
}

static PyObject *launch(PyObject *Py_UNUSED(module), CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"launch", "stream kernel " SHAPE_NAMES, 2, 2,
                                       .variadic = true};
    PyObject *named[2 + SHAPE_FIELDS];
    cul_launch_config config;
    if (!culi_bind(&signature, args, count, keywords, named) ||
        !culi_expect(named[0], culi_stream_type) || !read_shape(named + 2, &config)) {
        return NULL;
    }
    if (!PyObject_TypeCheck(named[1], culi_owned_type)) {
        return culi_refuse("expected a Kernel, not %U", named[1]);
    }
    const size_t given = count > 2 ? (size_t)count - 2 : 0;
    cul_argument usual[USUAL_ARGUMENTS];
    cul_argument *arguments = given > USUAL_ARGUMENTS ? PyMem_Calloc(given, sizeof *usual) : usual;
    PyObject *held =
        arguments ? read_arguments(named[0], args + count - given, (Py_ssize_t)given, arguments)
                  : PyErr_NoMemory();
    PyObject *result = NULL;
    if (held) {
        const cul_stream stream = {culi_handle(named[0])};
        const cul_kernel kernel = {culi_handle(named[1])};
        cul_status status;
        CULI_UNLOCKED(status, cul_launch(stream, kernel, &config, arguments, given));
        result = culi_none_or_raise(status);
        Py_DECREF(held);
    }
    if (arguments != usual) {
        PyMem_Free(arguments);
    }
    return result;
}

static PyObject *pack_shape(PyObject *Py_UNUSED(module), CULI_VECTOR_PARAMETERS) {
    static culi_signature signature = {"launch", SHAPE_NAMES, 0, 0, .names = NULL};
    PyObject *named[SHAPE_FIELDS];
    cul_launch_config config;
    return culi_bind(&signature, args, count, keywords, named) && read_shape(named, &config)
               ? PyBytes_FromStringAndSize((const char *)&config, sizeof config)
               : NULL;
}

static PyObject *pack_arguments(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t count) {
    if (count < 1 || !PyObject_TypeCheck(args[0], culi_owned_type)) {
        return PyErr_Format(PyExc_TypeError, "pack_arguments() takes a graph first");
    }
    const Py_ssize_t given = count - 1;
    PyObject *packed = PyBytes_FromStringAndSize(NULL, given * (Py_ssize_t)sizeof(cul_argument));
    if (!packed) {
        return NULL;
    }
    cul_argument *arguments = (void *)PyBytes_AsString(packed);
    return Py_BuildValue("NN", packed, read_arguments(args[0], args + 1, given, arguments));
}

static PyMethodDef functions[] = {
    CULI_VECTOR("launch", launch,
                "stream, kernel, *arguments, items=None, grid=None, block=0, cluster=0, "
                "shared_bytes=0, cooperative=False",
                "Queues a kernel, after checking its shape and the number and sizes of its "
                "arguments.\n\n"
                "Give `items`, for at least that many threads along x; or else `grid` and `block`."
                "\nA span, a buffer or a DLPack tensor is passed as its address, and None as a "
                "null pointer.\nAny other argument is passed as its bytes: culvert.f32(0.5), a "
                "NumPy scalar or a ctypes object."),
    CULI_VECTOR("pack_shape", pack_shape, "**shape", ""),
    {"pack_arguments", CULI_METHOD(pack_arguments), METH_FASTCALL, NULL},
    {0},
};

bool culi_add_launch(PyObject *module) {
    return PyModule_AddFunctions(module, functions) == 0;
}
