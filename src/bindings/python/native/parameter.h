/* One parameter of a function of the raw layer: how Python's argument becomes C's. */
#ifndef CULVERT_PYTHON_PARAMETER_H
#define CULVERT_PYTHON_PARAMETER_H

#include "native.h"

#include "abi.h"

/* _parameters.py says what each kind, and each field below, means. */
#define CULI_KINDS(X)                                                                              \
    X(NUMBER)                                                                                      \
    X(CELL)                                                                                        \
    X(STRUCT)                                                                                      \
    X(REFERENCE)                                                                                   \
    X(TEXT)                                                                                        \
    X(NEW_TEXT)                                                                                    \
    X(READABLE)                                                                                    \
    X(WRITABLE)                                                                                    \
    X(KEPT)                                                                                        \
    X(ITEMS)                                                                                       \
    X(MADE)                                                                                        \
    X(PART)                                                                                        \
    X(STATUS)                                                                                      \
    X(ANSWER)                                                                                      \
    X(NOTHING)

#define CULI_KIND(name) CULI_##name,
enum { CULI_KINDS(CULI_KIND) };

typedef struct culi_parameter {
    int kind, letter;
    int taken, returned, logs;
    int length, other;
    Py_ssize_t count, size;
    /* Borrowed from the plan's description. */
    PyObject *helper, *finish;
    culi_abi_type type;

    /* The index of Python's argument, if one is taken. */
    int argument;
    bool is_span;
    culi_abi_place place;
} culi_parameter;

/* What one parameter holds during a call. It starts with no cell, `held` or `view.obj`. */
typedef struct culi_slot {
    uint64_t cell;
    PyObject *held;
    Py_buffer view;
} culi_slot;

/* Stores parameter `index` in the frame. Those that it refers to have been stored. */
bool culi_convert(const culi_parameter *parameters, culi_slot *slots, int index, PyObject *given,
                  culi_abi_frame *frame);

#endif
