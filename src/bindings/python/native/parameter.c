#include "parameter.h"

static bool is_address(PyObject *given) {
    return given == Py_None || PyLong_Check(given) ||
           Py_IS_TYPE(given, (PyTypeObject *)culi_provided.CArgument) ||
           PyObject_TypeCheck(given, (PyTypeObject *)culi_provided.CPointer);
}

/* A value such as culvert.f32(0.5) counts as one. */
static bool is_ctypes(PyObject *given) {
    return Py_IS_TYPE(given, culi_scalar_type) ||
           PyObject_TypeCheck(given, (PyTypeObject *)culi_provided.CData);
}

/* The slot holds the memory in place until the call is over. */
static bool point_to(culi_slot *slot, PyObject *given) {
    if (PyObject_GetBuffer(given, &slot->view, PyBUF_STRIDES) < 0) {
        slot->view.obj = NULL;
        return false;
    }
    slot->cell = (uintptr_t)slot->view.buf;
    return true;
}

/* Likewise for a new reference, which may be NULL. */
static bool point_to_new(culi_slot *slot, PyObject *made) {
    const bool ok = made && point_to(slot, made);
    Py_XDECREF(made);
    return ok;
}

bool culi_check_host(PyObject *given, const Py_buffer *view, bool written) {
    if (!PyBuffer_IsContiguous(view, 'C')) {
        PyErr_SetString(PyExc_ValueError, "the memory is not contiguous in row-major order");
        return false;
    }
    return !written || !view->readonly ||
           culi_refuse("the call writes to this memory, but the %U is read-only", given);
}

static bool memory(culi_slot *slot, PyObject *given, uint64_t count, size_t size, bool written) {
    if (is_address(given)) {
        return culi_number_from(given, 'P', &slot->cell);
    }
    if (!point_to(slot, given)) {
        return false;
    }
    unsigned long long needed;
    if (__builtin_mul_overflow(count, size, &needed)) {
        needed = UINT64_MAX;
    }
    if (needed > (uint64_t)slot->view.len) {
        PyErr_Format(PyExc_ValueError, "the call takes %llu bytes, but this memory has %zd", needed,
                     slot->view.len);
        return false;
    }
    return culi_check_host(given, &slot->view, written);
}

static bool kept(culi_slot *slot, PyObject *given) {
    if (is_address(given)) {
        return culi_number_from(given, 'P', &slot->cell);
    }
    return is_ctypes(given) ? point_to(slot, given)
                            : culi_refuse("this memory is used after the call returns, so pass an "
                                          "address or a ctypes object, and keep it alive; not a %U",
                                          given) != NULL;
}

static bool reference(culi_slot *slot, PyObject *given, PyTypeObject *type) {
    if (given == Py_None || PyLong_CheckExact(given)) {
        return culi_number_from(given, 'P', &slot->cell);
    }
    if (PyObject_TypeCheck(given, type)) {
        return point_to(slot, given);
    }
    /* A ctypes pointer or array. */
    PyObject *target = PyObject_GetAttr(given, culi_names._type_);
    const bool points = target == (PyObject *)type;
    Py_XDECREF(target);
    PyErr_Clear();
    return points ? culi_number_from(given, 'P', &slot->cell) : culi_expect(given, type);
}

/* Among pointers, a ctypes object stands for its address. */
static bool item_from(PyObject *item, char letter, uint64_t *cell) {
    if (letter != 'P' || !is_ctypes(item)) {
        return culi_number_from(item, letter, cell);
    }
    culi_slot slot;
    if (!point_to(&slot, item)) {
        return false;
    }
    *cell = slot.cell;
    PyBuffer_Release(&slot.view);
    return true;
}

static PyObject *pack_items(PyObject *items, char letter) {
    const size_t size = culi_number_size(letter), count = (size_t)Py_SIZE(items);
    PyObject *packed = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * size));
    char *bytes = packed ? PyBytes_AsString(packed) : NULL;
    for (size_t i = 0; bytes && i < count; i++) {
        uint64_t cell;
        if (!item_from(PyTuple_GetItem(items, (Py_ssize_t)i), letter, &cell)) {
            Py_DECREF(packed);
            return NULL;
        }
        memcpy(bytes + i * size, &cell, size);
    }
    return packed;
}

static bool items(const culi_parameter *parameter, culi_slot *slot, PyObject *given,
                  uint64_t count) {
    if (PyLong_CheckExact(given) ||
        !(PyList_Check(given) || PyTuple_Check(given) || PyRange_Check(given))) {
        return memory(slot, given, count, (size_t)parameter->size, false);
    }
    /* Another thread may change a list, and so free what the array points to. */
    if (!(slot->held = PySequence_Tuple(given))) {
        return false;
    }
    const Py_ssize_t length = Py_SIZE(slot->held);
    if ((uint64_t)length < count) {
        PyErr_Format(PyExc_ValueError, "the call takes %llu items, but %zd were given",
                     (unsigned long long)count, length);
        return false;
    }
    return length == 0 || point_to_new(slot, parameter->helper == Py_None
                                                 ? pack_items(slot->held, (char)parameter->letter)
                                                 : CULI_APPLY(parameter->helper, slot->held));
}

static bool text(culi_slot *slot, PyObject *given) {
    Py_ssize_t length;
    const char *plain =
        PyUnicode_CheckExact(given) ? PyUnicode_AsUTF8AndSize(given, &length) : NULL;
    slot->cell = (uintptr_t)plain;
    if (given == Py_None || (plain && strlen(plain) == (size_t)length)) {
        return true;
    }
    PyErr_Clear();
    return point_to_new(slot, CULI_APPLY(culi_provided.text, given));
}

/* A bytearray has a zero after its last byte. */
static bool room_for_text(culi_slot *slot, uint64_t count) {
    const Py_ssize_t size = count < PY_SSIZE_T_MAX ? (Py_ssize_t)count : PY_SSIZE_T_MAX;
    if (!point_to_new(slot, PyByteArray_FromStringAndSize(NULL, size))) {
        return false;
    }
    memset(slot->view.buf, 0, (size_t)size);
    return true;
}

static bool made(const culi_parameter *parameter, culi_slot *slot, PyObject *given,
                 uint64_t count) {
    if (parameter->taken) {
        slot->held = CULI_APPLY(parameter->helper, given);
    } else if (parameter->length >= 0 || parameter->count) {
        slot->held = PyObject_CallFunction(parameter->helper, "K", (unsigned long long)count);
    } else {
        slot->held = PyObject_CallNoArgs(parameter->helper);
    }
    return slot->held &&
           (PyObject_CheckBuffer(slot->held) ? point_to(slot, slot->held)
                                             : culi_number_from(slot->held, 'P', &slot->cell));
}

static bool part(culi_slot *slot, PyObject *whole, PyObject *name) {
    slot->held = PyObject_GetAttr(whole, name);
    return slot->held && culi_number_from(slot->held, 'P', &slot->cell);
}

static bool store_struct(const culi_parameter *parameter, culi_slot *slot, PyObject *given,
                         culi_abi_frame *frame) {
    if (parameter->is_span && PyObject_TypeCheck(given, culi_span_type)) {
        culi_abi_store(frame, &parameter->place, &((culi_span *)given)->raw, sizeof(cul_span));
        return true;
    }
    if (!culi_expect(given, (PyTypeObject *)parameter->helper) || !point_to(slot, given)) {
        return false;
    }
    culi_abi_store(frame, &parameter->place, slot->view.buf, parameter->type.size);
    return true;
}

static bool count_of(const culi_parameter *parameters, const culi_slot *slots, int index,
                     uint64_t *count) {
    const int length = parameters[index].length;
    *count = length < 0 ? (uint64_t)parameters[index].count : slots[length].cell;
    /* The letters of signed integers are in lower case. */
    if (length >= 0 && (int64_t)*count < 0 && parameters[length].letter >= 'a') {
        PyErr_Format(PyExc_ValueError, "a length cannot be %lld", (long long)*count);
        return false;
    }
    return true;
}

static bool pointer_from(const culi_parameter *parameters, culi_slot *slots, int index,
                         PyObject *given) {
    const culi_parameter *parameter = &parameters[index];
    culi_slot *slot = &slots[index];
    uint64_t count;
    if (!count_of(parameters, slots, index, &count)) {
        return false;
    }
    switch (parameter->kind) {
    case CULI_REFERENCE:
        return reference(slot, given, (PyTypeObject *)parameter->helper);
    case CULI_TEXT:
        return text(slot, given);
    case CULI_NEW_TEXT:
        return room_for_text(slot, count);
    case CULI_KEPT:
        return kept(slot, given);
    case CULI_ITEMS:
        return items(parameter, slot, given, count);
    case CULI_MADE:
        return made(parameter, slot, given, count);
    case CULI_PART:
        return part(slot, slots[parameter->other].held, parameter->helper);
    default:
        return memory(slot, given, count, (size_t)parameter->size,
                      parameter->kind == CULI_WRITABLE);
    }
}

bool culi_convert(const culi_parameter *parameters, culi_slot *slots, int index, PyObject *given,
                  culi_abi_frame *frame) {
    const culi_parameter *parameter = &parameters[index];
    culi_slot *slot = &slots[index];
    if (parameter->kind == CULI_STRUCT) {
        return store_struct(parameter, slot, given, frame);
    }
    const bool ok =
        parameter->kind > CULI_CELL
            ? pointer_from(parameters, slots, index, given)
            : !parameter->taken || culi_number_from(given, (char)parameter->letter, &slot->cell);
    frame->words[parameter->place.words[0]] =
        parameter->kind == CULI_CELL ? (uintptr_t)&slot->cell : slot->cell;
    return ok;
}
