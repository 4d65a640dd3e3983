/* What the generated wrapper headers, such as <culvert/cuda.h>, share. */
#ifndef CULVERT_WRAPPER_H
#define CULVERT_WRAPPER_H

#include <culvert/config.h>
#include <culvert/loader.h>
#include <culvert/status.h>

/* A wrapper is declared only if the program's CUDA release and the library's both have the
 * function, with the same signature. */
#define CUL_BOTH_SINCE(program, built, release) ((program) >= (release) && (built) >= (release))
#define CUL_BOTH_BEFORE(program, built, release) ((program) < (release) && (built) < (release))
#define CUL_SINCE(program, release) CUL_BOTH_SINCE(program, CULVERT_CUDA_VERSION, release)
#define CUL_BEFORE(program, release) CUL_BOTH_BEFORE(program, CULVERT_CUDA_VERSION, release)

/* Otherwise, where C might accept an undeclared call, it names a function that does not exist. */
#define CUL_OTHER_RELEASE(name) name##_is_not_in_the_CUDA_releases_of_both_program_and_Culvert

#ifdef CUDA_ENABLE_DEPRECATED
#define CUL_DEPRECATED
#else
#define CUL_DEPRECATED __attribute__((deprecated))
#endif

#ifdef __cplusplus
#define CUL_BEGIN_WRAPPERS extern "C" {
#define CUL_END_WRAPPERS }
#else
#define CUL_BEGIN_WRAPPERS
#define CUL_END_WRAPPERS
#endif

/* A C function cannot pass on variable arguments, so such a wrapper is a macro. */
#define CUL_CALL_VARIADIC(domain, native, name, ...)                                               \
    __extension__({                                                                                \
        cul_function cul_address_;                                                                 \
        const cul_status cul_found_ = cul_function_address(name, &cul_address_);                   \
        cul_found_ != CUL_OK                                                                       \
            ? cul_found_                                                                           \
            : cul_status_report(                                                                   \
                  cul_status_make(domain, ((__typeof__(&(native)))cul_address_)(__VA_ARGS__)),     \
                  name);                                                                           \
    })

#endif
