/* Reads as much of PTX as the fake needs: the target, kernels' parameters, and globals. */
#include "fake/driver.h"

#include <ctype.h>

typedef struct declaration {
    char name[256];
    size_t bytes;
    size_t alignment;
} declaration;

static const char *skip_space(const char *text) {
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (strncmp(text, "//", 2) != 0) {
            return text;
        }
        text += strcspn(text, "\n");
    }
}

/* Reads a directive, a name, a number, or one other character. Gives false at the end. */
static bool read_word(const char **text, char word[256]) {
    const char *start = skip_space(*text);
    size_t length = *start != '\0';
    if (*start == '.' || *start == '_' || *start == '$' || isalnum((unsigned char)*start)) {
        while (start[length] == '_' || start[length] == '$' ||
               isalnum((unsigned char)start[length])) {
            ++length;
        }
    }
    snprintf(word, 256, "%.*s", (int)length, start);
    *text = start + length;
    return length > 0;
}

static size_t read_number(const char **text) {
    char word[256];
    read_word(text, word);
    return strtoul(word, NULL, 10);
}

/* Reads the likes of ".align 8 .b8 name[24]". */
static declaration read_declaration(const char **text) {
    declaration read = {0};
    bool pointee = false;
    while (read_word(text, read.name) && read.name[0] == '.') {
        if (strcmp(read.name, ".align") == 0) {
            const size_t alignment = read_number(text);
            read.alignment = pointee ? read.alignment : alignment;
        } else if (isdigit((unsigned char)read.name[2])) {
            read.bytes = strtoul(read.name + 2, NULL, 10) / 8;
        }
        pointee |= strcmp(read.name, ".ptr") == 0;
    }
    read.alignment = read.alignment ? read.alignment : read.bytes;
    if (**text == '[') {
        ++*text;
        read.bytes *= read_number(text);
    }
    return read;
}

static CUresult read_parameter(const char **text, CUfunction kernel) {
    const declaration read = read_declaration(text);
    const int index = kernel->parameter_count++;
    if (read.bytes == 0 || index == FAKE_PARAMETERS) {
        return CUDA_ERROR_INVALID_PTX;
    }
    const size_t end = index ? kernel->offsets[index - 1] + kernel->sizes[index - 1] : 0;
    kernel->offsets[index] = (end + read.alignment - 1) / read.alignment * read.alignment;
    kernel->sizes[index] = read.bytes;
    const bool fits = kernel->offsets[index] + read.bytes <= FAKE_ARGUMENT_BYTES;
    return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

static void read_global(const char **text, CUmodule module) {
    const declaration read = read_declaration(text);
    module->globals = fake_resize(module->globals, module->global_count + 1, sizeof(fake_global));
    fake_global *global = &module->globals[module->global_count++];
    *global = (fake_global){.bytes = read.bytes};
    memcpy(global->name, read.name, sizeof global->name);
}

static CUresult read_ptx(CUmodule module, const char *text) {
    /* The kernel whose heading is being read. */
    CUfunction kernel = NULL;
    int depth = 0;
    for (char word[256]; read_word(&text, word);) {
        if (word[0] == '{' || word[0] == '}') {
            depth += word[0] == '{' ? 1 : -1;
            kernel = NULL;
        } else if (depth > 0) {
            continue;
        } else if (strncmp(word, "sm_", 3) == 0 && !module->capability) {
            module->capability = (int)strtol(word + 3, NULL, 10);
        } else if (strcmp(word, ".entry") == 0) {
            read_word(&text, word);
            kernel = fake_function_create(module, word);
        } else if (kernel && strcmp(word, ".param") == 0) {
            FAKE_TRY(read_parameter(&text, kernel));
        } else if (kernel && strcmp(word, ".maxntid") == 0) {
            kernel->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = (int)read_number(&text);
        } else if (strcmp(word, ".global") == 0 || strcmp(word, ".const") == 0) {
            read_global(&text, module);
        }
    }
    return depth == 0 && !kernel && module->capability ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

CUresult fake_image_read(CUmodule module, const void *image) {
    static const char *const magics[] = {"\177ELF", "\x50\xed\x55\xba", "\xb1\x43\x62\x46"};
    for (size_t i = 0; i < sizeof magics / sizeof *magics; ++i) {
        module->opaque |= strncmp(image, magics[i], 4) == 0;
    }
    if (module->opaque) {
        return CUDA_SUCCESS;
    }
    return strstr(image, ".version") ? read_ptx(module, image) : CUDA_ERROR_INVALID_IMAGE;
}
