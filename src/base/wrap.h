/* What a generated wrapper is made of. Its file defines CULI_THIS_LIBRARY first. */
#ifndef CULVERT_BASE_WRAP_H
#define CULVERT_BASE_WRAP_H

#include "base/arguments.h"
#include "base/error.h"
#include "base/library.h"
#include "base/toolkit.h"

/* The slow path's state. Two registers hold it, so the fast path needs no stack for it. */
typedef struct culi_attempt {
    cul_function address;
    /* With an address, when a traced call began (else 0); with none, the status. */
    int64_t detail;
} culi_attempt;

/* Finds the function, or reports why it cannot. */
CULI_COLD culi_attempt culi_wrapper_enter(culi_function *function);

/* Translates, traces and reports a call's outcome. The arguments follow `function->format`. */
CULI_COLD cul_status culi_wrapper_leave(const culi_function *function, int32_t code, int64_t began,
                                        ...);

CULI_COLD cul_status culi_wrapper_refuse_result(const culi_function *function);

#ifdef CULI_THIS_LIBRARY

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

extern culi_library CULI_THIS_LIBRARY CULI_HIDDEN;

#define CULI_NAMES(table) __attribute__((unused)) static const culi_enumerator table[]

#define CULI_FUNCTION(entry, name, symbol, release, format)                                        \
    static culi_function entry = {NULL, &CULI_THIS_LIBRARY, name, symbol, release, format, #entry}

#define CULI_BITS(value) ((uint64_t)(value))

/* The address has the type that NVIDIA's header declares, so the compiler checks each call. */
#define CULI_NATIVE(name) ((__typeof__(&(name)))culi_address)

#define CULI_REQUIRE_RESULT(entry, result)                                                         \
    do {                                                                                           \
        if (!(result)) {                                                                           \
            return culi_wrapper_refuse_result(&(entry));                                           \
        }                                                                                          \
    } while (0)

/* A wrapper's body. `call` gives the native status; the rest are the values to show. */
#define CULI_WRAP(entry, call, ...)                                                                \
    do {                                                                                           \
        cul_function culi_address = atomic_load_explicit(&(entry).address, memory_order_acquire);  \
        int32_t culi_code;                                                                         \
        int64_t culi_began = 0;                                                                    \
        if (CULI_LIKELY(culi_address)) {                                                           \
            culi_code = (int32_t)(call);                                                           \
            if (CULI_LIKELY(culi_code == 0)) {                                                     \
                return CUL_OK;                                                                     \
            }                                                                                      \
        } else {                                                                                   \
            const culi_attempt culi_slow = culi_wrapper_enter(&(entry));                           \
            if (!culi_slow.address) {                                                              \
                return (cul_status)culi_slow.detail;                                               \
            }                                                                                      \
            culi_address = culi_slow.address;                                                      \
            culi_began = culi_slow.detail;                                                         \
            culi_code = (int32_t)(call);                                                           \
        }                                                                                          \
        return culi_wrapper_leave(&(entry), culi_code, culi_began __VA_OPT__(, ) __VA_ARGS__);     \
    } while (0)

#endif

#endif
