/* Numbers and addresses, between Python and C. */
#include "native.h"

#include <math.h>

static const struct format {
    uint8_t size;
    int64_t least;
    uint64_t most;
} formats[128] = {
    ['b'] = {1, INT8_MIN, INT8_MAX},
    ['B'] = {1, 0, UINT8_MAX},
    ['h'] = {2, INT16_MIN, INT16_MAX},
    ['H'] = {2, 0, UINT16_MAX},
    ['i'] = {4, INT32_MIN, INT32_MAX},
    ['I'] = {4, 0, UINT32_MAX},
    ['q'] = {8, INT64_MIN, INT64_MAX},
    ['Q'] = {8, 0, UINT64_MAX},
    ['P'] = {8, INT64_MIN, UINT64_MAX},
    ['?'] = {.size = 1},
    ['f'] = {.size = 4},
    ['d'] = {.size = 8},
};

size_t culi_number_size(char letter) {
    return formats[letter & 127].size;
}

static bool integer_from(PyObject *given, const struct format *format, uint64_t *cell) {
    int overflow;
    const long long small = PyLong_AsLongLongAndOverflow(given, &overflow);
    if (!overflow && small == -1 && PyErr_Occurred()) {
        return false;
    }
    *cell = (uint64_t)small;
    if (!overflow && small >= format->least && (small < 0 || *cell <= format->most)) {
        return true;
    }
    PyObject *number = PyNumber_Index(given);
    if (!number) {
        return false;
    }
    *cell = PyLong_AsUnsignedLongLong(number);
    const bool fits = !PyErr_Occurred() && *cell <= format->most;
    if (!fits) {
        PyErr_Format(PyExc_OverflowError, "%S is outside %lld to %llu, the range of its type",
                     number, (long long)format->least, (unsigned long long)format->most);
    }
    Py_DECREF(number);
    return fits;
}

static bool address_from(PyObject *given, uint64_t *cell) {
    if (given == Py_None) {
        *cell = 0;
        return true;
    }
    if (PyLong_CheckExact(given) || PyIndex_Check(given)) {
        return integer_from(given, &formats['P'], cell);
    }
    PyObject *address = CULI_APPLY(culi_provided.address_of, given);
    const bool ok = address && integer_from(address, &formats['P'], cell);
    Py_XDECREF(address);
    return ok;
}

static bool real_from(PyObject *given, char letter, uint64_t *cell) {
    const double wide = PyFloat_AsDouble(given);
    if (wide == -1.0 && PyErr_Occurred()) {
        return false;
    }
    const float narrow = (float)wide;
    if (letter == 'f' && isinf(narrow) && !isinf(wide)) {
        PyErr_Format(PyExc_OverflowError, "%R is too large for a float", given);
        return false;
    }
    *cell = 0;
    if (letter == 'f') {
        memcpy(cell, &narrow, sizeof narrow);
    } else {
        memcpy(cell, &wide, sizeof wide);
    }
    return true;
}

bool culi_number_from(PyObject *given, char letter, uint64_t *cell) {
    switch (letter) {
    case 'P':
        return address_from(given, cell);
    case 'f':
    case 'd':
        return real_from(given, letter, cell);
    case '?': {
        const int truth = PyObject_IsTrue(given);
        *cell = truth > 0;
        return truth >= 0;
    }
    default:
        return integer_from(given, &formats[letter & 127], cell);
    }
}

PyObject *culi_number_to(uint64_t cell, char letter) {
    const union {
        uint64_t bits;
        float narrow;
        double wide;
        const char *text;
    } as = {cell};
    switch (letter) {
    case 'z':
        return PyUnicode_DecodeUTF8(as.text, as.text ? (Py_ssize_t)strlen(as.text) : 0, "replace");
    case 'f':
        return PyFloat_FromDouble(as.narrow);
    case 'd':
        return PyFloat_FromDouble(as.wide);
    case '?':
        return PyBool_FromLong((uint8_t)cell);
    default: {
        const struct format *format = &formats[letter & 127];
        const unsigned spare = (64 - 8 * format->size) % 64;
        return format->most >> (63 - spare)
                   ? PyLong_FromUnsignedLongLong(cell << spare >> spare)
                   : PyLong_FromLongLong((int64_t)(cell << spare) >> spare);
    }
    }
}
