/* culvert._native: the calls of the raw layer, and the parts of the classes that run in loops.
 *
 * What is rare stays in Python, which hands it over with provide(). A function that returns a
 * pointer or a bool has raised an exception when that is NULL or false. */
#ifndef CULVERT_PYTHON_NATIVE_H
#define CULVERT_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <culvert/span.h>
#include <stdio.h>
#include <string.h>

/* module.c */

#define CULI_PROVIDED(X)                                                                           \
    X(BY_CODE)                                                                                     \
    X(Buffer)                                                                                      \
    X(CData)                                                                                       \
    X(Error)                                                                                       \
    X(Event)                                                                                       \
    X(InvalidHandleError)                                                                          \
    X(MEMORY_KINDS)                                                                                \
    X(CArgument)                                                                                   \
    X(CPointer)                                                                                    \
    X(Span)                                                                                        \
    X(Stream)                                                                                      \
    X(Tensor)                                                                                      \
    X(address_of)                                                                                  \
    X(memory_kind)                                                                                 \
    X(capsule_of)                                                                                  \
    X(check_format)                                                                                \
    X(from_status)                                                                                 \
    X(nanoseconds)                                                                                 \
    X(opaque_type)                                                                                 \
    X(Pitched)                                                                                     \
    X(text)

#define CULI_NAMES(X)                                                                              \
    X(__dlpack_c_exchange_api__)                                                                   \
    X(__dlpack_device__)                                                                           \
    X(_dlpack_value)                                                                               \
    X(_pack)                                                                                       \
    X(_release)                                                                                    \
    X(_type_)                                                                                      \
    X(buffer)                                                                                      \
    X(close)                                                                                       \
    X(flat)                                                                                        \
    X(note)                                                                                        \
    X(open)                                                                                        \
    X(raw)                                                                                         \
    X(requires_grad)                                                                               \
    X(span)                                                                                        \
    X(type)

#define CULI_FIELD(name) PyObject *name;

extern struct culi_provided {
    CULI_PROVIDED(CULI_FIELD)
} culi_provided;

extern struct culi_names {
    CULI_NAMES(CULI_FIELD)
} culi_names;

#define CULI_APPLY(function, ...) PyObject_CallFunctionObjArgs(function, __VA_ARGS__, NULL)
#define CULI_SEND(object, name) PyObject_CallMethodObjArgs(object, culi_names.name, NULL)

#define CULI_VECTOR_PARAMETERS PyObject *const *args, Py_ssize_t count, PyObject *keywords
#define CULI_METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define CULI_VECTOR(name, function, parameters, doc)                                               \
    {name, CULI_METHOD(function), METH_FASTCALL | METH_KEYWORDS,                                   \
     name "(" parameters ")\n--\n\n" doc}

/* Sets `status` to a call of the library, while other threads run: the call may wait for work that
 * waits for a Python function. */
#define CULI_UNLOCKED(status, call)                                                                \
    do {                                                                                           \
        PyThreadState *const thread = PyEval_SaveThread();                                         \
        (status) = (call);                                                                         \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

/* Raises the failure of this thread's last call, and returns NULL. `log` may be NULL. */
PyObject *culi_raise(cul_status status, PyObject *log);

static inline PyObject *culi_none_or_raise(cul_status status) {
    return status == CUL_OK ? Py_NewRef(Py_None) : culi_raise(status, NULL);
}

/* Raises TypeError and returns NULL. The format's one %U is the name of the object's type. */
PyObject *culi_refuse(const char *format, PyObject *given);
bool culi_expect(PyObject *given, PyTypeObject *type);

typedef struct culi_signature {
    const char *function;
    /* The parameters' names, between spaces. */
    const char *spelling;
    Py_ssize_t required, positional;
    /* As a tuple, which the first call makes from `spelling`. */
    PyObject *names;
    /* Whether it takes further positional arguments, which are not bound. */
    bool variadic;
} culi_signature;

/* Gives each parameter its argument, borrowed, or NULL. */
bool culi_bind(culi_signature *signature, CULI_VECTOR_PARAMETERS, PyObject **bound);

/* `holder` gets a new reference that owns `text`. Both are NULL if `label` is None or NULL. */
bool culi_read_label(PyObject *label, PyObject **holder, const char **text);

PyTypeObject *culi_add_type(PyObject *module, const char *name, size_t size, PyType_Slot *slots,
                            PyTypeObject *base);
/* The last step of a tp_dealloc. */
void culi_free(PyObject *self);

/* number.c. A letter is the struct module's, where 'P' is an address. */

/* Zero for a letter that is not handled. */
size_t culi_number_size(char letter);
/* Checks the range. An integer fills the cell, and a float is in its low bytes. */
bool culi_number_from(PyObject *given, char letter, uint64_t *cell);
/* Reads only the letter's own bytes. 'z' is a C string. */
PyObject *culi_number_to(uint64_t cell, char letter);

/* owned.c */

typedef struct culi_owned {
    PyObject_HEAD uint64_t handle;
    /* NULL for a device or an image. */
    struct culi_owned *device;
    /* The Recording that buffers are noted in, if it is open. May be NULL. */
    PyObject *recording;
    /* Set where close() is known to do no more than this, so that a finalizer can skip Python. */
    cul_status (*release)(uint64_t handle);
} culi_owned;

extern PyTypeObject *culi_owned_type;

int culi_owned_traverse(PyObject *self, visitproc visit, void *arg);
void culi_owned_dealloc(PyObject *self);
bool culi_add_owned(PyObject *module);

static inline uint64_t culi_handle(PyObject *owned) {
    return ((culi_owned *)owned)->handle;
}

/* `value` may be NULL. */
static inline void culi_assign(PyObject **field, PyObject *value) {
    PyObject *old = *field;
    *field = Py_XNewRef(value);
    Py_XDECREF(old);
}

static inline void culi_own(PyObject *owned, PyObject *device, uint64_t handle) {
    ((culi_owned *)owned)->handle = handle;
    culi_assign((PyObject **)&((culi_owned *)owned)->device, device);
}

/* element.c */

typedef struct culi_element {
    PyObject_HEAD PyObject *name;
    cul_type code;
    uint32_t size;
    /* Zero if Python packs its values. */
    char letter;
} culi_element;

typedef struct culi_scalar {
    PyObject_VAR_HEAD _Alignas(16) char bytes[];
} culi_scalar;

extern PyTypeObject *culi_element_type, *culi_scalar_type;

bool culi_add_element(PyObject *module);

/* memory.c */

typedef struct culi_buffer {
    culi_owned owned;
    uint64_t nbytes;
    /* The stream that used it last, which an export has to follow. May be NULL. */
    PyObject *stream;
} culi_buffer;

typedef struct culi_span {
    PyObject_HEAD cul_span raw;
    /* NULL at a bare address. */
    PyObject *buffer;
    PyObject *type;
    bool read_only;
} culi_span;

extern PyTypeObject *culi_buffer_type, *culi_span_type;

/* Takes over `handle`, even if it fails. */
PyObject *culi_wrap_buffer(PyObject *stream, cul_buffer handle, uint64_t nbytes);
PyObject *culi_new_span(PyObject *buffer, PyObject *type, uint64_t offset, uint64_t count);
/* `count` elements of `type`, from the span's own element `first`. */
PyObject *culi_derive(const culi_span *span, PyObject *type, uint64_t first, uint64_t count);
bool culi_add_memory(PyObject *module);

/* use.c */

/* Sets `open` to whether the object has a Recording that is. */
bool culi_is_recording(PyObject *owned, bool *open);
/* Notes that a stream or a graph uses a buffer. */
bool culi_use(PyObject *user, PyObject *buffer);
/* Likewise for each buffer in a Recording. */
bool culi_use_recorded(PyObject *user, PyObject *recording);
/* The Span of anything that stands for one, as used by `user`. */
culi_span *culi_as_span(PyObject *user, PyObject *given, bool written);
bool culi_add_use(PyObject *module);

/* stream.c */

extern PyTypeObject *culi_stream_type;

bool culi_add_stream(PyObject *module);

/* dlpack.c */

/* A Tensor, or if `flat` its Span. */
PyObject *culi_import(PyObject *stream, PyObject *source, bool flat);
bool culi_add_dlpack(PyObject *module);

/* exchange.c */

struct DLManagedTensorVersioned;

/* Gets a tensor through DLPack's C interface, and orders `stream` after its producer's. Leaves
 * `managed` NULL if __dlpack__ has to be asked instead. The caller deletes it, even on failure. */
bool culi_exchange(PyObject *stream, PyObject *source, bool recording,
                   struct DLManagedTensorVersioned **managed);

/* parameter.c */

/* Checks that host memory is contiguous, and that the call may write to it if it will. */
bool culi_check_host(PyObject *given, const Py_buffer *view, bool written);

/* copy.c, function.c, launch.c */

bool culi_add_copy(PyObject *module);
bool culi_add_function(PyObject *module);
bool culi_add_launch(PyObject *module);

#endif
