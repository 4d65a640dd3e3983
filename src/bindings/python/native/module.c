/* The module itself, and what its parts share: failures, arguments and the making of types. */
#include "native.h"

struct culi_provided culi_provided;
struct culi_names culi_names;

PyObject *culi_raise(cul_status status, PyObject *log) {
    char text[CUL_MESSAGE_SIZE] = "";
    /* An answer leaves an earlier failure's message in place. */
    if (!cul_status_is_answer(status)) {
        cul_last_message(text, sizeof text);
    }
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject *error =
        PyObject_CallFunction(culi_provided.from_status, log ? "iNO" : "iN", status, message, log);
    if (error) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
        Py_DECREF(error);
    }
    return NULL;
}

PyObject *culi_refuse(const char *format, PyObject *given) {
    PyObject *name = PyType_GetName(Py_TYPE(given));
    if (name) {
        PyErr_Format(PyExc_TypeError, format, name);
        Py_DECREF(name);
    }
    return NULL;
}

bool culi_expect(PyObject *given, PyTypeObject *type) {
    if (PyObject_TypeCheck(given, type)) {
        return true;
    }
    PyObject *wanted = PyType_GetName(type), *found = PyType_GetName(Py_TYPE(given));
    if (wanted && found) {
        PyErr_Format(PyExc_TypeError, "expected a %U, not %U", wanted, found);
    }
    Py_XDECREF(wanted);
    Py_XDECREF(found);
    return false;
}

static PyObject *split_names(const char *spelling) {
    PyObject *text = PyUnicode_FromString(spelling);
    PyObject *words = text ? PyUnicode_Split(text, NULL, -1) : NULL;
    PyObject *names = words ? PyTuple_New(PyList_Size(words)) : NULL;
    for (Py_ssize_t i = 0; names && i < PyList_Size(words); i++) {
        PyObject *name = Py_NewRef(PyList_GetItem(words, i));
        PyUnicode_InternInPlace(&name);
        PyTuple_SetItem(names, i, name);
    }
    Py_XDECREF(words);
    Py_XDECREF(text);
    return names;
}

/* `total` if there is none. A keyword in source code is interned, as the names are. */
static Py_ssize_t index_of(PyObject *keyword, PyObject *names, Py_ssize_t total) {
    for (Py_ssize_t i = 0; i < total; i++) {
        if (PyTuple_GetItem(names, i) == keyword) {
            return i;
        }
    }
    Py_ssize_t i = 0;
    while (i < total && PyUnicode_Compare(PyTuple_GetItem(names, i), keyword) != 0) {
        i++;
    }
    return i;
}

bool culi_bind(culi_signature *signature, CULI_VECTOR_PARAMETERS, PyObject **bound) {
    if (!signature->names && !(signature->names = split_names(signature->spelling))) {
        return false;
    }
    const char *function = signature->function;
    if (count > signature->positional && !signature->variadic) {
        PyErr_Format(PyExc_TypeError, "%s() takes %zd positional arguments, but %zd were given",
                     function, signature->positional, count);
        return false;
    }
    const Py_ssize_t total = Py_SIZE(signature->names);
    for (Py_ssize_t i = 0; i < total; i++) {
        bound[i] = i < count && i < signature->positional ? args[i] : NULL;
    }
    for (Py_ssize_t k = 0; keywords && k < Py_SIZE(keywords); k++) {
        PyObject *keyword = PyTuple_GetItem(keywords, k);
        const Py_ssize_t i = index_of(keyword, signature->names, total);
        if (i >= total || bound[i]) {
            PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", function,
                         i >= total ? "an unexpected keyword" : "multiple values for", keyword);
            return false;
        }
        bound[i] = args[count + k];
    }
    for (Py_ssize_t i = count; i < signature->required && i < total; i++) {
        if (!bound[i]) {
            PyErr_Format(PyExc_TypeError, "%s() is missing the argument %R", function,
                         PyTuple_GetItem(signature->names, i));
            return false;
        }
    }
    return true;
}

bool culi_read_label(PyObject *label, PyObject **holder, const char **text) {
    const bool given = label && label != Py_None;
    *holder = given ? CULI_APPLY(culi_provided.text, label) : NULL;
    *text = *holder ? PyBytes_AsString(*holder) : NULL;
    return !given || *holder;
}

PyTypeObject *culi_add_type(PyObject *module, const char *name, size_t size, PyType_Slot *slots,
                            PyTypeObject *base) {
    PyType_Spec spec = {name, (int)size, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
    for (const PyType_Slot *slot = slots; slot->slot; slot++) {
        spec.flags |= slot->slot == Py_tp_traverse ? Py_TPFLAGS_HAVE_GC : 0;
    }
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpecWithBases(&spec, (PyObject *)base);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

void culi_free(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *provide(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args), PyObject *given) {
#define TAKE(name)                                                                                 \
    if (given && PyDict_GetItemString(given, #name)) {                                             \
        culi_assign(&culi_provided.name, PyDict_GetItemString(given, #name));                      \
    }
    CULI_PROVIDED(TAKE)
    return Py_NewRef(Py_None);
}

static PyObject *size_of(PyObject *Py_UNUSED(module), PyObject *args) {
    int letter;
    return PyArg_ParseTuple(args, "C", &letter) ? PyLong_FromSize_t(culi_number_size((char)letter))
                                                : NULL;
}

/* On a thread of C's, each call into Python makes a thread state and frees it again, which takes
 * several times as long as the call. A state that is kept lasts until the interpreter exits, and
 * the driver may start a thread for each context, so only the first few threads keep theirs. */
static PyObject *keep_thread_state(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    static _Thread_local bool kept;
    static int allowance = 16;
    if (!kept && allowance > 0) {
        kept = true;
        allowance--;
        (void)PyGILState_Ensure();
    }
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"keep_thread_state", keep_thread_state, METH_NOARGS, NULL},
    {"size_of", size_of, METH_VARARGS, NULL},
    {"provide", CULI_METHOD(provide), METH_VARARGS | METH_KEYWORDS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "culvert._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
#define INTERN(name) (culi_names.name = PyUnicode_InternFromString(#name)) &&
    PyObject *module = PyModule_Create(&definition);
    if (module && CULI_NAMES(INTERN) culi_add_function(module) && culi_add_owned(module) &&
        culi_add_element(module) && culi_add_memory(module) && culi_add_stream(module) &&
        culi_add_use(module) && culi_add_copy(module) && culi_add_launch(module) &&
        culi_add_dlpack(module)) {
        return module;
    }
    Py_XDECREF(module);
    return NULL;
}
