/* The one lock. ThreadSanitizer would take it to order any two threads that call the driver, and so
 * miss most races between them. So it is told to ignore all that happens under the lock, and is
 * shown only the order that CUDA promises around host functions. */
#include "fake/driver.h"

#ifdef __SANITIZE_THREAD__
#define ANNOTATE(name, ...) name(__FILE__, __LINE__, ##__VA_ARGS__)
void AnnotateIgnoreSyncBegin(const char *file, int line);
void AnnotateIgnoreSyncEnd(const char *file, int line);
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
void AnnotateHappensBefore(const char *file, int line, const void *token);
void AnnotateHappensAfter(const char *file, int line, const void *token);
#else
#define ANNOTATE(...) (void)0
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int fake_lock(void) {
    ANNOTATE(AnnotateIgnoreSyncBegin);
    ANNOTATE(AnnotateIgnoreWritesBegin);
    return pthread_mutex_lock(&mutex);
}

void fake_unlock(const int *guard) {
    (void)guard;
    fake_current_call = NULL;
    pthread_mutex_unlock(&mutex);
    ANNOTATE(AnnotateIgnoreWritesEnd);
    ANNOTATE(AnnotateIgnoreSyncEnd);
}

void fake_sleep_on(pthread_cond_t *condition) {
    pthread_cond_wait(condition, &mutex);
}

void fake_publish(void) {
    ANNOTATE(AnnotateIgnoreSyncEnd);
    ANNOTATE(AnnotateHappensBefore, fake_contexts);
    ANNOTATE(AnnotateIgnoreSyncBegin);
}

void fake_observe(void) {
    ANNOTATE(AnnotateIgnoreSyncEnd);
    ANNOTATE(AnnotateHappensAfter, fake_contexts);
    ANNOTATE(AnnotateIgnoreSyncBegin);
}
