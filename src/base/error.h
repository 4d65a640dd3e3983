/* How the library fails.
 *
 * A failure first writes the thread's draft message. Only when the outermost public call returns
 * that failure does the draft become the last message, and the hook run. So a failure that a core
 * recovers from leaves no trace, and the hook never runs under a core's lock. */
#ifndef CULVERT_BASE_ERROR_H
#define CULVERT_BASE_ERROR_H

#include <culvert/status.h>

#define CULI_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define CULI_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define CULI_HIDDEN __attribute__((visibility("hidden")))

/* For a public function that programs call in loops: inlines all that it calls. The driver empties
 * the processor's instruction cache and branch predictor, so each call costs several times its
 * usual price. Long, rare paths are kept out with `noinline`. */
#define CULI_HOT __attribute__((flatten))
#define CULI_COLD __attribute__((cold, noinline))

/* The number of public calls that this thread is inside, plus CULI_QUIET for each quiet scope. */
extern _Thread_local int culi_call_depth CULI_HIDDEN;
enum { CULI_QUIET = 1 << 16 };

/* Writes the draft. An argument may be culi_draft(), to add context. */
CULI_COLD __attribute__((format(printf, 2, 3))) void culi_write_draft(cul_status status,
                                                                      const char *format, ...);

/* culi_fail(status, format, ...) writes the draft and gives the status. It calls no hook. It is a
 * macro so that compilers and analyzers see which status comes back. */
#define culi_fail(status, ...)                                                                     \
    __extension__({                                                                                \
        const cul_status culi_failing_ = (status);                                                 \
        culi_write_draft(culi_failing_, __VA_ARGS__);                                              \
        culi_failing_;                                                                             \
    })

/* The current draft, or "". */
const char *culi_draft(void);

/* Makes "call: draft" the last message and runs the hook, unless `status` is an answer. A draft
 * that begins with '(' follows the call with no colon; a NULL call leaves the draft alone. */
CULI_COLD void culi_publish(const char *call, cul_status status);

static inline void culi_call_begin(void) {
    culi_call_depth++;
}

static inline cul_status culi_call_end(const char *call, cul_status status) {
    const int depth = --culi_call_depth;
    if (CULI_UNLIKELY(status != CUL_OK) && depth == 0) {
        culi_publish(call, status);
    }
    return status;
}

/* The body of a public function: `return CULI_CALL(create_stream(device, stream));`. */
#define CULI_CALL(expression) (culi_call_begin(), culi_call_end(__func__, (expression)))

/* Bracket a user's callback: its calls are outermost ones, and leave the caller's draft alone. */
int culi_call_suspend(void);
void culi_call_resume(int depth);

/* Bracket clean-up, whose failures neither overwrite the draft nor are published. */
static inline void culi_quiet_begin(void) {
    culi_call_depth += CULI_QUIET;
}

static inline void culi_quiet_end(void) {
    culi_call_depth -= CULI_QUIET;
}

#endif
