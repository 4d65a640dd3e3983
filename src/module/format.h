/* Reads cubins, PTX, LTO-IR and fatbins, trusting nothing in them.
 *
 * The driver takes code without its size, so it would read past the end of a truncated image. */
#ifndef CULVERT_MODULE_FORMAT_H
#define CULVERT_MODULE_FORMAT_H

#include "base/error.h"
#include "module/bytes.h"

#include <culvert/image.h>

typedef struct culi_format {
    cul_code_kind kind;
    /* The highest that it has code for, or zero. */
    int32_t capability;
    bool has_lto;
    /* Whether some of it is compressed, so that its symbols cannot be read. */
    bool opaque;
    /* What it has code for, such as "sm_80, compute_90". */
    char targets[160];
} culi_format;

typedef struct culi_symbol_visitor {
    void (*visit)(culi_bytes symbol, bool is_kernel, void *data);
    void *data;
} culi_symbol_visitor;

/* Checks the code, and trims PTX of its byte order mark and terminator. The visitor may be NULL;
 * otherwise it sees each kernel and global, perhaps more than once. */
cul_status culi_format_read(culi_bytes *code, const culi_symbol_visitor *visitor,
                            culi_format *format);

/* The part of culi_format_read() for text with no zero byte. */
cul_status culi_ptx_read(culi_bytes text, const culi_symbol_visitor *visitor, int32_t *capability);

/* Hides the symbols that the compiler made up. */
static inline void culi_visit_symbol(const culi_symbol_visitor *visitor, culi_bytes symbol,
                                     bool is_kernel) {
    if (visitor != NULL && symbol.size != 0 && symbol.data[0] != '$' && symbol.data[0] != '.' &&
        !culi_bytes_begin_with(symbol, "__nv") && !culi_bytes_begin_with(symbol, "__cuda")) {
        visitor->visit(symbol, is_kernel, visitor->data);
    }
}

#endif
