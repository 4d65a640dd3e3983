#include "module/plan.h"

#include "base/tree.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_ITEMS = 1 << 20 };

cul_status culi_plan_own(culi_plan *plan, char **text, const char *format, ...) {
    CUL_TRY(CULI_RESERVE(plan->owned, 1));
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        return culi_fail_host_memory();
    }
    CULI_PUSH(plan->owned, *text);
    return CUL_OK;
}

static cul_status add_flag(culi_plan *plan, const char *flag) {
    CUL_TRY(CULI_RESERVE(plan->flags, 1));
    CULI_PUSH(plan->flags, flag);
    return CUL_OK;
}

static cul_status add_folder(culi_plan *plan, culi_bytes folder) {
    char *flag;
    CUL_TRY(culi_plan_own(plan, &flag, "--include-path=%.*s", (int)folder.size, folder.data));
    CUL_TRY(CULI_RESERVE(plan->folders, 1));
    CULI_PUSH(plan->folders, folder);
    return add_flag(plan, flag);
}

static culi_bytes trimmed(const char *text) {
    culi_bytes bytes = culi_bytes_of(text + strspn(text, " \t"));
    while (bytes.size != 0 && strchr(" \t", bytes.data[bytes.size - 1]) != NULL) {
        bytes.size--;
    }
    return bytes;
}

/* Matches "NAME=value", "NAME" with the value in the next flag, and "-Ivalue". */
static bool read_value(const cul_compile_options *options, size_t *at, const char *short_name,
                       const char *long_name, culi_bytes *value) {
    const culi_bytes flag = trimmed(options->flags[*at]);
    const char *name = culi_bytes_begin_with(flag, long_name) ? long_name : short_name;
    if (!culi_bytes_begin_with(flag, name)) {
        return false;
    }
    const char *rest = flag.data + strlen(name);
    if (flag.size == strlen(name)) {
        if (*at + 1 == options->flag_count) {
            return false;
        }
        rest = options->flags[++*at];
    } else if (*rest == '=') {
        rest++;
    } else if (strlen(name) != 2) {
        return false;
    }
    *value = trimmed(rest);
    return true;
}

static bool is_any_of(culi_bytes flag, const char *const *prefixes) {
    while (*prefixes != NULL && !culi_bytes_begin_with(flag, *prefixes)) {
        prefixes++;
    }
    return *prefixes != NULL;
}

static cul_status read_architecture(culi_plan *plan, culi_bytes value) {
    const bool is_ptx = culi_bytes_begin_with(value, "compute_");
    char *end = NULL;
    long capability = 0;
    if (is_ptx || culi_bytes_begin_with(value, "sm_")) {
        capability = strtol(strchr(value.data, '_') + 1, &end, 10);
    }
    const ptrdiff_t suffix = end == NULL ? 0 : value.data + value.size - end;
    if (capability <= 0 || capability > 9999 || suffix < 0 || suffix > 1) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "\"%.*s\" is no architecture, such as sm_90 or compute_80",
                         (int)value.size, value.data);
    }
    plan->architecture = (culi_architecture){(int32_t)capability, {suffix == 1 ? *end : '\0'}};
    if (plan->output != CUL_CODE_LTO_IR) {
        plan->output = is_ptx ? CUL_CODE_PTX : CUL_CODE_CUBIN;
    }
    return CUL_OK;
}

static cul_status read_flag(culi_plan *plan, const cul_compile_options *options, size_t *at) {
    /* These read or write files that the cache knows nothing of. */
    static const char *const with_files[] = {
        "-pch",      "--pch",     "-create-pch", "--create-pch",  "-use-pch",
        "--use-pch", "-time",     "--time",      "-fdevice-time", "--fdevice-time",
        "-Xcudafe",  "--Xcudafe", NULL};
    static const char *const for_debugging[] = {"-G", "--device-debug", "-lineinfo",
                                                "--generate-line-info", NULL};
    culi_bytes value;
    if (read_value(options, at, "-I", "--include-path", &value)) {
        return add_folder(plan, value);
    }
    if (read_value(options, at, "-arch", "--gpu-architecture", &value)) {
        return read_architecture(plan, value);
    }
    if (read_value(options, at, "-include", "--pre-include", &value)) {
        char *flag;
        CUL_TRY(culi_plan_own(plan, &flag, CULI_PRELUDE_FLAG "%.*s", (int)value.size, value.data));
        CUL_TRY(CULI_RESERVE(plan->preludes, 1));
        CULI_PUSH(plan->preludes, value);
        return add_flag(plan, flag);
    }
    const culi_bytes flag = trimmed(options->flags[*at]);
    if (culi_bytes_are(flag, "-dlto") || culi_bytes_are(flag, "--dlink-time-opt")) {
        plan->output = CUL_CODE_LTO_IR;
        return CUL_OK;
    }
    if (is_any_of(flag, with_files) || strstr(flag.data, "__TIME") != NULL ||
        strstr(flag.data, "__DATE__") != NULL || strstr(flag.data, "__has_include") != NULL) {
        plan->cacheable = false;
    }
    plan->debug |= is_any_of(flag, for_debugging);
    return add_flag(plan, options->flags[*at]);
}

cul_status culi_plan_add_header(culi_plan *plan, cul_header header) {
    CUL_TRY(CULI_RESERVE(plan->headers, 1));
    CULI_PUSH(plan->headers, header);
    return tsearch(header.name, &plan->header_names, culi_by_text) != NULL
               ? CUL_OK
               : culi_fail_host_memory();
}

bool culi_plan_has_header(const culi_plan *plan, const char *name) {
    return tfind(name, &plan->header_names, culi_by_text) != NULL;
}

static cul_status read_headers(culi_plan *plan, const cul_compile_options *options) {
    if (options->header_count > MOST_ITEMS) {
        return culi_fail(CUL_ERROR_OUT_OF_RANGE, "options.header_count is over the limit of %d",
                         MOST_ITEMS);
    }
    if (options->header_count != 0 && options->headers == NULL) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT, "options.headers is NULL");
    }
    for (size_t at = 0; at < options->header_count; at++) {
        cul_header header = options->headers[at];
        if (header.name == NULL || header.text == NULL) {
            return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                             "the name or the text of options.headers[%zu] is NULL", at);
        }
        header.text = culi_bytes_without_mark(culi_bytes_of(header.text)).data;
        CUL_TRY(culi_plan_add_header(plan, header));
    }
    return CUL_OK;
}

/* NVRTC copies the name into PTX as it is, where a quote or a line break would end the string. A
 * changed name no longer leads to the files beside the source, so their folder is searched. */
static cul_status read_name(culi_plan *plan, const char *name) {
    plan->name = name != NULL && name[0] != '\0' ? name : "source.cu";
    char *plain = NULL;
    const char *slash = strrchr(plan->name, '/');
    bool folder_changed = false;
    for (const char *at = plan->name; *at != '\0'; at++) {
        const unsigned char c = (unsigned char)*at;
        if (c < ' ' || c == '"' || c == '\\') {
            if (plain == NULL) {
                CUL_TRY(culi_plan_own(plan, &plain, "%s", plan->name));
            }
            plain[at - plan->name] = '_';
            folder_changed |= slash != NULL && at < slash;
        }
    }
    if (folder_changed) {
        CUL_TRY(add_folder(plan, (culi_bytes){plan->name, (size_t)(slash - plan->name)}));
    }
    plan->name = plain != NULL ? plain : plan->name;
    return CUL_OK;
}

static cul_status add_target(culi_plan *plan, bool linked) {
    if (plan->architecture.capability <= 0) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "options.capability is %d; give the architecture, such as 90 for an H100",
                         (int)plan->architecture.capability);
    }
    if (linked && plan->output == CUL_CODE_LTO_IR) {
        plan->output = CUL_CODE_CUBIN;
    }
    plan->compiled = linked ? CUL_CODE_LTO_IR : plan->output;
    char *flag;
    CUL_TRY(culi_plan_own(plan, &flag, "-arch=%s_%d%s",
                          plan->compiled == CUL_CODE_PTX ? "compute" : "sm",
                          (int)plan->architecture.capability, plan->architecture.suffix));
    CUL_TRY(add_flag(plan, flag));
    return plan->compiled == CUL_CODE_LTO_IR ? add_flag(plan, "-dlto") : CUL_OK;
}

cul_status culi_plan_make(const culi_tool *nvrtc, const char *source,
                          const cul_compile_options *options, bool linked, culi_plan *plan) {
    CUL_TRY(culi_check_strings(options->flags, options->flag_count, "flags"));
    CUL_TRY(culi_check_strings(options->instantiations, options->instantiation_count,
                               "instantiations"));
    if (options->output != CUL_CODE_CUBIN && options->output != CUL_CODE_PTX &&
        (options->output != CUL_CODE_LTO_IR || linked)) {
        return culi_fail(CUL_ERROR_INVALID_ARGUMENT,
                         "options.output must be a cubin, PTX or, with nothing to link, LTO-IR");
    }
    plan->source = culi_bytes_without_mark(culi_bytes_of(source)).data;
    plan->instantiations = options->instantiations;
    plan->instantiation_count = options->instantiation_count;
    plan->architecture = culi_architecture_of(options->capability, options->specific);
    plan->output = options->output;
    plan->cacheable = !options->uncached;
    CUL_TRY(read_name(plan, options->name));
    CUL_TRY(read_headers(plan, options));
    for (size_t at = 0; at < options->flag_count; at++) {
        CUL_TRY(read_flag(plan, options, &at));
    }
    for (size_t at = 0; at < CULI_TOOL_FOLDERS && nvrtc->include_folders[at] != NULL; at++) {
        CUL_TRY(add_folder(plan, culi_bytes_of(nvrtc->include_folders[at])));
    }
    return add_target(plan, linked);
}

void culi_plan_free(culi_plan *plan) {
    for (size_t at = 0; at < plan->owned.count; at++) {
        free(plan->owned.items[at]);
    }
    free((void *)plan->owned.items);
    free((void *)plan->flags.items);
    culi_tree_free(plan->header_names);
    free(plan->headers.items);
    free(plan->folders.items);
    free(plan->preludes.items);
}
