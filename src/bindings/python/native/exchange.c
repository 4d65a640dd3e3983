/* DLPack's C interface, which PyTorch has from 2.10. Its __dlpack__ takes longer than a launch. */
#include "native.h"

#include <culvert/dlpack.h>
#include <culvert/stream.h>

enum { MAJOR_VERSION = 1, DEVICE_CUDA = 2, TYPE_COMPLEX = 5 };

/* DLPackExchangeAPI. */
typedef struct exchange_api {
    uint32_t major, minor;
    void *older, *allocate;
    int (*from_object)(void *object, struct DLManagedTensorVersioned **managed);
    void *to_object, *view_object;
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} exchange_api;

/* How a DLManagedTensorVersioned begins. */
typedef struct tensor_head {
    uint32_t major, minor;
    void *owner, *deleter;
    uint64_t flags;
    void *data;
    int32_t device_type, device_id, rank;
    cul_dlpack_type type;
} tensor_head;

static const exchange_api *api_of(PyObject *source) {
    if (!PyObject_HasAttr(source, culi_names.__dlpack_c_exchange_api__)) {
        return NULL;
    }
    PyObject *capsule =
        PyObject_GetAttr((PyObject *)Py_TYPE(source), culi_names.__dlpack_c_exchange_api__);
    const exchange_api *api = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    PyErr_Clear();
    return api && api->major == MAJOR_VERSION && api->current_stream ? api : NULL;
}

static bool requires_grad(PyObject *source) {
    PyObject *flag = PyObject_GetAttr(source, culi_names.requires_grad);
    const bool required = flag == Py_True;
    Py_XDECREF(flag);
    PyErr_Clear();
    return required;
}

static cul_status follow(cul_device device, cul_stream stream, void *native) {
    cul_stream producer;
    CUL_TRY(cul_stream_borrow(device, native, &producer));
    const cul_status status = cul_stream_wait_stream(stream, producer);
    const cul_status released = cul_stream_release(producer);
    return status != CUL_OK ? status : released;
}

static bool order(PyObject *stream, const exchange_api *api, const tensor_head *head) {
    void *theirs = NULL;
    uint64_t ours;
    PyObject *value = PyObject_GetAttr(stream, culi_names._dlpack_value);
    const bool ok = value && culi_number_from(value, 'P', &ours) &&
                    api->current_stream(head->device_type, head->device_id, &theirs) == 0;
    Py_XDECREF(value);
    if (!ok || ours == (theirs ? (uintptr_t)theirs : CUL_DLPACK_LEGACY)) {
        return ok;
    }
    const cul_device device = {((culi_owned *)stream)->device->handle};
    const cul_stream consumer = {culi_handle(stream)};
    cul_status status;
    CULI_UNLOCKED(status, follow(device, consumer, theirs));
    return status == CUL_OK || culi_raise(status, NULL);
}

bool culi_exchange(PyObject *stream, PyObject *source, bool recording,
                   struct DLManagedTensorVersioned **managed) {
    /* This interface skips the refusals of PyTorch's __dlpack__: of a tensor that autograd follows,
     * and of a complex one whose conjugation is pending. */
    const exchange_api *api = api_of(source);
    if (!api || requires_grad(source) || api->from_object(source, managed) != 0) {
        PyErr_Clear();
        *managed = NULL;
        return true;
    }
    const tensor_head *head = (const tensor_head *)*managed;
    if (head->major != MAJOR_VERSION || head->device_type != DEVICE_CUDA ||
        head->type.code == TYPE_COMPLEX) {
        cul_dlpack_delete(*managed);
        *managed = NULL;
        return true;
    }
    /* A capture cannot wait for work outside it. */
    return recording || order(stream, api, head);
}
