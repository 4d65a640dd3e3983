#include "module/symbols.h"

#include "base/text.h"

#define NOT_FOUND CUL_STATUS_CUDA(CUDA_ERROR_NOT_FOUND)

enum { LONGEST_NAME = 1024 };

typedef struct listing {
    bool of_kernels;
    /* Whether there may be more than these. */
    bool partial;
    CULI_VECTOR(char *) symbols;
} listing;

bool culi_plain_name(const char *symbol, char *name, size_t size) {
    if (strncmp(symbol, "_Z", 2) != 0) {
        return false;
    }
    const bool nested = symbol[2] == 'N';
    const char *at = symbol + 2 + nested;
    size_t length = 0;
    do {
        at += *at == 'L';
        if (*at < '1' || *at > '9') {
            break;
        }
        char *start;
        const size_t part = strtoul(at, &start, 10);
        if (strnlen(start, part) != part) {
            return false;
        }
        at = start + part;
        /* Anonymous namespaces and static functions get scopes that no source spells. */
        if (nested &&
            (strncmp(start, "_GLOBAL__N", 10) == 0 || strncmp(start, "_INTERNAL", 9) == 0)) {
            continue;
        }
        if (length + part + 3 > size) {
            return false;
        }
        char *end = length == 0 ? name : mempcpy(name + length, "::", 2);
        length = (size_t)((char *)mempcpy(end, start, part) - name);
        name[length] = '\0';
    } while (nested);
    return length != 0;
}

static void add_symbol(culi_bytes symbol, bool is_kernel, void *data) {
    listing *list = data;
    if (is_kernel != list->of_kernels) {
        return;
    }
    char *copy =
        CULI_RESERVE(list->symbols, 1) == CUL_OK ? strndup(symbol.data, symbol.size) : NULL;
    if (copy == NULL) {
        list->partial = true;
    } else {
        CULI_PUSH(list->symbols, copy);
    }
}

static bool ask_driver(const culi_module *module, listing *list) {
#if CUDA_VERSION >= 12040
    unsigned count;
    if (cul_cuLibraryGetKernelCount(&count, module->library) != CUL_OK) {
        return false;
    }
    CUkernel *kernels = (CUkernel *)calloc((size_t)count + 1, sizeof(CUkernel));
    bool whole =
        kernels != NULL &&
        (count == 0 || cul_cuLibraryEnumerateKernels(kernels, count, module->library) == CUL_OK);
    for (unsigned at = 0; whole && at < count; at++) {
        const char *symbol;
        if ((whole = cul_cuKernelGetName(&symbol, kernels[at]) == CUL_OK)) {
            add_symbol(culi_bytes_of(symbol), true, list);
        }
    }
    free((void *)kernels);
    return whole;
#else
    (void)module, (void)list;
    return false;
#endif
}

static int by_text(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

/* Sorted, and each once. The driver can list a compressed image's kernels, but not its globals. */
static void list_symbols(const culi_module *module, listing *list) {
    culi_bytes code = module->code;
    culi_format format;
    const culi_symbol_visitor visitor = {add_symbol, list};
    if (culi_format_read(&code, &visitor, &format) != CUL_OK || format.opaque) {
        list->partial |= !list->of_kernels || !ask_driver(module, list);
    }
    char **symbols = list->symbols.items;
    if (list->symbols.count == 0) {
        return;
    }
    qsort((void *)symbols, list->symbols.count, sizeof *symbols, by_text);
    size_t kept = 1;
    for (size_t at = 1; at < list->symbols.count; at++) {
        if (strcmp(symbols[at], symbols[kept - 1]) == 0) {
            free(symbols[at]);
        } else {
            symbols[kept++] = symbols[at];
        }
    }
    list->symbols.count = kept;
}

static bool is_called(const char *symbol, const char *name) {
    char plain[LONGEST_NAME];
    return culi_plain_name(symbol, plain, sizeof plain) && strcmp(plain, name) == 0;
}

static void describe_symbol(const culi_module *module, const char *symbol, culi_text *text) {
    const char *separator = text->length == 0 ? "" : ", ";
    const char *instantiation;
    const char *known;
    for (size_t at = 0; culi_image_next_name(module->image, &at, &instantiation, &known);) {
        if (strcmp(known, symbol) == 0) {
            culi_text_add(text, "%s%s", separator, instantiation);
            return;
        }
    }
    char plain[LONGEST_NAME];
    if (culi_plain_name(symbol, plain, sizeof plain)) {
        culi_text_add(text, "%s%s (%s)", separator, plain, symbol);
    } else {
        culi_text_add(text, "%s%s", separator, symbol);
    }
}

static cul_status fail_name(const culi_module *module, const listing *list, const char *name,
                            bool ambiguous) {
    culi_text text;
    culi_text_clear(&text);
    for (size_t at = 0; at < list->symbols.count && text.length + 1 < sizeof text.data; at++) {
        if (!ambiguous || is_called(list->symbols.items[at], name)) {
            describe_symbol(module, list->symbols.items[at], &text);
        }
    }
    const char *kind = list->of_kernels ? "kernel" : "global";
    if (ambiguous) {
        return culi_fail(
            CUL_ERROR_INVALID_ARGUMENT,
            "several %ss are called \"%s\"; give the symbol or instantiation of one: %s", kind,
            name, text.data);
    }
    if (text.length == 0) {
        culi_text_add(&text, list->partial ? "compressed code, which cannot be listed" : "none");
    }
    const bool is_template = strchr(name, '<') != NULL;
    return culi_fail(CUL_ERROR_NOT_FOUND, "the module has no %s \"%.200s\"%s; it has %s", kind,
                     name, is_template ? " (name templates in the options' `instantiations`)" : "",
                     text.data);
}

static cul_status find_by_plain_name(culi_module *module, const listing *list, const char *name,
                                     culi_lookup_fn look_up, void *result) {
    const char *match = NULL;
    for (size_t at = 0; at < list->symbols.count; at++) {
        if (is_called(list->symbols.items[at], name)) {
            if (match != NULL) {
                return fail_name(module, list, name, true);
            }
            match = list->symbols.items[at];
        }
    }
    const cul_status status = match == NULL ? NOT_FOUND : look_up(module, match, result);
    return status == NOT_FOUND ? fail_name(module, list, name, false) : status;
}

cul_status culi_find_symbol(culi_module *module, const char *name, bool is_kernel,
                            culi_lookup_fn look_up, void *result) {
    const char *symbol = culi_image_symbol(module->image, name);
    cul_status status =
        name[0] == '\0' ? NOT_FOUND : look_up(module, symbol != NULL ? symbol : name, result);
    if (status != NOT_FOUND) {
        return status;
    }
    listing list = {.of_kernels = is_kernel};
    list_symbols(module, &list);
    status = find_by_plain_name(module, &list, name, look_up, result);
    for (size_t at = 0; at < list.symbols.count; at++) {
        free(list.symbols.items[at]);
    }
    free((void *)list.symbols.items);
    return status;
}
