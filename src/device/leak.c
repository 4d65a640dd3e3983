/* The report of the handles that are still open. */
#include "device/device.h"

#include "base/fork.h"

#include <culvert/leak.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct report {
    char *text;
    size_t size;
    size_t length;
    size_t count;
} report;

__attribute__((format(printf, 2, 3))) static void add(report *to, const char *format, ...) {
    const bool room = to->text != NULL && to->length < to->size;
    va_list arguments;
    va_start(arguments, format);
    to->length += (size_t)vsnprintf(room ? to->text + to->length : NULL,
                                    room ? to->size - to->length : 0, format, arguments);
    va_end(arguments);
}

static void add_label(report *to, const char *label) {
    add(to, " \"");
    for (const unsigned char *at = (const unsigned char *)label; *at != '\0'; at++) {
        add(to, *at < ' ' || *at == '"' || *at == '\\' ? "\\x%02x" : "%c", *at);
    }
    add(to, "\"");
}

static void add_line(culi_object *object, void *data) {
    report *to = data;
    if (object->type->kind >= CULI_NODE) {
        return;
    }
    to->count++;
    add(to, "%s 0x%016" PRIx64, culi_kind_name(object->type->kind), culi_object_id(object));
    if (object->type->bytes != NULL) {
        add(to, " %" PRIu64 " bytes", object->type->bytes(object));
    }
    if (object->label != NULL) {
        add_label(to, object->label);
    }
    add(to, "\n");
}

static cul_status write_report(cul_device handle, report *to, size_t *length, size_t *count) {
    if (culi_forked()) {
        return culi_fail_forked();
    }
    culi_device *device = NULL;
    if (handle.id != 0) {
        CUL_TRY(culi_device_get(handle, &device));
    }
    add(to, "%s", "");
    culi_objects_inspect(device, add_line, to);
    culi_object_unref((culi_object *)device);
    if (length != NULL) {
        *length = to->length;
    }
    if (count != NULL) {
        *count = to->count;
    }
    return CUL_OK;
}

cul_status cul_leak_report(cul_device device, char *text, size_t size, size_t *length,
                           size_t *count) {
    report to = {.text = text, .size = size};
    return CULI_CALL(write_report(device, &to, length, count));
}
