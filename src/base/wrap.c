/* The slow path of every wrapper: its first call, its failures, and tracing. */
#include "base/wrap.h"

#include "base/fork.h"
#include "base/trace.h"

static void in_header(void) {}

/* The function's name goes into the draft, since a core may be the one that publishes it. */
static cul_status report(const culi_function *function, cul_status status, const char *separator,
                         const char *text) {
    culi_call_begin();
    return culi_call_end(NULL, culi_fail(status, "%s%s%s", function->name, separator, text));
}

culi_attempt culi_wrapper_enter(culi_function *function) {
    cul_function address = in_header;
    const cul_status status = function->symbol ? culi_function_find(function, &address) : CUL_OK;
    if (status != CUL_OK) {
        if (culi_tracing()) {
            culi_trace(function->name, "(...)", status, 0);
        }
        return (culi_attempt){NULL, report(function, status, ": ", culi_draft())};
    }
    if (function->library->ends_at_fork) {
        culi_watch_for_fork();
    }
    if (culi_tracing()) {
        return (culi_attempt){address, culi_trace_clock()};
    }
    atomic_store_explicit(&function->address, address, memory_order_release);
    return (culi_attempt){address, 0};
}

static void add_hints(culi_text *text, const culi_function *function, int32_t code) {
    for (const culi_hint *hint = function->library->hints; hint->code != 0; hint++) {
        if (hint->code != code ||
            (hint->parameter && !culi_format_has_parameter(function->format, hint->parameter))) {
            continue;
        }
        culi_library *subject = hint->path_of ? culi_library_named(hint->path_of) : NULL;
        const culi_loaded *loaded = NULL;
        if (!hint->path_of) {
            culi_text_add(text, "; %s", hint->text);
        } else if (subject && culi_library_load(subject, &loaded) == CUL_OK) {
            culi_text_add(text, "; %s %s", loaded->path, hint->text);
        }
    }
}

cul_status culi_wrapper_leave(const culi_function *function, int32_t code, int64_t began, ...) {
    const int64_t elapsed = began ? culi_trace_clock() - began : 0;
    const cul_status status = cul_status_make(function->library->domain, code);
    culi_text text;
    va_list values;
    if (began) {
        culi_text_clear(&text);
        va_start(values, began);
        culi_text_add_arguments(&text, function->format, values, true);
        va_end(values);
        culi_trace(function->name, text.data, status, elapsed);
    }
    if (status == CUL_OK || cul_status_is_answer(status) || culi_call_depth >= CULI_QUIET) {
        return status;
    }
    culi_text_clear(&text);
    va_start(values, began);
    culi_text_add_arguments(&text, function->format, values, false);
    va_end(values);
    culi_text_add(&text, ": ");
    culi_text_add_status(&text, status);
    add_hints(&text, function, code);
    return report(function, status, "", text.data);
}

cul_status culi_wrapper_refuse_result(const culi_function *function) {
    return report(function, CUL_ERROR_INVALID_ARGUMENT, ": ", "the result pointer is NULL");
}
