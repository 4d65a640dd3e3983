#include "base/fork.h"

#include "base/library.h"

#include <pthread.h>

bool culi_is_forked_child;

/* With no address kept, every wrapper takes its slow path, which checks for this. */
static void enter_child(void) {
    culi_is_forked_child = true;
    for (culi_library *const *library = culi_libraries; *library; library++) {
        for (size_t i = 0; i < (*library)->function_count; i++) {
            culi_function *function = (*library)->functions[i];
            if (function->address) { /* A needless write would copy the page. */
                function->address = NULL;
            }
        }
    }
}

static void register_handler(void) {
    pthread_atfork(NULL, NULL, enter_child);
}

void culi_watch_for_fork(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handler);
}
