/* Stands before every call into the program's code, so that cul_callbacks_stop() can end them. */
#ifndef CULVERT_BASE_GATE_H
#define CULVERT_BASE_GATE_H

#include <culvert/status.h>

bool culi_gate_enter(void);
void culi_gate_leave(void);

/* Shuts the gate, and waits for the other threads that are inside. May give CUL_TIMED_OUT. */
cul_status culi_gate_shut(int64_t timeout_ns);

/* Makes the call, unless the gate is shut. */
#define CULI_GATED(call)                                                                           \
    do {                                                                                           \
        if (culi_gate_enter()) {                                                                   \
            (call);                                                                                \
            culi_gate_leave();                                                                     \
        }                                                                                          \
    } while (0)

#endif
