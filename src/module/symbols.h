/* Turns the names that people use into a module's symbols. */
#ifndef CULVERT_MODULE_SYMBOLS_H
#define CULVERT_MODULE_SYMBOLS_H

#include "module/module.h"

/* Asks the driver for a symbol, and gives its CUDA_ERROR_NOT_FOUND if there is none. */
typedef cul_status (*culi_lookup_fn)(culi_module *module, const char *symbol, void *result);

/* Tries the name as an instantiation, as a symbol, and as a C++ name. If it is none of those, the
 * message lists what the module has. */
cul_status culi_find_symbol(culi_module *module, const char *name, bool is_kernel,
                            culi_lookup_fn look_up, void *result);

/* Writes the C++ name in a mangled symbol, such as "filters::blur", without template arguments or
 * parameters. Returns false if there is none, or it does not fit. */
bool culi_plain_name(const char *symbol, char *name, size_t size);

#endif
