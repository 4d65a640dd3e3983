/* NVIDIA's libraries and their functions, as the generated code describes them. */
#ifndef CULVERT_BASE_LIBRARY_H
#define CULVERT_BASE_LIBRARY_H

#include <culvert/loader.h>

#include <stdatomic.h>

typedef struct culi_library culi_library;

typedef struct culi_function {
    /* NULL sends the wrapper down its slow path: before the first call, while tracing, and in a
     * child of fork(). */
    _Atomic(cul_function) address;
    culi_library *library;
    const char *name;
    const char *symbol;   /* NULL if the function lives wholly in its header. */
    const char *release;  /* The one that brought the symbol. */
    const char *format;   /* See arguments.h. */
    const char *variable; /* "entry_", then the wrapper's name less its prefix. */
} culi_function;

/* Advice for a status that depends on the call. */
typedef struct culi_hint {
    int32_t code;
    const char *parameter; /* Unless NULL, only for functions with this parameter. */
    const char *path_of;   /* Unless NULL, the path of this library goes before the text. */
    const char *text;
} culi_hint;

typedef struct culi_loaded {
    void *handle;
    const char *path;
    int version; /* As in CUDA_VERSION; 0 if unknown. */
} culi_loaded;

struct culi_library {
    _Atomic(const culi_loaded *) loaded;
    const char *name;
    cul_domain domain;
    const char *soname;
    const char *variable;  /* Names a file to load in place of searching. */
    const char *package;   /* What to install to get it. */
    const char *product;   /* Whose releases it follows: "CUDA", or its own title. */
    int built_version;     /* The release of its headers, as in CUDA_VERSION. */
    const char *companion; /* Unless NULL, a file that it loads, less ".MAJOR.MINOR". */
    const char *version_symbol;
    bool version_is_packed; /* The query gives one int, and not a major and a minor. */
    bool same_major;        /* It must have the major release of the headers. */
    bool ships_with_driver;
    bool ends_at_fork;
    const culi_hint *hints; /* Ends with a code of 0. */
    culi_function *const *functions;
    size_t function_count;
};

/* Generated. Ends with NULL. */
extern culi_library *const culi_libraries[];

/* NULL if this build has no such library. */
culi_library *culi_library_named(const char *name);

/* Loads the library once, or drafts why it cannot. A failure is not remembered. */
cul_status culi_library_load(culi_library *library, const culi_loaded **loaded);

/* Loads the function's library and looks up its symbol, or drafts why it cannot. */
cul_status culi_function_find(const culi_function *function, cul_function *address);

#endif
