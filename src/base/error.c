#include "base/error.h"

#include "base/hook.h"
#include "base/text.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct message {
    cul_status status;
    char text[CUL_MESSAGE_SIZE];
} message;

/* Callbacks nested deeper than this share the last draft. */
enum { DRAFT_LEVELS = 3 };

/* Allocated at a thread's first failure. Thread-local storage stays small enough for the space
 * that the dynamic linker keeps for dlopened libraries, where access is fastest. */
typedef struct messages {
    message last;
    message drafts[DRAFT_LEVELS];
} messages;

_Thread_local int culi_call_depth;
static _Thread_local int suspensions;
static _Thread_local messages *thread_messages;

static pthread_key_t key;
static bool has_key;

static void free_messages(void *memory) {
    thread_messages = NULL;
    free(memory);
}

static void create_key(void) {
    has_key = pthread_key_create(&key, free_messages) == 0;
}

/* NULL if the host is out of memory. */
static messages *get_messages(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!thread_messages) {
        pthread_once(&once, create_key);
        thread_messages = has_key ? calloc(1, sizeof *thread_messages) : NULL;
        if (thread_messages) {
            pthread_setspecific(key, thread_messages);
        }
    }
    return thread_messages;
}

static message *current_draft(messages *all) {
    return &all->drafts[suspensions < DRAFT_LEVELS ? suspensions : DRAFT_LEVELS - 1];
}

static void store(message *to, cul_status status, const char *text) {
    to->status = status;
    memcpy(to->text, text, strlen(text) + 1);
}

void culi_write_draft(cul_status status, const char *format, ...) {
    if (culi_call_depth >= CULI_QUIET || cul_status_is_answer(status) || !get_messages()) {
        return;
    }
    culi_text text;
    culi_text_clear(&text);
    va_list arguments;
    va_start(arguments, format);
    culi_text_add_list(&text, format, arguments);
    va_end(arguments);
    store(current_draft(thread_messages), status, text.data);
}

const char *culi_draft(void) {
    return thread_messages ? current_draft(thread_messages)->text : "";
}

void culi_publish(const char *call, cul_status status) {
    if (cul_status_is_answer(status)) {
        return;
    }
    messages *all = get_messages();
    message *draft = all ? current_draft(all) : NULL;
    /* A draft for another status is left from a failure that was recovered from. */
    const bool drafted = draft && draft->status == status;

    culi_text text;
    culi_text_clear(&text);
    if (call) {
        culi_text_add(&text, drafted && draft->text[0] == '(' ? "%s" : "%s: ", call);
    }
    if (drafted) {
        culi_text_add(&text, "%s", draft->text);
    } else {
        culi_text_add_status(&text, status);
    }
    if (all) {
        store(draft, CUL_OK, "");
        store(&all->last, status, text.data);
    }
    culi_run_failure_hook(status, text.data);
    if (all) {
        store(&all->last, status, text.data); /* The hook's own calls may have failed. */
    }
}

int culi_call_suspend(void) {
    const int depth = culi_call_depth;
    culi_call_depth = 0;
    suspensions++;
    return depth;
}

void culi_call_resume(int depth) {
    suspensions--;
    culi_call_depth = depth;
}

size_t cul_last_message(char *buffer, size_t size) {
    const char *text = thread_messages ? thread_messages->last.text : "";
    return (size_t)snprintf(buffer, buffer ? size : 0, "%s", text);
}

cul_status cul_status_report(cul_status status, const char *call) {
    culi_call_begin();
    if (status != CUL_OK) {
        culi_text text;
        culi_text_clear(&text);
        culi_text_add_status(&text, status);
        culi_write_draft(status, "%s", text.data);
    }
    return culi_call_end(call, status);
}

void cul_check_failed(cul_status status, const char *file, int line, const char *expression) {
    fprintf(stderr, "%s:%d: %s gave %s\n", file, line, expression, cul_status_name(status));
    if (thread_messages && thread_messages->last.status == status) {
        fprintf(stderr, "  %s\n", thread_messages->last.text);
    }
    abort();
}
