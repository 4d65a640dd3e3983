/* The report of the handles that are still open. */
#include "device/device.h"

#include "base/fork.h"
#include "base/output.h"

#include <culvert/leak.h>

#include <inttypes.h>

typedef struct report {
    culi_output output;
    size_t count;
} report;

static void add_label(culi_output *to, const char *label) {
    culi_print(to, " \"");
    for (const unsigned char *at = (const unsigned char *)label; *at != '\0'; at++) {
        culi_print(to, *at < ' ' || *at == '"' || *at == '\\' ? "\\x%02x" : "%c", *at);
    }
    culi_print(to, "\"");
}

static void add_line(culi_object *object, void *data) {
    culi_output *to = &((report *)data)->output;
    if (object->type->kind >= CULI_NODE) {
        return;
    }
    ((report *)data)->count++;
    culi_print(to, "%s 0x%016" PRIx64, culi_kind_name(object->type->kind), culi_object_id(object));
    if (object->type->bytes != NULL) {
        culi_print(to, " %" PRIu64 " bytes", object->type->bytes(object));
    }
    if (object->label != NULL) {
        add_label(to, object->label);
    }
    culi_print(to, "\n");
}

static cul_status write_report(cul_device handle, report *to, size_t *length, size_t *count) {
    if (culi_forked()) {
        return culi_fail_forked();
    }
    culi_device *device = NULL;
    if (handle.id != 0) {
        CUL_TRY(culi_device_get(handle, &device));
    }
    culi_print(&to->output, "%s", "");
    culi_objects_inspect(device, add_line, to);
    culi_object_unref((culi_object *)device);
    if (length != NULL) {
        *length = to->output.length;
    }
    if (count != NULL) {
        *count = to->count;
    }
    return CUL_OK;
}

cul_status cul_leak_report(cul_device device, char *text, size_t size, size_t *length,
                           size_t *count) {
    report to = {.output = {.text = text, .size = size}};
    return CULI_CALL(write_report(device, &to, length, count));
}
