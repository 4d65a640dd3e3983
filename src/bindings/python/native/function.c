/* A function of the raw layer. Its first call asks Python for a description, and makes a plan. */
#include "parameter.h"

enum { MOST_PARAMETERS = 48 };

typedef struct call_plan {
    void (*address)(void);
    culi_abi_layout layout;
    /* A call that cannot wait is quicker than letting other threads run. */
    int waits;
    culi_parameter returns;
    int results;
    /* Whether a slot may hold an object. */
    bool holds;
    /* Numbers come first, since they may be lengths. */
    uint8_t order[MOST_PARAMETERS];
    PyObject *description;
    int count;
    culi_parameter parameters[];
} call_plan;

/* It is the `self` of a built-in function, which is what the interpreter calls quickest. */
typedef struct function {
    PyObject_HEAD call_plan *plan;
    /* Until then the call may have to load its library, which does wait. */
    bool succeeded;
    culi_signature signature;
    PyMethodDef method;
    PyObject *declaration;
    /* They own the strings of `method`. */
    PyObject *name, *doc;
} function;

static PyTypeObject *function_type;

static bool read_parameter(PyObject *described, culi_parameter *p) {
    int is_span;
    if (!PyArg_ParseTuple(described, "iCpppiinnOO(III)p", &p->kind, &p->letter, &p->taken,
                          &p->returned, &p->logs, &p->length, &p->other, &p->count, &p->size,
                          &p->helper, &p->finish, &p->type.size, &p->type.floating,
                          &p->type.uniform, &is_span)) {
        return false;
    }
    p->is_span = is_span;
    return true;
}

static int rank_of(int kind) {
    return kind <= CULI_CELL ? 0 : kind == CULI_PART ? 2 : 1;
}

static bool lay_out(call_plan *plan) {
    const unsigned returned = plan->returns.type.size;
    plan->layout.returns_struct = plan->returns.kind == CULI_STRUCT;
    plan->results = plan->returns.returned;
    bool fits =
        !plan->layout.returns_struct || (returned > 16 && returned <= sizeof(culi_abi_struct));
    for (int i = 0, taken = 0; i < plan->count; i++) {
        culi_parameter *parameter = &plan->parameters[i];
        parameter->argument = parameter->taken ? taken++ : 0;
        plan->results += parameter->returned;
        plan->holds |= rank_of(parameter->kind) > 0;
        fits = fits && culi_abi_assign(&plan->layout, parameter->type, &parameter->place);
    }
    for (int rank = 0, at = 0; fits && rank < 3; rank++) {
        for (int i = 0; i < plan->count; i++) {
            if (rank_of(plan->parameters[i].kind) == rank) {
                plan->order[at++] = (uint8_t)i;
            }
        }
    }
    return fits;
}

static call_plan *make_plan(const function *self, PyObject *description) {
    unsigned long long address;
    int waits;
    PyObject *returns, *parameters;
    if (!PyArg_ParseTuple(description, "KpOO!", &address, &waits, &returns, &PyTuple_Type,
                          &parameters)) {
        return NULL;
    }
    const int count = (int)PyTuple_Size(parameters);
    call_plan *made = PyMem_Calloc(1, sizeof *made + (size_t)count * sizeof(culi_parameter));
    if (!made) {
        PyErr_NoMemory();
        return NULL;
    }
    *made = (call_plan){.address = (void (*)(void))address, .waits = waits, .count = count};
    bool ok = read_parameter(returns, &made->returns);
    for (int i = 0; ok && i < count; i++) {
        ok = read_parameter(PyTuple_GetItem(parameters, i), &made->parameters[i]);
    }
    if (ok && count <= MOST_PARAMETERS && lay_out(made)) {
        made->description = Py_NewRef(description);
        return made;
    }
    if (ok) {
        PyErr_Format(PyExc_NotImplementedError, "%U takes more than the binding can pass",
                     self->name);
    }
    PyMem_Free(made);
    return NULL;
}

static bool prepare(function *self) {
    PyObject *description = PyObject_CallMethod(self->declaration, "describe", NULL);
    /* Another thread may have got there meanwhile. */
    if (description && !self->plan) {
        self->plan = make_plan(self, description);
    }
    Py_XDECREF(description);
    return description && self->plan;
}

static PyObject *output(const call_plan *plan, const culi_slot *slots, int index) {
    const culi_parameter *parameter = &plan->parameters[index];
    /* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): it takes a plan's count to change. */
    PyObject *value = parameter->kind == CULI_MADE
                          ? Py_NewRef(slots[index].held)
                          : culi_number_to(slots[index].cell, (char)parameter->letter);
    /* NOLINTEND(clang-analyzer-core.CallAndMessage) */
    if (!value || parameter->finish == Py_None) {
        return value;
    }
    if (parameter->other < 0) {
        return PyObject_CallFunction(parameter->finish, "(N)", value);
    }
    const char letter = (char)plan->parameters[parameter->other].letter;
    return PyObject_CallFunction(parameter->finish, "NN", value,
                                 culi_number_to(slots[parameter->other].cell, letter));
}

static PyObject *fail(const call_plan *plan, const culi_slot *slots, cul_status status) {
    for (int i = 0; i < plan->count; i++) {
        if (plan->parameters[i].logs) {
            PyObject *log = output(plan, slots, i);
            if (log) {
                culi_raise(status, log);
                Py_DECREF(log);
            }
            return NULL;
        }
    }
    return culi_raise(status, NULL);
}

static PyObject *return_value(const culi_parameter *returns, const culi_abi_struct *result) {
    switch (returns->kind) {
    case CULI_ANSWER:
        return PyBool_FromLong((cul_status)result->words[0] == CUL_OK);
    case CULI_STRUCT:
        return PyObject_CallMethod(returns->helper, "from_buffer_copy", "y#", (const char *)result,
                                   (Py_ssize_t)returns->type.size);
    default:
        return culi_number_to(result->words[0], (char)returns->letter);
    }
}

/* Takes over `value`. */
static bool collect(const call_plan *plan, PyObject **results, int *at, PyObject *value) {
    if (value && plan->results == 1) {
        *results = value;
    } else if (value) {
        PyTuple_SetItem(*results, (*at)++, value);
    }
    return value != NULL;
}

static PyObject *results_of(const call_plan *plan, const culi_slot *slots,
                            const culi_abi_struct *result) {
    PyObject *results = plan->results > 1 ? PyTuple_New(plan->results) : NULL;
    int at = 0;
    bool ok = plan->results <= 1 || results;
    if (ok && plan->returns.returned) {
        ok = collect(plan, &results, &at, return_value(&plan->returns, result));
    }
    for (int i = 0; i < plan->count && ok; i++) {
        if (plan->parameters[i].returned) {
            ok = collect(plan, &results, &at, output(plan, slots, i));
        } else if (plan->parameters[i].finish != Py_None) {
            PyObject *ignored = output(plan, slots, i);
            ok = ignored != NULL;
            Py_XDECREF(ignored);
        }
    }
    if (!ok) {
        Py_XDECREF(results);
        return NULL;
    }
    return results ? results : Py_NewRef(Py_None);
}

static PyObject *run(function *self, PyObject *const *args, culi_slot *slots) {
    const call_plan *plan = self->plan;
    culi_abi_frame frame;
    culi_abi_clear(&plan->layout, &frame);
    for (int step = 0; step < plan->count; step++) {
        const int i = plan->order[step];
        PyObject *given = plan->parameters[i].taken ? args[plan->parameters[i].argument] : NULL;
        if (!culi_convert(plan->parameters, slots, i, given, &frame)) {
            return NULL;
        }
    }
    culi_abi_struct result;
    PyThreadState *thread = plan->waits || !self->succeeded ? PyEval_SaveThread() : NULL;
    culi_abi_call(&plan->layout, plan->address, &frame, &result);
    if (thread) {
        PyEval_RestoreThread(thread);
    }
    const cul_status status = (cul_status)result.words[0];
    const int kind = plan->returns.kind;
    if (status != CUL_OK &&
        (kind == CULI_STATUS || (kind == CULI_ANSWER && !cul_status_is_answer(status)))) {
        return fail(plan, slots, status);
    }
    self->succeeded = true;
    return results_of(plan, slots, &result);
}

static PyObject *call(PyObject *object, CULI_VECTOR_PARAMETERS) {
    function *self = (function *)object;
    if (!self->plan && !prepare(self)) {
        return NULL;
    }
    PyObject *bound[MOST_PARAMETERS];
    if (keywords || count != self->signature.required) {
        if (!culi_bind(&self->signature, args, count, keywords, bound)) {
            return NULL;
        }
        args = bound;
    }
    const int parameters = self->plan->count;
    culi_slot slots[MOST_PARAMETERS];
    for (int i = 0; i < parameters; i++) {
        slots[i].cell = 0;
        slots[i].held = slots[i].view.obj = NULL;
    }
    PyObject *results = run(self, args, slots);
    for (int i = 0; self->plan->holds && i < parameters; i++) {
        if (slots[i].view.obj) {
            PyBuffer_Release(&slots[i].view);
        }
        Py_XDECREF(slots[i].held);
    }
    return results;
}

static PyObject *create(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *declaration, *name, *doc, *names, *home;
    if (!PyArg_ParseTuple(args, "OUUO!U", &declaration, &name, &doc, &PyTuple_Type, &names,
                          &home)) {
        return NULL;
    }
    const PyMethodDef method = {PyUnicode_AsUTF8AndSize(name, NULL), CULI_METHOD(call),
                                METH_FASTCALL | METH_KEYWORDS, PyUnicode_AsUTF8AndSize(doc, NULL)};
    function *self =
        method.ml_name && method.ml_doc ? (function *)PyType_GenericAlloc(function_type, 0) : NULL;
    if (!self) {
        return NULL;
    }
    self->method = method;
    self->signature = (culi_signature){method.ml_name, NULL, Py_SIZE(names), Py_SIZE(names),
                                       .names = Py_NewRef(names)};
    self->declaration = Py_NewRef(declaration);
    self->name = Py_NewRef(name);
    self->doc = Py_NewRef(doc);
    PyObject *callable = PyCFunction_NewEx(&self->method, (PyObject *)self, home);
    Py_DECREF(self);
    return callable;
}

static void dealloc(PyObject *object) {
    function *self = (function *)object;
    if (self->plan) {
        Py_DECREF(self->plan->description);
        PyMem_Free(self->plan);
    }
    Py_XDECREF(self->signature.names);
    Py_XDECREF(self->declaration);
    Py_XDECREF(self->name);
    Py_XDECREF(self->doc);
    culi_free(object);
}

/* pickle stores a built-in function as an attribute of its `self`, which this makes its module. */
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(none)) {
    return PyObject_CallMethod(((function *)self)->declaration, "reduce", NULL);
}

static PyMemberDef members[] = {
    {"declaration", T_OBJECT_EX, offsetof(function, declaration), READONLY, NULL}, {0}};
static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {0}};
static PyMethodDef functions[] = {{"function", create, METH_VARARGS, NULL}, {0}};

bool culi_add_function(PyObject *module) {
#define ADD_KIND(name) PyModule_AddIntConstant(module, #name, CULI_##name) == 0 &&
    PyType_Slot slots[] = {
        {Py_tp_dealloc, dealloc}, {Py_tp_members, members}, {Py_tp_methods, methods}, {0}};
    function_type = culi_add_type(module, "culvert._native.raw", sizeof(function), slots, NULL);
    return function_type && CULI_KINDS(ADD_KIND) PyModule_AddFunctions(module, functions) == 0;
}
