/* Statuses, failure messages and the failure hook. Needs no CUDA header and no driver. */
#ifndef CULVERT_STATUS_H
#define CULVERT_STATUS_H

#include <culvert/domains.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* noplt saves a jump in each call, which is a good part of a wrapper's cost. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__) && !defined(__NVCOMPILER)
#define CUL_API __attribute__((visibility("default"), noplt))
#else
#define CUL_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** CUL_OK, or `domain << 16 | native code`. */
typedef int32_t cul_status;

/** The status of a native code, as a constant expression. Evaluates `code` twice; at run time,
 *  use cul_status_make(). */
#define CUL_STATUS(domain, code)                                                                   \
    ((cul_status)((int32_t)(code) == 0 ? 0 : (int32_t)(domain) << 16 | (int32_t)(code)))

/** The status of a driver code, as in `CUL_STATUS_CUDA(CUDA_ERROR_NOT_READY)`. */
#define CUL_STATUS_CUDA(code) CUL_STATUS(CUL_DOMAIN_CUDA, code)

/** Culvert's own statuses. */
enum {
    CUL_OK = 0,
    /** An answer and not a failure: the work has not finished. */
    CUL_NOT_READY = CUL_DOMAIN_CULVERT << 16 | 1,
    /** An answer and not a failure: the time allowed has passed. */
    CUL_TIMED_OUT,
    CUL_ERROR_INVALID_ARGUMENT,
    /** The handle is zero, released, or of another kind. */
    CUL_ERROR_INVALID_HANDLE,
    CUL_ERROR_OUT_OF_RANGE,
    CUL_ERROR_WRONG_DEVICE,
    CUL_ERROR_OUT_OF_MEMORY,
    CUL_ERROR_OUT_OF_HOST_MEMORY,
    CUL_ERROR_UNSUPPORTED,
    /** Other code reset the device after the handle was made. */
    CUL_ERROR_DEVICE_RESET,
    CUL_ERROR_DEVICE_CLOSED,
    /** The process is a child of fork(), and its parent had already used CUDA. */
    CUL_ERROR_FORKED,
    /** The call cannot be made during a stream capture, or the capture has failed. */
    CUL_ERROR_CAPTURE,
    CUL_ERROR_INVALID_STATE,
    CUL_ERROR_NOT_FOUND,
    CUL_ERROR_COMPILE,
    CUL_ERROR_INVALID_IMAGE,
    /** A call to the operating system failed. */
    CUL_ERROR_SYSTEM,
    /** One of NVIDIA's libraries could not be loaded. */
    CUL_ERROR_LIBRARY_NOT_FOUND,
    /** The library that was found does not match the headers that Culvert was built with. */
    CUL_ERROR_LIBRARY_VERSION,
    /** The library that was loaded lacks this one function. */
    CUL_ERROR_FUNCTION_NOT_FOUND
};

/** What went wrong, whichever library said it. Later releases may add kinds. */
typedef enum cul_error_kind {
    CUL_KIND_OK = 0,
    CUL_KIND_OTHER,
    CUL_KIND_NOT_READY,
    CUL_KIND_TIMED_OUT,
    CUL_KIND_INVALID_ARGUMENT,
    CUL_KIND_INVALID_HANDLE,
    CUL_KIND_INVALID_STATE,
    CUL_KIND_OUT_OF_MEMORY,
    /** A limit other than memory, such as registers or peers. */
    CUL_KIND_OUT_OF_RESOURCES,
    CUL_KIND_NOT_FOUND,
    CUL_KIND_UNSUPPORTED,
    /** There is no usable library, driver or device. */
    CUL_KIND_UNAVAILABLE,
    CUL_KIND_NOT_PERMITTED,
    CUL_KIND_COMPILE,
    CUL_KIND_INVALID_IMAGE,
    CUL_KIND_CAPTURE,
    /** A kernel or the hardware faulted. */
    CUL_KIND_DEVICE_FAULT,
    /** The device or context was reset, closed or removed. */
    CUL_KIND_DEVICE_LOST,
    CUL_KIND_SYSTEM
} cul_error_kind;

/** The status of a native code. A code outside 0 to 65535 becomes 65535. Pure. */
CUL_API cul_status cul_status_make(cul_domain domain, int32_t code);

/** The status's name, which is NVIDIA's own for NVIDIA's codes, or "CUL_UNKNOWN_STATUS". The
 *  string is static. Pure. */
CUL_API const char *cul_status_name(cul_status status);

/** The library that the status came from; CUL_DOMAIN_NONE for CUL_OK. Pure. */
CUL_API cul_domain cul_status_domain(cul_status status);

/** The code as its library returned it, such as a CUresult. Pure. */
CUL_API int32_t cul_status_code(cul_status status);

/** What went wrong, whichever library said it. Pure. */
CUL_API cul_error_kind cul_status_kind(cul_status status);

/** Whether this process can no longer use CUDA, as after a kernel's fault. Pure. */
CUL_API bool cul_status_needs_restart(cul_status status);

/** Whether the status answers a question, as "not ready" does. An answer sets no message and
 *  calls no hook. Pure. */
CUL_API bool cul_status_is_answer(cul_status status);

/** A buffer of this size holds any message. */
enum { CUL_MESSAGE_SIZE = 4096 };

/** Copies out the message of this thread's last failure, or "" if there has been none. A success
 *  leaves the message as it was.
 *
 *  @param[out] buffer  Gets at most `size` bytes, always terminated. May be NULL.
 *  @return The length of the whole message, as from snprintf().
 */
CUL_API size_t cul_last_message(char *buffer, size_t size);

/** Reports the status of a call made without Culvert as a wrapper would: a failure sets this
 *  thread's message, which names `call`, and runs the hook. Returns `status`. */
CUL_API cul_status cul_status_report(cul_status status, const char *call);

/** `message` is valid only during the call. */
typedef void (*cul_failure_fn)(cul_status status, const char *message, void *data);

/** Installs the process's failure hook, or with NULL removes it. Any thread.
 *
 *  The hook runs on the failing thread, just before the failing call returns, with no lock held.
 *  It may call the library; failures inside it do not call it again.
 *  @param release  May be NULL. Runs once with `data`, when the hook has been replaced and its
 *                  last call has returned. If this call fails, the caller keeps `data`.
 */
CUL_API cul_status cul_set_failure_hook(cul_failure_fn hook, void *data,
                                        void (*release)(void *data));

/** What CUL_CHECK calls: prints the place, the expression and the message, and aborts. */
CUL_API __attribute__((noreturn)) void cul_check_failed(cul_status status, const char *file,
                                                        int line, const char *expression);

/** Returns from the enclosing function with the call's status, unless that is CUL_OK. */
#define CUL_TRY(call)                                                                              \
    do {                                                                                           \
        const cul_status cul_tried_ = (call);                                                      \
        if (__builtin_expect(cul_tried_ != CUL_OK, 0)) {                                           \
            return cul_tried_;                                                                     \
        }                                                                                          \
    } while (0)

/** Reports the file, line and expression and aborts, unless the call gives CUL_OK. */
#define CUL_CHECK(call)                                                                            \
    do {                                                                                           \
        const cul_status cul_checked_ = (call);                                                    \
        if (__builtin_expect(cul_checked_ != CUL_OK, 0)) {                                         \
            cul_check_failed(cul_checked_, __FILE__, __LINE__, #call);                             \
        }                                                                                          \
    } while (0)

#ifdef __cplusplus
}
#endif

#endif
